"""The completed frames of a replication: each of them or, beyond a limit, a histogram.

A bin holds one camera's frames from one section of the run, whose latencies are within 1/256 of
each other and on one side of every goal. Its slowest frame stands for it. So a percentile is a real
frame's latency, at most 0.4% too high, and the mean, the maximum and the late frames are exact.
"""

import numpy as np
from numpy.typing import NDArray

from topscv_sim.planning.scenario.tables import NEVER, Run, Tables
from topscv_sim.planning.simulation.measuring import Counts, Rows

MAX_EXACT_FRAMES = 2_000_000
FRAMES_AT_ONCE = 2**14
"""Both simulators hand over this many at a time, so that their sums round alike."""
SECTIONS = 5

_SLOWEST_KEPT = 3_000
_FRAMES_SAMPLED = 100_000
_BINNED_AT_ONCE = 2**19
_BEYOND_A_BIN_BITS = 52 - 8  # Of a float's mantissa.
_BIN_BITS = 20


def section_of(captured_ns: Counts, run: Run) -> Counts:
    return (captured_ns - run.warmup_ns) // -((run.warmup_ns - run.duration_ns) // SECTIONS)


class FrameLog:
    """One frame in `stride` is sampled, from the first. `slowest_ns` has the slowest of those.

    A sample that is faster than `floor_ns` would not be kept, so it need not be given.
    An item that leaves a stage with a goal is added too, under a camera that stands for the stage:
    `first_stage`, plus the stage's index.
    """

    def __init__(self, tables: Tables) -> None:
        self.stride = 1 + tables.run.expected_frames // _FRAMES_SAMPLED
        self.slowest_ns = np.zeros((0, len(tables.stages), 3))
        self.floor_ns = 0
        self.first_stage = sum(source.count for source in tables.sources)
        self._tables = tables
        self._exact: list[Rows] = []
        self._bins: Rows | None = None

    def add(self, latency_ns: Counts, captured_ns: Counts, camera: NDArray[np.int32]) -> None:
        self._exact.append(Rows(latency_ns, captured_ns, camera))
        held = (len(self._exact) - 1) * FRAMES_AT_ONCE + len(camera)
        if held > (_BINNED_AT_ONCE if self._bins else MAX_EXACT_FRAMES):
            self._bin()

    def add_samples(self, splits_ns: NDArray[np.float64]) -> None:
        """Each by stage, and by queue, wait and service."""
        sample = np.concatenate([self.slowest_ns, splits_ns])
        totals_ns = np.einsum("ijk->i", sample)
        kept = np.argsort(totals_ns, kind="stable")[-_SLOWEST_KEPT:]
        self.slowest_ns = sample[kept]
        if len(kept) == _SLOWEST_KEPT and totals_ns[kept[0]] < 2**53:
            self.floor_ns = int(totals_ns[kept[0]])

    def rows(self) -> tuple[Rows, Rows]:
        """The frames, and the stages' items with the stage in place of the camera."""
        if self._bins and self._exact:
            self._bin()
        rows = self._bins or self._take_exact()
        staged = rows.camera >= self.first_stage
        items = _chosen(rows, staged)
        frames = _chosen(rows, ~staged) if len(items.camera) else rows
        return frames, items._replace(camera=items.camera - np.int32(self.first_stage))

    def _take_exact(self) -> Rows:
        chunks, self._exact = self._exact, []
        return _joined(chunks)

    def _bin(self) -> None:
        rows = self._take_exact()
        ones = np.ones_like(rows.latency_ns)
        rows = rows._replace(bin_frames=ones, bin_total_ns=rows.latency_ns.astype(np.float64))
        rows = _joined([self._bins, rows]) if self._bins else rows
        keys = self._keys(rows)
        order = np.argsort(keys, kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        rows = Rows._make(column[order] for column in rows)
        slowest_ns = np.maximum.reduceat(rows.latency_ns, starts)
        slowest = rows.latency_ns == np.repeat(slowest_ns, np.diff(starts, append=len(keys)))
        self._bins = Rows(
            slowest_ns,
            np.minimum.reduceat(np.where(slowest, rows.captured_ns, NEVER), starts),
            rows.camera[starts],
            np.add.reduceat(rows.bin_frames, starts),
            np.add.reduceat(rows.bin_total_ns, starts),
        )

    def _keys(self, rows: Rows) -> Counts:
        level = rows.latency_ns.astype(np.float64).view(np.int64) >> _BEYOND_A_BIN_BITS
        level += np.searchsorted(self._tables.goals_ns, rows.latency_ns)
        whose = rows.camera * SECTIONS + section_of(rows.captured_ns, self._tables.run)
        return np.asarray(whose << _BIN_BITS | level)


def _chosen(rows: Rows, chosen: NDArray[np.bool_]) -> Rows:
    return Rows._make(column[chosen] if len(column) else column for column in rows)


def _joined(parts: list[Rows]) -> Rows:
    return Rows._make(np.concatenate(columns) for columns in zip(*parts, strict=True))
