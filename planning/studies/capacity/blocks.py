"""The reports of `run`, `capacity` and `sweep`, and their few lines in a notebook."""

from __future__ import annotations

from typing import TYPE_CHECKING, BinaryIO

from topscv_sim.planning.analysis.summary import Json, missed
from topscv_sim.planning.studies.run import blocks as wording
from topscv_sim.planning.studies.run import curves as page_curves
from topscv_sim.planning.studies.run import other_loads
from topscv_sim.planning.studies.run.blocks import _figure
from topscv_sim.planning.studies.run.sections import (
    assumptions,
    goals,
    mebibytes,
    of_run,
    table,
    without_timeline,
)
from topscv_sim.report.page import (
    Block,
    Bullets,
    Section,
    Summary,
    Text,
    Tile,
    notebook_html,
    write_page,
)
from topscv_sim.report.words import counted, percent

if TYPE_CHECKING:
    from topscv_sim.planning.studies.result import CapacityResult, RunResult, SweepResult

_AGAINST_LOAD = "Latency against load"
_NOTEBOOK_ROWS = 40
_OUTCOMES = {
    "pass": "meets {goals} with {load}",
    "fail": "does not meet {goals} with {load}",
    "inconclusive": "may or may not meet {goals} with {load}",
    "unstable": "cannot keep up with {load}",
    "no-goal": "carries {rate:,.1f} frames/s from {load}",
}


def write_run(result: RunResult, file: BinaryIO) -> None:
    run, curve = result._data, []
    if result._scenario is not None:
        focus = result._focus
        axis, own, points = other_loads.around(result._scenario, focus.model, run, focus.simulator)
        curve = page_curves.against_load(points, [run], axis, (own, "this run"))
    parts = [Section("Goals", goals(run)), Section(_AGAINST_LOAD, curve), *of_run(result)]
    write_page(_run_summary(run), [*parts, assumptions(run["costs"])], file)


def write_capacity(result: CapacityResult, file: BinaryIO) -> None:
    answer = result._data
    run, capacity = answer["at_capacity"] or answer["beyond_capacity"], answer["capacity"]
    marked = (capacity, "capacity") if capacity else None
    axis = wording.axis_name(answer)
    curve = page_curves.against_load(answer["points"], [run] if run else [], axis, marked)
    details = []
    if result._at_capacity is not None:
        details = of_run(result._at_capacity, f"At {wording.amount_text(answer, capacity)}.")
    elif run:
        details = without_timeline(run, "At the least load.")
    bounds = [[row["resource"], f"{row['full_at']:,g}"] for row in answer["bounds"]]
    limits: list[Block] = [
        Text("Where each resource would be full, if nothing ever waited."),
        table(wording.Grid(["resource", f"full at ({axis})"], bounds, words=0)),
    ]
    moves = wording.sensitivity_lines(answer)
    parts = [
        Section(_AGAINST_LOAD, curve),
        Section("Limits", limits if bounds else []),
        *details,
        assumptions(answer["costs"], [Bullets(moves)] if moves else []),
    ]
    write_page(_capacity_summary(answer), parts, file)


def write_sweep(result: SweepResult, file: BinaryIO) -> None:
    sweep = result._data
    row = _pick(sweep) or sweep["rows"][0]
    whose, again = f"At {page_curves.settings_text(row['settings'])}.", result._run_again(row)
    of_load = any(map(page_curves.is_load, sweep["varied"]))
    key = Text(" ".join(wording.sweep_key(sweep)), faint=True)
    parts = [
        Section(_AGAINST_LOAD if of_load else "Latency", page_curves.of_sweep(sweep)),
        Section("Points", [table(wording.sweep_table(sweep)), key]),
        *(without_timeline(row, whose) if again is None else of_run(again, whose)),
        assumptions(wording.sweep_costs(sweep)),
    ]
    write_page(_sweep_summary(sweep), parts, file)


def run_in_notebook(run: Json) -> str:
    lines = [*wording.frame_lines(run), *wording.worst_source_lines(run)]
    stages, engines = table(wording.stage_table(run)), table(wording.engine_table(run))
    key = [Text(wording.FRAME_KEY)] if run["latency_ms"] else []
    return notebook_html(
        _run_summary(run), [*goals(run), Text(" ".join(lines)), stages, *key, engines]
    )


def capacity_in_notebook(answer: Json) -> str:
    points = table(wording.point_table(answer["points"], wording.axis_name(answer)))
    moves = wording.sensitivity_lines(answer)
    return notebook_html(_capacity_summary(answer), [points, *[Bullets(moves)] * bool(moves)])


def sweep_in_notebook(sweep: Json) -> str:
    points, notes = table(wording.sweep_table(sweep)), wording.sweep_key(sweep)
    if len(points.rows) > _NOTEBOOK_ROWS:
        notes.insert(0, f"These are the first {_NOTEBOOK_ROWS} points; tables() has them all.")
    shown = points._replace(rows=points.rows[:_NOTEBOOK_ROWS])
    return notebook_html(_sweep_summary(sweep), [shown, Text(" ".join(notes))])


def _run_summary(run: Json) -> Summary:
    deciding = [wording.goal_text(g, run) for g in run["goals"] if g["verdict"] == run["verdict"]]
    several = len(deciding) > 1 and not run["memory"]["ran_out"]
    named = f"{len(deciding)} of its {len(run['goals'])} goals" if several else "".join(deciding)
    sources = [(source["count"], name) for name, source in run["sources"].items()]
    load = " and ".join(name if n == 1 else f"{n:,} {name}" for n, name in sources)
    load = load if len(sources) <= 2 else counted(sum(n for n, _ in sources), "source")
    outcome = "runs out of memory with {load}" if run["memory"]["ran_out"] else ""
    if run["growth"] or not outcome:
        outcome = _OUTCOMES[run["verdict"]]
    outcome = outcome.format(goals=named, load=load, rate=run["throughput_per_s"])
    reason = wording.verdict_text(run).partition(": ")[2]
    remarks = [reason] * (run["verdict"] != "no-goal" and not several) + [wording.limits_text(run)]
    return Summary(
        f"{run['scenario']}: a simulated run",
        f"{run['device']} {outcome}.",
        run["verdict"],
        [*remarks, _rests_on(run["costs"])],
        run["cautions"],
        _tiles(run),
    )


def _capacity_summary(answer: Json) -> Summary:
    run, fleet = answer["at_capacity"] or answer["beyond_capacity"], answer["fleet"]
    headline, *remarks = wording.capacity_lines(answer)
    tiles = [Tile("Capacity", f"{answer['capacity']:,g}", f"{wording.axis_name(answer)} a card")]
    if fleet and fleet["cards"]:
        tiles.append(Tile("Cards", f"{fleet['cards']:,}", f"for {fleet['needed']:,g}"))
    return Summary(
        f"{answer['scenario']}: the simulated capacity of {answer['device']}",
        headline,
        "",
        [*remarks, *wording.bound_lines(answer), _rests_on(answer["costs"])],
        run["cautions"] if run else [],
        tiles + (_tiles(answer["at_capacity"])[:4] if answer["at_capacity"] else []),
    )


def _sweep_summary(sweep: Json) -> Summary:
    rows, pick = sweep["rows"], _pick(sweep)
    judged = any(row["goals"] for row in rows)
    good = sum(row["verdict"] == ("pass" if judged else "no-goal") for row in rows)
    verb = ("meets the goal", "meet the goal") if judged else ("keeps up", "keep up")
    remarks = []
    if pick:
        among = "that pass" if judged and good else "that keep up"
        settings = page_curves.settings_text(pick["settings"])
        remarks.append(
            f"Of the points {among}, {settings} carries the most. The figures below are its own."
        )
    return Summary(
        f"{rows[0]['scenario']}: a simulated sweep of {', '.join(sweep['varied'])}",
        f"{good:,} of {counted(len(rows), 'point')} {verb[good != 1]}.",
        "",
        [*remarks, _rests_on(wording.sweep_costs(sweep))],
        wording.sweep_cautions(sweep),
        _tiles(pick) if pick else [],
    )


def _pick(sweep: Json) -> Json | None:
    """Of the best trade-offs, the one that carries most, to three figures, and then the fastest."""
    return max(
        (row for row in sweep["rows"] if row["best"]),
        key=lambda row: (float(f"{row['throughput_per_s']:.3g}"), -row["latency_ms"]["p99"]),
        default=None,
    )


def _rests_on(costs: list[Json]) -> str:
    assumed = sum(cost["standing"] == "assumed" for cost in costs)
    return f"It rests on {counted(len(costs), 'cost')}, {assumed} assumed."


def _tiles(run: Json) -> list[Tile]:
    limit, memory = run["limits"][0], run["memory"]
    latency = Tile("p99 latency", "none", "the backlog grows" if run["growth"] else "no frames")
    if run["latency_ms"]:
        interval = " to ".join(map(_figure, run["p99_interval_ms"]))
        latency = Tile(
            "p99 latency", f"{_figure(run['latency_ms']['p99'])} ms", f"{interval} (95%)"
        )
    tiles = [
        latency,
        Tile("Throughput", f"{run['throughput_per_s']:,.1f}", "frames/s"),
        Tile("Limit", limit["resource"], f"{limit['load']:.0%} of its capacity"),
    ]
    if not run["growth"]:
        tiles.append(Tile("Late or lost", f"{missed(run):.2%}", "of frames"))
    if memory["peak_bytes"] and not run["growth"]:
        capacity = memory["capacity_bytes"]
        of = f"{percent(memory['peak_bytes'], capacity)} of the card's" if capacity else ""
        tiles.append(Tile("Peak memory", mebibytes(memory["peak_bytes"]), of))
    return tiles
