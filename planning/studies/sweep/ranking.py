"""Which points of a sweep are best."""

import math
from collections.abc import Iterator, Sequence
from heapq import heappush, heappushpop
from statistics import fmean

from topscv_sim.planning.analysis import statistics
from topscv_sim.planning.analysis.judging import Trial
from topscv_sim.planning.analysis.summary import Json, judged, throughputs

Scores = Sequence[Sequence[float]]
"""Each replication's p99, negated, and its throughput: in both, higher is better."""

_SAME = 0.005
_RIVALS = 16


def scores_of(trial: Trial) -> Scores:
    """The p99 is that of the worst goal's frames. Several compare as shares of their limits."""
    check = trial.worst
    unit_ns = check.limit_ns if len({each.whose for each in trial.checks}) > 1 else 1
    latencies = (trial.rows(outcome, check.whose)[0] for outcome in trial.outcomes)
    return [
        [-each.statistic("p99") / unit_ns if each else math.nan for each in latencies],
        throughputs(trial),
    ]


def mark_best(rows: Sequence[Json], scores: Sequence[Scores | None]) -> None:
    """Mark the rows that no other beats, and those whose p99 ties with the lowest."""
    stable = [(row, score) for row, score in zip(rows, scores, strict=True) if score]
    # What meets the goal is never beaten by what does not.
    able = [(row, score) for row, score in stable if row["verdict"] == "pass"] or stable
    for row in rows:
        row["best"] = row["lowest_p99"] = False
    if not able:
        return
    latencies, rates = ([score[way] for _, score in able] for way in (0, 1))
    beaten = {*_beaten(latencies, rates), *_beaten(rates, latencies)}
    _, lowest = min(able, key=lambda pair: p99_rank(pair[0]))
    for place, (row, score) in enumerate(able):
        row["best"] = place not in beaten
        row["lowest_p99"] = not _better(lowest[0], score[0])


def p99_rank(row: Json) -> float:
    """Orders the rows of one sweep by p99, as `scores_of` does."""
    own = judged(row)
    several = len({(*goal["sources"], goal["stage"]) for goal in row.get("goals", ())}) > 1
    return float(own["latency_ms"]["p99"] / (own["limit_ms"] if several else 1))


def _beaten(one_way: Scores, other_way: Scores) -> Iterator[int]:
    """The places of those that another clearly beats in one way, and keeps up with in the other.

    Going down the other way, each meets only the few strongest of the rivals so far.
    """
    strengths = [_mean(values, -math.inf) for values in one_way]
    levels = [_mean(values, -math.inf) for values in other_way]
    means = [_mean(values, math.inf) for values in other_way]
    unmet = sorted((mean + _SAME * abs(mean), place) for place, mean in enumerate(means))
    rivals: list[tuple[float, int]] = []
    for place in sorted(range(len(levels)), key=levels.__getitem__, reverse=True):
        while unmet and unmet[-1][0] >= levels[place]:
            _, rival = unmet.pop()
            (heappush if len(rivals) < _RIVALS else heappushpop)(rivals, (strengths[rival], rival))
        stronger = (rival for strength, rival in rivals if strength > strengths[place])
        if any(_better(one_way[rival], one_way[place]) for rival in stronger):
            yield place


def _mean(values: Sequence[float], unknown: float) -> float:
    """A replication that completed nothing leaves its point neither ahead nor behind."""
    return unknown if math.isnan(mean := fmean(values)) else mean


def _better(first: Sequence[float], second: Sequence[float]) -> bool:
    """By more than a trifle and more than chance. Replications pair up by their draws."""
    if not fmean(first) - fmean(second) > _SAME * abs(fmean(second)):
        return False
    differences = [a - b for a, b in zip(first, second, strict=False)]
    mean = fmean(differences)
    chance = statistics.half_width([d - mean for d in differences]) if len(differences) > 1 else 0
    return mean > chance
