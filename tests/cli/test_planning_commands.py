"""`run`, `capacity` and `sweep`, run as a user runs them."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import cv2
import pytest

import topscv_sim as ts

COMMAND = shutil.which("topscv-sim", path=Path(sys.executable).parent)

SCENARIO = """\
format: 1
device: {name: toy, engines: {sip: {units: 1}}}
run: {duration: 1s, replications: 2}
sources:
  cameras: {rate: 30/s, to: detect}
stages:
  detect:
    ops:
      - work: {engine: sip, time: 5ms}
goal: {p99: 100ms}
"""


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_scenario(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plan.yaml").write_text(SCENARIO)


@pytest.fixture
def run(command):
    return lambda line: command(*shlex.split(line))


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("setting", "verdict", "status"),
    [
        ("run.seed=2", "pass", 0),
        ("goal=null", "no-goal", 0),
        ("goal.p99=4ms", "fail", 1),
        ("sources.cameras.count=7", "unstable", 1),
        ("sources.cameras.stop=1ms", "inconclusive", 3),
    ],
)
def test_each_verdict_has_its_exit_status(run, setting, verdict, status):
    words, data = (run(f"run plan.yaml --set {setting} {flag}") for flag in ("", "--json"))
    assert words.returncode == data.returncode == status
    assert words.stdout.startswith(verdict.upper().replace("-", " "))
    assert strict_json(data.stdout)["verdict"] == verdict
    assert "sip" in data.stderr


def test_run_prints_what_the_function_returns_and_writes_files(run):
    result = strict_json(run("run plan.yaml --json --out new/folder").stdout)
    assert result == ts.run("plan.yaml").to_dict()
    assert set(result["frames"]) == {"offered", "completed", "skipped", "dropped", "unfinished"}
    assert strict_json(Path("new/folder/trace.json").read_text())["traceEvents"]
    assert Path("new/folder/stages.csv").exists()


def test_capacity_sizes_a_fleet(run):
    result = run("capacity plan.yaml --fleet 100 --margin 20% --spare 1 --json")
    answer = strict_json(result.stdout)
    assert (answer["capacity"], answer["bound"], answer["passing"]) == (6, 6, [[1, 6]])
    assert (answer["bottleneck"], answer["fleet"]["cards"], result.returncode) == ("sip", 26, 0)
    assert "6 by sip" in result.stderr


def test_a_capacity_of_zero_is_an_answer(run):
    result = run("capacity plan.yaml --set goal.p99=1ms --json")
    assert (result.returncode, strict_json(result.stdout)["capacity"]) == (0, 0)


@pytest.mark.parametrize(
    ("options", "status", "line"),
    [
        ("6", 0, "Gate holds: the capacity is 6, and must be at least 6."),
        ("8", 1, "Gate failed by 2: the capacity is 6, and must be at least 8."),
        ("200 --search rate", 0, "Gate holds: the capacity is 200/s"),
        ("201/s --search rate", 1, "at least 201/s. The search goes in steps, and its next is 202"),
    ],
)
def test_a_gate_on_capacity_sets_the_status(run, options, status, line):
    result = run(f"capacity plan.yaml --no-fixes --no-sensitivity --at-least {options}")
    assert result.returncode == status
    assert line in result.stdout.splitlines()[1]


def test_a_failed_gate_is_in_the_json_and_the_files_are_written(run):
    result = run("capacity plan.yaml --no-fixes --no-sensitivity --at-least 8 --json")
    gate = {"gate": "at least 8", "failed": True, "by": 2, "at_least": 8}
    assert (result.returncode, strict_json(result.stdout)["gates"]) == (1, [gate])
    for time_ms in (5, 7):
        setting = f"stages.detect.ops.work.time={time_ms}ms"
        Path(f"{time_ms}.json").write_text(run(f"run plan.yaml --set {setting} --json").stdout)
    assert run("compare 5.json 7.json").returncode == 0
    assert run("compare 5.json 7.json --fail-if p99+50%").returncode == 0
    result = run("compare 5.json 7.json --fail-if p99+10% --fail-if throughput-5% --json --out o")
    assert result.returncode == 1
    assert [gate["failed"] for gate in strict_json(result.stdout)["gates"]] == [True, False]
    assert "p99+10% failed" in Path("o/report.html").read_text(encoding="utf-8")


def test_a_sweep_with_unstable_points_is_an_answer(run):
    result = run(
        "sweep plan.yaml --vary sources.cameras.count=1,7 --json --out out "
        "--vary 'stages.detect.batch={max: 1},{max: 2, timeout: 1ms}'"
    )
    rows = strict_json(result.stdout)["rows"]
    assert [row["verdict"] for row in rows] == ["pass", "pass", "unstable", "pass"]
    assert rows[1]["settings"]["stages.detect.batch"] == {"max": 2, "timeout": "1ms"}
    assert result.returncode == 0
    assert cv2.imread("out/sweep.png").std() > 10


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run typo.yaml", "typo.yaml, line 5: sources.cameras.rat"),
        ("capacity typo.yaml", "typo.yaml, line 5"),
        ("sweep typo.yaml --vary run.seed=1,2", "typo.yaml, line 5"),
        ("run missing.yaml", "missing.yaml"),
        ("run .", "'.'"),
        ("run plan.yaml --set run.seed", "PATH=VALUE"),
        ("run plan.yaml --set goal=[", "--set goal"),
        ("run plan.yaml --jobs 0", "jobs"),
        ("capacity plan.yaml --fleet 9 --margin 20", "--margin: '20' has no unit"),
        ("capacity plan.yaml --fleet inf", "fleet"),
        ("capacity plan.yaml --at-least 0", "at_least must be above 0"),
        ("capacity plan.yaml --at-least nan", "at_least must be finite"),
        ("capacity plan.yaml --at-least 6.5", "a whole count"),
        ("capacity plan.yaml --at-least 30/s", "or search the rate"),
        (
            "capacity plan.yaml --at-least 30ms --search rate",
            "at_least: '30ms' has an unknown unit",
        ),
        ("compare a b --fail-if p99+10", "gate 'p99+10': '10' has no unit"),
        ("sweep plan.yaml", "--vary"),
        ("sweep plan.yaml --vary run.seed=1 --vary run.seed=2", "twice"),
    ],
)
def test_bad_input_exits_2_and_prints_no_answer(run, line, message):
    Path("typo.yaml").write_text(SCENARIO.replace("rate", "rat"))
    result = run(f"{line} --json")
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_folder_that_cannot_be_written_does_not_lose_the_answer(run):
    result = run("run plan.yaml --out plan.yaml")
    assert result.returncode == 2
    assert result.stdout.startswith("PASS")


def test_results_do_not_depend_on_jobs(run):
    # 32,000 frames are enough for processes to start, and skipped ones cost little.
    line = (
        "run plan.yaml --json --set sources.cameras.rate=16000/s --set stages.detect.every=200 "
        "--set sources.cameras.arrival=poisson"
    )
    two = subprocess.run([COMMAND, *line.split(), "--jobs=2"], capture_output=True, text=True)
    assert strict_json(two.stdout)["latency_ms"]
    assert two.stdout == run(f"{line} --jobs=1").stdout


def command_lines_in_group(group):
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            state, _, its_group = (folder / "stat").read_text().rpartition(")")[2].split()[:3]
            if int(its_group) == group and state != "Z":
                found.append((folder / "cmdline").read_text())
    return found


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")


@pytest.mark.skipif(sys.platform != "linux", reason="finds the threads in /proc")
def test_ctrl_c_stops_replications_of_a_billion_frames_with_no_traceback():
    arguments = [COMMAND, "run", "plan.yaml", "--jobs=2", "--set", "run.duration=270h"]
    arguments += [
        "--set",
        "sources.cameras.rate=1000/s",
        "--set",
        "stages.detect.ops.work.time=1us",
    ]
    command = subprocess.Popen(
        arguments,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # So that the only threads are ours.
        start_new_session=True,
        # A shell's background jobs ignore the signal, and would pass that on.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        wait_until(lambda: len(os.listdir(f"/proc/{command.pid}/task")) >= 3)  # noqa: PTH208
        os.killpg(command.pid, signal.SIGINT)
        out, errors = command.communicate(timeout=60)
        wait_until(lambda: not command_lines_in_group(command.pid))
    finally:
        if command_lines_in_group(command.pid):
            os.killpg(command.pid, signal.SIGKILL)
    assert (command.returncode, out) == (130, "")
    assert "Traceback" not in errors
    assert "Warning" not in errors
