"""Trouble with standard output loses no file, and is never taken for a verdict."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.shared import ROOT

COMMAND = shutil.which("topscv-sim", path=Path(sys.executable).parent)
SAVED = ROOT / "tests/released/format_1"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize(("goal", "status"), [("1s", 0), ("1ms", 1)])
def test_a_closed_pipe_leaves_the_status_to_the_verdict(closed_pipe, goal, status):
    line = [COMMAND, "run", ROOT / "examples/cameras.yaml", "--set", f"goal.p99={goal}"]
    line += ["--set", "run.duration=1s", "--set", "run.replications=2", "--no-fixes"]
    assert subprocess.run(line, stdout=closed_pipe, stderr=closed_pipe).returncode == status


def test_a_full_disk_is_an_error_that_comes_after_the_files(tmp_path):
    line = [COMMAND, "compare", SAVED, SAVED, "--json", "--out", tmp_path]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(line, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr == "error: cannot write standard output: No space left on device\n"
    assert (tmp_path / "report.html").stat().st_size
