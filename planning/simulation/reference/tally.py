"""Counts frames as they are captured and as they end."""

import numpy as np

from topscv_sim.planning.scenario.tables import Tables
from topscv_sim.planning.simulation import rules
from topscv_sim.planning.simulation.frame_log import FRAMES_AT_ONCE, FrameLog
from topscv_sim.planning.simulation.measuring import COMPLETED, DROPPED, OFFERED, SKIPPED
from topscv_sim.planning.simulation.reference.frames import Frame, Item


class Tally:
    """See `Totals`. `open_frames` are those being measured that have not ended."""

    def __init__(self, tables: Tables, log: FrameLog) -> None:
        self.frames = [[0, 0, 0, 0] for source in tables.sources for _ in range(source.count)]
        self.stage_items = [0] * len(tables.stages)
        self.ended = [[0, 0] for _ in tables.sources]
        self.ended_early = [[0, 0] for _ in tables.sources]
        self.split_ns = [[0.0, 0.0, 0.0] for _ in tables.stages]
        self.open_frames = 0
        self._run, self._log = tables.run, log
        self._completed = 0
        self._rows: list[tuple[int, int, int]] = []
        self._samples: list[list[tuple[int, int, int]]] = []

    def captured(self, frame: Frame) -> None:
        if rules.is_measured(self._run, frame.captured_ns):
            self.frames[frame.camera.index][OFFERED] += 1
            self.open_frames += 1

    def finished(self, frame: Frame, now_ns: int) -> None:
        camera, captured_ns, end_ns = frame.camera, frame.captured_ns, frame.end_ns
        fate = DROPPED if frame.dropped else SKIPPED if end_ns is None else COMPLETED
        if now_ns < self._run.duration_ns:
            early = now_ns < self._run.warmup_ns
            ended = (self.ended_early if early else self.ended)[camera.source]
            ended[0] += 1
            ended[1] += fate == COMPLETED
        if rules.is_measured(self._run, captured_ns):
            self.open_frames -= 1
            self.frames[camera.index][fate] += 1
            if end_ns is not None and not frame.dropped:
                self._add_split(frame)
                self._add_row(captured_ns, end_ns, camera.index)

    def reached(self, item: Item) -> None:
        """An item has come to a stage that has a goal."""
        self.stage_items[item.visit.stage] += rules.is_measured(self._run, item.frame.captured_ns)

    def left(self, item: Item, now_ns: int) -> None:
        if rules.is_measured(self._run, item.frame.captured_ns):
            self._add_row(item.frame.captured_ns, now_ns, self._log.first_stage + item.visit.stage)

    def hand_over(self) -> None:
        """Bring the log up to date."""
        latency_ns, captured_ns, camera = np.array(self._rows, np.int64).reshape(-1, 3).T
        self._log.add(latency_ns.copy(), captured_ns.copy(), camera.astype(np.int32))
        self._log.add_samples(np.array(self._samples, float).reshape(-1, len(self.split_ns), 3))
        self._rows, self._samples = [], []

    def _add_row(self, captured_ns: int, end_ns: int, camera: int) -> None:
        self._rows.append((end_ns - captured_ns, captured_ns, camera))
        if len(self._rows) == FRAMES_AT_ONCE:
            self.hand_over()

    def _add_split(self, frame: Frame) -> None:
        split = [(0, 0, 0)] * len(self.split_ns)
        for hop in frame.trail:
            split[hop.stage] = (hop.queue_ns, hop.wait_ns, hop.service_ns)
            for part, time_ns in enumerate(split[hop.stage]):
                self.split_ns[hop.stage][part] += time_ns
        if self._completed % self._log.stride == 0:
            self._samples.append(split)
        self._completed += 1
