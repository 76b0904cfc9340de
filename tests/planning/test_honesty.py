"""Cases in which a short or a lucky run looks better than the system is."""

import pytest

import topscv_sim as ts
from support.one_stage import scenario, work

LONG_QUEUE = {"queue": {"limit": 1000, "full": "drop-newest"}}


def test_an_overload_fails_while_its_dropping_queue_is_still_filling():
    result = ts.run(scenario({"rate": "210/s"}, LONG_QUEUE, goal="2s"), jobs=1, fixes=False)
    assert (result["verdict"], result["frames"]["dropped"]) == ("fail", 0)
    assert "4.8% of the work will be lost" in str(result)


@pytest.mark.parametrize("goal", ["2s", None])
def test_a_long_dropping_queue_does_not_lift_capacity_over_the_bound(goal):
    cameras = scenario({"rate": "10/s"}, LONG_QUEUE, goal=goal)
    answer = ts.capacity(cameras, jobs=1, sensitivity=False, fixes=False)
    assert answer["capacity"] == answer["bound"] == 20


def test_a_queue_that_could_drop_but_does_not_hides_no_backlog_after_it():
    stages = {
        "detect": {"ops": [work("1ms", "vpp")], "to": "slow", **LONG_QUEUE},
        "slow": {"ops": [work("5ms")]},
    }
    poisson = {"rate": "206/s", "arrival": "poisson"}
    result = ts.run(scenario(poisson, goal="2s", stages=stages), jobs=1, fixes=False)
    assert (result["verdict"], result["growth"]["stage"]) == ("unstable", "slow")


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_clash_of_phases_is_found_by_default(seed):
    """Two cameras clash by over 1 ms in 8% of draws, and then half the frames are late."""
    cameras = scenario({"count": 2, "rate": "10/s"}, goal="6ms", run={"seed": seed})
    result = ts.run(cameras, jobs=1, fixes=False)
    assert result["verdict"] == "fail"
    assert result["goals"][0]["missed"] == pytest.approx(0.04, abs=0.025)


def test_few_phases_and_few_frames_get_a_caution():
    cautions = ts.run(scenario({"count": 2, "rate": "10/s"}), jobs=1, fixes=False)["cautions"]
    assert [text.split(":")[0] for text in cautions] == [
        "Too few frames completed for a p99",
        "Draws of the cameras' phases",
    ]


def test_the_bound_counts_units_that_wide_packets_strand():
    device = {"engines": {"sip": {"units": 24}}}
    stage = {"workers": 4, "ops": [work("10ms", units=16)]}
    cameras = scenario({"rate": "10/s"}, stage, goal="1s", device=device)
    answer = ts.capacity(cameras, jobs=1, sensitivity=False, fixes=False)
    assert (answer["capacity"], answer["bound"], answer["bottleneck"]) == (10, 10, "sip")


def test_a_busy_engine_that_the_source_never_uses_is_not_its_limit():
    sources = {
        "cameras": {"rate": "10/s", "phase": "in-step", "to": "detect", "goal": {"p99": "22ms"}},
        "other": {"rate": "190/s", "to": "scale"},
    }
    stages = {
        "detect": {"ops": [work("5ms")]},
        "scale": {"workers": 2, "ops": [work("10ms", "vpp")]},
    }
    both = scenario(sources=sources, stages=stages)
    answer = ts.capacity(both, source="cameras", jobs=1, sensitivity=False, fixes=False)
    assert (answer["capacity"], answer["bottleneck"]) == (4, "sip")


def test_a_worker_that_is_full_while_its_engines_are_not_is_the_limit():
    stage = {"ops": [work("4.6ms"), work("0.4ms", "vpp")]}
    result = ts.run(scenario({"rate": "210/s"}, stage), jobs=1, fixes=False)
    assert (result["verdict"], result["bottleneck"]) == ("unstable", "stage:detect")


def test_a_batch_that_fills_slowly_is_no_backlog():
    result = ts.run(scenario({"rate": "20/s"}, {"batch": {"max": 64}}), jobs=1, fixes=False)
    assert result["growth"] is None


def test_a_fleet_by_rate_counts_every_source_of_the_group():
    cameras = scenario({"count": 4, "phase": "in-step"}, goal="1s")
    answer = ts.capacity(cameras, search="rate", fleet=1000, jobs=1, sensitivity=False, fixes=False)
    assert (answer["capacity"], answer["fleet"]["cards"]) == (50, 5)


def test_what_could_have_no_answer_is_refused():
    with pytest.raises(ts.Error, match="a source that ends never overloads"):
        ts.capacity(scenario({"stop": "1s"}), fixes=False)
    with pytest.raises(ts.ScenarioError, match="starts after the run has ended"):
        ts.run(scenario({"start": "60s"}), fixes=False)
