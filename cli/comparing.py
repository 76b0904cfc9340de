"""The command that compares two runs."""

from pathlib import Path
from typing import Annotated

import typer

import topscv_sim as ts
from topscv_sim.cli.options import AsJson, Out
from topscv_sim.cli.output import report

_HELP = "A folder that `run --out` wrote, or its result.json."


def compare(
    before: Annotated[Path, typer.Argument(metavar="BEFORE", help=_HELP)],
    after: Annotated[Path, typer.Argument(metavar="AFTER", help=_HELP)],
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Say what moved between two runs, and by how much."""
    report(ts.compare(before, after), out, as_json)
