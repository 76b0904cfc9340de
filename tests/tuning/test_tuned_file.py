"""The scenario that `tune` writes opens to the tuned settings, and is otherwise the user's own."""

import json
from pathlib import Path

import pytest
from PIL import Image

import topscv_sim as ts
from support.one_stage import scenario
from topscv_sim.formats.writing import write_together
from topscv_sim.planning.scenario.loading import Scenario
from topscv_sim.planning.scenario.saving import scenario_file

HEAD = "format: 1  # head\nsources:\n  cameras: {rate: 5/s, to: a}\nstages:\n"


def saved(tmp_path, text, settings):
    (file := tmp_path / "plan.yaml").write_text(text, encoding="utf-8")
    changed = Scenario.open(file, settings)
    (written,) = write_together(scenario_file(changed, tmp_path, tmp_path / "out/tuned"))
    assert repr(Scenario.open(written, None).file) == repr(changed.file)
    return written.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("before", "settings", "after"),
    [
        (
            "  a:\n    workers:   2   # 两个\n    ops: decode # d\n  # end\n",
            {"a.workers": 16, "a.batch.max": 4},
            "  a:\n    workers:   16   # 两个\n    ops: decode # d\n    batch: {max: 4}\n  # end\n",
        ),
        (
            "  a: {ops: decode, Batch: {max: 2}}  # flow\n",
            {"a.batch.timeout": "1ms", "a.ops.decode.backend": "ap"},
            "  a: {ops: [decode: {backend: ap}], Batch: {max: 2, timeout: 1ms}}  # flow\n",
        ),
        (
            "  a:\n    ops:\n    - decode:  # bare\n    # next\n    - copy",
            {"a.ops.decode.backend": "ap", "a.graph": True},
            "  a:\n    ops:\n    - decode: {backend: ap}  # bare\n    # next\n    - copy\n"
            "    graph: true",
        ),
        (
            "  a:\n    ops:\n      resize:  # alone\n        size: 8x8  # small\n",
            {"a.ops.0.resize.backend": {"vpp": "75%", "sip": "25%"}},
            "  a:\n    ops:\n      resize:  # alone\n        size: 8x8  # small\n"
            "        backend: {vpp: 75%, sip: 25%}\n",
        ),
        (
            "  a: {ops: copy, batch: &b {max: 2}} # x\n  b: {ops: copy, batch: *b} # y\n",
            {"a.batch.max": 8},
            "  a: {ops: copy, batch: &b {max: 8}} # x\n  b: {ops: copy, batch: {max: 2}} # y\n",
        ),
        (
            "  a: &s\n    ops: copy\n  b:\n    <<: *s  # as a\n    every: 2  # two\n",
            {"a.workers": 3, "b.in_flight": 2},
            "  a: &s\n    ops: copy\n    workers: 3\n  b:\n    <<: {ops: copy}  # as a\n"
            "    every: 2  # two\n    in_flight: 2\n",
        ),
        (
            "  a: &s {ops: copy, workers: &n 2}\n  b: {<<: *s, every: *n}\n",
            {"a.workers": 1},
            "  a: &s {ops: copy, workers: &n 1}\n  b: {<<: *s, every: 2, workers: 2}\n",
        ),
        (
            "  a:\n    ops:\n    - decode\n    - copy\n    # kept\n    sip_limit: 4\n",
            {"a.ops": ["copy"], "a.sip_limit": None},
            "  a:\n    ops:\n      [copy]\n    # kept\n    sip_limit: null\n",
        ),
    ],
)
def test_only_the_values_change(tmp_path, before, settings, after):
    settings = {f"stages.{path}": value for path, value in settings.items()}
    assert saved(tmp_path, HEAD + before, settings) == HEAD + after


def test_a_layout_that_cannot_be_edited_keeps_its_values_and_its_comments(tmp_path):
    written = saved(
        tmp_path, HEAD + "  a:\n    ? ops  # odd\n    : copy\n", {"stages.a.workers": 2}
    )
    assert written.startswith("# head\n# odd\nformat: 1\n")


def test_json_stays_json(tmp_path):
    text = json.dumps({"format": 1} | scenario(), indent=2)
    written = saved(tmp_path, text, {"stages.detect.batch.max": 2, "name": "é"})
    assert json.loads(written)["stages"]["detect"]["batch"] == {"max": 2}
    assert (tmp_path / "out/tuned.json").exists()


@pytest.mark.parametrize("as_dict", [False, True])
def test_it_finds_its_files_from_another_folder_and_has_the_users_settings(
    tmp_path, monkeypatch, as_dict
):
    (tmp_path / "site/photos").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "site")
    Image.new("RGB", (64, 48)).save("photos/one.png")
    Path("card.yaml").write_text("format: 1\nextends: gcu3\n")
    Path("times.csv").write_text("time_ms\n" + "".join(f"{n // 4 * 50}\n" for n in range(80)))
    source = {"arrival": "recorded", "file": "times.csv", "input": [{"Folder": "photos"}]}
    plan = {
        "format": 1,
        "device": "card.yaml",
        "sources": {"uploads": source | {"to": "decode"}},
        "stages": {"decode": {"ops": "decode"}},
    }
    Path("plan.yaml").write_text(f"# mine\n{json.dumps(plan)}")
    tuned = ts.tune(
        plan if as_dict else "plan.yaml",
        {"stages.decode.workers": [1, 2]},
        {"device.engines.ap.units": 2},
        objective="p99",
    )
    monkeypatch.chdir(tmp_path)
    tuned.save("deep/out")
    run = ts.run("deep/out/tuned.yaml", fixes=False)
    assert run["latency_ms"]["p99"] == tuned["p99_ms"] < tuned["baseline"]
    assert run["engines"]["ap"]["units"] == 2
    assert Path("deep/out/tuned.yaml").read_text().startswith("# mine") != as_dict


def test_a_scenario_that_no_file_can_hold_is_left_out_with_a_warning(tmp_path):
    plan = scenario()
    plan["device"] = ts.extend.Card(plan["device"])
    tuned = ts.tune(plan, {"stages.detect.workers": [1]})
    with pytest.warns(UserWarning, match="the scenario is not saved"):
        assert "tuned" not in {file.stem for file in tuned.save(tmp_path)}


def test_it_does_not_replace_the_scenario_that_it_tuned(tmp_path):
    (file := tmp_path / "tuned.json").write_text(text := json.dumps({"format": 1} | scenario()))
    with pytest.raises(ts.FileError, match="it is an input"):
        ts.tune(file, {"stages.detect.workers": [1, 2]}).save(tmp_path)
    assert file.read_text() == text
