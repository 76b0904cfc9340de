"""Aims at the lowest p99 of the goal that fares worst, at the scenario's own load."""

import math
from collections.abc import Sequence

import numpy as np

from topscv_sim.planning.analysis.judging import Trial
from topscv_sim.planning.analysis.summary import Json
from topscv_sim.planning.execution.runner import Runner
from topscv_sim.planning.scenario.model import Model
from topscv_sim.planning.scenario.tables import NEVER
from topscv_sim.planning.simulation.measuring import COMPLETED, DROPPED, OFFERED, SKIPPED
from topscv_sim.planning.studies.diagnosis.scores import Score, State, score_of
from topscv_sim.planning.studies.tune.objective import REFUSED, Figure, Objective, Tried
from topscv_sim.planning.studies.tune.space import Point
from topscv_sim.planning.studies.variants import Variants
from topscv_sim.report.words import figure

_TIE = 0.01
_SAME_LOSS = 1.002
"""A saturated stage loses a frame more or fewer by how the run's ends fall."""
_PATIENCE = 60
_GRID_POINTS_A_JUMP = 12


class LowestP99(Objective):
    """Settings are refused if any source loses more frames, or a goal that was met is missed."""

    name = "p99"

    def __init__(self, variants: Variants, runner: Runner) -> None:
        super().__init__(variants, runner)
        self._model_before = variants.model({})
        (self._run,) = runner.settled([self._model_before], "replications")
        self.whose = self._run.worst.whose
        self.before = Figure(self._p99_ms(self._run), self._run)
        self._probes_before: dict[bool, Trial] = {}

    def typical(self) -> Trial:
        return self._run

    def scores(self, points: Sequence[Point], *, thorough: bool = False) -> list[Score]:
        return self._probed(points, {}, thorough=thorough)

    def advance(self, point: Point) -> None:
        if point != self.leader and (estimate := self.record(point).estimate):
            self.leader = point
            self.runner.say(f"Best so far: a p99 of about {figure(estimate)} ms.")

    def keeps_up(self, points: Sequence[Point], other: Point, *, strictly: bool) -> list[bool]:
        (target,) = self.scores([other], thorough=not strictly)
        limit = Score(target.state, target.gap + _TIE / 2)
        return [score <= limit for score in self.scores(points, thorough=not strictly)]

    def patience(self) -> int:
        return max(4, min(_PATIENCE, self.space.size // _GRID_POINTS_A_JUMP))

    def beats(self, figure: Figure, other: Figure) -> bool:
        score, rival = (
            self._judged(each.trial, self._run) if each.trial else REFUSED
            for each in (figure, other)
        )
        return score < Score(rival.state, rival.gap - _TIE) and figure.value is not None

    def _in_full(self, settings: Json) -> Figure:
        (trial,) = self.runner.settled([self.variants.model(settings)], "confirming")
        allowed = self._judged(trial, self._run) != REFUSED
        return Figure(self._p99_ms(trial) if allowed else None, trial)

    def _thorough(self, model: Model) -> int:
        return model.replications

    def _score(self, tried: Tried, trial: Trial, *, thorough: bool) -> Score:
        if thorough not in self._probes_before:
            own = [trial] * (not tried.settings)
            own = own or self._trials([self._model_before], thorough=thorough)
            self._probes_before[thorough] = own[0]
        score = self._judged(trial, self._probes_before[thorough])
        if thorough and score != REFUSED:
            tried.estimate = self._p99_ms(trial)
        return score

    def _judged(self, trial: Trial, before: Trial) -> Score:
        """`before` is the scenario itself, on the same draws."""
        if trial.growth or trial.out_of_memory:
            return score_of(trial)
        # Frames that an overloaded run leaves unfinished are no allowance for dropping them.
        allowed = _lost(before, unfinished=not (before.growth or before.out_of_memory))
        if (_lost(trial, unfinished=True) > allowed * _SAME_LOSS).any():
            return REFUSED
        met = {(check.whose, check.metric) for check in before.checks if check.met}
        if any(
            (c.whose, c.metric) in met and c.whose != self.whose and not c.met for c in trial.checks
        ):
            return REFUSED
        if (p99_ms := self._p99_ms(trial)) is None:
            return REFUSED
        state = State.MET if all(check.met for check in trial.checks) else State.MISSED
        return Score(state, math.log(max(p99_ms, 1e-6)))

    def _p99_ms(self, trial: Trial) -> float | None:
        if trial.growth or trial.out_of_memory:
            return None
        latency = trial.check(self.whose, "p99", NEVER).latency
        return None if latency is None else float(latency.value / 1e6)


def _lost(trial: Trial, *, unfinished: bool) -> np.ndarray:
    """The share of each source's frames, with those that a filling queue has yet to drop."""
    frames = sum(outcome.frames for outcome in trial.outcomes)
    assert isinstance(frames, np.ndarray)
    due = frames[:, OFFERED] - frames[:, SKIPPED]
    lost = due - frames[:, COMPLETED] if unfinished else frames[:, DROPPED]
    sources = trial.camera_sources
    shares = np.bincount(sources, lost) / np.maximum(1, np.bincount(sources, due))
    return np.asarray(np.maximum(shares, trial.trend.loss_to_come))
