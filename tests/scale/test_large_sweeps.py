"""What a sweep holds, and how it ranks its rows, does not grow faster than its points."""

import math
import random
import threading
import weakref
from statistics import fmean

import pytest

import topscv_sim as ts
from support.one_stage import scenario
from topscv_sim.planning.execution import pools as workforce
from topscv_sim.planning.simulation.replication import replicate
from topscv_sim.planning.studies.sweep import ranking

PLAN = scenario({"arrival": "poisson"}, goal="25ms", duration="500ms")


def test_only_the_points_in_progress_keep_their_frames(monkeypatch):
    made, alive = [], []

    def watched(*job):
        outcome = replicate(*job)
        made.append(weakref.ref(outcome.latency_ns))
        alive.append(sum(reference() is not None for reference in made))
        return outcome

    monkeypatch.setattr(workforce, "replicate", watched)
    ts.sweep(PLAN, {"run.seed": range(40)}, {"goal": None}, jobs=1)
    assert len(made) == 120
    assert max(alive) <= 9


def test_threads_give_the_same_rows(monkeypatch):
    vary, threads = {"run.seed": range(8)}, set()
    here = ts.sweep(PLAN, vary, jobs=1).to_dict()
    assert len({row["run"]["replications"] for row in here["rows"]}) > 1

    def watched(*job):
        threads.add(threading.current_thread())
        return replicate(*job)

    monkeypatch.setattr(workforce, "_ITEMS_WORTH_A_THREAD", 0)
    monkeypatch.setattr(workforce, "replicate", watched)
    assert ts.sweep(PLAN, vary, jobs=2).to_dict() == here
    assert threading.main_thread() not in threads
    assert not any(thread.is_alive() for thread in threads)


def marked(scores):
    rows = [{"verdict": "pass", "latency_ms": {"p99": -score[0][0]}} for score in scores]
    ranking.mark_best(rows, scores)
    return [row["best"] for row in rows]


def beats(first, second):
    pairs = list(zip(first, second, strict=True))
    behind = any(fmean(b) - fmean(a) > 0.005 * abs(fmean(a)) for a, b in pairs)
    return not behind and any(ranking._better(a, b) for a, b in pairs)


@pytest.mark.parametrize("seed", range(20))
def test_the_best_are_those_that_no_other_beats(seed):
    draw = random.Random(seed)

    def replications(mean):
        return [mean * draw.gauss(1, 0.01) for _ in range(4)]

    levels = [100, 100.4, 102, 120]
    scores = [
        [replications(-draw.choice(levels)), replications(draw.choice(levels))] for _ in range(16)
    ]
    scores[0][0][1] = math.nan
    assert marked(scores) == [not any(beats(a, b) for a in scores) for b in scores]


@pytest.mark.parametrize("step", [0, 1e-6, 0.01], ids=["equal", "near ties", "a long front"])
def test_rows_are_not_compared_in_pairs(step, monkeypatch):
    calls, better = [], ranking._better
    monkeypatch.setattr(ranking, "_better", lambda *pair: calls.append(1) or better(*pair))
    front = [[[-((1 + step) ** n)] * 2, [(1 + step) ** n] * 2] for n in range(1000)]
    assert marked([*front, [[-1e9] * 2, [1] * 2]]) == [True] * 1000 + [False]
    assert len(calls) < 40 * 1000


def test_values_that_could_not_be_saved_are_refused_before_any_point_runs(monkeypatch):
    monkeypatch.setattr(workforce, "replicate", None)
    with pytest.raises(ts.ArgumentTypeError, match="values of device must be plain data"):
        ts.sweep(PLAN, {"device": ["gcu3", object()]})
