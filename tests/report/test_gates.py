"""Gates on a comparison, on runs whose figures are known beforehand."""

import json
from functools import cache

import pytest

import topscv_sim as ts
from support.devices import toy
from support.one_stage import scenario, work


@cache
def run(time="5ms", rate=100, **source):
    """With one camera on one SIP, every latency is `time`, until 1 / `rate` is less."""
    plan = scenario({"rate": f"{rate}/s", **source}, {"ops": [work(time)]}, goal="6ms")
    return ts.run(plan, {"run.duration": "1s"}, jobs=1, fixes=False)


def gated(before, after, *gates):
    comparison = ts.compare(before, after, fail_if=gates)
    json.dumps(comparison.to_dict(), allow_nan=False)
    return comparison["gates"], str(comparison)


@pytest.mark.parametrize(
    ("gate", "by"),
    [
        ("p99+10%", 1.5),
        ("p99+40%", 0),
        ("p99+39.9%", 0.005),
        (" P99 + 10 % ", 1.5),
        ("p99-10%", 0),
        ("p99+0", 2),
        ("mean+2ms", 0),
        ("p50+1500us", 0.5),
        ("p95+0.001s", 1),
        ("max+1ms", 1),
        ("throughput-5%", 10 - 5),
        ("throughput\N{MINUS SIGN}4/s", 10 - 4),
        ("throughput-12 fps", 0),
        ("throughput+1%", 0),
        ("late-or-lost+25points", 0.75),
        ("late or lost+500%", 1),
        ("peak_memory+0%", 0),
    ],
)
def test_a_gate_fails_by_what_lies_beyond_it(gate, by):
    (row,), text = gated(run("5ms"), run("7ms", 90), gate)
    assert (row["failed"], row["by"]) == (by > 0, pytest.approx(by, abs=1e-6))
    assert text.startswith("FAIL" if by else "PASS")


def test_the_text_names_the_gates_that_failed():
    _, text = gated(run("5ms"), run("7ms"), "throughput-5%", "p99+10%", "p99+10%")
    assert text.splitlines()[:3] == [
        "FAIL: p99+10% failed.",
        "Gate p99+10% failed by 1.5 ms: p99 rose from 5 ms to 7 ms (+2 ms, +40.0%).",
        "Gate throughput-5% holds: throughput stays at 100.0/s.",
    ]


def test_peak_memory_takes_an_amount():
    before, after = (run().to_dict() | {"memory": {"peak_bytes": n * 2**20}} for n in (100, 164))
    rows, text = gated(before, after, "peak-memory+50MiB", "peak-memory+1GB")
    assert [row["by"] for row in rows] == [14 * 2**20, 0]
    assert "failed by 14 MiB" in text


@pytest.mark.parametrize("gate", ["p99+1000%", "mean+1h", "late-or-lost+99points"])
def test_an_unstable_run_fails_a_gate_and_its_cure_holds(gate):
    stable, unstable = run("5ms"), run("20ms")
    for before in (stable, unstable):
        (row,), text = gated(before, unstable, gate)
        assert (row["failed"], row["by"]) == (True, None)
        assert "the second run is unstable" in text
    assert not gated(unstable, stable, gate)[0][0]["failed"]


def test_a_change_within_the_intervals_says_so():
    runs = [
        ts.run(scenario({"arrival": "poisson"}, duration="1s"), {"run.seed": seed}, fixes=False)
        for seed in (1, 2)
    ]
    (row,), text = gated(*sorted(runs, key=lambda run: run["latency_ms"]["p99"]), "p99+0%")
    assert (row["failed"], row["within_intervals"]) == (True, True)
    assert text.splitlines()[1].endswith("within the 95% intervals, so it may be chance.")


def with_alarms(time, goal_on, rate="2/s"):
    """Alarms are under 1% of the frames, so they do not show in the p99 of all."""
    plan = scenario({"rate": "500/s"}, {"ops": [work("1ms")]})
    plan["sources"]["alarms"] = {"rate": rate, "to": "alarm"}
    plan["stages"]["alarm"] = {"ops": [work(time, "vpp")]}
    plan["sources" if goal_on == "alarms" else "stages"][goal_on]["goal"] = {"p99": "15ms"}
    return ts.run(plan, fixes=False).to_dict()


@pytest.mark.parametrize(("goal_on", "frames"), [("alarms", "for alarms"), ("alarm", "at alarm")])
def test_pooling_does_not_hide_a_goals_own_frames(goal_on, frames):
    rows, text = gated(with_alarms("10ms", goal_on), with_alarms("20ms", goal_on), "p99+10%")
    assert {row["frames"]: row["by"] for row in rows} == {None: 0, frames: pytest.approx(9)}
    assert f"failed by 9 ms: p99 {frames} rose from 10 ms to 20 ms" in text


def test_a_goals_own_throughput_is_gated():
    before, after = (with_alarms("10ms", "alarms", rate) for rate in ("2/s", "1/s"))
    pooled, own = gated(before, after, "throughput-10%")[0]
    assert (pooled["failed"], own["failed"]) == (False, True)
    assert own["before"] == pytest.approx(2, rel=0.15)


def test_the_scenarios_goal_is_still_gated_when_it_gains_a_source():
    def rest(time, names):
        plan = scenario(
            {"rate": "500/s", "goal": {"p99": "9ms"}}, {"ops": [work("1ms")]}, goal="1s"
        )
        plan["sources"] |= {name: {"rate": "1/s", "to": "rare"} for name in names}
        plan["stages"]["rare"] = {"ops": [work(time, "vpp")]}
        return ts.run(plan, fixes=False)

    rows, _ = gated(rest("2ms", "ab"), rest("4ms", "abc"), "p50+1ms")
    failed = {row["frames"]: row["by"] for row in rows if row["failed"]}
    assert failed == {"for a, b, c": pytest.approx(1)}


def test_a_result_whose_goals_hold_no_latencies_is_gated_by_its_sources():
    before = with_alarms("10ms", "alarms")
    for key in ("stage", "latency_ms", "p99_interval_ms"):
        del before["goals"][0][key]
    rows, _ = gated(before, with_alarms("20ms", "alarms"), "p50+5ms")
    assert [row["by"] for row in rows] == [0, pytest.approx(5)]


def test_profiles_take_a_gate_on_their_span(contended):
    dev = toy()
    dev.stream().work("vpp", 1_000_000, name="span")
    dev.synchronize()
    (row,), _ = gated(dev.profile(), contended, "span+0.5ms")
    assert row["by"] == 300_000
    with pytest.raises(ts.ArgumentError, match="use one of span, peak-memory"):
        gated(contended, contended, "p99+1%")


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        ("p99", "not a gate; write"),
        ("p99>10%", "not a gate; write"),
        ("", "1 to 200 characters"),
        ([10], "must be text"),
        ("p98+10%", "use one of mean, p50"),
        ("p99+10", "has no unit"),
        ("p99+10MiB", "unknown unit"),
        ("p99+1,5%", "decimal point"),
        ("throughput-5ms", "unknown unit"),
        ("late-or-lost+1", "0.5points"),
        ("throughput-100%", "can never fail"),
        ("late-or-lost+100points", "can never fail"),
    ],
)
def test_a_bad_gate_is_refused_before_a_file_is_read(gate, message):
    with pytest.raises(ts.Error, match=f"compare: .*{message}"):
        ts.compare("missing", "missing", fail_if=gate)
