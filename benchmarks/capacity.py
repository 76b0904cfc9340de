"""Whole commands: capacity beside a release's, the first compile, and a bare start."""

import os
import sys
import tempfile
from statistics import median

from commands import CAMERAS, RELEASE, TOPSCV_SIM, print_targets, the_release, timed, timed_study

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


def main():
    compile_s = first_compile_s()
    runs = [timed_study("capacity", CAMERAS) for _ in range(3)]
    with the_release() as release:
        release_s, answer = timed_study("capacity", CAMERAS, env=release)
    runs += [timed_study("capacity", CAMERAS) for _ in range(2)]
    capacity_s, same = median(s for s, _ in runs), all(ours == answer for _, ours in runs)
    help_s = median(timed(TOPSCV_SIM, "--help")[0] for _ in range(9))
    bare_s = median(timed(sys.executable, "-c", "pass")[0] for _ in range(9))
    return print_targets(
        [
            (
                f"`capacity --jobs 1`, which finds {answer['capacity']} cameras",
                f"{capacity_s:.1f} s, or 1/{release_s / capacity_s:.0f} of {release_s:.1f} s",
                f"at most 1/6 of release {RELEASE}'s",
                capacity_s <= SHARE_OF_RELEASE * release_s,
            ),
            ("Its JSON", "the same" if same else "different", "the release's", same),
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
