"""A replay's report: how far to trust it, and then the predicted run, explained as any other."""

from typing import BinaryIO

import pandas as pd

from topscv_sim.planning.replay import wording
from topscv_sim.planning.replay.wording import Json, percent
from topscv_sim.profiling.layout import Window
from topscv_sim.profiling.profile import Profile
from topscv_sim.profiling.reporting import sections
from topscv_sim.profiling.reporting.blocks import spotlight_on
from topscv_sim.report import charts
from topscv_sim.report.page import Block, Section, Summary, Table, Text, Tile, write_page
from topscv_sim.report.words import time_text


def write_report(data: Json, ops: pd.DataFrame, profile: Profile, file: BinaryIO) -> None:
    spotlight = spotlight_on(profile, None)
    parts = [
        Section("Recorded against predicted", _agreement(data, ops)),
        sections.findings(profile),
        sections.timeline(profile, spotlight),
        sections.critical_path(spotlight),
        Section("Where the time goes", sections.latency_split(profile.latency, "task", None)),
        Section("Engines", sections.engine_stacks(profile)),
        sections.standings(profile),
    ]
    write_page(_summary(data), parts, file)


def _summary(data: Json) -> Summary:
    tiles = [
        Tile("Queue error", percent(data["queue_error"]), "of the unchanged run"),
        Tile("Blocking error", percent(data["blocking_error"]), "of the unchanged run"),
        Tile("Unresolved waits", f"{data['unresolved_waits']:,}"),
    ]
    headline, remarks = wording.spans(data), [f"{wording.subject(data)}.", wording.overheads(data)]
    if what_if := data["what_if"]:
        tiles.insert(0, Tile("What if", time_text(what_if["span_ns"]), "predicted span"))
        remarks.append(f"{headline} From the findings on, this page shows the changed run.")
        headline = wording.what_if(data)
    cautions = [caution[0].upper() + caution[1:] for caution in data["cautions"]]
    return Summary(f"A replay of {data['trace']}", headline, "", remarks, cautions, tiles)


def _agreement(data: Json, ops: pd.DataFrame) -> list[Block]:
    blocks: list[Block] = [Table(wording.HEADINGS, wording.error_rows(data), "lrrrl")]
    ops = ops[ops["recorded_delay_ns"].notna()]
    if len(ops):
        launched_ns = (ops["recorded_start_ns"] - ops["recorded_delay_ns"]).astype("int64")
        delays = {
            run: (ops[f"{run}_delay_ns"].astype(float) / 1e6).groupby(launched_ns).max()
            for run in ("recorded", "predicted")
        }
        window = Window(int(launched_ns.min()), int(launched_ns.max()) + 1)
        blocks.append(Text("Each op's wait from its launch until it starts."))
        blocks.append(charts.steps(delays, window, "queue delay, ms"))
    return blocks
