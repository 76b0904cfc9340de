"""Answers in words: the verdict, then the limit, the next limit, and what they rest on."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from topscv_sim.common.checks import printable
from topscv_sim.planning.analysis.summary import Json, missed

FRAME_KEY = "A frame's time is: in the queue + waiting for an engine, core or buffer + in service."


class Grid(NamedTuple):
    """A table for a terminal or a page. Its first column and its last `words` are not figures."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: int = 1


def run_text(run: Json) -> str:
    lines = [verdict_text(run), *run["cautions"], limits_text(run), rests_on(run["costs"]), ""]
    return _joined([*lines, *_details(run)])


def capacity_text(answer: Json) -> str:
    run = answer["at_capacity"] or answer["beyond_capacity"]
    lines = [*capacity_lines(answer), *(run["cautions"] if run else []), *bound_lines(answer)]
    lines += [rests_on(answer["costs"]), *sensitivity_lines(answer), ""]
    lines += _table(*point_table(answer["points"], axis_name(answer)))
    if answer["at_capacity"]:
        lines += ["", f"At {amount_text(answer, answer['capacity'])}:", *_details(run)]
    return _joined(lines)


def sweep_text(sweep: Json) -> str:
    lines = [*_table(*sweep_table(sweep)), "", *sweep_key(sweep)]
    return _joined([*lines, *sweep_cautions(sweep), rests_on(sweep_costs(sweep))])


def capacity_lines(answer: Json) -> list[str]:
    return [_capacity(answer, answer["at_capacity"] or answer["beyond_capacity"]), *_fleet(answer)]


def axis_name(answer: Json) -> str:
    return str(answer["source"] + "/s" * (answer["search"] == "rate"))


def point_table(points: Iterable[Json], axis: str) -> Grid:
    rows = [
        [f"{point['value']:g}", *_outcome(point, point["missed"]), _point_verdict(point)]
        for point in points
    ]
    return Grid([axis, "p50 ms", "p99 ms (95%)", "missed", "verdict"], rows)


def sweep_table(sweep: Json) -> Grid:
    rows = [
        [
            *map(str, row["settings"].values()),
            f"{row['throughput_per_s']:,.1f}",
            *_outcome(row, missed(row)),
            row["bottleneck"],
            _with_growth(row),
            " ".join(["best"] * row["best"] + ["(lowest p99)"] * row["lowest_p99"]),
        ]
        for row in sweep["rows"]
    ]
    headings = ["frames/s", "p50 ms", "p99 ms (95%)", "missed", "limit", "verdict", ""]
    return Grid([*sweep["varied"], *headings], rows, words=3)


def sweep_key(sweep: Json) -> list[str]:
    lines = ["best: no other point is clearly better in p99 or throughput and as good in both."]
    if sum(row["lowest_p99"] for row in sweep["rows"]) > 1:
        lines.append("The points marked (lowest p99) tie: the same draws do not tell them apart.")
    return lines


def sweep_cautions(sweep: Json) -> list[str]:
    return list(dict.fromkeys(text for row in sweep["rows"] for text in row["cautions"]))[:5]


def sweep_costs(sweep: Json) -> list[Json]:
    return list({cost["cost"]: cost for row in sweep["rows"] for cost in row["costs"]}.values())


def _joined(lines: Iterable[str]) -> str:
    return "\n".join(map(printable, lines))


def goal_text(goal: Json, run: Json) -> str:
    whose = (
        "" if len(goal["sources"]) == len(run["sources"]) else f" for {', '.join(goal['sources'])}"
    )
    return f"{goal['metric']} <= {goal['limit_ms']:g} ms{whose}"


def _growth(run: Json) -> str:
    return f"+{_figure(run['growth']['frames_per_s'])} frames/s at {run['growth']['stage']}"


def _with_growth(run: Json) -> str:
    return f"unstable: {_growth(run)}" if run["growth"] else str(run["verdict"])


def verdict_text(run: Json) -> str:
    if run["growth"]:
        return f"UNSTABLE: the backlog grows without bound, {_growth(run)}. There is no p99."
    if run["memory"]["ran_out"]:
        return f"FAIL: out of memory {run['memory']['ran_out']}."
    if not run["goals"]:
        return f"NO GOAL: {run['throughput_per_s']:,.1f} frames/s come through."
    parts = [_finding(goal, run) for goal in run["goals"] if goal["verdict"] == run["verdict"]]
    advice = " Run for longer to decide." if run["verdict"] == "inconclusive" else ""
    return f"{run['verdict'].upper()}: {'; '.join(parts)}.{advice}"


def _finding(goal: Json, run: Json) -> str:
    if goal["missed"] is None:
        return f"{goal_text(goal, run)}: no frame was measured"
    value = _figure(goal["value_ms"])
    return f"{goal_text(goal, run)}: {value} ms, and {goal['missed']:.2%} of frames late or lost"


def _counted(count: float, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def limits_text(run: Json) -> str:
    first, *others = [f"{row['resource']} ({row['load']:.0%})" for row in run["limits"]]
    return f"Limit, by share of capacity: {first}." + f" Next: {', '.join(others[:2])}." * bool(
        others
    )


def rests_on(costs: Iterable[Json]) -> str:
    costs = list(costs)
    assumed = [cost["cost"] for cost in costs if cost["standing"] == "assumed"]
    listed = ", ".join(assumed[:12]) + ", ..." * (len(assumed) > 12)
    return f"Rests on {_counted(len(costs), 'cost')}, {len(assumed)} assumed" + (
        f": {listed}." if assumed else "."
    )


def _details(run: Json) -> list[str]:
    lines, memory = [*frame_lines(run), *worst_source_lines(run)], run["memory"]
    if memory["peak_bytes"]:
        of = f" of {memory['capacity_bytes'] / 2**20:,.0f}" if memory["capacity_bytes"] else ""
        lines.append(f"Memory: a peak of {memory['peak_bytes'] / 2**20:,.0f}{of} MiB.")
    if len(run["sources"]) > 1:
        lines += ["", *_table(*source_table(run))]
    lines += ["", *_table(*stage_table(run)), *[FRAME_KEY] * bool(run["latency_ms"])]
    return [*lines, "", *_table(*engine_table(run))]


def frame_lines(run: Json) -> list[str]:
    frames, settings = run["frames"], run["run"]
    counts = ", ".join(f"{count:,} {fate}" for fate, count in frames.items() if count)
    lines = [
        f"Frames: {counts or 'none'}, in {_counted(settings['replications'], 'run')} of "
        f"{settings['duration_s']:g} s. Throughput {run['throughput_per_s']:,.1f}/s."
    ]
    if latency := run["latency_ms"]:
        figures = ", ".join(f"{name} {_figure(value)}" for name, value in latency.items())
        low, high = run["p99_interval_ms"]
        lines.append(f"Latency, ms: {figures}. p99 is {_figure(low)} to {_figure(high)} (95%).")
    return lines


def worst_source_lines(run: Json) -> list[str]:
    worst = run["worst_source"]
    if not worst or sum(source["count"] for source in run["sources"].values()) <= 1:
        return []
    p99 = "" if worst["p99_ms"] is None else f" and a p99 of {_figure(worst['p99_ms'])} ms"
    return [
        f"Worst source in any run: {worst['source']} #{worst['number']}, with "
        f"{worst['missed']:.1%} missed{p99}."
    ]


def source_table(run: Json) -> Grid:
    rows = [[name, *_outcome(s, missed(s | {"goals": []}))] for name, s in run["sources"].items()]
    return Grid(["source", "p50 ms", "p99 ms (95%)", "lost"], rows, words=0)


def stage_table(run: Json) -> Grid:
    def split(parts: Json | None) -> str:
        return " + ".join(f"{value:.2f}" for value in parts.values()) if parts else "-"

    def batches(stage: Json) -> str:
        counts = stage["batches"]
        late = counts["left_on_timeout"] / max(1, counts["left_on_timeout"] + counts["left_full"])
        return f"{counts['mean_size']:.1f}" + (f" ({late:.0%} on timeout)" if late else "")

    rows = [
        [
            name,
            f"{stage['load']:.0%} of {stage['workers']}",
            split(stage["mean_split_ms"]),
            split(stage["p99_split_ms"]),
            f"{stage['dropped_full'] + stage['dropped_old']:,}",
            batches(stage),
        ]
        for name, stage in run["stages"].items()
    ]
    headings = ["stage", "workers", "mean frame, ms", "p99 frame, ms", "dropped", "batch"]
    return Grid(headings, rows)


def engine_table(run: Json) -> Grid:
    rows = [
        [name, str(engine["units"]), f"{engine['utilization']:.1%}", f"{engine['load']:.1%}"]
        for name, engine in run["engines"].items()
        if engine["load"]
    ]
    return Grid(["engine", "units", "busy", "of capacity"], rows, words=0)


def amount_text(answer: Json, value: float) -> str:
    if answer["search"] == "count":
        return f"{value:,.0f} {answer['source']}"
    return f"{answer['source']} at {value:,g}/s"


def _capacity(answer: Json, run: Json | None) -> str:
    goals = " and ".join(goal_text(goal, run) for goal in run["goals"]) if run else ""
    goals = goals or "the load, with at most 1% lost (there is no goal)"
    if not answer["capacity"]:
        why = f" At the least load: {verdict_text(run)}" if run else ""
        return f"No {answer['search']} of {answer['source']} is shown to meet {goals}.{why}"
    least = "At least " if answer["at_search_limit"] else ""
    text = f"{least}{amount_text(answer, answer['capacity'])} a card meet {goals}."
    if len(answer["passing"]) > 1 or answer["passing"][0][0] > answer["points"][0]["value"]:
        ranges = ", ".join(f"{low:g} to {high:g}" for low, high in answer["passing"])
        text += f" Not every smaller load does: only {ranges}."
    return text


def _fleet(answer: Json) -> list[str]:
    fleet = answer["fleet"]
    if not fleet:
        return []
    unit = answer["source"] if answer["search"] == "count" else "frames/s"
    needed = f"{fleet['needed']:,g} {unit}"
    if not fleet["cards"]:
        return [f"No number of cards carries {needed} with that margin."]
    lines = [
        f"{needed} need {_counted(fleet['cards'], 'card')}: "
        f"{fleet['working']} + {fleet['spare']} spare, "
        f"at up to {fleet['per_card']:,g} each ({fleet['margin']:.0%} margin)."
    ]
    each = fleet["needed"] / fleet["working"]
    if answer["search"] == "count" and answer["passing"][-1][0] > max(
        each, answer["points"][0]["value"]
    ):
        lines.append(f"But {each:,.3g} a card is below the range that passes.")
    return lines


def bound_lines(answer: Json) -> list[str]:
    full_at = {row["resource"]: row["full_at"] for row in answer["bounds"]}
    limit = answer["bottleneck"]
    if limit is None:
        return []
    others = [f"{name} ({value:,g})" for name, value in full_at.items() if name != limit]
    full = f" (full at {full_at[limit]:,g})" if limit in full_at else ""
    lines = [f"Limit: {limit}{full}." + f" Next: {', '.join(others[:2])}." * bool(others)]
    beyond = answer["beyond_capacity"]
    if beyond and beyond["verdict"] == "inconclusive":
        lines.append("The next step up is too close to call. A longer run may pass it.")
    elif not answer["capacity"] and answer["bound"]:
        lines.append("Nothing is full at the least load: the goal is missed all the same.")
    if answer["capacity"] > answer["bound"]:
        lines.append(
            "This is beyond the bound: the card does not keep up, but still meets the goal."
        )
    if 0 < answer["capacity"] < 0.9 * answer["bound"]:
        lines.append(f"The spreadsheet says {answer['bound']:,g}, but it leaves out all waiting.")
    return lines


def sensitivity_lines(answer: Json) -> list[str]:
    moving = [row for row in answer["sensitivity"] if row["slower"] != row["faster"]]
    lines = [
        f"If {row['cost']} is 20% slower: about {row['slower']:,g}. If faster: {row['faster']:,g}."
        for row in moving
    ]
    if still := len(answer["sensitivity"]) - len(moving):
        others = _counted(still, "other assumed cost" if moving else "assumed cost")
        lines.append(f"The answer stays the same with 20% on {'any of ' * (still > 1)}{others}.")
    return lines


def _point_verdict(point: Json) -> str:
    return _with_growth(point) + ("" if point["confirmed"] else " (short probe)")


def _outcome(run: Json, missed_share: float) -> list[str]:
    if not run["latency_ms"]:
        return ["-", "-", "-" if run.get("growth") else f"{missed_share:.1%}"]
    latency, (low, high) = run["latency_ms"], run["p99_interval_ms"]
    interval = f" ({_figure(low)} to {_figure(high)})" if run.get("confirmed", True) else ""
    return [_figure(latency["p50"]), _figure(latency["p99"]) + interval, f"{missed_share:.1%}"]


def _figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]], words: int = 1) -> list[str]:
    """The first column and the last `words` are text, on the left; the rest are on the right."""
    from rich.cells import cell_len

    cells = [[printable(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def aligned(column: int, cell: str) -> str:
        fill = " " * (widths[column] - cell_len(cell))
        return cell + fill if column == 0 or column >= len(widths) - words else fill + cell

    return ["   ".join(aligned(*cell) for cell in enumerate(row)).rstrip() for row in cells]
