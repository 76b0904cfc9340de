"""Each example shows what its comment says, and `init` hands them out."""

import json
import re
import shlex
from itertools import pairwise
from pathlib import Path

import pytest

import topscv_sim as ts
from support.shared import ROOT
from topscv_sim.cli.options import assignments
from topscv_sim.planning.scenario.compiler import compile_scenario
from topscv_sim.planning.scenario.loading import Scenario

EXAMPLES = sorted((ROOT / "examples").glob("*.yaml"))
SCHEMAS = ["scenario.schema.json", "profile.schema.json"]


def run(name, duration, settings=None, warmup="200ms"):
    short = {"run": {"duration": duration, "warmup": warmup, "replications": 1}}
    return ts.run(ROOT / "examples" / name, short | (settings or {}), jobs=1, fixes=False)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_commands_in_its_comment_fit_it(path):
    text = path.read_text(encoding="utf-8")
    commands = re.findall(r"^# +topscv-sim \w+ (.+)", text, re.MULTILINE)
    assert commands
    for file, *words in map(shlex.split, commands):
        assert file == path.name
        options = list(pairwise(words))
        settings = assignments([value for key, value in options if key == "--set"], "--set")
        varied = assignments([v for key, v in options if key == "--vary"], "--vary", lists=True)
        last = {key: values[-1] for key, values in varied.items()}
        compile_scenario(Scenario.open(path, settings | last))


def test_cameras_are_limited_by_the_detector():
    assert run("cameras.yaml", "1s")["verdict"] == "pass"
    overloaded = run("cameras.yaml", "1s", {"sources.cameras.count": 60})
    assert (overloaded["verdict"], overloaded["bottleneck"]) == ("unstable", "sip")


def test_a_graph_lifts_the_host_s_limit():
    busy = {"sources.tiles.rate": "30000/s"}
    eager = run("graph_launch.yaml", "50ms", busy, "5ms")
    graph = run("graph_launch.yaml", "50ms", busy | {"stages.prepare.graph": True}, "5ms")
    assert (eager["verdict"], eager["bottleneck"]) == ("unstable", "host")
    assert graph["verdict"] == "pass"
    assert eager["engines"]["host"]["load"] == pytest.approx(6 * graph["engines"]["host"]["load"])


def test_host_cores_keep_the_s60_client_from_256_videos():
    videos = {"sources.videos.count": 256}
    few = run("s60_client.yaml", "500ms", videos)
    many = run("s60_client.yaml", "500ms", videos | {"device.engines.host.units": 32})
    assert (few["verdict"], few["bottleneck"]) == ("fail", "host")
    assert many["verdict"] == "pass"


def test_crowds_fail_far_fewer_cameras_than_the_same_mean_passes():
    fan_out = Scenario.open(ROOT / "examples/crowds.yaml", None).file.stages["detect"].fan_out
    share = fan_out.crowd.lasts / fan_out.crowd.every
    assert (1 - share) * fan_out.mean + share * fan_out.crowd.mean == pytest.approx(3)
    steady = {"sources.cameras.count": 20, "stages.detect.fan_out": {"mean": 3}}
    assert run("crowds.yaml", "11s", steady)["verdict"] == "pass"
    crowded = run("crowds.yaml", "11s", {"sources.cameras.count": 12, "run.replications": 3})
    assert crowded["verdict"] == "fail"
    assert crowded["engines"]["sip"]["utilization"] < 0.6


def test_a_few_slow_files_delay_the_rest_until_workers_are_more_or_apart():
    def jpeg_p99_ms(result):
        return result["sources"]["jpegs"]["latency_ms"]["p99"]

    shared = run("image_service.yaml", "8s")
    assert max(engine["utilization"] for engine in shared["engines"].values()) < 0.4
    assert jpeg_p99_ms(shared) > 40
    slow = {"ops": ["decode", {"resize": {"size": "256x256"}}], "workers": 2, "to": "classify"}
    for cure in ({"stages.decode.workers": 12}, {"stages.slow": slow, "sources.pngs.to": "slow"}):
        assert jpeg_p99_ms(run("image_service.yaml", "8s", cure)) < 15


def test_dropping_loses_half_either_way_but_not_equally_fresh_frames():
    def overload(full, limit):
        queue = {"stages.detect.queue": {"full": full, "limit": limit}}
        return run("overload.yaml", "3s", queue, warmup="1.5s")

    assert overload("block", 50)["verdict"] == "unstable"
    runs = [overload("drop-newest", 50), overload("drop-oldest", 50), overload("drop-newest", 2)]
    for frames in (result["frames"] for result in runs):
        assert frames["dropped"] / frames["offered"] == pytest.approx(0.5, abs=0.03)
    newest, oldest, short = (result["latency_ms"]["p50"] for result in runs)
    assert newest > 1.5 * oldest > 5 * short


def test_the_card_prepares_more_cameras_than_the_host_can():
    count = {"sources.cameras.count": 32}
    host, card = (run(f"preprocess_on_{place}.yaml", "1s", count) for place in ("host", "card"))
    assert (host["verdict"], host["bottleneck"]) == ("unstable", "host")
    assert card["verdict"] == "pass"
    assert card["engines"]["host"]["utilization"] < 0.02


def test_init_writes_the_examples_and_the_schemas_that_they_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = ts.init()
    examples = sorted([*EXAMPLES, *(ROOT / "examples").glob("[!_]*.py")])
    assert [file.name for file in files] == [path.name for path in examples] + SCHEMAS
    assert sorted(files) == sorted(p.relative_to(tmp_path) for p in tmp_path.glob("scenarios/*"))
    for file, example in zip(files, examples, strict=False):
        assert file.read_bytes() == example.read_bytes()
    for file in Path("scenarios").glob("*.yaml"):
        assert file.read_text().startswith(f"# yaml-language-server: $schema={SCHEMAS[0]}\n")


def test_init_again_restores_what_is_missing_and_refreshes_schemas(tmp_path):
    files = ts.init(tmp_path)
    files[0].unlink()
    files[-1].write_text("{}")
    assert ts.init(tmp_path) == files
    assert files[0].exists()
    assert "engines" in json.loads(files[-1].read_text())["properties"]


@pytest.mark.parametrize("make", [lambda path: path.write_text("mine"), lambda path: path.mkdir()])
def test_init_writes_nothing_where_an_example_was_changed(tmp_path, make):
    mine = tmp_path / EXAMPLES[-1].name
    make(mine)
    with pytest.raises(ts.FileError, match=f"{mine.name}.*nothing was written"):
        ts.init(tmp_path)
    assert list(tmp_path.iterdir()) == [mine]
    assert mine.is_dir() or mine.read_text() == "mine"


def test_init_refuses_what_cannot_be_a_folder(tmp_path):
    (tmp_path / "file").touch()
    for folder in (tmp_path / "file", "a\0b", None):
        with pytest.raises(ts.Error):
            ts.init(folder)
