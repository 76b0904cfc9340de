"""A scenario as people type and save it gives the clean one's model, or a clear message."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import topscv_sim as ts
from topscv_sim.formats.document import parse_document
from topscv_sim.planning.execution.identity import digest_of
from topscv_sim.planning.scenario.arrival_table import read_arrival_times
from topscv_sim.planning.scenario.compiler import compile_scenario
from topscv_sim.planning.scenario.loading import Scenario

CLEAN = """\
format: 1
device: {extends: gcu3, memory: 8 GiB}
sources:
  cameras:
    count: 20
    arrival: periodic
    rate: 29.97/s
    input: {codec: h264, size: 1920x1080}
    to: detect
stages:
  detect:
    workers: per-source
    queue: {limit: 1000, full: drop-oldest}
    ops:
      - decode
      - work: {engine: sip, time: 700us}
goal: {p99: 100ms}
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def model(content, settings=None, name="plan.yaml"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return compile_scenario(Scenario.open(name, settings))


def typed(old, new):
    assert old in CLEAN
    return CLEAN.replace(old, new)


SAME = {
    "crlf": typed("\n", "\r\n"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": typed("\n", "\r\n").encode("utf-16"),
    "tabs": typed("  ", "\t"),
    "a section's case": typed("sources", "Sources").replace("format", "FORMAT"),
    "a key's case": typed("p99", "P99"),
    "a keyword's case": typed("periodic", "Periodic").replace("drop-oldest", "DROP_OLDEST"),
    "a device's and a codec's case": typed("gcu3", "GCU3").replace("h264", "H.264"),
    "an op's and an engine's case": typed("decode", "Decode").replace("sip", "SIP"),
    "per_source": typed("per-source", "Per_Source"),
    "a unit's case": typed("100ms", "100 MS").replace("GiB", "gib"),
    "micro": typed("700us", "700 \N{MICRO SIGN}s"),
    "times": typed("1920x1080", "1920\N{MULTIPLICATION SIGN}1080"),
    "star": typed("1920x1080", "1920*1080"),
    "1080p": typed("1920x1080", "1080p"),
    "fps": typed("29.97/s", "29.97 fps"),
    "per sec": typed("29.97/s", "29.97/sec"),
    "quoted": typed("count: 20", "count: '20'"),
    "with a point": typed("count: 20", "count: 20.0").replace("1000", "1e3"),
    "a leading zero": typed("count: 20", "count: 020"),
}


@pytest.mark.parametrize("form", SAME)
def test_each_form_gives_the_clean_model(form):
    assert digest_of(model(SAME[form])) == digest_of(model(CLEAN))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("count: 20", "count:20", "line 5: .*space after the colon"),
        ("count: 20", "count\N{FULLWIDTH COLON} 20", "line 5: .*ASCII"),
        ("count: 20", "count = 20", "line 5: .*key: value"),
        ("    count", "\N{IDEOGRAPHIC SPACE}count", "line 5: .*plain spaces"),
        ("format: 1", "```yaml\nformat: 1", "line 1: .*remove the ```"),
        ("gcu3", '"C:\\Users\\card.yaml"', "line 2: .*single quotes"),
        ("100ms}", "100ms}\n---\ngoal: 0", "line 18: .*one document"),
        ("gcu3", '"\\ud800"', "line 2: .*no character"),
        ("gcu3", '"\\U99999999"', "not valid YAML"),
        ("700us", "0,7ms", "line 16: .*decimal point"),
        ("limit: 1000", "limit: 1,000", "line 13: .*no commas"),
        ("700us", "10\N{SUPERSCRIPT THREE}us", "line 16: .*not a time"),
        ("count: 20", "count: 2.5", "line 5: .*integer"),
        ("count: 20", "Count: none", "line 5: sources.cameras.Count: "),
        ("p99: 100ms", "p99: 100ms, P99: 1s", "line 17: .*p99 is given twice"),
        ("to: detect", "to: Detect", "line 9: .*Did you mean 'detect'"),
        ("gcu3", "!!python/object/apply:os.mkdir [sprung]", "line 2: the tag"),
    ],
)
def test_each_slip_is_named(old, new, message):
    with pytest.raises(ts.ScenarioError, match=message):
        model(typed(old, new))
    assert not Path("sprung").exists()


def test_quantities_that_differ_are_told_apart():
    assert model(CLEAN).machine.memory_bytes == 8 * 1024**3
    assert model(typed("GiB", "GB")).machine.memory_bytes == 8 * 1000**3
    assert model(typed("29.97/s", "30000/1001")).sources[0].settings.rate == 30000 / 1001


def test_a_setting_meets_its_key_in_any_case_and_takes_numpy_numbers():
    settings = {"sources.Cameras.count": np.int64(3), "GOAL.P99": "1s", "device.memory": "1 GB"}
    changed = model(typed("sources", "Sources").replace("device", "Device"), settings)
    (source,) = changed.sources
    assert (source.settings.count, source.goal) == (3, {"p99": 10**9})
    assert changed.machine.memory_bytes == 10**9


def test_json_escapes_give_whole_characters():
    data = parse_document(CLEAN, "clean", ts.Error).data
    name = "\N{MOVIE CAMERA} 门"
    assert model(json.dumps(data | {"name": name})).name == name


def test_paths_start_at_the_file_and_keep_their_spelling():
    folder = Path("我的 计划")
    for photos, side in (("2024.10", 64), ("2024.1", 32)):
        (folder / photos).mkdir(parents=True)
        Image.new("RGB", (side, side)).save(folder / photos / "照片 1.JPG")
    (folder / "显卡 一.yaml").write_text("format: 1\nextends: gcu3\n")
    (folder / "到达 时间.csv").write_text("time_ms\n0\n5\n")
    found = model(
        "format: 1\ndevice: 显卡 一.yaml\nstages: {01: {ops: [decode]}}\n"
        "sources: {s: {arrival: recorded, file: 到达 时间.csv, input: {folder: 2024.10}, to: 01}}",
        name=folder / "plan.yaml",
    )
    assert (found.device, found.sources[0].times_ns) == ("显卡 一", (0, 5_000_000))
    assert found.stages[0].buffer_bytes == 64 * 64 * 3


def test_a_path_may_start_at_home_or_come_from_windows(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("logs").mkdir()
    Path("logs/day.csv").touch()
    scenario = Scenario.open({}, None)
    assert scenario.path("logs\\day.csv").samefile("logs/day.csv")
    assert scenario.path("~/logs/day.csv") == tmp_path / "logs/day.csv"


def test_dates_as_a_chinese_spreadsheet_saves_them():
    Path("log.csv").write_text("时间\n2025/1/31 23:59\n2025/2/1 0:01\n", encoding="utf-8")
    assert read_arrival_times(Path("log.csv")) == [0, 120 * 10**9]
