"""Four published pipelines as scenarios, each scored on rows that its fit did not see."""

from pathlib import Path
from typing import NamedTuple

from end_to_end_cases import CASES, P99, RATE, Fit, Line
from loky import ProcessPoolExecutor

from topscv_sim.planning.fitting.result import error_summary

TARGET = 0.15

_MEASURES = {RATE: "throughput", P99: "p99"}
_FAR = 0.3

_METHOD = """\
Each pipeline is a scenario in `benchmarks/validation/`, and [`fit`](fitting.md) sets up to three of
its costs. RK3588's five builds and Triton's three GPUs are each fitted apart, so that is three for
each of them. DeepStream and Sophon have one set for all their devices, and take their other costs
from timings of each stage alone. A row is scored only by a fit that did not see it: one row left
out at a time or, for Triton, every fifth. Triton's throughput and p99 come from one fit.

The closed form is the best formula that was found for the table (a bottleneck, or a closed queue),
scored by leaving one row out; the tables' `SOURCES.md` gives its errors and the tables' origins.
**Both sides are optimistic.** The formulas were chosen after seeing the data. So were each
scenario's structure and starting values, with the samples' code and documentation to go by, though
no structure was changed for its score. The scenario key `in_order: all` was added to explain
RK3588's dip at four threads."""

_WRONG = """\
- **RK3588.** With constant times, throughput has sharp corners where the board's bends. Some builds
  more than double from one thread to two, which no queue does. Up to four threads the main thread
  is seldom the limit, so such a fit cannot know where throughput will level off.
- **Triton.** Measured p99 jumps from row to row, by stalls that the scenario does not have. The T4
  nearly doubles its throughput from 16 to 32 clients and then stays level, so its first rows fit
  badly, and mislead a fit that has only those. Runs are short: p99 rests on a few dozen batches.
- **DeepStream and Sophon.** One set of host costs serves unlike devices, and the worst rows are
  where a device departs from the others.

On these saturated pipelines a good formula does about as well as the simulator. What they show is
that an ordinary scenario, with no formula derived for it, comes near."""


class Score(NamedTuple):
    """`median` and `worst` are infinite where a run gave no prediction."""

    case: str
    line: Line
    rows: int
    median: float
    worst: float

    @property
    def title(self) -> str:
        line = self.line
        beyond = f"fitted up to {line.split} and scored beyond" * bool(line.split)
        return ", ".join(
            filter(None, [f"{self.case} {_MEASURES[line.measure]}", line.series, beyond])
        )

    @property
    def against_closed_form(self) -> str:
        """At the precision to which that is given."""
        theirs = self.line.closed_form[0]
        ours = round(100 * self.median, 0 if isinstance(theirs, int) else 1)
        return "better" if ours < theirs else "worse" if ours > theirs else "level"


def section(shared: Path) -> str:
    fits = _fits(shared / "data" / "measurements")
    scores = [score(name, line, fits[name]) for name, case in CASES.items() for line in case.lines]
    parts = [_headline(scores), _METHOD, _score_table(scores), _misses(fits), _values(fits)]
    return "\n\n".join(["## End to end", *parts])


def _fits(folder: Path) -> dict[str, list[Fit]]:
    with ProcessPoolExecutor(env={"OMP_NUM_THREADS": "1"}) as pool:
        # The longest are last in the list, and should start first.
        futures = {
            name: [pool.submit(job) for job in case.jobs(folder)]
            for name, case in reversed(CASES.items())
        }
        return {name: [fit for job in futures[name] for fit in job.result()] for name in CASES}


def score(case: str, line: Line, fits: list[Fit]) -> Score:
    chosen = [fit for fit in fits if fit.split == line.split and line.series in ("", fit.series)]
    errors = error_summary([row for fit in chosen for row in fit.scored])[line.measure]
    sizes = (float("inf") if errors[key] is None else errors[key] for key in ("median", "worst"))
    return Score(case, line, errors["rows"], *sizes)


def _headline(scores: list[Score]) -> str:
    medians = [each.median for each in scores if not each.line.split]
    beyond = [each.median for each in scores if each.line.split]
    missed = [each.title for each in scores if each.median > TARGET]
    versus = [each.against_closed_form for each in scores]
    return (
        f"On four published pipelines, the median error on rows left out of the fit is "
        f"{min(medians):.1%} to {max(medians):.1%} (target {TARGET:.0%}), and {min(beyond):.1%} to "
        f"{max(beyond):.1%} at loads beyond those fitted. Of {len(scores)} comparisons with a "
        f"closed-form fit, the simulator is better in {versus.count('better')}, level in "
        f"{versus.count('level')} and worse in {versus.count('worse')}."
        + f" **Missed:** {'; '.join(missed)}."
        * bool(missed)
    )


def _score_table(scores: list[Score]) -> str:
    rows = [
        f"| {each.title} | {each.rows} | {each.median:.1%}{' **missed**' * (each.median > TARGET)} "
        f"| {each.worst:.0%} | {each.line.closed_form[0]}% | {each.line.closed_form[1]}% "
        f"| {each.against_closed_form} |"
        for each in scores
    ]
    header = "| Scored | Rows | Median error | Worst | Closed form's median | Its worst | We are |"
    note = "The closed form's figure for Triton beyond 64 clients does not name its measure."
    return "\n".join([header, "|---|--:|--:|--:|--:|--:|---|", *rows, "", note])


def _misses(fits: dict[str, list[Fit]]) -> str:
    rows = [
        f"| {case}, {fit.series} | {_MEASURES[row['measure']]} "
        f"| {next(iter(row['settings'].values()))} | {row['measured']:,.1f} "
        f"| {row['predicted']:,.1f} | {row['error']:+.0%} |"
        for case, each in fits.items()
        for fit in each
        for row in fit.scored
        if not fit.split and abs(row["error"]) > _FAR
    ]
    header = "| Series | Measure | Clients or threads | Measured | Predicted | Error |"
    table = [
        f"Held-out rows that are over {_FAR:.0%} off:",
        "",
        header,
        "|---|---|--:|--:|--:|--:|",
    ]
    return "\n".join(["### Where it is wrong", "", _WRONG, "", *(table + rows) * bool(rows)])


def _values(fits: dict[str, list[Fit]]) -> str:
    def value(parameter: dict) -> str:
        _, stage, *_, key = parameter["path"].split(".")
        return f"{stage} `{key}` {parameter['value']}{'?' * (parameter['interval'] is None)}"

    rows = [
        f"| {case}, {fit.series} | {', '.join(map(value, fit.result['parameters']))} |"
        for case, each in fits.items()
        for fit in each
        if not fit.split
    ]
    note = "From all of a series' rows. A `?` marks a value that they do not determine."
    return "\n".join(["### Fitted values", "", note, "", "| Series | Values |", "|---|---|", *rows])
