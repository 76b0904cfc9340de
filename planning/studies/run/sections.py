"""What a report says of one run of a scenario."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from topscv_sim.planning.analysis.summary import Json
from topscv_sim.planning.studies.run import blocks as wording
from topscv_sim.profiling.layout import Window
from topscv_sim.profiling.reporting import sections
from topscv_sim.profiling.reporting.blocks import spotlight_on
from topscv_sim.report.page import Block, Mark, Part, Section, Stack, Stacks, Table, Text
from topscv_sim.report.styles import engine_colors
from topscv_sim.report.words import counted, percent

if TYPE_CHECKING:
    from topscv_sim.planning.studies.result import RunResult

_VERDICTS = ("pass", "fail", "unstable", "inconclusive")
_MEMORY_USES = {
    "sessions_bytes": "decoder sessions",
    "models_bytes": "models",
    "pools_bytes": "pools",
}


def table(grid: wording.Grid, folded: str = "") -> Table:
    align = "l" + "r" * (len(grid.headings) - 1 - grid.words) + "l" * grid.words
    judged = [heading == "verdict" for heading in grid.headings]
    rows = [
        [Mark(c) if mark and c in _VERDICTS else c for c, mark in zip(row, judged, strict=True)]
        for row in grid.rows
    ]
    return Table(grid.headings, rows, align, folded)


def of_run(result: RunResult, whose: str = "") -> list[Section]:
    """`whose` says, in a search's or a sweep's report, which of its runs this is."""
    run, profile, frame = result._data, result.profile(), result.p99_frame()
    spotlight = spotlight_on(profile, frame)
    if frame is None:
        spotlight = spotlight._replace(window=Window(*result._focus.drawn_ns()))
        spotlight = spotlight._replace(path=spotlight.path.head(0))
    shown, window = sections.whole(profile), f"one {run['run']['duration_s']:g} s run"
    if partial := shown.start_ns > 0 or shown.end_ns < result._focus.model.duration_ns:
        window = f"{sections.between(shown)} of {window}"
    extent = f"This is a window: {window}." if partial else f"This is {window}."
    opening = "There is no p99 frame." if frame is None else "It opens on the p99 frame."
    lead_in = [Text(whose)] if whose else []
    busy = {name: engine["utilization"] for name, engine in run["engines"].items()}
    utilization: list[Block] = [
        Text(wording.limits_text(run)),
        *sections.engine_stacks(profile, busy),
        Text(
            f"Busy shares are the whole study's, and the reasons are those of {window}. Capacity "
            "is at the best batch size, so an engine can be busier than its share of that.",
            faint=True,
        ),
    ]
    return [
        Section("Utilization", [*lead_in, *utilization]),
        Section("Where the time goes", _time(result, window)),
        sections.findings(profile, f"From {window}."),
        sections.timeline(profile, spotlight, f"{whose} {extent} {opening}"),
        sections.critical_path(spotlight),
        Section("Queues", sections.queues(profile)),
        Section("Memory", [*_memory(run["memory"]), *sections.memory(profile)]),
        _sources(run),
    ]


def without_timeline(run: Json, whose: str) -> list[Section]:
    """What can be said from a run's figures alone."""
    engines: list[Block] = [
        Text(whose),
        Text(wording.limits_text(run)),
        table(wording.engine_table(run)),
    ]
    return [
        Section("Utilization", engines),
        Section("Where the time goes", _stages(run)),
        Section("Memory", _memory(run["memory"])),
        _sources(run),
    ]


def goals(run: Json) -> list[Table]:
    """One goal is in the summary. Several need a table."""
    rows = [
        [
            wording.goal_text(goal, run),
            wording._figure(goal["value_ms"]),
            "-" if goal["missed"] is None else f"{goal['missed']:.2%}",
            goal["verdict"],
        ]
        for goal in run["goals"]
    ]
    grid = wording.Grid(["goal", "ms", "late or lost", "verdict"], rows)
    return [table(grid)] if len(rows) > 1 else []


def assumptions(costs: Iterable[Json], lead_in: Iterable[Block] = ()) -> Section:
    rows = [
        [cost["cost"], Mark(cost["standing"]), " ".join([cost["source"], cost["caution"] or ""])]
        for cost in sorted(costs, key=lambda cost: cost["standing"])
    ]
    key = Text(
        "Each cost is published, measured or assumed. Measure the assumed ones that matter before "
        "spending on this answer."
    )
    costs_table = Table(["cost", "standing", "source"], rows, "lll")
    return Section("Assumptions", [*lead_in, key, costs_table] if rows else [])


def _time(result: RunResult, window: str) -> list[Block]:
    frames, frame = result.profile().frames, result.p99_frame()
    if frame is None:
        return _stages(result._data)
    settled = frames[frames["captured_ns"] >= result["run"]["warmup_s"] * 1e9 - 1]
    note = (
        f"From a frame's capture to its end. The mean is of the {counted(len(settled), 'frame')} "
        f"in {window}; the table of stages covers the whole study."
    )
    split = sections.latency_split(settled, "frame", frame)
    return [Text(note), *split, *_stages(result._data)]


def _stages(run: Json) -> list[Block]:
    key = [Text(wording.FRAME_KEY, faint=True)] if run["latency_ms"] else []
    return [table(wording.stage_table(run)), *key]


def _memory(memory: Json) -> list[Block]:
    peak, capacity = memory["peak_bytes"], memory["capacity_bytes"]
    uses = {words: memory[key] for key, words in _MEMORY_USES.items()}
    uses["frames in flight"] = max(0, peak - sum(uses.values()))
    if not (total := sum(uses.values())):
        return []
    parts = [
        Part(use, color, uses[use] / total, mebibytes(uses[use]))
        for use, color in engine_colors(uses).items()
        if uses[use]
    ]
    of = f", {percent(total, capacity)} of {mebibytes(capacity)}" if capacity else ""
    label = "needed" if total > peak else "at the peak"
    return [Stacks([Stack(label, parts, mebibytes(total) + of)])]


def mebibytes(nbytes: float) -> str:
    return f"{wording._figure(nbytes / 2**20)} MiB"


def _sources(run: Json) -> Section:
    lines = [*wording.worst_source_lines(run), *wording.frame_lines(run)]
    return Section("Sources", [*map(Text, lines), table(wording.source_table(run))])
