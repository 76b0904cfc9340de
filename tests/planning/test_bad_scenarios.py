"""What people get wrong in a scenario: each message gives the file, the line and the fix."""

import random
import re

import pytest

import topscv_sim as ts

GOOD = """\
format: 1
device: gcu3
run: {duration: 300ms, replications: 2}
sources:
  cameras:
    count: 2
    rate: 30/s
    input: {codec: h264, size: 1920x1080}
    to: prepare
stages:
  prepare:
    workers: per-source
    ops:
      - decode
      - resize: {size: 640x640}
    to: detect
  detect:
    workers: 2
    batch: {max: 8, timeout: 5ms}
    ops:
      - work: {engine: sip, time: 2ms}
goal: {p99: 100ms}
"""
NO_COSTS = "{name: toy, engines: {vcu: {units: 1}, vpp: {units: 1}, sip: {units: 1}}}"

MISTAKES = {
    "a misspelt key": ({"workers: 2": "wokers: 2"}, 18, "Did you mean 'workers'"),
    "a misspelt section": ({"goal:": "goals:"}, 22, "Did you mean 'goal'"),
    "a misspelt op": ({"- decode": "- decod"}, 14, "Did you mean 'decode'"),
    "a time with no unit": ({"5ms": "5"}, 19, "as in 2ms"),
    "a rate with no unit": ({"30/s": "30"}, 7, "as in 30/s"),
    "a stage that does not exist": ({"to: detect": "to: detcet"}, 16, "Did you mean 'detect'"),
    "a cycle": ({"workers: 2": "to: prepare"}, 18, "prepare -> detect -> prepare.*remove"),
    "a stage that feeds itself": ({"workers: 2": "to: detect"}, 18, "detect -> detect"),
    "a duplicate key": ({"count: 2": "rate: 2/s"}, 7, "'rate' is on line 6"),
    "an op with no cost": ({"gcu3": NO_COSTS}, 14, "add costs.vcu.decode_video"),
    "a pool under a batch": (
        {"workers: per-source": "pool: 4", ", timeout: 5ms": ""},
        12,
        "set stages.detect.batch.timeout",
    ),
    "a queue under a batch": (
        {"workers: 2": "queue: {limit: 3}", ", timeout: 5ms": ""},
        18,
        "set stages.detect.batch.timeout",
    ),
    "too few clients for a batch": (
        {"rate: 30/s": "arrival: closed", ", timeout: 5ms": ""},
        19,
        "set stages.detect.batch.timeout",
    ),
    "an unknown device": ({"gcu3": "gcu4"}, 2, "Did you mean 'gcu3'"),
    "an unknown engine": ({"engine: sip": "engine: gpu"}, 21, "Choose from: .*sip"),
    "an unknown codec": ({"h264": "vp9"}, 8, "'hevc'"),
    "half a size": ({"1920x1080": "1920"}, 8, "as in 1920x1080"),
    "no decode": ({"      - decode\n": ""}, 14, "put decode before"),
    "no input": ({"input: {codec: h264, size: 1920x1080}": ""}, 14, "give its source an input"),
    "a stage that nothing feeds": ({"to: detect": ""}, 17, "name it in a `to`"),
    "no cameras": ({"count: 2": "count: 0"}, 6, "1, not 0"),
    "per-camera": ({"per-source": "per-camera"}, 12, "per-source"),
    "a tab": ({"    count": "\tcount"}, 6, "use spaces"),
    "arguments not indented": ({" {size: 640x640}": "\n        size: 640x640"}, 15, "under it"),
    "a bare size": ({"{size: 640x640}": "640x640"}, 15, "such as size:"),
    "a misspelt argument": ({" {size: 640x640}": "\n          sise: 8x8"}, 16, "mean 'size'"),
    "an op with no space": ({"- decode": "- decode:{}"}, 14, "space after the colon"),
    "a bare goal": ({"{p99: 100ms}": "100ms"}, 22, "expected keys"),
    "a rate in a closed loop": ({"count: 2": "arrival: closed"}, 5, "rate.*remove it"),
    "dropping with no limit": ({"workers: 2": "queue: {full: drop-oldest}"}, 18, "needs a limit"),
    "a warm-up past the end": ({"300ms": "300ms, warmup: 2s"}, 3, "longer"),
    "an endless run": ({"300ms": "1000000s", "count: 2": "count: 20"}, 3, "Shorten"),
}


@pytest.fixture
def run(tmp_path):
    def run(text, settings=None):
        (tmp_path / "plan.yaml").write_text(text)
        return ts.run(tmp_path / "plan.yaml", settings, jobs=1)

    return run


def test_the_scenario_is_good_before_it_is_damaged(run):
    assert run(GOOD)["verdict"] == "pass"


@pytest.mark.parametrize(("changes", "line", "fix"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_gives_the_file_the_line_and_the_fix(run, changes, line, fix):
    text = GOOD
    for old, new in changes.items():
        text = text.replace(old, new, 1)
    with pytest.raises(ts.Error, match=f"plan.yaml, line {line}: .*{fix}"):
        run(text)


@pytest.mark.parametrize("text", ["", "- 1", "words", GOOD.replace("format: 1", "format: 2")])
def test_a_file_that_is_no_scenario_is_named(run, text):
    with pytest.raises(ts.ScenarioError, match="plan.yaml"):
        run(text)


ODD_VALUES = [
    *["0", "-1", "3", "0.5", ".nan", ".inf", "1e400", "9" * 30, "true", "null", "''", "猫"],
    *["[]", "{}", "[[]]", "[null]", "{1: 2}", "2024-01-01", "0ms", "1ns", "0%", "0x0", "1x1"],
    *["1e-30/s", "1e30s", "detect", "prepare", "per-source", "decode", "copy", "png", "raw"],
]


def damaged(seed):
    draw, lines = random.Random(seed), GOOD.splitlines(keepends=True)
    if seed % 4:
        word = draw.choice(list(re.finditer(r"(?<=[:-] )(\{.*\}|[\w/-]+)|(?<=: )[\w/-]+", GOOD)))
        inner = draw.choice(list(re.finditer(r"[\w/-]+", GOOD)))
        start, end = (word if seed % 2 else inner).span()
        return GOOD[:start] + draw.choice(ODD_VALUES) + GOOD[end:]
    line = lines.pop(draw.randrange(len(lines)))
    lines.insert(draw.randrange(len(lines)), draw.choice(["", line, "  " + line, line[2:]]))
    return "".join(lines)


def test_a_damaged_scenario_gives_an_answer_or_an_error_of_ours(run):
    answered, crashes = 0, {}
    for seed in range(400):
        try:
            answered += bool(str(run(damaged(seed), {"run.duration": "200ms"})))
        except ts.Error:
            pass
        except Exception as error:  # noqa: BLE001
            crashes[seed] = repr(error)
    assert not crashes
    assert 10 < answered < 390
