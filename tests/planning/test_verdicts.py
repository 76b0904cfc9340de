"""The verdicts of `run`, and what it blames, on scenarios that can be worked out by hand."""

import math

import pytest

import topscv_sim as ts
from support.devices import toy_profile
from support.one_stage import scenario, work
from topscv_sim.planning.simulation.reference.flow import Flow

SHEDDING = {"queue": {"limit": 2, "full": "drop-newest"}}


def run(*arguments, **keywords):
    result = ts.run(scenario(*arguments, **keywords), jobs=1, fixes=False)
    frames = dict(result["frames"])
    assert frames.pop("offered") == sum(frames.values())
    assert min(frames.values()) >= 0
    return result


@pytest.mark.parametrize(
    ("goal", "verdict"), [("6ms", "pass"), ("5ms", "pass"), ("4.999ms", "fail"), (None, "no-goal")]
)
def test_a_lone_camera_takes_its_service_time(goal, verdict):
    result = run(goal=goal)
    assert result["verdict"] == verdict
    assert result["frames"]["completed"] == result["frames"]["offered"] == 3 * 180
    assert result["latency_ms"] == dict.fromkeys(["mean", "p50", "p95", "p99", "max"], 5)
    assert result["p99_interval_ms"] == [5, 5]
    assert result["throughput_per_s"] == pytest.approx(100)
    assert result["engines"]["sip"]["utilization"] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("metric", "value_ms"), [("mean", 12.5), ("p50", 10), ("p95", 20), ("p99", 20), ("max", 20)]
)
def test_each_kind_of_goal_judges_its_own_figure(metric, value_ms):
    in_step = scenario({"count": 4, "rate": "20/s", "phase": "in-step"})  # 5, 10, 15 and 20 ms
    for limit_ms, verdict in [(value_ms + 0.1, "pass"), (value_ms - 0.1, "fail")]:
        result = ts.run(in_step, {"goal": {metric: f"{limit_ms}ms"}}, jobs=1, fixes=False)
        assert (result["verdict"], result["goals"][0]["value_ms"]) == (verdict, value_ms)


@pytest.mark.parametrize("rate", [201, 220, 2000])
def test_an_overload_says_where_and_how_fast_and_gives_no_latency(rate):
    stages = {
        "prepare": {"ops": [work("0.1ms", "vpp")], "to": "detect"},
        "detect": {"ops": [work("5ms")]},
    }
    result = run({"rate": f"{rate}/s", "to": "prepare"}, stages=stages, goal="100s")
    assert (result["verdict"], result["bottleneck"]) == ("unstable", "sip")
    assert result["growth"]["stage"] == "detect"
    assert result["growth"]["frames_per_s"] == pytest.approx(rate - 200, rel=0.1, abs=0.5)
    assert result["latency_ms"] is result["p99_interval_ms"] is None
    assert result["sources"]["cameras"]["latency_ms"] is result["goals"][0]["value_ms"] is None


def test_an_overload_that_the_bound_cannot_see():
    # Three cameras pinned to two workers: one worker gets 120/s and can do 100/s.
    stage = {"workers": 2, "pinned": "source", "ops": [work("10ms", "vpp")]}
    result = run({"count": 3, "rate": "60/s"}, stage)
    assert result["engines"]["vpp"]["load"] == pytest.approx(0.9)
    assert result["verdict"] == "unstable"
    assert result["growth"]["frames_per_s"] == pytest.approx(20, rel=0.1)


def test_a_blocking_queue_does_not_hide_an_overload():
    result = run({"rate": "300/s"}, {"queue": {"limit": 2, "full": "block"}})
    assert (result["verdict"], result["frames"]["dropped"]) == ("unstable", 0)


def test_a_shedding_queue_does_not_excuse_a_slight_overload_before_it():
    stages = {
        "detect": {"ops": [work("5ms")], "to": "send"},
        "send": {"ops": [work("1ms", "vpp")], **SHEDDING},
    }
    assert run({"rate": "202/s"}, stages=stages, goal="100ms")["verdict"] == "unstable"


def test_random_arrivals_at_exactly_full_load_are_unstable():
    result = run({"rate": "200/s", "arrival": "poisson"})
    assert result["verdict"] == "unstable"
    assert result["growth"]["frames_per_s"] >= 0


@pytest.mark.parametrize(
    ("rate", "duration"), [("202/s", "1000000s"), ("400/s", "1000000s"), ("100000000/s", "2s")]
)
def test_an_overload_ends_soon_however_long_or_fast(monkeypatch, rate, duration):
    captured, capture = [], Flow.capture

    def counted(*arguments):
        captured.append(None)
        assert len(captured) < 60_000, "the run goes on"
        return capture(*arguments)

    monkeypatch.setattr(Flow, "capture", counted)
    plan = scenario({"rate": rate}, run={"duration": duration, "replications": 1})
    result = ts.run(plan, simulator="simpy", fixes=False)
    assert ts.run(plan, simulator="compiled", fixes=False).to_dict() == result.to_dict()
    assert result["verdict"] == "unstable"
    assert result["growth"]["frames_per_s"] == pytest.approx(int(rate[:-2]) - 200, rel=0.1)


@pytest.mark.parametrize(
    "source",
    [
        {"rate": "200/s"},
        {"rate": "180/s", "arrival": "poisson"},
        {"rate": "140/s", "arrival": "bursts", "burst": {"size": 20}},
        {"rate": "400/s", "stop": "300ms"},
        {"rate": None, "arrival": "closed", "count": 20},
    ],
    ids=["exactly full", "poisson", "bursts", "a rush that stops", "closed"],
)
def test_a_busy_but_stable_system_is_not_called_unstable(source):
    for seed in range(8):
        settings = {"duration": "1s", "replications": 2, "seed": seed}
        assert run(source, run=settings)["verdict"] == "no-goal", seed


def test_a_rush_that_ends_is_judged_and_not_unstable():
    result = run({"rate": "250/s", "stop": "1s"}, run={"replications": 2}, goal="1s")
    assert result["verdict"] == "pass"
    assert result["latency_ms"]["max"] == pytest.approx(254, abs=2)  # Each frame adds 1 ms.


@pytest.mark.parametrize(
    "queue",
    [{"limit": 2, "full": "drop-newest"}, {"limit": 2, "full": "drop-oldest"}, {"max_age": "9ms"}],
)
def test_dropped_frames_fail_a_goal_that_the_delivered_ones_meet(queue):
    result = run({"rate": "400/s"}, {"queue": queue}, goal="50ms")
    assert (result["verdict"], result["growth"]) == ("fail", None)
    assert result["latency_ms"]["max"] <= 15
    assert result["frames"]["offered"] == 3 * 720
    assert result["goals"][0]["missed"] == pytest.approx(0.5, abs=0.01)


def test_a_shedding_queue_too_long_to_fill_is_still_not_unstable():
    queue = {"limit": 100_000, "full": "drop-oldest"}
    assert run({"rate": "300/s"}, {"queue": queue}, goal="50ms")["verdict"] == "fail"


def test_planned_skips_do_not_fail_a_goal():
    result = run({"rate": "400/s"}, {"every": 4}, goal="50ms")
    assert (result["verdict"], result["goals"][0]["missed"]) == ("pass", 0)
    assert result["frames"]["skipped"] == 3 * result["frames"]["completed"]


def test_a_source_is_judged_by_its_own_goal():
    sources = {
        "door": {"rate": "2/s", "to": "detect", "goal": {"p99": "4ms"}},
        "yard": {"rate": "100/s", "to": "detect"},
    }
    result = run(sources=sources, goal="50ms")
    verdicts = [(goal["sources"], goal["verdict"]) for goal in result["goals"]]
    assert verdicts == [(["door"], "fail"), (["yard"], "pass")]
    assert result["verdict"] == "fail"
    assert "for door" in str(result).splitlines()[0]


def test_the_worst_camera_is_shown_beside_the_mean():
    result = run({"count": 4, "rate": "20/s", "phase": "in-step"}, goal="17ms")
    assert result["goals"][0]["missed"] == 0.25
    assert result["worst_source"] == {"source": "cameras", "number": 3, "missed": 1, "p99_ms": 20}


def test_a_goal_inside_the_interval_gets_more_runs_and_is_then_inconclusive():
    def mm1(goal):
        stage = {"ops": [work("5ms", distribution="exponential")]}
        return run({"arrival": "poisson"}, stage, goal=goal)

    close, clear = mm1(f"{10 * math.log(100):.1f}ms"), mm1("1s")  # The true p99 is 46.1 ms.
    assert (close["verdict"], close["run"]["replications"]) == ("inconclusive", 12)
    assert close["p99_interval_ms"][0] < 46.1 < close["p99_interval_ms"][1]
    assert (clear["verdict"], clear["run"]["replications"]) == ("pass", 3)


def test_a_run_that_measures_no_frame_does_not_pass():
    assert run({"stop": "1ms"}, goal="1s")["verdict"] == "inconclusive"


def test_busy_is_not_full():
    stage = {"batch": {"max": 8, "timeout": 0}, "ops": [work("4ms", per_item="1ms")]}
    sip = run(stage=stage)["engines"]["sip"]
    assert sip["utilization"] == pytest.approx(0.5)  # Batches of 1: 5 ms a frame.
    assert sip["load"] == pytest.approx(0.15)  # Batches of 8: 1.5 ms a frame.


def test_waiting_is_shown_apart_from_service():
    in_step = {"count": 3, "rate": "20/s", "phase": "in-step"}
    one, three = (run(in_step, {"workers": n})["stages"]["detect"] for n in (1, 3))
    assert one["mean_split_ms"] == pytest.approx({"queue": 5, "wait": 0, "service": 5})
    assert three["mean_split_ms"] == pytest.approx({"queue": 0, "wait": 5, "service": 5})
    assert one["p99_split_ms"] == pytest.approx({"queue": 10, "wait": 0, "service": 5})


@pytest.mark.parametrize(
    ("bottleneck", "stage"),
    [
        ("vpp", {"workers": 4, "ops": [work("30ms", "vpp"), work("1ms")]}),
        ("host", {"workers": 4, "ops": [{"host": {"time": "30ms"}}, work("1ms")]}),
        ("link", {"workers": 4, "ops": [{"upload": {"bytes": "1 MiB"}}, work("1ms")]}),
        ("stage:detect", {"ops": [work("15ms")]}),
        ("memory", {"ops": [{"infer": {"sips": 1, "time": "1ms", "memory": "2 GiB"}}]}),
    ],
)
def test_each_kind_of_bottleneck(bottleneck, stage):
    device = toy_profile(
        engines={"host": {"units": 2}}, costs={"h2d": {"upload": {"fixed": "15ms"}}}, memory="1 GiB"
    )
    result = run(stage=stage, device=device, goal="100ms")
    assert result["bottleneck"] == bottleneck
    assert result["verdict"] == ("fail" if bottleneck == "memory" else "unstable")
    assert bottleneck in str(result).splitlines()[1]
