"""What `tune` finds, against arithmetic and against the commands whose figures it promises."""

import json
import shlex

import pytest
from typer.testing import CliRunner

import topscv_sim as ts
from support.one_stage import scenario, work
from topscv_sim.cli.main import app
from topscv_sim.planning.execution.runner import Runner

BATCH, WAIT = "stages.detect.batch.max", "stages.detect.batch.timeout"
WORKERS = "stages.detect.workers"
SLOW = {"rate": "10/s"}


def capacity(plan, settings, **options):
    return ts.capacity(plan, settings, fixes=False, sensitivity=False, **options)["capacity"]


def batching(**more):
    """n frames take 19 + 2n ms, so batches of 8 carry 22.9 cameras, and single frames 4.8."""
    ops = [{"work": {"engine": "sip", "table": {1: "21ms", 8: "35ms"}}}]
    return scenario(SLOW, {"ops": ops}, goal="200ms", **more)


def test_it_finds_the_largest_batch_that_the_cost_covers_and_keeps_its_promise():
    tuned = ts.tune(batching())
    assert (tuned["baseline"], tuned["capacity"]) == (4, 22)
    assert tuned["settings"] == {BATCH: 8, WAIT: 0}
    assert capacity(batching(), tuned["settings"]) == 22
    assert [(row["path"], row["before"], row["without"]) for row in tuned["changes"]] == [
        (BATCH, 1, 4),
        (WAIT, None, None),
    ]
    assert all(path.startswith("stages.detect.") for path in tuned["varied"])


def test_two_limits_that_hide_each_other_are_both_lifted_and_by_no_more_than_is_needed():
    plan = scenario(SLOW, {"ops": [work("21ms", "vpp")], "to": "after"}, goal="200ms")
    plan["device"]["engines"]["sip"]["units"] = 2
    plan["stages"]["after"] = {"ops": [work("21ms")]}
    tuned = ts.tune(plan, dict.fromkeys([WORKERS, "stages.after.workers"], (1, 2, 4, 8)))
    assert (tuned["baseline"], tuned["capacity"]) == (4, 9)
    assert tuned["settings"] == {WORKERS: 2, "stages.after.workers": 2}
    assert [row["without"] for row in tuned["changes"]] == [4, 4]


def test_a_batch_that_only_fills_in_time_at_a_higher_load_is_found():
    plan = batching()
    plan["stages"]["detect"]["batch"] = {"max": 1, "timeout": "1s"}
    plan["goal"] = {"p99": "110ms"}
    assert ts.run(plan, {BATCH: 8, "sources.cameras.count": 5}, fixes=False)["verdict"] == "fail"
    tuned = ts.tune(plan, {BATCH: [8]})
    assert tuned["capacity"] == capacity(plan, {BATCH: 8}) > 15


def test_a_tie_changes_nothing():
    tuned = ts.tune(scenario(SLOW, {"ops": [work("21ms")]}, goal="200ms"), {WORKERS: [1, 2, 4]})
    assert (tuned["settings"], tuned["capacity"], tuned["baseline"]) == ({}, 4, 4)
    assert "No setting tried carries more than 4" in str(tuned)


def test_a_rate_is_that_of_capacity_too():
    plan = batching()
    tuned = ts.tune(plan, {"stages.detect.batch": [{"max": 8, "timeout": 0}]}, search="rate")
    assert tuned["capacity"] == capacity(plan, tuned["settings"], search="rate")
    assert tuned["capacity"] == pytest.approx(8 / 0.035, rel=0.03)


def test_a_batch_is_not_free_where_the_cost_does_not_say_how_it_grows():
    plan = scenario(SLOW, {"ops": [work("21ms")], "batch": {"timeout": 0}}, goal="200ms")
    assert BATCH not in ts.tune(plan)["varied"]
    tuned = ts.tune(plan, {BATCH: [1, 8], WORKERS: [1, 2]})
    assert tuned["capacity"] == 4
    assert "batch.max=8 is left out: the costs of detect cover batches of up to 1" in str(tuned)


def test_the_lowest_p99_is_what_run_then_gives():
    plan = batching()
    plan["sources"]["cameras"] |= {"count": 10, "arrival": "poisson"}
    vary = {BATCH: [1, 2, 4, 8], WAIT: [0, "20ms", "80ms"]}
    tuned = ts.tune(plan, vary, objective="p99")
    assert tuned["baseline"] is None
    assert tuned["p99_ms"] == ts.run(plan, tuned["settings"], fixes=False)["latency_ms"]["p99"]
    rows = ts.sweep(plan, vary)["rows"]
    assert tuned["p99_ms"] == min(row["latency_ms"]["p99"] for row in rows if row["latency_ms"])
    assert "where the backlog grew without bound" in str(tuned)


def test_a_lower_p99_is_not_bought_with_dropped_frames():
    queue = {"limit": 100, "full": "drop-newest"}
    plan = scenario({"arrival": "poisson", "rate": "160/s"}, {"queue": queue})
    vary = {"stages.detect.queue.limit": [1, 100]}
    short, long = ts.sweep(plan, vary)["rows"]
    assert short["latency_ms"]["p99"] < long["latency_ms"]["p99"] / 2
    assert ts.tune(plan, vary, objective="p99")["settings"] == {}


def two_goals(bulk_goal):
    plan = scenario({"arrival": "poisson", "rate": "20/s", "goal": {"p99": "6ms"}})
    plan["sources"]["bulk"] = {"count": 20, "rate": "7/s", "phase": "in-step", "to": "detect"}
    plan["sources"]["bulk"]["goal"] = {"p99": bulk_goal}
    return plan


def test_the_p99_is_of_the_goals_own_frames_and_no_other_goal_is_given_up_for_it():
    vary = {"sources.cameras.priority": [-1, 0]}
    tuned = ts.tune(two_goals("1s"), vary, objective="p99")
    assert tuned["judged"] == {"sources": ["cameras"], "stage": None}
    assert tuned["p99_ms"] < 20 < tuned["baseline"]
    before, after = (tuned[run]["sources"]["bulk"]["latency_ms"] for run in ("before", "after"))
    tight = f"{(before['p99'] + after['p99']) / 2}ms"
    assert ts.tune(two_goals(tight), vary, objective="p99")["settings"] == {}


def test_ctrl_c_keeps_the_best_so_far(monkeypatch, tmp_path):
    def interrupt(_, text):
        if text.startswith("Best so far"):
            raise KeyboardInterrupt

    monkeypatch.setattr(Runner, "say", interrupt)
    (file := tmp_path / "plan.json").write_text(json.dumps({"format": 1} | batching()))
    options = ["--vary", f"{BATCH}=1,2,8", "--json", "--out", str(tmp_path / "out")]
    done = CliRunner().invoke(app, ["tune", str(file), *options])
    tuned = json.loads(done.stdout)
    assert (done.exit_code, tuned["interrupted"], tuned["confirmed"]) == (130, True, False)
    assert capacity(tmp_path / "out/tuned.json", {}) > tuned["baseline"]
    assert "is not confirmed" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_the_printed_settings_can_be_pasted(tmp_path):
    (file := tmp_path / "plan.json").write_text(json.dumps({"format": 1} | batching()))
    vary = ["--vary", "stages.detect.batch={max: 4, timeout: 1ms},{max: 8, timeout: 1ms}"]
    printed = CliRunner().invoke(app, ["tune", str(file), *vary]).stdout
    assert "carries 22 of source" in printed
    pasted = shlex.split(next(line for line in printed.splitlines() if "--set" in line))
    again = ["capacity", str(file), "--json", "--no-fixes", "--no-sensitivity", *pasted]
    assert json.loads(CliRunner().invoke(app, again).stdout)["capacity"] == 22


def test_both_simulators_give_the_same():
    plan, vary = batching(duration="1s"), {BATCH: [1, 2], WAIT: [0]}
    ours, simpy = (ts.tune(plan, vary, simulator=name).to_dict() for name in ("compiled", "simpy"))
    assert ours["settings"]
    assert ours == simpy


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"vary": {"stages.detect.wrokers": [1, 2]}}, "tune: with .*wrokers=1.*workers"),
        ({"vary": {WORKERS: [1, 0]}}, "tune: with .*workers=0"),
        ({"vary": {WORKERS: 2}}, "tune: .* needs a list of values"),
        ({"vary": {BATCH: [1, 16]}}, "cover batches of up to 8"),
        ({"vary": {"sources.cameras.count": [1, 2]}}, "is what capacity finds"),
        ({"objective": "latency"}, "unknown objective"),
        ({"objective": "p99", "search": "rate"}, "are for capacity"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ts.Error, match=message):
        ts.tune(batching(), **arguments)
