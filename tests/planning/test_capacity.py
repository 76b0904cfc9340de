"""`capacity`, where arithmetic or queueing theory gives the answer."""

import math

import pytest

import topscv_sim as ts
from support.one_stage import scenario, work

CAMERA = {"rate": "30/s"}
CLOSED = {"rate": None, "arrival": "closed"}


def capacity(scenario, settings=None, **options):
    return ts.capacity(
        scenario, settings, **{"jobs": 1, "sensitivity": False, "fixes": False} | options
    )


def test_with_a_loose_goal_the_answer_is_the_spreadsheets():
    stages = {
        "prepare": {"workers": "per-source", "ops": [work("4ms", "vpp")], "to": "detect"},
        "detect": {"ops": [work("5ms")]},
    }
    result = capacity(scenario(CAMERA | {"to": "prepare"}, stages=stages, goal="500ms"))
    assert (result["capacity"], result["bound"], result["passing"]) == (6, 6, [[1, 6]])
    assert result["bottleneck"] == "sip"
    assert "Limit: sip (full at 6). Next: vpp (16)" in str(result)
    confirmed = {p["value"]: p["verdict"] for p in result["points"] if p["confirmed"]}
    assert confirmed == {6: "pass", 7: "unstable"}


def test_cameras_in_step_are_limited_by_the_last_ones_latency():
    result = capacity(scenario({"rate": "10/s", "phase": "in-step"}, goal="37ms"))
    assert (result["capacity"], result["bound"]) == (7, 20)
    assert result["beyond_capacity"]["verdict"] == "fail"


def test_the_count_in_the_file_does_not_matter():
    assert capacity(scenario(CAMERA | {"count": 5000}, goal="500ms"))["capacity"] == 6


def test_a_rate_is_searched_for_each_of_the_sources():
    result = capacity(scenario({"count": 4}, goal="500ms"), search="rate")
    assert (result["capacity"], result["bound"]) == (50, 50)


def test_a_latency_goal_gives_the_rate_that_mm1_theory_does():
    stage = {"ops": [work("5ms", distribution="exponential")]}
    mm1 = scenario({"arrival": "poisson"}, stage, goal="40ms", duration="6s")
    result = capacity(mm1, search="rate")
    theory = 200 - math.log(100) / 0.040
    # Only a clear pass counts, so the answer errs low.
    assert 0.75 * theory <= result["capacity"] <= 1.05 * theory
    assert result["bound"] == 200


@pytest.mark.parametrize(("rate", "goal"), [("30/s", "1ms"), ("300/s", "1s")])
def test_capacity_is_zero_when_nothing_passes(rate, goal, tmp_path):
    result = capacity(scenario({"rate": rate}, goal=goal), fleet=10, sensitivity=True)
    assert (result["capacity"], result["passing"], result["fleet"]["cards"]) == (0, [], None)
    assert str(result).startswith("No ")
    assert all(file.exists() for file in result.save(tmp_path))


@pytest.mark.parametrize("queue", [{}, {"limit": 8, "full": "drop-newest"}])
def test_with_no_goal_it_is_the_most_that_the_card_keeps_up_with(queue):
    result = capacity(scenario(CAMERA, {"queue": queue}))
    assert result["capacity"] == 6
    assert "no goal" in str(result)


def test_skipping_raises_the_capacity():
    assert capacity(scenario(CAMERA, {"every": 2}, goal="500ms"))["capacity"] == 13


def test_a_closed_loop_follows_littles_law_and_is_labelled():
    result = capacity(scenario(CLOSED, goal="52ms", duration="1s"))
    assert result["capacity"] == 10
    assert "Closed loop" in str(result)
    assert result["bound"] is None or result["bound"] >= 10


def test_a_closed_loop_needs_a_goal():
    with pytest.raises(ts.Error, match="goal"):
        capacity(scenario(CLOSED, duration="500ms"))


def test_one_source_of_several_is_varied_while_the_rest_keep_their_load():
    sources = {"door": {"rate": "100/s", "to": "detect"}, "yard": CAMERA | {"to": "detect"}}
    two = scenario(sources=sources, goal="500ms")
    assert capacity(two, source="yard")["capacity"] == 3
    with pytest.raises(ts.ArgumentError, match="door, yard"):
        capacity(two)
    with pytest.raises(ts.ArgumentError, match="no source 'yrad'.*yard"):
        capacity(two, source="yrad")


def test_memory_can_be_the_limit():
    infer = {"infer": {"sips": 1, "time": "1ms", "memory": "300 MiB"}}
    models = scenario(CAMERA, {"workers": "per-source", "ops": [infer]}, goal="500ms")
    result = capacity(models, {"device.memory": "1 GiB"})
    assert (result["capacity"], result["bound"], result["bottleneck"]) == (3, 3, "memory")
    assert result["beyond_capacity"]["memory"]["ran_out"]


def test_a_long_batch_timeout_fails_small_loads_and_passes_larger_ones():
    # Up to 3 cameras wait 80 ms for the timeout; 4 fill a batch at once; the 5th waits again.
    stage = {"batch": {"max": 4, "timeout": "80ms"}, "ops": [work("30ms")]}
    result = capacity(scenario({"rate": "5/s", "phase": "in-step"}, stage, goal="95ms"))
    assert (result["capacity"], result["bound"]) == (12, 26)
    assert result["passing"] == [[4, 4], [8, 8], [12, 12]]
    assert "Not every smaller load" in str(result)


def test_the_passing_range_starts_where_batches_fill_in_time():
    stage = {"batch": {"max": 8, "timeout": "200ms"}, "ops": [work("20ms")]}
    result = capacity(scenario({"rate": "10/s"}, stage, goal="110ms", duration="1s"))
    ((low, high),) = result["passing"]
    assert 8 <= low <= 16
    assert high == result["capacity"] == 40


@pytest.mark.parametrize(
    ("options", "per_card", "cards"),
    [
        ({"fleet": 60}, 6, 10),
        ({"fleet": 61}, 6, 11),
        ({"fleet": 100, "margin": 0.2, "spare": 1}, 4, 26),
        ({"fleet": 100, "margin": 0.9, "spare": 1}, 0, None),
        ({"fleet": 1000, "margin": 0.5, "search": "rate"}, 100, 10),
    ],
)
def test_a_fleet_has_whole_cameras_on_whole_cards(options, per_card, cards):
    result = capacity(scenario(CAMERA, goal="500ms", duration="500ms"), **options)
    assert (result["fleet"]["per_card"], result["fleet"]["cards"]) == (per_card, cards)
    assert f"{cards or 'No number of'} cards" in str(result)


def test_sensitivity_moves_assumed_costs_only():
    measured = work("1ms", "vpp", standing="measured", source="A bench.")
    stages = {
        "detect": {"ops": [work("5ms")], "to": "after"},
        "after": {"ops": [measured, work("10us", "vpp")]},
    }
    result = capacity(scenario(CAMERA, stages=stages, goal="500ms"), sensitivity=True)
    assert result["sensitivity"] == [
        {"cost": "stages.detect.ops.0.work", "slower": 5, "faster": 8},
        {"cost": "stages.after.ops.1.work", "slower": 6, "faster": 6},
    ]


def test_sensitivity_of_an_answer_that_latency_limits():
    in_step = scenario({"rate": "10/s", "phase": "in-step"}, goal="37ms")
    (row,) = capacity(in_step, sensitivity=True)["sensitivity"]
    assert (row["slower"], row["faster"]) == (37 // 6, 37 // 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"search": "size"}, "count"),
        ({"fleet": 0}, "fleet"),
        ({"fleet": math.nan}, "fleet"),
        ({"fleet": 9, "margin": 20}, "margin"),
        ({"fleet": 9, "spare": -1}, "spare"),
        ({"margin": 0.2}, "fleet"),
        ({"jobs": 0}, "jobs"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ts.Error, match=message):
        capacity(scenario(), **options)
