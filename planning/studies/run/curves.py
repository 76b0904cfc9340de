"""Several runs side by side: latency against load, with the goal."""

import math
from collections.abc import Collection, Sequence

from topscv_sim.planning.analysis.summary import Json, judged
from topscv_sim.planning.studies.run.sections import (
    OUTCOME_HEADINGS,
    goal_text,
    judged_apart,
    outcome_cells,
    whose,
)
from topscv_sim.report.blocks import Block, Curve, Curves, Mark, Point, Section, Table
from topscv_sim.report.words import figure

AGAINST_LOAD = "Latency against load"


def against_load(
    points: Sequence[Json], run: Json | None, axis: str, marked: tuple[float, str] | None
) -> list[Block]:
    """`points` are like a capacity search's. `run` gives the goals."""
    if not points:
        return []
    runs = [run] if run else []
    metrics = dict.fromkeys(["p99", *(goal["metric"] for r in runs for goal in r["goals"]), "p50"])
    curves = [
        Curve(m, [point_of(p, p["value"], f"{axis} {p['value']:g}", m) for p in points])
        for m in metrics
    ]
    notes = ["Filled points are full studies, with the 95% interval of p99."]
    if not all(point["confirmed"] for point in points):
        notes.append("Hollow ones are short probes: they show the shape, and are no verdict.")
    notes += caveats(runs, points)
    chart = Curves(curves, goal_lines(runs, metrics), axis, notes, marked=marked)
    rows = [
        [f"{p['value']:g}", *outcome_cells(p, p["missed"]), verdict_cell(p, run)] for p in points
    ]
    table = Table([axis, *OUTCOME_HEADINGS, "verdict"], rows, "lrrrl", "The points as a table")
    return [Section(AGAINST_LOAD, [chart, table])]


def verdict_cell(run: Json, like: Json | None = None) -> str:
    """It says whose latencies are beside it. `like` has the sources, if `run` does not."""
    text: str = run["verdict"]
    if run["goals"] and not run["growth"]:
        text += whose(judged(run), like or run)
    if growth := run["growth"]:
        text += f": +{figure(growth['frames_per_s'])} frames/s at {growth['stage']}"
    if not run.get("confirmed", True):
        text += " (short probe)"
    return Mark(text) if text == run["verdict"] else text


def point_of(run: Json, x: float, where: str, metric: str) -> Point:
    """`run` also has the share of frames that it `missed`."""
    firm, own = run.get("confirmed", True), judged(run)
    y = own["latency_ms"] and own["latency_ms"][metric]
    figures = "" if y is None else f"{metric} {figure(y)} ms, {run['missed']:.1%} missed, "
    text = f"{where}: {figures}{run['verdict']}{'' if firm else ' (short probe)'}"
    interval = own["p99_interval_ms"] if firm and metric == "p99" else None
    rate, best = run.get("throughput_per_s"), run.get("best", False)
    return Point(x, y, text, run["verdict"], interval, firm, rate, best)


def goal_lines(runs: Sequence[Json], metrics: Collection[str]) -> dict[str, float]:
    return {
        f"goal: {goal_text(goal, run)}": goal["limit_ms"]
        for run in runs
        for goal in run["goals"]
        if goal["metric"] in metrics
    }


def caveats(runs: Sequence[Json], points: Sequence[Json]) -> list[str]:
    """Why a point may be under the goal's line and fail all the same."""
    notes = []
    if any(map(judged_apart, runs)):
        notes.append("Each point has the latencies of the frames whose goal fares worst there.")
    failed = [judged(point) for point in points if point["verdict"] == "fail" and point["goals"]]
    if any((goal["value_ms"] or math.inf) <= goal["limit_ms"] for goal in failed):
        notes.append("Latency is that of completed frames. Losing too many also fails the goal.")
    return notes
