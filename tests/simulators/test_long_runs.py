"""Beyond a number of frames a replication keeps a histogram. Here that number is made small."""

import pytest

import topscv_sim as ts
from support.comparing import simulators, tables_of, unequal_fields
from support.scenarios import scenario, work
from topscv_sim.planning.simulation import frame_log
from topscv_sim.planning.simulation.compiled import simulator as compiled
from topscv_sim.planning.simulation.compiled.laying_out import laid_out
from topscv_sim.planning.simulation.reference import simulator as reference
from topscv_sim.planning.simulation.replication import replicate

ERROR = 0.004


def plan(seconds, replications):
    sources = {
        "near": {"count": 3, "rate": "150/s", "arrival": "poisson", "to": "a"},
        "far": {"count": 2, "rate": "150/s", "arrival": "poisson", "to": "a"},
    }
    sources["far"]["goal"] = {"p95": "12.345ms"}
    stages = {"a": {"ops": [work(1, "one", distribution="exponential")]}}
    run = {"duration": seconds * 1000, "warmup": 1000, "replications": replications}
    return scenario(sources, stages, goal={"p99": "90ms", "mean": "20ms"}, **run)


def bin_early(monkeypatch):
    monkeypatch.setattr(frame_log, "MAX_EXACT_FRAMES", 1_000)
    monkeypatch.setattr(frame_log, "_BINNED_AT_ONCE", 20_000)


@pytest.mark.parametrize("replications", [1, 3])
def test_percentiles_are_within_the_stated_error_and_all_else_is_exact(replications, monkeypatch):
    exact = ts.run(plan(200, replications), fixes=False)
    bin_early(monkeypatch)
    binned = ts.run(plan(200, replications), fixes=False)
    assert "0.4%" in binned["cautions"][-1]
    assert not exact["cautions"]
    for key in ("verdict", "frames", "throughput_per_s", "engines"):
        assert binned[key] == exact[key]
    assert [goal["missed"] for goal in binned["goals"]] == [
        goal["missed"] for goal in exact["goals"]
    ]
    pairs = [
        (binned, exact),
        *((binned["sources"][n], exact["sources"][n]) for n in exact["sources"]),
    ]
    for ours, true in pairs:
        assert ours["latency_ms"]["max"] == true["latency_ms"]["max"]
        assert ours["latency_ms"]["mean"] == pytest.approx(true["latency_ms"]["mean"], rel=1e-12)
        for name in ("p50", "p95", "p99"):
            assert 1 <= ours["latency_ms"][name] / true["latency_ms"][name] <= 1 + ERROR
        assert ours["p99_interval_ms"] == pytest.approx(true["p99_interval_ms"], rel=0.02)
    assert binned["latency_ms"]["p50"] != exact["latency_ms"]["p50"]
    worst = exact["worst_source"]
    assert binned["worst_source"] == worst | {"p99_ms": pytest.approx(worst["p99_ms"], rel=ERROR)}


def test_the_p99_is_a_real_frame_whose_timeline_takes_no_simpy_run(monkeypatch):
    bin_early(monkeypatch)
    monkeypatch.setattr(reference, "Reference", None)
    result = ts.run(plan(200, 1), fixes=False)
    frame = result.profile().frames.loc[result.p99_frame()]
    assert (frame["end_ns"] - frame["captured_ns"]) / 1e6 == result["latency_ms"]["p99"]


def test_bins_grow_with_the_spread_of_latencies_and_not_with_the_frames(monkeypatch):
    bin_early(monkeypatch)
    short, long = (replicate(tables_of(plan(s, 1)), 0, False, simulators()[1]) for s in (100, 1000))
    assert long.bin_frames.sum() == long.completed > 9 * short.completed
    assert len(long.latency_ns) < 2.5 * len(short.latency_ns)


def test_both_simulators_give_the_same_bins(monkeypatch):
    bin_early(monkeypatch)
    first, second = (replicate(tables_of(plan(25, 1)), 0, False, each) for each in simulators())
    assert first.bin_frames.sum() > frame_log.FRAMES_AT_ONCE
    assert not unequal_fields(first, second)


def test_a_window_late_in_a_run_of_billions_of_tasks(monkeypatch):
    def as_if_late(*arguments):
        sim = laid_out(*arguments)
        sim.rows["control"]["orders"] = sim.rows["control"]["tasks"] = 2**32
        return sim

    result = ts.run(plan(2, 1), fixes=False)
    early = result.profile(0, 10**8).tasks
    monkeypatch.setattr(compiled, "laid_out", as_if_late)
    late = result.profile(0, 10**8).tasks
    assert list(late["task"] - 2**32) == list(early["task"]) != []
    assert list(late["end_ns"]) == list(early["end_ns"])
