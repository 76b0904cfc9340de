"""Traces from real cards."""

import random
from decimal import Decimal
from functools import cache

import pytest

from support.shared import shared_path
from support.traces import ON_DEVICE, capture, load, real_trace, save
from topscv_sim import replay


@cache
def replayed(name):
    return replay(real_trace(name))


@pytest.mark.parametrize(
    "name",
    [
        "a100_alexnet_2streams",
        "ascend_cnn_ddp",
        "h100_timesformer",
        "mi300x_timesformer",
        "v100_launch_queue_full",
        "v100_resnet50_train",
    ],
)
def test_queues_and_blocking_are_predicted_where_dependencies_are_recorded(name):
    result = replayed(name)
    assert result["mean_delay_ns"] > 100_000
    assert result["queue_error"] <= 0.10 < 0.9 < result["baseline"]["queue_error"]
    assert result["blocked_ns"] > 10_000_000
    assert result["blocking_error"] <= 0.05


@pytest.mark.parametrize(("name", "waits"), [("mi300x_resnet_ddp", 24), ("v100_dlrm_4streams", 44)])
def test_a_trace_without_its_dependencies_says_so(name, waits):
    assert replayed(name)["unresolved_waits"] == waits
    assert f"what {waits} waits waited for" in str(replayed(name))


@pytest.mark.parametrize(
    ("name", "ops", "streams"), [("a100_event_sync", 5, 1), ("a100_event_sync_3streams", 6, 3)]
)
def test_recorded_waits_are_resolved(name, ops, streams):
    result = replayed(name)
    assert (result["ops"], result["streams"], result["unresolved_waits"]) == (ops, streams, 0)


def test_a_running_servers_capture_is_predicted_from_one_given_start():
    result = replay(shared_path("data/tools/pytorch_running_server.json.gz"))
    assert (result["ops"], result["given_ops"]) == (434, 1)
    assert result["predicted_span_ns"] == pytest.approx(18_580_000, rel=0.01)
    assert result["held_out"]["queue_error"] < 0.01


@pytest.mark.parametrize("name", ["ascend_cnn_ddp", "h100_timesformer", "mi300x_timesformer"])
def test_a_capture_that_starts_in_mid_run_has_its_span(name, tmp_path):
    events = capture(load(real_trace(name)), 0.4, 0.6, earlier_ops=False)
    result = replay(save(tmp_path / "late.json", events))
    assert result["given_ops"] == 1
    assert result["predicted_span_ns"] == pytest.approx(result["recorded_span_ns"], rel=0.01)


def test_ascend_times_keep_their_nanoseconds():
    events = [e for e in load(real_trace("ascend_cnn_ddp")) if e["name"] == "MEMCPY_ASYNC"]
    first, *_, last = sorted(Decimal(event["ts"]) for event in events)
    starts = replayed("ascend_cnn_ddp").tables()["ops"].query("name == 'MEMCPY_ASYNC'")
    assert starts["recorded_start_ns"].max() - starts["recorded_start_ns"].min() == 1000 * (
        last - first
    )


@pytest.mark.parametrize(
    "name",
    [
        "a100_alexnet_2streams",
        "ascend_cnn_ddp",
        "h100_timesformer",
        "mi300x_resnet_ddp",
        "v100_dlrm_4streams",
        "v100_launch_queue_full",
    ],
)
def test_falsified_starts_after_the_fitted_half_change_no_prediction(name, tmp_path):
    before = replayed(name).tables()
    ops = before["ops"].query("part != 'given'")
    unseen = ops.query("part == 'held-out'")
    held_out, half_ns = set(unseen["correlation"]), unseen["recorded_start_ns"].min()
    launched_early = set(ops[ops["recorded_start_ns"] > half_ns]["correlation"]) - held_out
    assert len(held_out) >= 0.45 * len(before["ops"])
    data, rng = load(real_trace(name)), random.Random(1)
    for event in data if isinstance(data, list) else data["traceEvents"]:
        args = event.get("args", {})
        on_device = "Task Type" in args or str(event.get("cat")).lower() in ON_DEVICE
        key = args.get("correlation", args.get("connection_id"))
        if on_device and (key in held_out or key in launched_early):
            shift_us = rng.randint(-(10**6) if key in held_out else 0, 10**6)
            event["ts"] = str(Decimal(event["ts"]) + shift_us)
    result = replay(save(tmp_path / "false.json", data))
    after = result.tables()
    assert after["ops"]["predicted_start_ns"].equals(before["ops"]["predicted_start_ns"])
    assert after["blocking"].equals(before["blocking"])
    assert result["held_out"]["queue_error"] != replayed(name)["held_out"]["queue_error"]


def test_the_order_of_events_in_the_file_does_not_matter(tmp_path):
    data = load(real_trace("a100_alexnet_2streams"))
    random.Random(1).shuffle(data["traceEvents"])
    ops = replay(save(tmp_path / "shuffled.json", data)).tables()["ops"]
    assert ops.equals(replayed("a100_alexnet_2streams").tables()["ops"])
