"""Runs variants of one scenario on the same random draws, briefly."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from topscv_sim.common.errors import Error
from topscv_sim.planning.analysis.demand import overloaded
from topscv_sim.planning.analysis.judging import Trial
from topscv_sim.planning.execution.runner import Runner
from topscv_sim.planning.scenario.model import Model
from topscv_sim.planning.studies.diagnosis.changes import Changes, Lever, settings_of
from topscv_sim.planning.studies.diagnosis.scores import Score, State, score_of
from topscv_sim.planning.studies.variants import Variants

_ITEMS_A_TRIAL = 12_000
_ITEMS_A_REPLICATION = 30_000


class Experiment(NamedTuple):
    changes: Changes
    score: Score


def lone_levers(experiments: Sequence[Experiment]) -> set[Lever]:
    """The levers of those that made just one change."""
    return {each.changes[0].lever for each in experiments if len(each.changes) == 1}


class Lab:
    """Uses the fewest replications that show the trouble in `trial`, whose first is `first`."""

    def __init__(self, variants: Variants, trial: Trial, first: int, runner: Runner) -> None:
        self.variants, self._runner = variants, runner
        self._scores: dict[str, Score | None] = {}
        self._overloaded = overloaded(trial.model)
        self._shorten = True
        count = len(trial.outcomes)
        few = min(count, max(1, _ITEMS_A_TRIAL // max(1, trial.model.expected_items)))
        self._numbers: Sequence[int] = [first + n for n in _worst_first(trial)[:few]]
        base, shown = self.trials([{}])[0], score_of(trial)
        if base is None or score_of(base).state != shown.state or not _judges_alike(base, trial):
            self._numbers, self._shorten = range(first, first + count), False
            base = self.trials([{}])[0]
        self.base = score_of(base or trial)

    def model(self, settings: Mapping[str, object]) -> Model | None:
        """None where those settings are refused, or are sure to overload what was not."""
        try:
            model = self.variants.model(settings)
        except Error:
            return None
        return None if overloaded(model) and not self._overloaded else model

    def trials(self, variants: Sequence[Mapping[str, object]]) -> list[Trial | None]:
        models = [self.model(settings) for settings in variants]
        requests = [(self._shortened(model), self._numbers) for model in models if model]
        trials = iter(self._runner.trials(requests, "trying changes"))
        return [next(trials) if model else None for model in models]

    def run(self, candidates: Sequence[Changes]) -> list[Experiment | None]:
        """None for one that cannot run. None is run twice."""
        keys = [repr(sorted(settings_of(changes).items())) for changes in candidates]
        new = {key: c for key, c in zip(keys, candidates, strict=True) if key not in self._scores}
        trials = self.trials([settings_of(changes) for changes in new.values()])
        self._scores |= {
            key: score_of(t) if t else None for key, t in zip(new, trials, strict=True)
        }
        scores = map(self._scores.__getitem__, keys)
        return [s and Experiment(c, s) for c, s in zip(candidates, scores, strict=True)]

    @property
    def open_ended(self) -> bool:
        return self.base.state is State.OPEN_ENDED

    def _shortened(self, model: Model) -> Model:
        return model.cut_to(_ITEMS_A_REPLICATION) if self._shorten else model


def _worst_first(trial: Trial) -> list[int]:
    """Its replications. The cameras' phases may give trouble in only a few."""
    check = trial.worst
    parts = [trial.rows(outcome, check.whose) for outcome in trial.outcomes]
    missed = [latencies.later_than(check.limit_ns) + lost for latencies, _, lost in parts]
    return sorted(range(len(missed)), key=lambda number: -missed[number])


def _judges_alike(short: Trial, full: Trial) -> bool:
    """A short run may have none of the rare frames that a goal is about."""
    return all(check.missed for check in short.checks) or not all(c.missed for c in full.checks)
