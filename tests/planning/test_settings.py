"""Changing a scenario by path."""

from copy import deepcopy

import pytest

import topscv_sim as ts
from support.one_stage import scenario, work


def latency_ms(base, settings):
    return ts.run(base, {"run.duration": "400ms"} | settings, jobs=1, fixes=False)["latency_ms"][
        "max"
    ]


@pytest.mark.parametrize(
    ("settings", "expected_ms"),
    [
        ({"stages.detect.ops.0.work.time": "2ms"}, 2),
        ({"stages.detect.ops.work.time": "2ms"}, 2),
        ({"stages.detect.ops.work.per_item": "1ms"}, 6),
        ({"stages.detect.ops": [work("1ms"), work("2ms")]}, 3),
        ({"stages.detect.batch.max": 2, "stages.detect.batch.timeout": "3ms"}, 8),
        ({"device.overheads.sync": "1ms"}, 6),
        ({"stages.detect.to": "send", "stages.send": {"ops": [work("1ms", "vpp")]}}, 6),
    ],
)
def test_a_path_changes_or_adds_a_value_and_leaves_the_callers_dict_alone(settings, expected_ms):
    base = scenario()
    before = deepcopy(base)
    assert latency_ms(base, settings) == expected_ms
    assert base == before


def test_names_may_have_dots_and_keys_may_be_numbers():
    stages = {"yolo.v8": {"ops": [{"work": {"engine": "sip", "table": {1: "5ms"}}}]}}
    base = scenario({"to": "yolo.v8"}, stages=stages)
    assert latency_ms(base, {"stages.yolo.v8.ops.work.table.1": "3ms"}) == 3


def test_a_row_can_be_added_to_a_table_of_batch_sizes():
    base = scenario(stage={"ops": [{"work": {"engine": "sip", "table": {1: "5ms"}}}]})
    settings = {"stages.detect.ops.work.table.2": "6ms", "stages.detect.batch.max": 2}
    assert latency_ms(base, settings) == 16


def test_a_named_device_is_extended_whatever_the_order():
    settings = {"device.engines.sip.units": 12, "device": "gcu3"}
    engines = ts.run(scenario(duration="300ms"), settings, jobs=1, fixes=False)["engines"]
    assert (engines["sip"]["units"], engines["vcu"]["units"]) == (12, 8)


def test_an_op_written_as_a_bare_name_can_be_given_arguments():
    video = {"rate": "10/s", "input": {"codec": "h264", "size": "640x480"}}
    base = scenario(video, {"ops": ["decode"]}, device="gcu3", duration="300ms")
    result = ts.run(base, {"stages.detect.ops.decode.session_memory": "1 MiB"}, jobs=1, fixes=False)
    assert result["memory"]["sessions_bytes"] == 2**20


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("sources.camera.count", "Did you mean 'cameras'"),
        ("sources.cameras.cont", "Did you mean 'count'"),
        ("sources.cameras.rate", "no unit"),
        ("sources.cameras.rate.x", "inside '100/s'"),
        ("stages.detect.ops.work.time", "position"),
        ("stages.detect.ops.2.work.time", "position"),
        ("device.engines.vp.units", "Did you mean 'vpp'"),
    ],
)
def test_a_bad_path_or_value_says_what_is_wrong(path, message):
    with pytest.raises(ts.Error, match=message):
        ts.run(scenario(stage={"ops": [work("1ms"), work("2ms")]}), {path: 3}, jobs=1, fixes=False)
