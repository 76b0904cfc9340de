"""What `run`, `capacity` and `sweep` return."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import deepcopy
from functools import cached_property, partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar

from topscv_sim.common import checks
from topscv_sim.common.errors import ArgumentError, ArgumentTypeError
from topscv_sim.formats.writing import all_or_none, write_atomically
from topscv_sim.planning.analysis.summary import METRICS, Json, missed
from topscv_sim.planning.studies.run import blocks as wording
from topscv_sim.planning.studies.run import other_loads
from topscv_sim.planning.studies.run.focus import Focus

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from topscv_sim.planning.scenario.loading import Scenario
    from topscv_sim.profiling.profile import Profile

R = TypeVar("R")


class Result(Mapping[str, Any]):
    """An answer: index it by the keys that `--json` prints, or print it for the words."""

    def __init__(self, data: Json, inputs: Iterable[Path] = ()) -> None:
        """`inputs` are the files that it was made from, which saving it must not replace."""
        self._data = data
        self._inputs = [path.absolute() for path in inputs]

    def __getitem__(self, key: str) -> Any:
        return self._data[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._data)

    def __len__(self) -> int:
        return len(self._data)

    def _repr_html_(self) -> str:
        return f'<pre class="tex2jax_ignore mathjax_ignore">{escape(repr(self))}</pre>'

    def to_dict(self) -> Json:
        """What `--json` prints."""
        return deepcopy(self._data)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Its tables, by name."""
        import pandas as pd  # slow to import

        return {
            name: pd.json_normalize(rows, sep="_") for name, rows in self._rows().items() if rows
        }

    def save(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write `result.json`, the tables as CSV, its pictures and any report. Returns them.

        If one cannot be written, or would replace an input or a file that is not ours, none is.
        """
        from topscv_sim.formats.spreadsheet import write_csv

        if not isinstance(folder, str | os.PathLike):
            raise ArgumentTypeError(f"save: takes the path of a folder, not {checks.brief(folder)}")
        files = [Path(folder, "result.json")]
        text = json.dumps(self._data, indent=2)
        with all_or_none(self._inputs):
            write_atomically(files[0], lambda file: file.write(text.encode()))
            for name, table in self.tables().items():
                files.append(Path(folder, f"{name}.csv"))
                write_atomically(files[-1], partial(write_csv, table))
            return files + self._save_pictures(Path(folder))

    def _rows(self) -> dict[str, list[Json]]:
        raise NotImplementedError

    def _save_pictures(self, folder: Path) -> list[Path]:
        raise NotImplementedError


class RunResult(Result):
    """One study of a scenario. Its tables are engines, stages, sources, goals and costs."""

    def __init__(self, data: Json, focus: Focus, scenario: Scenario | None = None) -> None:
        super().__init__(data, scenario.files if scenario else ())
        self._focus, self._scenario = focus, scenario

    def __repr__(self) -> str:
        return wording.run_text(self._data)

    def _repr_html_(self) -> str:
        from topscv_sim.planning.studies.capacity import blocks as pages  # pandas is slow to import

        return pages.run_in_notebook(self._data)

    def profile(self, start_ns: int | None = None, end_ns: int | None = None) -> Profile:
        """The timeline of the replication that has the p99 frame.

        By default it covers about a thousand frames around that one. With one time given, it
        reaches from there to the run's start or end.
        """
        if start_ns is None and end_ns is None:
            return self._around_p99
        start_ns = checks.duration(start_ns or 0, "profile: start_ns")
        end_ns = self._focus.model.duration_ns if end_ns is None else end_ns
        if checks.duration(end_ns, "profile: end_ns") <= start_ns:
            raise ArgumentError(f"profile: start_ns ({start_ns:,}) must be before {end_ns:,}")
        return self._focus.profile(start_ns, int(end_ns))

    def p99_frame(self) -> int | None:
        """The number, in `profile().frames`, of a frame whose latency is the study's p99."""
        return self._focus.frame_in(self.profile())

    def plot(self) -> Figure:
        """The timeline around the p99 frame, with its critical path."""
        profile, frame = self.profile(), self.p99_frame()
        path = None if frame is None else profile.critical_path(frame=frame)
        return profile.plot(*self._focus.drawn_ns(), path=path)

    @cached_property
    def _around_p99(self) -> Profile:
        return self._focus.profile(*self._focus.traced_ns())

    def _rows(self) -> dict[str, list[Json]]:
        rows = {
            f"{kind}s": [{kind: name, **_cells(row)} for name, row in self[f"{kind}s"].items()]
            for kind in ("engine", "stage", "source")
        }
        goals = [goal | {"sources": ", ".join(goal["sources"])} for goal in self["goals"]]
        return rows | {"goals": goals, "costs": self["costs"]}

    def _save_pictures(self, folder: Path) -> list[Path]:
        from topscv_sim.planning.studies.capacity import blocks as pages

        return [*self._save_timeline(folder), _save_report(pages.write_run, self, folder)]

    def _save_timeline(self, folder: Path) -> list[Path]:
        trace = self.profile().save(folder / "trace.json")
        return [*trace, _save_png(self.plot(), folder / "timeline.png")]


class CapacityResult(Result):
    """A capacity search. Its tables are points, bounds, sensitivity and costs."""

    def __init__(
        self, data: Json, at_capacity: RunResult | None, inputs: Iterable[Path] = ()
    ) -> None:
        super().__init__(data, inputs)
        self._at_capacity = at_capacity

    def __repr__(self) -> str:
        return wording.capacity_text(self._data)

    def _repr_html_(self) -> str:
        from topscv_sim.planning.studies.capacity import blocks as pages

        return pages.capacity_in_notebook(self._data)

    def _rows(self) -> dict[str, list[Json]]:
        rows = {name: self[name] for name in ("bounds", "sensitivity", "costs")}
        return {"points": [_cells(point) for point in self["points"]], **rows}

    def _save_pictures(self, folder: Path) -> list[Path]:
        from topscv_sim.planning.studies.capacity import blocks as pages

        timeline = self._at_capacity._save_timeline(folder) if self._at_capacity else []
        return [*timeline, _save_report(pages.write_capacity, self, folder)]


class SweepResult(Result):
    """A grid of runs. Its one table is rows."""

    def __init__(
        self, data: Json, scenario: Scenario | None = None, simulator: str | None = None
    ) -> None:
        super().__init__(data, scenario.files if scenario else ())
        self._scenario, self._simulator = scenario, simulator

    def __repr__(self) -> str:
        return wording.sweep_text(self._data)

    def _repr_html_(self) -> str:
        from topscv_sim.planning.studies.capacity import blocks as pages

        return pages.sweep_in_notebook(self._data)

    def plot(self) -> Figure:
        """Curves and the trade-off of p99 and throughput; with two or more paths, heat maps too."""
        from topscv_sim.report.curves_picture import plot_sweep

        first = self["rows"][0]
        goals = {
            g["limit_ms"] for row in self["rows"] for g in row["goals"] if g["metric"] == "p99"
        }
        assumed = sum(cost["standing"] == "assumed" for cost in first["costs"])
        caption = f"{first['scenario']}: simulated, on {assumed} assumed costs"
        goal_ms = goals.pop() if len(goals) == 1 else None
        return plot_sweep(self.tables()["rows"], self["varied"], goal_ms, caption)

    def _rows(self) -> dict[str, list[Json]]:
        return {"rows": [_sweep_row(row) for row in self["rows"]]}

    def _save_pictures(self, folder: Path) -> list[Path]:
        from topscv_sim.planning.studies.capacity import blocks as pages

        picture = _save_png(self.plot(), folder / "sweep.png")
        return [picture, _save_report(pages.write_sweep, self, folder)]

    def _run_again(self, row: Json) -> RunResult | None:
        """A sweep keeps no timelines. The same draws give this row's."""
        if self._scenario is None:
            return None
        trial = other_loads.again(self._scenario.changed(row["settings"]), self._simulator)
        return RunResult(row, Focus.of(trial, self._simulator))


def _save_report(write: Callable[[R, BinaryIO], None], result: R, folder: Path) -> Path:
    write_atomically(folder / "report.html", partial(write, result))
    return folder / "report.html"


def _save_png(figure: Figure, path: Path) -> Path:
    write_atomically(path, partial(figure.write, format="png"))  # type: ignore[attr-defined]
    return path


def _cells(row: Json) -> Json:
    """A row with its latencies as columns that are there, if empty, when the run is unstable."""
    cells = {
        key: value for key, value in row.items() if key not in ("latency_ms", "p99_interval_ms")
    }
    if "batches" in cells:
        cells["batches"] = {key: n for key, n in cells["batches"].items() if key != "sizes"}
    if "latency_ms" in row:
        latency = row["latency_ms"] or dict.fromkeys(METRICS, math.nan)
        cells |= {f"{name}_ms": value for name, value in latency.items()}
        cells["p99_low_ms"], cells["p99_high_ms"] = row["p99_interval_ms"] or (math.nan, math.nan)
    return {key: value for key, value in cells.items() if value is not None}


def _sweep_row(row: Json) -> Json:
    settings = {
        path: value if isinstance(value, str | int | float) else json.dumps(value)
        for path, value in row["settings"].items()
    }
    keys = ("verdict", "throughput_per_s", "latency_ms", "p99_interval_ms", "bottleneck")
    marks = {"missed": missed(row), "best": row["best"], "lowest_p99": row["lowest_p99"]}
    return settings | _cells({key: row[key] for key in keys}) | marks
