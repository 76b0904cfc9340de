"""Saving replaces no input, and replaces all of an earlier answer's files or none."""

import json
import shutil
from pathlib import Path

import pytest

import topscv_sim as ts
from support.one_stage import scenario
from support.shared import ROOT
from topscv_sim.planning.answers import pages

SAVED = ROOT / "tests/released/format_1"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def recorded(name):
    Path(name).write_text("time_ms\n0\n10\n20\n")
    source = {"arrival": "recorded", "file": name, "to": "detect"}
    return scenario(goal="20ms") | {"sources": {"cameras": source}, "run": {}}


def fitted():
    Path("rows.csv").write_text("sources.cameras.count,mean_ms\n1,4\n")
    return ts.fit(scenario(), "rows.csv", ["stages.detect.ops.0.work.time"])


def named_like_the_result():
    Path("result.json").write_text(json.dumps(scenario() | {"format": 1}))
    return ts.run("result.json")


def through_a_link():
    Path("sources.csv").symlink_to("times.csv")
    return ts.run(recorded("times.csv"))


STUDIES = {
    "run": lambda: ts.run(recorded("sources.csv")),
    "capacity": lambda: ts.capacity(recorded("points.csv"), sensitivity=False),
    "sweep": lambda: ts.sweep(recorded("rows.csv"), {"run.seed": [1]}),
    "fit": fitted,
    "replay": lambda: ts.replay(shutil.copy(SAVED / "trace.json", ".")),
    "compare": lambda: ts.compare(shutil.copy(SAVED / "result.json", "."), SAVED),
    "the scenario": named_like_the_result,
    "a link": through_a_link,
}


@pytest.mark.parametrize("study", STUDIES)
def test_an_input_is_never_replaced(study):
    result = STUDIES[study]()
    before = contents()
    with pytest.raises(ts.FileError, match="it is an input"):
        result.save(".")
    assert contents() == before


@pytest.mark.parametrize("trouble", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failure_at_the_last_file_leaves_the_earlier_set_whole(trouble, monkeypatch):
    def half_written(_result, file):
        file.write(b"<html>")
        raise trouble

    Path("result.json").write_text("earlier")
    Path("report.html").write_text("earlier")
    before = contents()
    monkeypatch.setattr(pages, "write_sweep", half_written)
    with pytest.raises((ts.FileError, KeyboardInterrupt)):
        ts.sweep(scenario(), {"run.seed": [1]}).save(".")
    assert contents() == before
