"""Counts frames as they are captured and as they end."""

import numpy as np

from topscv_sim.planning.scenario.tables import Tables
from topscv_sim.planning.simulation.frame_log import FRAMES_AT_ONCE, FrameLog
from topscv_sim.planning.simulation.measuring import COMPLETED, DROPPED, OFFERED, SKIPPED
from topscv_sim.planning.simulation.reference.frames import Frame


class Tally:
    """See `Totals`. `open_frames` are those being measured that have not ended."""

    def __init__(self, tables: Tables, log: FrameLog) -> None:
        self.frames = [[0, 0, 0, 0] for source in tables.sources for _ in range(source.count)]
        self.ended = [[0, 0] for _ in tables.sources]
        self.ended_early = [[0, 0] for _ in tables.sources]
        self.split_ns = [[0.0, 0.0, 0.0] for _ in tables.stages]
        self.open_frames = 0
        self._from_ns, self._until_ns = tables.run.warmup_ns, tables.run.duration_ns
        self._log = log
        self._completed = 0
        self._rows: list[tuple[int, int, int]] = []
        self._samples: list[list[tuple[int, int, int]]] = []

    def captured(self, frame: Frame) -> None:
        if self._from_ns <= frame.captured_ns < self._until_ns:
            self.frames[frame.camera.index][OFFERED] += 1
            self.open_frames += 1

    def finished(self, frame: Frame, now_ns: int) -> None:
        camera, captured_ns, end_ns = frame.camera, frame.captured_ns, frame.end_ns
        fate = DROPPED if frame.dropped else SKIPPED if end_ns is None else COMPLETED
        if now_ns < self._until_ns:
            ended = (self.ended if now_ns >= self._from_ns else self.ended_early)[camera.source]
            ended[0] += 1
            ended[1] += fate == COMPLETED
        if self._from_ns <= captured_ns < self._until_ns:
            self.open_frames -= 1
            self.frames[camera.index][fate] += 1
            if end_ns is not None and not frame.dropped:
                self._rows.append((end_ns - captured_ns, captured_ns, camera.index))
                self._add_split(frame)
                if len(self._rows) == FRAMES_AT_ONCE:
                    self.hand_over()

    def hand_over(self) -> None:
        """Bring the log up to date."""
        latency_ns, captured_ns, camera = np.array(self._rows, np.int64).reshape(-1, 3).T
        self._log.add(latency_ns.copy(), captured_ns.copy(), camera.astype(np.int32))
        self._log.add_samples(np.array(self._samples, float).reshape(-1, len(self.split_ns), 3))
        self._rows, self._samples = [], []

    def _add_split(self, frame: Frame) -> None:
        split = [(0, 0, 0)] * len(self.split_ns)
        for hop in frame.trail:
            split[hop.stage] = (hop.queue_ns, hop.wait_ns, hop.service_ns)
            for part, time_ns in enumerate(split[hop.stage]):
                self.split_ns[hop.stage][part] += time_ns
        if self._completed % self._log.stride == 0:
            self._samples.append(split)
        self._completed += 1
