"""Our own traces replay exactly."""

import json

import pytest

import topscv_sim as ts
from support.programs import cv_program, toy_program
from support.runs import _Player
from support.shared import ROOT
from support.traces import save, training
from topscv_sim import replay
from topscv_sim.planning.replay.timings import trace_timings

PACKET = ["task", "name", "kind", "stream", "engine", "unit_ids", "ready_ns", "start_ns", "end_ns"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trace.json"


def packets(profile):
    table = profile.packets[profile.packets["engine"].notna()]
    return sorted(table[PACKET].itertuples(index=False))


def assert_exact(profile, path):
    profile.save(path)
    result = replay(path)
    assert packets(result.profile()) == packets(profile)
    assert not result["queue_error"]
    assert not result["blocking_error"]
    assert result["predicted_span_ns"] == result["recorded_span_ns"]
    assert result["cautions"] == []


def pipeline(detect_ns):
    dev = ts.Device("gcu3", pixels=False)
    queue, first, second = dev.queue(limit=2), dev.stream(), dev.stream(priority=-1)

    def consume():
        for _ in range(8):
            second.wait(queue.get())
            second.work("sip", detect_ns, name="detect", units=20)
            second.synchronize()

    consumer = dev.thread(consume)
    for _ in range(8):
        dev.compute(30_000)
        first.work("sip", 200_000, name="prepare", units=8)
        queue.put(first.record())
    consumer.join()
    dev.synchronize()
    return dev.profile()


@pytest.mark.parametrize(
    "program", [*map(toy_program, range(15)), *map(cv_program, range(2))], ids=lambda p: p.seed
)
def test_a_random_program_replays_exactly(program, path):
    dev = ts.Device(program.profile(), pixels=False, profiling=program.profiling)
    _Player(program, dev).play(0)
    assert_exact(dev.profile(), path)


def test_threads_that_hand_work_over_replay_exactly(path):
    assert_exact(pipeline(1_000_000), path)


def test_a_what_if_gives_the_run_of_the_changed_program(path):
    pipeline(1_000_000).save(path)
    result = replay(path, faster={"detect": 2})
    assert result["what_if"]["span_ns"] == pipeline(500_000).now_ns < result["recorded_span_ns"]


def test_the_trace_of_a_replay_replays_exactly(path):
    assert_exact(replay(training().save(path)).profile(), path)


def test_a_window_of_a_scenario_is_exact_but_for_its_edges_and_says_so(path):
    settings = {"run": {"duration": "500ms", "warmup": 0, "replications": 1}}
    run = ts.run(ROOT / "examples/cameras.yaml", settings, jobs=1, fixes=False)
    run.profile(start_ns=200_000_000).save(path)
    result = replay(path)
    inside = result.tables()["ops"].query("240e6 < recorded_start_ns < 460e6")
    assert len(inside) > 100
    assert inside["predicted_start_ns"].equals(inside["recorded_start_ns"])
    assert result["recorded_span_ns"] < 320_000_000
    assert "edge of this trace" in str(result)


def test_its_timings_are_those_of_its_profile(path):
    pipeline(1_000_000).save(path)
    timings = trace_timings(path)
    assert timings.overheads["api_call"] == 11_500
    assert {op[:3] for op in timings.ops} == {("work", "sip", 200_000), ("work", "sip", 1_000_000)}


def test_a_trace_with_no_task_or_from_another_version_is_refused(path):
    ts.Device("gcu3").profile().save(path)
    with pytest.raises(ts.ArgumentError, match="no task had ended"):
        replay(path)
    data = json.loads(path.read_text())
    del data["otherData"]["machine"]
    with pytest.raises(ts.ArgumentError, match="another version"):
        replay(save(path, data))


def test_the_header_may_come_after_the_events(path):
    data = json.loads((ROOT / "tests/released/format_1/trace.json").read_text())
    as_saved = replay(save(path, data)).to_dict()
    assert replay(save(path, dict(reversed(data.items())))).to_dict() == as_saved


def test_of_two_headers_the_last_counts(path):
    data = json.loads((ROOT / "tests/released/format_1/trace.json").read_text())
    as_saved = replay(save(path, data)).to_dict()
    path.write_text('{"otherData": {}, ' + json.dumps(dict(reversed(data.items())))[1:])
    assert replay(path).to_dict() == as_saved
