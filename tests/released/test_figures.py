"""A scenario and a seed give the figures that release 95a4ce0 gave; see `support.figures`."""

import json
from pathlib import Path

import pytest

from support.figures import figures

RELEASED = Path(__file__).with_name("figures_95a4ce0.jsonl").read_text().splitlines()


@pytest.mark.parametrize("seed", range(len(RELEASED)))
def test_the_figures_are_the_releases(seed):
    assert figures(seed) == pytest.approx(json.loads(RELEASED[seed]), rel=1e-12)
