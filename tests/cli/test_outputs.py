"""Saving replaces no file of the user's, and replaces all of an earlier answer's files or none."""

import json
import shutil
from pathlib import Path

import pytest

import topscv_sim as ts
from support.one_stage import scenario
from support.shared import ROOT
from topscv_sim.report import page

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


def swept(seed):
    return ts.sweep(scenario(duration="300ms"), {"run.seed": [seed]})


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    """The files of a sweep, to be copied, which is much quicker than drawing them."""
    folder = tmp_path_factory.mktemp("earlier")
    swept(2).save(folder)
    return folder


@pytest.mark.parametrize("trouble", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failure_at_the_last_file_leaves_the_earlier_set_whole(earlier, trouble, monkeypatch):
    def half_written(_blocks, file):
        file.write(b"<html>")
        raise trouble

    shutil.copytree(earlier, ".", dirs_exist_ok=True)
    before = contents()
    monkeypatch.setattr(page, "write_page", half_written)
    with pytest.raises((ts.FileError, KeyboardInterrupt)):
        swept(1).save(".")
    assert contents() == before


@pytest.fixture(scope="module")
def comparison():
    return ts.compare(SAVED, SAVED)


@pytest.mark.parametrize("name", ["result.json", "changes.csv", "report.html"])
@pytest.mark.parametrize(("saved", "reason"), [(False, "did not write"), (True, "been changed")])
def test_a_file_of_the_users_is_never_replaced(comparison, name, saved, reason):
    if saved:
        comparison.save(".")
    Path(name).write_text("mine")
    before = contents()
    with pytest.raises(ts.FileError, match=f"{name}.*{reason}"):
        comparison.save(".")
    assert contents() == before


@pytest.mark.parametrize("listed", [True, False])
def test_our_own_files_are_replaced_even_where_a_release_left_no_list(earlier, comparison, listed):
    def holds_seed(seed):
        (row,) = json.loads(Path("result.json").read_text())["rows"]
        assert row["settings"] == {"run.seed": seed}
        if not listed:
            Path(".topscv-sim.json").unlink()

    shutil.copytree(earlier, ".", dirs_exist_ok=True)
    holds_seed(2)
    swept(1).save(".")
    holds_seed(1)
    comparison.save(".")
    assert "changes" in json.loads(Path("result.json").read_text())


def test_the_demo_writes_nothing_beside_a_trace_of_the_users():
    Path("trace.json").write_text("mine")
    with pytest.raises(ts.FileError, match="did not write"):
        ts.demo(out=".")
    assert contents() == {Path("trace.json"): b"mine"}
