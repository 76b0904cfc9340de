"""What moved between two runs, and by how much."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from topscv_sim.common import checks
from topscv_sim.common.errors import ArgumentTypeError
from topscv_sim.formats.schema import FORMAT
from topscv_sim.formats.writing import Files
from topscv_sim.planning.analysis.summary import Json, missed
from topscv_sim.planning.studies.compare.blocks import STAGES, comparison_blocks
from topscv_sim.planning.studies.compare.saved_run import SavedRun, checked_run, read_run
from topscv_sim.planning.studies.result import Result, report_file
from topscv_sim.profiling import comparison as profiles
from topscv_sim.profiling.comparison import Figure, Figures, grouped
from topscv_sim.profiling.profile import Profile
from topscv_sim.report.blocks import Block

Comparable = Profile | Mapping[str, Any] | str | os.PathLike[str]

_PARTS = {"queue": "in the queue", "wait": "waiting", "service": "in service"}


class Comparison(Result):
    """Two runs side by side. Its one table is changes."""

    def _blocks(self) -> list[Block]:
        return comparison_blocks(self._data)

    def _rows(self) -> dict[str, list[Json]]:
        return {"changes": self["changes"]}

    def _files(self, folder: Path) -> Files:
        return report_file(folder, self._blocks())


def compare(before: Comparable, after: Comparable) -> Comparison:
    """What moved from one profile to another, or from one result of `run` to another.

    A result may be the object, its dict, its `result.json`, or the folder that holds that.
    """
    with checks.blaming("compare"):
        if isinstance(before, Profile) and isinstance(after, Profile):
            return Comparison(_of_profiles(before, after))
        paths = [Path(side) for side in (before, after) if isinstance(side, str | os.PathLike)]
        inputs = [*paths, *(path / "result.json" for path in paths)]
        return Comparison(_of_runs(_run(before, "before"), _run(after, "after")), inputs)


def _run(source: object, which: str) -> SavedRun:
    if isinstance(source, str | os.PathLike):
        return read_run(Path(source))
    if isinstance(source, Mapping):
        return checked_run(source, which)
    raise ArgumentTypeError(
        f"takes two profiles or two results of run, but {which} is {checks.brief(source)}"
        + "; a result's profile() is a profile" * isinstance(source, Profile)
    )


def _of_profiles(before: Profile, after: Profile) -> Json:
    return {
        "format": FORMAT,
        "compared": "profiles",
        "changes": _changes(profiles.figures(before), profiles.figures(after)),
        "findings": _gone_and_new(profiles.findings(before), profiles.findings(after)),
    }


def _of_runs(before: SavedRun, after: SavedRun) -> Json:
    runs = {"before": before, "after": after}
    first, second = before.p99_interval_ms, after.p99_interval_ms
    return {
        "format": FORMAT,
        "compared": "runs",
        **{
            side: run.model_dump(mode="json", include={"verdict", "bottleneck", "p99_interval_ms"})
            | {"assumed_costs": sum(cost.standing == "assumed" for cost in run.costs)}
            for side, run in runs.items()
        },
        "within_intervals": first and second and first[0] <= second[1] and second[0] <= first[1],
        "changes": _changes(_figures(before), _figures(after)),
        "cautions": _gone_and_new(*({text: text for text in r.cautions} for r in runs.values())),
    }


def _figures(run: SavedRun) -> Figures:
    found = grouped("latency", "ms", run.latency_ms or {})
    found[Figure("overall", "throughput", "per_s")] = run.throughput_per_s
    if run.verdict != "unstable":  # With a growing backlog, these only say how long the run was.
        found[Figure("overall", "late or lost", "share")] = missed(run.model_dump())
        found[Figure("overall", "peak memory", "bytes")] = run.memory.peak_bytes
    for name, stage in run.stages.items():
        for part, ms in (stage.mean_split_ms or {}).items():
            found[Figure(STAGES, f"{name}, {_PARTS.get(part, part)}", "ms")] = ms
    dropped = {name: s.dropped_full + s.dropped_old for name, s in run.stages.items()}
    offered = max(1, run.frames.offered)
    found |= grouped("dropped", "share", {name: n / offered for name, n in dropped.items()})
    return found | grouped(
        "utilization", "share", {n: e.utilization for n, e in run.engines.items()}
    )


def _changes(before: Figures, after: Figures) -> list[Json]:
    """A row for each figure that either has, and that is not 0 in both, a group at a time."""
    rows = []
    groups = list(dict.fromkeys(figure.group for figure in (*before, *after)))
    for figure in sorted(before | after, key=lambda figure: groups.index(figure.group)):
        first, second = before.get(figure), after.get(figure)
        if first or second:
            change = None if first is None or second is None else second - first
            rows.append(figure._asdict() | {"before": first, "after": second, "change": change})
    return rows


def _gone_and_new(before: Mapping[Any, str], after: Mapping[Any, str]) -> Json:
    return {
        "gone": [text for key, text in before.items() if key not in after],
        "new": [text for key, text in after.items() if key not in before],
        "kept": [text for key, text in after.items() if key in before],
    }
