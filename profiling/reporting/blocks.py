"""A profile's report, and its few lines in a notebook."""

from __future__ import annotations

from typing import TYPE_CHECKING, BinaryIO

import pandas as pd

from topscv_sim.profiling import captions
from topscv_sim.profiling.layout import Window
from topscv_sim.profiling.reporting import sections
from topscv_sim.profiling.reporting.slices import Spotlight
from topscv_sim.report.page import (
    Bullets,
    Section,
    Summary,
    Table,
    Text,
    Tile,
    notebook_html,
    write_page,
)
from topscv_sim.report.words import counted, percent, time_text

if TYPE_CHECKING:
    from topscv_sim.profiling.profile import Profile

_NOTEBOOK_FINDINGS = 5


def write(profile: Profile, file: BinaryIO) -> None:
    frames = profile.frames
    latencies, noun = (frames, "frame") if len(frames) else (profile.latency, "task")
    p99 = _p99_row(latencies)
    spotlight = spotlight_on(profile, p99 if len(frames) else None)
    split = sections.latency_split(latencies, noun, p99)
    start = "capture" if len(frames) else "call"
    lead_in = [Text(f"From a {noun}'s {start} to its end.")] if split else []
    parts = [
        sections.findings(profile),
        sections.timeline(profile, spotlight),
        sections.critical_path(spotlight),
        Section("Where the time goes", [*lead_in, *split]),
        Section("Engines", sections.engine_stacks(profile)),
        Section("Queues and memory", [*sections.queues(profile), *sections.memory(profile)]),
        sections.standings(profile),
    ]
    write_page(_summary(profile, spotlight), parts, file)


def in_notebook(profile: Profile) -> str:
    used = profile.engines[profile.engines["busy_ns"] > 0]
    rows = [
        [
            str(name),
            str(e["units"]),
            f"{e['packets']:,}",
            percent(e["utilization"], 1),
            time_text(e["wait_ns"]),
        ]
        for name, e in used.to_dict("index").items()
    ]
    found = [finding.text for finding in profile.findings()[:_NOTEBOOK_FINDINGS]]
    blocks = [Table(["engine", "units", "packets", "busy", "waited for"], rows, "lrrrr")] * bool(
        rows
    )
    return notebook_html(_summary(profile), [*blocks, *[Bullets(found)] * bool(found)])


def spotlight_on(profile: Profile, frame: int | None) -> Spotlight:
    """The p99 frame with a margin on each side, or without one, the whole run."""
    if frame is None:
        return Spotlight("", sections.whole(profile), profile.critical_path())
    record = profile._run.journal.frames[frame]
    margin_ns = (record.end_ns - record.captured_ns) // 4 + 1
    window = Window(record.captured_ns - margin_ns, record.end_ns + margin_ns)
    return Spotlight(
        "p99 frame", window, profile.critical_path(frame=frame), profile.why(frame=frame)
    )


def _p99_row(latencies: pd.DataFrame) -> int | None:
    ranked = latencies["latency_ns"].sort_values(kind="stable").index
    return int(ranked[-(-99 * len(ranked) // 100) - 1]) if len(ranked) else None


def _summary(profile: Profile, spotlight: Spotlight | None = None) -> Summary:
    tasks, span = profile.tasks, time_text(profile.now_ns - profile.start_ns)
    title = f"A profile of {profile.device}"
    if not len(tasks):
        advice = "A profile holds what had ended when it was taken, so synchronize first."
        return Summary(title, f"No task has ended on {profile.device}.", remarks=[advice])
    remarks = [captions.standing(profile._run, sections.whole(profile))]
    if spotlight is not None and len(path := spotlight.path):
        causes = path.groupby("cause")["duration_ns"].sum()
        remarks.insert(
            0,
            f"The largest part of the {spotlight.name or 'run'}'s critical path is "
            f"{sections.CAUSE_WORDS[str(causes.idxmax())]}: {percent(causes.max(), causes.sum())}.",
        )
    unfinished = tasks.loc[tasks["status"] != "done", "status"].value_counts()
    cautions = [f"{counted(n, 'task')} {status}." for status, n in unfinished.items()]
    headline = f"{counted(len(tasks), 'task')} in {span} on {profile.device}"
    return Summary(title, headline, "", remarks, cautions, _tiles(profile))


def _tiles(profile: Profile) -> list[Tile]:
    engines, tasks = profile.engines, profile.tasks
    busiest = engines["utilization"].idxmax()
    waited_ns = tasks["engine_wait_ns"].sum()
    tiles = [
        Tile(
            "Streams",
            f"{tasks['stream'].nunique():,}",
            f"fed by {counted(tasks['thread'].nunique(), 'thread')}",
        ),
        Tile("Busiest engine", str(busiest), f"{percent(engines['utilization'].max(), 1)} busy"),
        Tile("Waiting for engines", percent(waited_ns, tasks["task_ns"].sum()), "of all task time"),
    ]
    if peak_bytes := max(profile.memory["peak_bytes"], default=0):
        tiles.append(Tile("Peak memory", f"{peak_bytes / 2**20:,.1f} MiB"))
    return tiles
