"""How time and memory grow with the length and the width of a run."""

import gc
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from commands import FIVE_ENGINES, cpu_s, print_targets

import topscv_sim as ts
from topscv_sim import cv
from topscv_sim.planning.scenario.loading import Scenario
from topscv_sim.planning.scenario.tabulating import tabulate
from topscv_sim.planning.simulation.choosing import Chooser
from topscv_sim.planning.simulation.replication import replicate
from topscv_sim.planning.studies.variants import Variants

UNITS = {"ap": 1, "vcu": 4, "vpp": 2, "sip": 2, "cva": 1}
TEN_TIMES_COSTS = 12
FRAME_BYTES = 32
PACKET_BYTES = 100
EXPORT_S = 20
RACE_GROWTH = 1.3


def least_s(function):
    return min(cpu_s(function) for _ in range(3))


def settings(seconds, width=1):
    units = {f"device.engines.{name}.units": count * width for name, count in UNITS.items()}
    return units | {"run.duration": f"{seconds}s", "sources.cameras.count": 64 * width}


def study(seconds, width=1):
    return ts.run(FIVE_ENGINES, settings(seconds, width), jobs=1)


def replication(seconds):
    """What a study holds of each replication until it has them all."""
    model = Variants(Scenario.open(FIVE_ENGINES, None)).model(settings(seconds))
    return replicate(tabulate(model), 0, False, Chooser("compiled").for_one(0))


def traced_bytes(function, size):
    """What its result holds, and the peak on the way."""
    gc.collect()
    tracemalloc.start()
    _result = function(size)
    gc.collect()
    held_and_peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return np.array(held_and_peak)


def bytes_each(function, small, large, count):
    """How the two grow for each of the `count` things that `large` makes beyond `small`'s."""
    return (traced_bytes(function, large) - traced_bytes(function, small)) / count


def work(tasks, profiling=True):
    dev = ts.Device("gcu3", profiling=profiling)
    streams = [dev.stream() for _ in range(8)]
    for number in range(tasks):
        streams[number % 8].work("vpp", 30_000)
    dev.synchronize()
    return dev


def hand_over(rounds):
    """Two streams take turns to write one image, so that each call has a race to look for."""
    dev = ts.Device("gcu3", pixels=False)
    streams, images = (
        [dev.stream(), dev.stream()],
        [dev.empty_image((128, 2), "gray") for _ in "ab"],
    )
    for number in range(rounds):
        mine, other = streams[number % 2], streams[1 - number % 2]
        cv.copy(images[number % 2], out=images[1 - number % 2], stream=mine)
        other.wait(mine.record())
    dev.synchronize()


def growth():
    short_s = least_s(lambda: study(60))
    for what, large in (("duration", (600, 1)), ("cameras and units", (60, 10))):
        ratio = least_s(lambda large=large: study(*large)) / short_s
        target = f"at most {TEN_TIMES_COSTS}"
        yield f"Time for ten times the {what}", f"{ratio:.1f}", target, ratio <= TEN_TIMES_COSTS
    ratio = least_s(lambda: hand_over(20_000)) / least_s(lambda: hand_over(2_000)) / 10
    what = "Time for a call that is checked for races, in a run ten times as long"
    yield what, f"{ratio:.2f}", f"at most {RACE_GROWTH}", ratio <= RACE_GROWTH


def memory():
    frames = 400 * 64 * 30
    kept, _ = bytes_each(replication, 200, 600, frames)
    _, peak = bytes_each(study, 200, 600, frames)
    figure = f"{kept:.0f}, and {peak:.0f} while it sums them up"
    what = "Bytes that a study keeps for each frame"
    yield what, figure, f"at most {FRAME_BYTES} kept", kept <= FRAME_BYTES
    for profiling, packets in ((True, 3), (False, 1)):
        each, _ = bytes_each(partial(work, profiling=profiling), 20_000, 120_000, 100_000 * packets)
        what = f"Bytes that a timeline keeps for each packet, with `profiling={profiling}`"
        yield what, f"{each:.0f}", f"at most {PACKET_BYTES}", each <= PACKET_BYTES


def export():
    for profiling, tasks in ((True, 333_334), (False, 1_000_000)):
        dev = work(tasks, profiling)
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            dev.profile().save(Path(folder, "trace.json"))
            seconds = time.perf_counter() - start
        what = f"Seconds to write a million packets as a trace, with `profiling={profiling}`"
        yield what, f"{seconds:.1f}", f"under {EXPORT_S}", seconds < EXPORT_S


if __name__ == "__main__":
    sys.exit(print_targets([*growth(), *memory(), *export()]))
