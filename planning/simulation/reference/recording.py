"""Follows frames through a replication that is being recorded."""

from collections.abc import Iterable
from itertools import count

from topscv_sim.planning.scenario.tables import Tables
from topscv_sim.planning.simulation.reference.frames import Frame, Item
from topscv_sim.planning.simulation.timelines import frame_record, journal_of
from topscv_sim.profiling.journal import FrameRecord, Journal
from topscv_sim.scheduler.commands import Task


class Diary:
    """Its journal keeps the frames captured from `start_ns` on."""

    def __init__(self, tables: Tables, start_ns: int) -> None:
        self._tables, self._start_ns = tables, start_ns
        self._numbers = count()
        self._open: dict[Frame, tuple[int, list[Task]]] = {}
        self._frames: dict[int, FrameRecord] = {}
        self._early_depths: dict[int, tuple[int, int, int]] = {}
        self._depths: list[tuple[int, int, int]] = []

    def captured(self, frame: Frame) -> None:
        number = next(self._numbers)
        if frame.captured_ns >= self._start_ns:
            self._open[frame] = (number, [])

    def served(self, items: Iterable[Item], task: Task) -> None:
        for item in items:
            if item.frame in self._open:
                self._open[item.frame][1].append(task)

    def depth(self, stage: int, time_ns: int, waiting: int) -> None:
        if time_ns < self._start_ns:
            self._early_depths[stage] = (stage, time_ns, waiting)
        else:
            self._depths.append((stage, time_ns, waiting))

    def ended(self, frame: Frame) -> None:
        number, tasks = self._open.pop(frame, (None, []))
        if number is not None and not frame.dropped and frame.end_ns is not None:
            camera, numbers = frame.camera, [task.number for task in tasks]
            self._frames[number] = frame_record(
                self._tables, camera.source, camera.number, frame.captured_ns, frame.trail, numbers
            )

    def close(self) -> Journal:
        depths = [*self._early_depths.values(), *self._depths]
        return journal_of(self._tables, self._start_ns, self._frames, depths)
