"""What a sweep says: how many points pass, which carries most, and each one's figures."""

from topscv_sim.planning.analysis.summary import Json, judged, missed
from topscv_sim.planning.studies.run import curves
from topscv_sim.planning.studies.run.blocks import assumptions, limits, rests_on, tiles
from topscv_sim.planning.studies.run.recording import Recording
from topscv_sim.planning.studies.run.sections import OUTCOME_HEADINGS, details, outcome_cells
from topscv_sim.planning.studies.sweep.ranking import p99_rank
from topscv_sim.report.blocks import (
    Block,
    Caution,
    Curve,
    Curves,
    Headline,
    PageOnly,
    Point,
    Section,
    Table,
    Text,
    Tiles,
)
from topscv_sim.report.words import counted

_MOST_CAUTIONS = 5
_ABOUT_AS_MUCH = 0.99


def sweep_blocks(sweep: Json, recording: Recording | None = None) -> list[Block]:
    """`recording` is of the `featured` point, and is given for a page only."""
    rows, varied, pick = sweep["rows"], sweep["varied"], featured(sweep)
    good = sum(map(_is_good, rows))
    verb = ("keeps up", "keep up")
    if any(row["goals"] for row in rows):
        verb = ("meets the goal", "meet the goal")
    where = _settings_text(pick["settings"])
    of_pick: list[Block] = [
        Text(_recommendation(rows, pick, verb[1])),
        PageOnly([Text("The figures below are its own."), limits(pick), Tiles(tiles(pick))]),
    ]
    cautions = dict.fromkeys([*_on_sips(varied), *(t for row in rows for t in row["cautions"])])
    costs = list({cost["cost"]: cost for row in rows for cost in row["costs"]}.values())
    return [
        Headline(
            f"{good:,} of {counted(len(rows), 'point')} {verb[good != 1]}.",
            f"{rows[0]['scenario']}: a simulated sweep of {', '.join(varied)}",
        ),
        *map(Caution, list(cautions)[:_MOST_CAUTIONS]),
        rests_on(costs),
        *(of_pick if judged(pick)["latency_ms"] else []),
        *([_latency(sweep)] if recording else []),
        Section("Points", _points(sweep)),
        PageOnly(details(pick, recording, f"At {where}")),
        assumptions(costs),
    ]


def featured(sweep: Json) -> Json:
    """The fastest of the points that carry about the most. If none has a p99, the first."""
    able = [row for row in sweep["rows"] if judged(row)["latency_ms"]]
    row: Json = min(
        _carrying_most([*filter(_is_good, able)] or able), key=p99_rank, default=sweep["rows"][0]
    )
    return row


def mean_batches(row: Json) -> dict[str, float]:
    """By stage, for those that formed a batch of more than one."""
    sizes = {name: stage["batches"]["mean_size"] for name, stage in row["stages"].items()}
    return {name: size for name, size in sizes.items() if size > 1}


def _carrying_most(rows: list[Json]) -> list[Json]:
    most = max((row["throughput_per_s"] for row in rows), default=0)
    return [row for row in rows if row["throughput_per_s"] >= _ABOUT_AS_MUCH * most]


def _is_good(row: Json) -> bool:
    return bool(row["verdict"] == "pass" or (row["verdict"] == "no-goal" and missed(row) <= 0.01))


def _recommendation(rows: list[Json], pick: Json, verb: str) -> str:
    where, rate = _settings_text(pick["settings"]), f"{pick['throughput_per_s']:,.1f} frames/s"
    if not _is_good(pick):
        return f"The nearest is {where}: {rate}, with {missed(pick):.1%} late or lost."
    if (tied := len(_carrying_most([*filter(_is_good, rows)]))) == 1:
        return f"Of those that {verb}, {where} carries most: {rate}."
    return f"Of those that {verb}, {tied} carry about {rate}, and {where} has their lowest p99."


def _on_sips(varied: list[str]) -> list[str]:
    """Unless another of the op's keys is varied with it."""
    return [
        f"{path} says how many SIPs a stated time is for, so varying it leaves that time as it is. "
        "To run on fewer SIPs, vary the stage's sip_limit."
        for path in varied
        if path.lower().endswith(".sips")
        and not any(other != path and other.startswith(path[: -len("sips")]) for other in varied)
    ]


def sweep_chart(sweep: Json, along: str, metric: str) -> Curves:
    """One setting along x, and a curve for each combination of the others."""
    rows, others = sweep["rows"], [path for path in sweep["varied"] if path != along]
    values = {_text(row["settings"][along]): row["settings"][along] for row in rows}
    numeric = all(isinstance(value, int | float) for value in values.values())
    places = {text: values[text] if numeric else n for n, text in enumerate(values)}
    groups: dict[tuple[str, ...], list[Point]] = {}
    for row in rows:
        settings = row["settings"]
        x, where = places[_text(settings[along])], _settings_text(settings)
        point = curves.point_of(row | {"missed": missed(row)}, x, where, metric)
        groups.setdefault(tuple(_text(settings[path]) for path in others), []).append(point)
    lines = []
    for texts, points in groups.items():
        name = _settings_text(dict(zip(others, texts, strict=True)))
        lines.append(Curve(f"{metric} with {name}" if name else metric, points, ", ".join(texts)))
    goals, notes = curves.goal_lines(rows, [metric]), curves.caveats(rows, rows)
    ticks = {x: text for text, x in places.items()}
    return Curves(lines, goals, along, notes, ticks, legend_title=", ".join(others))


def _latency(sweep: Json) -> Section:
    """The goal's figure, along the setting that is a load, or else the first."""
    varied = sweep["varied"]
    loads = [p for p in varied if p.startswith("sources.") and p.endswith((".count", ".rate"))]
    metric = next((goal["metric"] for row in sweep["rows"] for goal in row["goals"]), "p99")
    chart = sweep_chart(sweep, (loads or varied)[0], metric)
    return Section(curves.AGAINST_LOAD if loads else "Latency", [chart])


def _points(sweep: Json) -> list[Block]:
    batching = dict.fromkeys(name for row in sweep["rows"] for name in mean_batches(row))
    rows = [
        [
            *map(str, row["settings"].values()),
            f"{row['throughput_per_s']:,.1f}",
            *outcome_cells(row, missed(row)),
            *(f"{mean_batches(row).get(name, 1):.1f}" for name in batching),
            row["bottleneck"],
            curves.verdict_cell(row),
            " ".join(["best"] * row["best"] + ["(lowest p99)"] * row["lowest_p99"]),
        ]
        for row in sweep["rows"]
    ]
    batches = [f"batch at {name}" if len(batching) > 1 else "batch" for name in batching]
    headings = [*sweep["varied"], "frames/s", *OUTCOME_HEADINGS, *batches, "limit", "verdict", ""]
    notes = ["best: no other point is clearly better in p99 or throughput and as good in both."]
    if sum(row["lowest_p99"] for row in sweep["rows"]) > 1:
        notes.append("The points marked (lowest p99) tie: the same draws do not tell them apart.")
    table = Table(headings, rows, "l" + "r" * (len(headings) - 4) + "lll")
    return [table, *(Text(note, faint=True) for note in notes)]


def _settings_text(settings: Json) -> str:
    return ", ".join(f"{path}={value}" for path, value in settings.items())


def _text(value: object) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)
