"""Latency against load, with the goal."""

from collections.abc import Iterable, Sequence

from topscv_sim.planning.analysis.summary import Json, missed
from topscv_sim.planning.studies.run import blocks as wording
from topscv_sim.planning.studies.run.sections import table
from topscv_sim.report.page import Block, Point, Text

_MOST_CURVES = 9
_MOST_GOALS = 4
_MOST_TICKS = 12


def against_load(
    points: Sequence[Json], runs: Sequence[Json], axis: str, marked: tuple[float, str] | None
) -> list[Block]:
    """`points` are like a capacity search's. `runs` give the goals."""
    from topscv_sim.report.charts import latency_curves  # Bokeh is slow to import

    if not points:
        return []
    goals = [goal["metric"] for run in runs for goal in run["goals"]]
    curves = {
        metric: [
            _point(p["value"], f"{axis} {p['value']:g}", p, metric, p["missed"]) for p in points
        ]
        for metric in dict.fromkeys(["p99", *goals, "p50"])
    }
    key = "Filled points are full studies, with the 95% interval of p99."
    if not all(point["confirmed"] for point in points):
        key += " Hollow ones are short probes: they show the shape, and are no verdict."
    return [
        latency_curves(curves, _goals(runs), axis, marked=marked),
        Text(" ".join([key, *_caveats(runs, points)]), faint=True),
        table(wording.point_table(points, axis), "The points as a table"),
    ]


def of_sweep(sweep: Json) -> list[Block]:
    """Along the setting that is a load, or else the first, with a curve for each of the rest."""
    from topscv_sim.report.charts import latency_curves

    rows = sweep["rows"]
    along = next((path for path in sweep["varied"] if is_load(path)), sweep["varied"][0])
    values = {str(row["settings"][along]): row["settings"][along] for row in rows}
    numeric = all(isinstance(value, int | float) for value in values.values())
    places = {text: values[text] if numeric else n for n, text in enumerate(values)}
    metric = next((goal["metric"] for row in rows for goal in row["goals"]), "p99")
    curves: dict[str, list[Point]] = {}
    for row in sorted(rows, key=lambda row: places[str(row["settings"][along])]):
        name = settings_text({k: v for k, v in row["settings"].items() if k != along})
        x, text = places[str(row["settings"][along])], settings_text(row["settings"])
        curve = curves.setdefault(f"{metric} with {name}" if name else metric, [])
        curve.append(_point(x, text, row, metric, missed(row)))
    notes = _caveats(rows, rows)
    if len(curves) > _MOST_CURVES:
        notes.append(f"These are the first {_MOST_CURVES} of {len(curves):,} curves.")
    named = not numeric or len(places) <= _MOST_TICKS
    ticks = {x: text for text, x in list(places.items())[:: -(-len(places) // _MOST_TICKS)]}
    drawn = dict(list(curves.items())[:_MOST_CURVES])
    chart = latency_curves(drawn, _goals(rows), along, ticks=ticks if named else None)
    return [chart, *(Text(note, faint=True) for note in notes)]


def is_load(path: str) -> bool:
    return path.startswith("sources.") and path.endswith((".count", ".rate"))


def settings_text(settings: Json) -> str:
    return ", ".join(f"{path}={value}" for path, value in settings.items())


def _point(x: float, where: str, run: Json, metric: str, missed_share: float) -> Point:
    firm = run.get("confirmed", True)
    verdict = run["verdict"] + ("" if firm else " (short probe)")
    if not run["latency_ms"]:
        return Point(x, None, f"{where}: {verdict}")
    y = run["latency_ms"][metric]
    text = f"{where}: {metric} {wording._figure(y)} ms, {missed_share:.1%} missed, {verdict}"
    return Point(x, y, text, run["p99_interval_ms"] if firm and metric == "p99" else None, firm)


def _goals(runs: Iterable[Json]) -> dict[str, float]:
    goals = {f"goal: {wording.goal_text(g, r)}": g["limit_ms"] for r in runs for g in r["goals"]}
    return dict(list(goals.items())[:_MOST_GOALS])


def _caveats(runs: Sequence[Json], points: Sequence[Json]) -> list[str]:
    """Why a point may be under the goal's line and fail all the same."""
    goals = [(goal, run) for run in runs for goal in run["goals"]]
    notes = []
    if any(len(goal["sources"]) < len(run["sources"]) for goal, run in goals):
        notes.append("The curves pool all sources, but a source's own goal is judged apart.")
    failed = [p["latency_ms"] for p in points if p["verdict"] == "fail" and p["latency_ms"]]
    if any(ms[goal["metric"]] <= goal["limit_ms"] for ms in failed for goal, _ in goals[:1]):
        notes.append("Latency is that of completed frames. Losing too many also fails the goal.")
    return notes
