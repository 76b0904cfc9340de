"""A run's timeline around its p99 frame, which only pictures and pages need."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from topscv_sim.formats.writing import Files
from topscv_sim.planning.studies.run.focus import Focus

if TYPE_CHECKING:
    from topscv_sim.profiling.profile import Profile
    from topscv_sim.report.figure import TimelineFigure


class Recording(NamedTuple):
    """`frame` is the p99 frame's number in the profile, if there is one."""

    focus: Focus
    profile: Profile
    frame: int | None

    @classmethod
    def of(cls, focus: Focus) -> Recording:
        """Simulates one replication again."""
        from topscv_sim.profiling.profile import explanation_of  # pandas is slow to import

        profile = focus.profile(*focus.traced_ns())
        frames = explanation_of(profile).run.journal.frames.items()
        captured_ns, end_ns = focus.frame_ns or (None, 0)
        ends = {
            n: f.end_ns for n, f in frames if f.captured_ns == captured_ns and f.end_ns >= end_ns
        }
        return cls(focus, profile, min(ends, key=ends.__getitem__, default=None))

    def plot(self) -> TimelineFigure:
        path = None if self.frame is None else self.profile.critical_path(frame=self.frame)
        return self.profile.plot(*self.focus.drawn_ns(), path=path)

    def files(self, folder: Path) -> Files:
        from topscv_sim.profiling.profile import files_of

        trace = files_of(self.profile, folder / "trace.json")
        return trace | {folder / "timeline.png": self.plot().write}
