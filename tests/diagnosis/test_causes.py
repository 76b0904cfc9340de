"""Each kind of cause, on a pipeline whose trouble follows from its arithmetic."""

import shlex

import pytest

import topscv_sim as ts
from support.one_stage import scenario, work
from support.scenarios import DEVICE, JPEG, PNG
from topscv_sim.cli.options import assignments

POISSON = {"arrival": "poisson"}


def on_a_card(sources, stages, goal="50ms", duration="3s", **device):
    run = {"duration": duration, "warmup": "200ms", "replications": 3}
    plan = {"device": DEVICE | device, "run": run, "sources": sources, "stages": stages}
    return plan | {"goal": goal and {"p99": goal}}


def decoding(rate, decode, hold="20ms", **keys):
    source = {"rate": rate, "input": JPEG, "to": "decode"}
    net = {"workers": 8, "ops": [{"host": {"time": hold}}]}
    stages = {"decode": {"ops": ["decode"], "to": "net"} | decode, "net": net}
    return on_a_card({"cameras": source}, stages, **keys)


def behind_bulk_work():
    plan = scenario(
        POISSON | {"rate": "100/s", "goal": {"p99": "15ms"}}, {"ops": [work("1ms", "vpp")]}
    )
    plan["sources"]["bulk"] = {"rate": "4/s", "to": "bulk"}
    plan["stages"]["bulk"] = {"ops": [work("40ms", "vpp", units=2)]}
    return plan


def in_crowds():
    crowd = {"mean": 20, "every": "1s", "lasts": "100ms"}
    plan = scenario(stage={"ops": [work("1ms", "vpp")], "to": "classify"}, goal="50ms")
    plan["stages"]["detect"]["fan_out"] = {"mean": 0, "crowd": crowd}
    plan["stages"]["classify"] = {"ops": [work("1ms")]}
    return plan


def transfers():
    costs = DEVICE["costs"] | {"h2d": {"upload": {"fixed": "50ms"}}}
    return decoding("100/s", {"workers": 16}, "1ms", goal="200ms", costs=costs)


BATCHED = {"batch": {"max": 1}, "ops": [work("12ms", per_item="1ms")]}
CASES = {
    # Each has its kind, its place, its bottleneck, and a path that its first fix sets.
    "engine": (scenario({"rate": "300/s"}, goal="50ms"), "sip", "sip", "work.time"),
    "host": (
        scenario(stage={"workers": 4, "ops": [{"host": {"time": "15ms"}}]}, goal="50ms")
        | {"device": {"engines": {"host": {"units": 1}}}},
        "host",
        "host",
        "host.time",
    ),
    "link": (transfers(), "link", "link", "device."),
    "memory": (
        scenario(
            stage={"workers": 4, "ops": [{"infer": {"sips": 1, "time": "1ms", "memory": "1 GB"}}]},
            goal="50ms",
        )
        | {"device": {"engines": {"sip": {"units": 1}}, "memory": "3 GB"}},
        "memory",
        "memory",
        "detect.workers",
    ),
    "workers": (
        scenario(stage={"ops": [work("5ms"), {"host": {"time": "6ms"}}]}, goal="50ms"),
        "detect",
        "stage:detect",
        "detect.workers",
    ),
    "pinning": (
        scenario(
            {"count": 3, "rate": "50/s"},
            {"workers": 2, "pinned": "source", "ops": [work("11ms", "vpp")]},
            goal="50ms",
        ),
        "detect",
        "stage:detect",
        "detect.pinned",
    ),
    "pool": (decoding("100/s", {"pool": 1}), "decode", "stage:decode", "decode.pool"),
    "batch-timeout": (
        scenario(stage={"batch": {"max": 32, "timeout": "80ms"}}, goal="50ms"),
        "detect",
        "stage:detect",
        "batch.timeout",
    ),
    "batch-size": (scenario(stage=BATCHED, goal="80ms"), "detect", "sip", "batch.max"),
    "burst": (in_crowds(), "classify", "sip", "classify.ops.work.time"),
    "blocking": (behind_bulk_work(), "detect", "vpp", ""),
    "service": (scenario({"rate": "10/s"}, goal="3ms"), "detect", "sip", "work.time"),
}


@pytest.mark.parametrize("kind", CASES)
def test_the_cause_is_named_and_every_fix_does_what_it_says_when_pasted(kind):
    plan, where, bottleneck, path = CASES[kind]
    result = ts.run(plan, jobs=1)
    assert result["verdict"] in ("fail", "unstable")
    assert (result["cause"]["kind"], result["cause"]["where"]) == (kind, where)
    assert result["bottleneck"] == bottleneck
    assert any(path in key for key in result["fixes"][0]["settings"])
    lines = str(result).splitlines()
    assert result["cause"]["text"] in lines[1]
    pasted = [shlex.split(line)[1::2] for line in lines if line.lstrip().startswith("--set")]
    for fix, options in zip(result["fixes"], pasted, strict=True):
        assert assignments(options, "--set") == fix["settings"]
        cured = ts.run(plan, fix["settings"] | {"run.seed": 77}, fixes=False, jobs=1)
        assert cured["verdict"] == fix["verdict"] == "pass"
    needs = [("settings", "faster-op", "hardware").index(fix["needs"]) for fix in result["fixes"]]
    assert needs == sorted(needs)


def test_a_run_that_meets_its_goal_or_asks_for_none_has_no_experiments():
    for result in (ts.run(scenario(goal="50ms")), ts.run(CASES["engine"][0], fixes=False)):
        assert (result["cause"], result["fixes"], result["tried"]) == (None, [], [])


def test_a_bare_time_is_not_taken_to_hold_for_a_larger_batch():
    fixes = ts.run(CASES["engine"][0], jobs=1)["fixes"]
    assert not [path for fix in fixes for path in fix["settings"] if "batch" in path]
    tabled = scenario(
        {"rate": "900/s"},
        {"ops": [{"work": {"engine": "sip", "table": {1: "5ms", 3: "5ms"}}}]},
        goal="50ms",
    )
    sizes = [
        fix["settings"].get("stages.detect.batch.max", 1) for fix in ts.run(tabled, jobs=1)["fixes"]
    ]
    assert max(sizes) <= 3


def test_two_limits_that_hide_each_other_are_lifted_together():
    plan = scenario(stage={"ops": [{"host": {"time": "15ms"}}], "to": "next"}, goal="50ms")
    plan["stages"]["next"] = {"ops": [{"host": {"time": "15ms"}}]}
    first = ts.run(plan, jobs=1)["fixes"][0]
    assert first["settings"] == {"stages.detect.workers": 2, "stages.next.workers": 2}


def test_hardware_gets_no_credit_for_what_more_workers_did():
    plan = scenario(stage={"ops": [work("1ms", "vpp"), {"host": {"time": "10ms"}}]}, goal="50ms")
    result = ts.run(plan, jobs=1)
    assert result["bottleneck"] == "stage:detect"
    assert "hardware" not in [fix["needs"] for fix in result["fixes"]]


def test_a_wide_network_that_waits_for_a_narrow_one_is_given_fewer_sips():
    plan = scenario({"goal": {"p99": "10ms"}}, {"ops": [{"infer": {"sips": 4, "time": "2ms"}}]})
    plan["device"]["engines"]["sip"] = {"units": 4}
    plan["sources"]["plates"] = {"rate": "5/s", "to": "read"}
    plan["stages"]["read"] = {"ops": [{"infer": {"sips": 2, "time": "45ms"}}]}
    result = ts.run(plan, jobs=1)
    assert (result["cause"]["kind"], result["cause"]["where"]) == ("blocking", "detect")
    assert result["fixes"][0]["settings"] == {"stages.detect.sip_limit": 2}


def test_where_nothing_helps_it_says_so():
    plan = scenario(stage={"ops": [work("1ns")]}, goal="1ms")
    plan["device"]["overheads"] = {"sync": "5ms"}
    result = ts.run(plan, jobs=1)
    assert (result["cause"]["kind"], result["fixes"]) == ("service", [])
    assert "No change tried helps." in str(result)


def test_a_closed_loop_with_no_goal_is_told_what_would_raise_its_throughput():
    ops = [{"host": {"time": "18ms"}}, work("2ms")]
    result = ts.run(scenario({"arrival": "closed", "rate": None}, {"ops": ops}), jobs=1)
    assert result["cause"]["kind"] == "host"
    assert "90% of their time" in result["cause"]["text"]
    rates = sorted(fix["throughput_per_s"] for fix in result["fixes"])
    assert rates[-2:] == pytest.approx([1000 / 11, 100], rel=0.02)


def test_capacity_gives_fixes_whose_own_searches_find_what_they_promise():
    plan = scenario(
        {"rate": "10/s"}, {"ops": [work("4ms"), {"host": {"time": "7ms"}}]}, goal="200ms"
    )
    answer = ts.capacity(plan, sensitivity=False, jobs=1)
    assert (answer["capacity"], answer["cause"]["kind"]) == (9, "workers")
    assert answer["fixes"][0]["settings"] == {"stages.detect.workers": 2}
    assert answer["fixes"][0]["capacity"] == 18
    for fix in answer["fixes"]:
        again = ts.capacity(plan, fix["settings"], sensitivity=False, fixes=False, jobs=1)
        assert again["capacity"] == fix["capacity"] > 9


def test_a_slow_kind_of_input_gets_a_stage_of_its_own_and_a_late_frame_is_drawn():
    sources = {
        "jpegs": POISSON | {"rate": "100/s", "input": JPEG, "goal": {"p99": "10ms"}, "to": "a"},
        "pngs": {"rate": "2/s", "input": PNG, "goal": {"p99": "1s"}, "to": "a"},
    }
    costs = DEVICE["costs"] | {"ap": {"decode": {"fixed": "60ms"}}}
    result = ts.run(on_a_card(sources, {"a": {"ops": ["decode"]}}, None, costs=costs), jobs=1)
    assert result["cause"]["kind"] == "blocking"
    assert any("sources.pngs.to" in fix["settings"] for fix in result["fixes"])
    frame = result.profile().frames.loc[result.p99_frame()]
    assert frame["source"] == "jpegs"
    assert frame["latency_ns"] > 10e6


@pytest.mark.parametrize(
    ("timeout", "goal", "offered"), [("80ms", "50ms", True), ("2ms", "1ms", False)]
)
def test_a_report_offers_a_finding_only_if_following_it_helps(tmp_path, timeout, goal, offered):
    stage = {"batch": {"max": 32, "timeout": timeout}, "ops": [work("5ms" if offered else "90ms")]}
    result = ts.run(scenario({"rate": "10/s"}, stage, goal=goal), jobs=1)
    assert [finding.kind for finding in result.profile().findings()] == ["batch_timeout"]
    result.save(tmp_path)
    assert ("leave on timeout" in (tmp_path / "report.html").read_text(encoding="utf-8")) == offered
