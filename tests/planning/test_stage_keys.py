"""Preferred batch sizes, frames that `every` passes on, and goals on stages."""

import numpy as np
import pytest

import topscv_sim as ts
from support.scenarios import (
    JPEG,
    VIDEO,
    fates,
    frames,
    latencies,
    run,
    stage,
    starts,
    steady,
    tasks,
)


@pytest.mark.parametrize(
    ("count", "sizes", "last_start"),
    [(1, [1], 50), (2, [2], 0), (5, [4, 1], 50), (6, [4, 2], 1), (11, [8, 2, 1], 50)],
)
def test_the_largest_preferred_size_leaves_at_once(count, sizes, last_start):
    batch = {"max": 8, "preferred": [4, 2], "timeout": "50ms"}
    result = run(frames(1, count=count), {"a": stage(1, batch=batch)})
    assert result["stages"]["a"]["batches"]["sizes"] == {str(size): 1 for size in sizes}
    assert starts(result)[-1] == last_start


def test_a_preferred_size_over_the_max_is_refused():
    with pytest.raises(ts.ScenarioError, match="preferred size of 9 is over max, which is 8"):
        run(frames(1), {"a": stage(1, batch={"max": 8, "preferred": 9})})


@pytest.mark.parametrize(("others", "onward"), [("skip", 2), ("pass", 6)])
def test_frames_that_every_leaves_out_may_go_on(others, onward):
    stages = {"a": stage(3, every=3, others=others, to="b"), "b": stage(1)}
    result = run(frames(6, 10), stages)
    assert (len(starts(result, "a")), len(starts(result, "b"))) == (2, onward)
    assert fates(result)["completed"] == onward


def test_each_stage_has_its_rates_and_the_loads_follow_them():
    stages = {
        "a": stage(3, every=4, others="pass", to="b"),
        "b": stage(1, every=5, to="c"),
        "c": stage(1),
    }
    result = run(steady(10), stages, duration=2000)
    rates = [[s["in_per_s"], s["skipped_per_s"], s["out_per_s"]] for s in result["stages"].values()]
    assert np.allclose(rates, [[100, 75, 100], [100, 80, 20], [20, 0, 20]], rtol=0.01)
    assert [s["load"] for s in result["stages"].values()] == pytest.approx([0.075, 0.02, 0.02])


@pytest.mark.parametrize(("in_order", "first_ms"), [(False, 1), (True, 5)])
def test_a_passed_frame_overtakes_unless_the_stage_keeps_order(in_order, first_ms):
    stages = {"a": stage(5, every=2, others="pass", in_order=in_order, to="b"), "b": stage(1)}
    assert starts(run(frames(2), stages), "b")[0] == first_ms


def test_a_passed_video_frame_is_decoded_and_goes_on_at_its_own_size():
    first = {"ops": ["decode", {"resize": {"size": "20x20"}}], "every": 2, "others": "pass"}
    stages = {"a": first | {"to": "b"}, "b": {"ops": ["download"]}}
    result = run(frames(4, 20, input=VIDEO), stages)
    assert tasks(result)["name"].value_counts().to_dict() == {
        "decode": 4,
        "download": 4,
        "resize": 2,
    }
    with pytest.raises(ts.ScenarioError, match="put decode before this"):
        run(frames(4, 20, input=JPEG), stages)


def rare_alarm(**alarm):
    stages = {"a": stage(1, fan_out=0.005, to="alarm"), "alarm": stage(90, "one", **alarm)}
    return run(steady(10), stages, duration=30_000, goal={"p99": "50ms"})


def test_a_goal_on_a_stage_judges_a_path_that_is_too_rare_for_the_p99():
    hidden = rare_alarm()
    assert hidden["verdict"] == "pass"
    assert any("reach alarm take at least 90 ms" in caution for caution in hidden["cautions"])
    result = rare_alarm(goal={"p99": "50ms"})
    _, own = result["goals"]
    assert (result["verdict"], own["stage"], own["missed"]) == ("fail", "alarm", 1)
    assert own["latency_ms"]["p50"] == 91
    assert result.profile().frames.loc[result.p99_frame(), "latency_ns"] >= 91e6


def test_a_stages_goal_ends_at_that_stage_and_counts_what_it_drops():
    queue = {"limit": 1, "full": "drop-newest"}
    stages = {"a": stage(2, queue=queue, goal={"max": "5ms"}, to="b"), "b": stage(30)}
    result = run(frames(1, count=4), stages)
    (goal,) = result["goals"]
    assert (goal["value_ms"], goal["missed"]) == (4, pytest.approx(0.5))
    assert max(latencies(result).values()) == 62


def test_a_wait_for_a_full_batch_that_is_most_of_the_latency_gets_a_caution():
    cautions = run(steady(10), {"a": stage(1, batch={"max": 8})}, duration=1000)["cautions"]
    assert any("waiting for a full batch at a" in caution for caution in cautions)
