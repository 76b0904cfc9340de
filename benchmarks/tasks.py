"""How many `work` tasks a second go through the Python API, with profiling on.

A release takes turns with it, so that a slow or busy machine shows as such.
"""

import json
import sys
from functools import partial

import numpy as np
from commands import RELEASE, cpu_s, the_release, timed

import topscv_sim as ts

TASKS = 50_000
ROUNDS = 5
TARGET_PER_S = 50_000

NO_OVERHEADS = {"name": "toy", "engines": {"vpp": {"units": 4}}}
CASES = {
    "gcu3, 1 stream, host-bound": ("gcu3", 1, 1_000),
    "gcu3, 8 streams on 4 units, queues full": ("gcu3", 8, 1_000_000),
    "no overheads, 8 streams on 4 units": (NO_OVERHEADS, 8, 1_000_000),
}


def work_tasks(dev: ts.Device, stream_count: int, duration_ns: int) -> None:
    streams = [dev.stream() for _ in range(stream_count)]
    for number in range(TASKS):
        streams[number % stream_count].work("vpp", duration_ns)
    dev.synchronize()


def one_round() -> list[float]:
    """Tasks a second of CPU time, in each case."""
    rates = []
    for name, (profile, stream_count, duration_ns) in CASES.items():
        dev = ts.Device(profile, profiling=True)
        rates.append(TASKS / cpu_s(partial(work_tasks, dev, stream_count, duration_ns)))
        if len(dev.profile().tasks) != TASKS:
            raise SystemExit(f"{name}: not every task ran")
    return rates


def main() -> int:
    with the_release() as release:
        rounds = [
            [json.loads(timed(sys.executable, __file__, "once", env=e)[1]) for e in (None, release)]
            for _ in range(ROUNDS)
        ]
    ours, released = np.median(rounds, axis=0)
    print(f"| Case | Tasks/s | Release {RELEASE} | Ratio | At least {TARGET_PER_S:,}/s |")
    print("|---|--:|--:|--:|---|")
    for name, rate, before in zip(CASES, ours, released, strict=True):
        verdict = "ok" if rate >= TARGET_PER_S else "MISS"
        print(f"| {name} | {rate:,.0f} | {before:,.0f} | {rate / before:.2f} | {verdict} |")
    return int(min(ours) < TARGET_PER_S)


if __name__ == "__main__":
    sys.exit(print(one_round()) if sys.argv[1:] else main())
