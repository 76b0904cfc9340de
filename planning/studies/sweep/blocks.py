"""What a sweep says: how many points pass, which carries most, and each one's figures."""

from topscv_sim.planning.analysis.summary import Json, missed
from topscv_sim.planning.studies.run import curves
from topscv_sim.planning.studies.run.blocks import assumptions, limits, rests_on, tiles
from topscv_sim.planning.studies.run.recording import Recording
from topscv_sim.planning.studies.run.sections import OUTCOME_HEADINGS, details, outcome_cells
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


def sweep_blocks(sweep: Json, recording: Recording | None = None) -> list[Block]:
    """`recording` is of the `featured` point, and is given for a page only."""
    rows, varied, pick = sweep["rows"], sweep["varied"], featured(sweep)
    judged = any(row["goals"] for row in rows)
    good = sum(row["verdict"] == ("pass" if judged else "no-goal") for row in rows)
    verb = ("meets the goal", "meet the goal") if judged else ("keeps up", "keep up")
    where = _settings_text(pick["settings"])
    of_pick: list[Block] = [
        Text(f"Of those that {'pass' if judged and good else 'keep up'}, {where} carries most."),
        PageOnly([Text("The figures below are its own."), limits(pick), Tiles(tiles(pick))]),
    ]
    cautions = dict.fromkeys(text for row in rows for text in row["cautions"])
    costs = list({cost["cost"]: cost for row in rows for cost in row["costs"]}.values())
    return [
        Headline(
            f"{good:,} of {counted(len(rows), 'point')} {verb[good != 1]}.",
            f"{rows[0]['scenario']}: a simulated sweep of {', '.join(varied)}",
        ),
        *map(Caution, list(cautions)[:_MOST_CAUTIONS]),
        rests_on(costs),
        *(of_pick if pick["best"] else []),
        *([_latency(sweep)] if recording else []),
        Section("Points", _points(sweep)),
        PageOnly(details(pick, recording, f"At {where}")),
        assumptions(costs),
    ]


def featured(sweep: Json) -> Json:
    """Of the best trade-offs, the one that carries most, to three figures, and then the fastest.

    If none is best, it is the first point.
    """
    row: Json = max(
        (row for row in sweep["rows"] if row["best"]),
        key=lambda row: (float(f"{row['throughput_per_s']:.3g}"), -row["latency_ms"]["p99"]),
        default=sweep["rows"][0],
    )
    return row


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
    rows = [
        [
            *map(str, row["settings"].values()),
            f"{row['throughput_per_s']:,.1f}",
            *outcome_cells(row, missed(row)),
            row["bottleneck"],
            curves.verdict_cell(row),
            " ".join(["best"] * row["best"] + ["(lowest p99)"] * row["lowest_p99"]),
        ]
        for row in sweep["rows"]
    ]
    headings = [*sweep["varied"], "frames/s", *OUTCOME_HEADINGS, "limit", "verdict", ""]
    notes = ["best: no other point is clearly better in p99 or throughput and as good in both."]
    if sum(row["lowest_p99"] for row in sweep["rows"]) > 1:
        notes.append("The points marked (lowest p99) tie: the same draws do not tell them apart.")
    table = Table(headings, rows, "l" + "r" * (len(headings) - 4) + "lll")
    return [table, *(Text(note, faint=True) for note in notes)]


def _settings_text(settings: Json) -> str:
    return ", ".join(f"{path}={value}" for path, value in settings.items())


def _text(value: object) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)
