"""Whole commands: capacity beside a release's, the first compile, and a bare start."""

import json
import os
import sys
import tempfile
from statistics import median

from commands import CAMERAS, RELEASE, TOPSCV_SIM, print_targets, the_release, timed

SHARE_OF_RELEASE = 1 / 6
COMPILE_S = 40
HELP_S = 0.3


def first_compile_s():
    """How much longer a small run takes the first time."""
    line = (TOPSCV_SIM, "run", CAMERAS, "--set", "run.duration=1s", "--simulator", "compiled")
    with tempfile.TemporaryDirectory() as empty:
        first_s, second_s = (
            timed(*line, env=os.environ | {"NUMBA_CACHE_DIR": empty})[0] for _ in "12"
        )
    timed(*line)
    return first_s - second_s


def capacity(*options, env=None):
    seconds, printed = timed(TOPSCV_SIM, "capacity", CAMERAS, "--json", *options, env=env)
    return seconds, json.loads(printed)


def figures(answer):
    """Those of every point that was tried."""
    keys = ("value", "verdict", "latency_ms", "p99_interval_ms", "throughput_per_s")
    return answer["capacity"], [[point[key] for key in keys] for point in answer["points"]]


def main():
    compile_s = first_compile_s()
    bare, whole = ("--jobs", "1", "--no-fixes"), ("--jobs", "2")
    runs = [(capacity(*bare), capacity(*whole)) for _ in range(2)]
    with the_release() as release:
        release_s, answer = capacity("--jobs", "1", env=release)
        both_cores_s, _ = capacity(*whole, env=release)
    runs.append((capacity(*bare), capacity(*whole)))
    capacity_s, whole_s = (median(s for s, _ in column) for column in zip(*runs, strict=True))
    same = all(figures(ours) == figures(answer) for pair in runs for _, ours in pair)
    help_s = median(timed(TOPSCV_SIM, "--help")[0] for _ in range(9))
    bare_s = median(timed(sys.executable, "-c", "pass")[0] for _ in range(9))
    return print_targets(
        [
            (
                f"`capacity --jobs 1 --no-fixes`, which finds {answer['capacity']} cameras",
                f"{capacity_s:.1f} s, or 1/{release_s / capacity_s:.0f} of {release_s:.1f} s",
                f"at most 1/6 of release {RELEASE}'s",
                capacity_s <= SHARE_OF_RELEASE * release_s,
            ),
            (
                "`capacity` on two cores, with its cause, fixes and sensitivity",
                f"{whole_s:.1f} s, or {whole_s / both_cores_s:.2f} of {both_cores_s:.1f} s",
                "at most half the release's",
                whole_s <= both_cores_s / 2,
            ),
            ("The figures of its points", "the same" if same else "other", "the release's", same),
            (
                "The first compile",
                f"{compile_s:.0f} s",
                f"at most {COMPILE_S} s",
                compile_s <= COMPILE_S,
            ),
            (
                "`--help`",
                f"{help_s:.2f} s, or {help_s / bare_s:.0f} bare starts of Python",
                f"under {HELP_S} s",
                help_s < HELP_S,
            ),
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
