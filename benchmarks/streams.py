"""Memory and time for programs that make many streams, at one size and at ten times that."""

import json
import resource
import sys
from functools import partial

from commands import cpu_s, timed

import topscv_sim as ts

STREAMS = 8_000
MOST_GROWTH = 13


def busy_stream(dev, *events):
    stream = dev.stream()
    for event in events:
        stream.wait(event)
    stream.work("vpp", 1_000)
    return stream


def each_synchronized(dev, count):
    for _ in range(count):
        busy_stream(dev).synchronize()


def device_synchronized(dev, count):
    for _ in range(count):
        busy_stream(dev)
        dev.synchronize()


def chained(dev, count):
    event = dev.event()
    for _ in range(count):
        event = busy_stream(dev, event).record()


def joined(dev, count):
    ends = [dev.event(), dev.event()]
    for _ in range(count // 3):
        ends = [busy_stream(dev, end).record() for end in ends]
        busy_stream(dev, *ends)


CASES = {
    "Synchronizing each stream": each_synchronized,
    "Synchronizing the device after each": device_synchronized,
    "Each waits for an event of the last": chained,
    "Two such chains, joined at every step": joined,
}


def peak_mib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def once(case, count):
    dev = ts.Device("gcu3", pixels=False)
    before = peak_mib()
    seconds = cpu_s(partial(CASES[case], dev, int(count))) + cpu_s(dev.synchronize)
    print(json.dumps([peak_mib() - before, seconds]))


def main():
    sizes = f"{STREAMS:,} streams | {10 * STREAMS:,}"
    print(
        f"| Program | {sizes} | Memory grows | Time grows | Memory, at most {MOST_GROWTH} times |"
    )
    print("|---|--:|--:|--:|--:|---|")
    missed = False
    for case in CASES:
        runs = [timed(sys.executable, __file__, case, str(n))[1] for n in (STREAMS, 10 * STREAMS)]
        (small_mib, small_s), (large_mib, large_s) = map(json.loads, runs)
        met = large_mib <= MOST_GROWTH * small_mib
        missed |= not met
        print(
            f"| {case} | {small_mib:.0f} MiB | {large_mib:.0f} MiB | {large_mib / small_mib:.1f} "
            f"| {large_s / small_s:.1f} | {'ok' if met else 'MISS'} |"
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(once(*sys.argv[1:]) if sys.argv[1:] else main())
