"""What a replay says: how far to trust it, and then the predicted run, explained as any other."""

import pandas as pd

from topscv_sim.planning.replay import wording
from topscv_sim.planning.replay.wording import Json, percent
from topscv_sim.profiling.profile import Profile, explanation_of
from topscv_sim.profiling.reporting.blocks import profile_blocks
from topscv_sim.report.blocks import (
    Block,
    Caution,
    Headline,
    PageOnly,
    Section,
    Steps,
    Table,
    Text,
    Tile,
    Tiles,
)
from topscv_sim.report.words import counted, time_text


def replay_blocks(
    data: Json, delays: Steps | None = None, predicted: Profile | None = None
) -> list[Block]:
    """The chart of `delays` and the `predicted` run are given for a page only."""
    recorded_span, span = (time_text(data[f"{run}_span_ns"]) for run in ("recorded", "predicted"))
    spans = f"The span is {recorded_span} as recorded, and {span} as predicted."
    title = f"A replay of {data['trace']}"
    lead: list[Block] = [Headline(spans, title)]
    tiles = [
        Tile("Queue error", percent(data["queue_error"]), "of the unchanged run"),
        Tile("Blocking error", percent(data["blocking_error"]), "of the unchanged run"),
        Tile("Unresolved waits", f"{data['unresolved_waits']:,}"),
    ]
    if what_if := data["what_if"]:
        changed = time_text(what_if["span_ns"])
        answer = (
            f"With {wording.changes(what_if)}: a span of {changed} in place of {span}, "
            f"which is {what_if['speedup']:.3f} times as fast."
        )
        note = PageOnly([Text("From the findings on, this page shows the changed run.")])
        lead = [Headline(answer, title), Text(spans), note]
        tiles.insert(0, Tile("What if", changed, "predicted span"))
    ops, streams = counted(data["ops"], "op"), counted(data["streams"], "stream")
    explained = profile_blocks(explanation_of(predicted), for_page=True) if predicted else []
    return [
        *lead,
        Text(f"{data['trace']}: {ops} on {streams} of {data['device']}."),
        Text(f"Unresolved waits: {data['unresolved_waits']:,}."),
        Text(_overheads(data)),
        *(Caution(f"Caution: {caution}") for caution in data["cautions"]),
        Tiles(tiles),
        Section("Recorded against predicted", [_errors(data), *([delays] if delays else [])]),
        *(block for block in explained if isinstance(block, Section)),
    ]


def delay_chart(ops: pd.DataFrame) -> Steps | None:
    """Each scored op's queue delay, at the time of its launch. None if there is no such op."""
    ops = ops[ops["recorded_delay_ns"].notna()]
    if ops.empty:
        return None
    launched_ns = (ops["recorded_start_ns"] - ops["recorded_delay_ns"]).astype("int64")
    delays = {
        run: (ops[f"{run}_delay_ns"].astype(float) / 1e6).set_axis(launched_ns)
        for run in ("recorded", "predicted")
    }
    title = "Each op's wait from its launch, ms"
    return Steps(delays, title, int(launched_ns.min()), int(launched_ns.max()) + 1)


def _errors(data: Json) -> Table:
    too_little = ": too little to judge by"
    delays = "no op to score"
    if (mean_ns := data["mean_delay_ns"]) is not None:
        delays = f"mean delay {time_text(mean_ns)}, median miss {time_text(data['median_miss_ns'])}"
        delays += too_little * (mean_ns <= wording.SHORT_DELAY_NS)
    blocked = f"{time_text(data['blocked_ns'])} blocked"
    blocked += too_little * (data["blocked_ns"] <= wording.LITTLE_BLOCKING_NS)
    columns = (data, data["held_out"], data["baseline"])
    rows = [
        [key.replace("_", " "), *(percent(column[key]) for column in columns), about]
        for key, about in (("queue_error", delays), ("blocking_error", blocked))
    ]
    return Table(["", "whole trace", "held-out half", "no stream order", ""], rows, "lrrrl")


def _overheads(data: Json) -> str:
    groups = []
    for standing in ("stated", "measured", "assumed"):
        figures = [
            f"{name} {time_text(figure['ns'])}"
            for name, figure in data["overheads"].items()
            if figure["standing"] == standing
        ]
        if figures and standing != "assumed" and data["queue_depth"]:
            figures.append(f"queue depth {data['queue_depth']:,}")
        groups += [f"{', '.join(figures)} ({standing})"] if figures else []
    return f"Overheads: {'; '.join(groups)}."
