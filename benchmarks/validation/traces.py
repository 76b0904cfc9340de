"""Real traces: how well `replay` predicts when ops start and when blocking calls return."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from topscv_sim.planning.replay import wording
from topscv_sim.planning.replay.study import ReplayResult, replay
from topscv_sim.planning.replay.wording import percent
from topscv_sim.report.words import time_text

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from support.traces import capture, load, save

_FEWEST_OPS_TO_CUT = 50

_METHOD = """\
Each trace is run with `topscv-sim replay` and no options; [replay.md](replay.md) defines the errors
and what is kept from the recording. The constants are fitted on the first half of a trace,
and the figure in brackets is for the second half alone. A test falsifies the recorded starts of
that half, and no prediction moves. The rules for what blocks, and for pairing Ascend's events, were
written with these same traces in view, so only the constants are held out, not the rules.

The queue target applies where the mean delay is over 100 us and the dependencies are recorded: no
wait is unresolved, or only one stream runs anything. The blocking target applies where over 10 ms
is blocked. Elsewhere the ratios are of a few microseconds, or of dependencies that are missing.
The span error is the predicted span against the recorded one; a short prediction is negative."""

_CUTS = """\
A capture from a running program begins behind work that it does not show. pytorch_running_server is
the only one here that was recorded from a server, so more are cut from the other traces: the
second, third, fourth and last fifth of the launches, each once without the ops launched before it
and once with those that start inside it. A PyTorch cut opens by waiting for an unknown event.
The rules for earlier work were written with these cuts in view. The target is 10% of the span."""

_LIMITS = """\
Device durations and the host's own time come from the recording, so this validates the order of
streams, event waits, a full queue and blocking. It does not validate a cost, contention for an
engine, priorities, or a what-if: no trace here was recorded both before and after a change. None
has a free that waits, or a graph launched on an idle stream. None is from an Enflame card. The
traces are from the test and sample folders of
facebookresearch/HolisticTraceAnalysis (f4d0062c), pytorch/kineto (be239c04),
facebookresearch/param (1e115ffc), AMD-AGI/TraceLens (171dd747) and Ascend/msinsight (4e16fca1)."""


def section(shared: Path) -> str:
    files = sorted((shared / "data" / "traces").glob("*.json.gz"))
    if not files:
        raise SystemExit(f"there are no traces in {shared / 'data' / 'traces'}")
    server = shared / "data" / "tools" / "pytorch_running_server.json.gz"
    results = {_name(file): replay(file) for file in [*files, server]}
    cuts = {_name(f): _cuts(f) for f in files if results[_name(f)]["ops"] >= _FEWEST_OPS_TO_CUT}
    table = [
        "| Trace | Ops | Unresolved waits | Mean delay | Queue error | No stream order "
        "| At most 10% | Blocked | Blocking error | No stream order | At most 5% | Span error |",
        "|---|--:|--:|--:|--:|--:|---|--:|--:|--:|---|--:|",
        *(_row(name, result) for name, result in results.items()),
    ]
    parts = ["## Real traces", f"{_headline(results)} {_cuts_headline(cuts)}", _METHOD]
    parts += ["\n".join(table), "### Captures that start in mid-run", _CUTS, _cuts_table(cuts)]
    if misses := [_miss(name, result) for name, result in results.items() if _is_off(result)]:
        parts += ["### Where the replay is far off", "\n".join(misses)]
    return "\n\n".join([*parts, "### What this does not validate", _LIMITS]) + "\n"


def _name(file: Path) -> str:
    return file.name.removesuffix(".json.gz")


def _cuts(file: Path) -> list[ReplayResult]:
    data, fifths = load(file), [(number / 5, (number + 1) / 5) for number in range(1, 5)]
    with TemporaryDirectory() as folder:
        return [
            replay(save(Path(folder, "cut.json"), capture(data, *fifth, earlier_ops=earlier_ops)))
            for fifth in fifths
            for earlier_ops in (False, True)
        ]


def _span_error(result: ReplayResult) -> float:
    return wording.span_error(result.to_dict())


def _signed(error: float) -> str:
    return f"{error:+.1%}" if round(error, 3) else "0.0%"


def _within_span(results: list[ReplayResult]) -> int:
    return sum(not wording.misses_span_target(result.to_dict()) for result in results)


def _cuts_headline(cuts: dict[str, list[ReplayResult]]) -> str:
    every = [result for results in cuts.values() for result in results]
    return (
        f"Of {len(every)} captures cut from them in mid-run, {_within_span(every)} are within 10% "
        f"of their span, and the worst is {percent(max(abs(_span_error(r)) for r in every))} off."
    )


def _cuts_table(cuts: dict[str, list[ReplayResult]]) -> str:
    rows = [
        "| Cut from | Span within 10% | Worst span error | Worst queue error, where the mean "
        "delay is over 100 us | Most unresolved waits |",
        "|---|--:|--:|--:|--:|",
    ]
    for name, results in cuts.items():
        met = f"{_within_span(results)} of {len(results)}"
        long = (r for r in results if (r["mean_delay_ns"] or 0) > wording.SHORT_DELAY_NS)
        cells = [
            name,
            met if _within_span(results) == len(results) else f"**{met}**",
            _signed(max(map(_span_error, results), key=abs)),
            percent(max((result["queue_error"] for result in long), default=None)),
            str(max(result["unresolved_waits"] for result in results)),
        ]
        rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows)


def _judges_queue(result: ReplayResult) -> bool:
    recorded = not result["unresolved_waits"] or result["streams"] == 1
    return recorded and result["mean_delay_ns"] > wording.SHORT_DELAY_NS


def _judges_blocking(result: ReplayResult) -> bool:
    return result["blocked_ns"] > wording.LITTLE_BLOCKING_NS


def _is_off(result: ReplayResult) -> bool:
    return result["queue_error"] > wording.QUEUE_TARGET or _misses_blocking(result)


def _misses_blocking(result: ReplayResult) -> bool:
    return wording.misses_blocking_target(result.to_dict())


def _headline(results: dict[str, ReplayResult]) -> str:
    queue = [result["queue_error"] for result in results.values() if _judges_queue(result)]
    blocking = {name: result for name, result in results.items() if _judges_blocking(result)}
    met = [r["blocking_error"] for r in blocking.values() if not _misses_blocking(r)]
    text = (
        f"Of {len(results)} GPU and NPU traces, {len(queue)} record their dependencies and queue "
        f"for long enough to judge: their queue error is {_range(queue)}, against a target of 10%. "
        f"Blocking error meets its target of 5% on {len(met)} of the {len(blocking)} that block "
        f"for over 10 ms ({_range(met)})."
    )
    missed = [
        f"{name} ({percent(result['blocking_error'])}, with {result['unresolved_waits']} waits "
        "whose targets are not recorded)"
        for name, result in blocking.items()
        if _misses_blocking(result)
    ]
    return f"{text} It misses on {', '.join(missed)}." if missed else text


def _range(errors: list[float]) -> str:
    return f"{percent(min(errors))} to {percent(max(errors))}"


def _row(name: str, result: ReplayResult) -> str:
    def errors(key: str, judged: bool, target: float) -> list[str]:
        verdict = "-" if not judged else "met" if result[key] <= target else "**missed**"
        ours = f"{percent(result[key])} ({percent(result['held_out'][key])})"
        return [ours, percent(result["baseline"][key]), verdict]

    cells = [
        name,
        f"{result['ops']:,}",
        str(result["unresolved_waits"]),
        time_text(result["mean_delay_ns"]),
        *errors("queue_error", _judges_queue(result), wording.QUEUE_TARGET),
        time_text(result["blocked_ns"]),
        *errors("blocking_error", _judges_blocking(result), wording.BLOCKING_TARGET),
        _signed(_span_error(result)),
    ]
    return f"| {' | '.join(cells)} |"


def _miss(name: str, result: ReplayResult) -> str:
    if result["unresolved_waits"]:
        spans = [time_text(result[f"{run}_span_ns"]) for run in ("predicted", "recorded")]
        return (
            f"- {name} does not record the targets of {result['unresolved_waits']} waits between "
            f"its {result['streams']} streams. They are left out, not guessed, and the predicted "
            "span is {} against {}.".format(*spans)
        )
    return (
        f"- {name} has {result['ops']:,} ops with a mean delay of "
        f"{time_text(result['mean_delay_ns'])}. The median op is off by "
        f"{time_text(result['median_miss_ns'])}."
    )
