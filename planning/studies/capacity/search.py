"""The largest count or rate of a source that meets the goal, and what stops a larger one."""

import math
from collections.abc import Iterable, Mapping
from functools import cache

from topscv_sim.common.errors import ScenarioError
from topscv_sim.formats.schema import FORMAT
from topscv_sim.planning.analysis.demand import MEMORY, demand, overloaded
from topscv_sim.planning.analysis.judging import Trial
from topscv_sim.planning.analysis.summary import Json, costs, missed, summarize
from topscv_sim.planning.analysis.timing import timed
from topscv_sim.planning.execution.runner import Runner
from topscv_sim.planning.scenario.model import Model
from topscv_sim.planning.studies.capacity import edges
from topscv_sim.planning.studies.capacity.axis import Axis

COST_ERROR = 0.2

_PROBE_SHARE = 0.4
_PROBES_BELOW = 5
FRESH_SEEDS = 1_000_000
_NEGLIGIBLE = 0.01


class CapacitySearch:
    """Short probes find the edge. Full trials on fresh seeds then confirm it, or move it."""

    def __init__(self, axis: Axis, runner: Runner) -> None:
        self._axis, self._runner = axis, runner
        self._bounds = axis.bounds()
        self._bound = min([axis.most, *self._bounds.values()])
        # One duration for every point, so that they differ in nothing else.
        start = max(1, int(self._bound))
        self._duration_ns = timed(axis.model(start), axis.at(start)).duration_ns
        self._probes: dict[int, Trial | None] = {}
        self._trials: dict[int, Trial | None] = {}

    def answer(self, *, sensitivity: bool) -> tuple[Json, Trial | None]:
        """The answer, and the trial at that capacity."""
        axis = self._axis
        self._runner.say(f"By the spreadsheet, at most {self._listed_bounds()}")
        found = edges.edge(self._seems_to_pass, int(self._bound), axis.most)
        # A larger load can pass where a smaller one fails, as when batches fill before a timeout.
        self._probe(edges.spread_out(found + 2, int(self._bound), 4 if found else 24))
        found = max((n for n in self._probes if self._seems_to_pass(n)), default=0)
        found = found and edges.edge(self._seems_to_pass, found, axis.most)
        self._confirm([n for n in (found, found + 1) if 0 < n <= axis.most])
        capacity = edges.edge(self._passes, found, axis.most)
        at_capacity, beyond = self._trials.get(capacity), self._trials.get(capacity + 1)
        # Fewer cameras could afford more draws of their phases, but the curve needs no more.
        self._probe(edges.spread_out(1, capacity, _PROBES_BELOW + 1)[:-1], at_capacity)
        below = {n for n in (*self._probes, *self._trials) if n <= capacity}
        passing = edges.passing_ranges(self._best_guess, below) if capacity else []
        model = axis.model(max(capacity, int(self._bound), 1))
        tried = {**self._probes, **self._trials}
        return {
            "format": FORMAT,
            "scenario": model.name,
            "device": model.device,
            "source": axis.source,
            "search": axis.key,
            "capacity": axis.value(capacity),
            "at_search_limit": capacity == axis.most,
            "bound": axis.value(int(self._bound)),
            "passing": [[axis.value(low), axis.value(high)] for low, high in passing],
            "bottleneck": self._bottleneck(beyond),
            "bounds": [
                {"resource": name, "full_at": axis.value(int(steps))}
                for name, steps in self._bounds.items()
            ],
            "points": [self._point(n, trial) for n, trial in sorted(tried.items()) if trial],
            "at_capacity": at_capacity and summarize(at_capacity),
            "beyond_capacity": beyond and summarize(beyond),
            "sensitivity": self._sensitivity(model, capacity, found) if sensitivity else [],
            "costs": costs(model),
        }, at_capacity

    def _bottleneck(self, beyond: Trial | None) -> str | None:
        """What the source's growth does not load is not what stops it, however busy it is."""
        ranked = list(beyond.limits) if beyond else []
        own = [name for name in ranked if name in self._bounds or name == MEMORY == ranked[0]]
        return next(iter([*own, *self._bounds, *ranked]), None)

    def _listed_bounds(self) -> str:
        bounds = list(self._bounds.items())[:4] or [("the search's limit", self._axis.most)]
        return ", ".join(f"{self._axis.show(int(n))} by {name}" for name, n in bounds) + "."

    def _model(self, steps: int, factors: Mapping[str, float] | None = None) -> Model | None:
        """None where the scenario cannot run at all, as with too few clients to fill a batch."""
        scenario = self._axis.at(steps)
        try:
            model = self._axis.variants.compiled(scenario, factors)
        except ScenarioError:
            return None
        return timed(model, scenario, self._duration_ns)

    def _probe(self, points: Iterable[int], like: Trial | None = None) -> None:
        models = {n: self._model(n) for n in points if n not in self._probes}
        label = _label("probing", self._axis, models)
        trials = self._quick_trials(list(models.values()), label, like)
        self._probes.update(zip(models, trials, strict=True))

    def _quick_trials(
        self, models: list[Model | None], label: str, like: Trial | None = None
    ) -> list[Trial | None]:
        """A share of each one's replications, or of `like`'s. None for what is sure to fail."""
        hopeful = [model for model in models if model and not overloaded(model)]
        requests = [(model, _probe_numbers(like.model if like else model)) for model in hopeful]
        trials = {id(trial.model): trial for trial in self._runner.trials(requests, label)}
        return [trials.get(id(model)) for model in models]

    def _confirm(self, points: Iterable[int]) -> None:
        wanted = {n: self._model(n) for n in points if n not in self._trials}
        models = {n: model for n, model in wanted.items() if model}
        label = _label("confirming", self._axis, models)
        trials = self._runner.settled(list(models.values()), label, FRESH_SEEDS)
        self._trials |= dict.fromkeys(wanted) | dict(zip(models, trials, strict=True))

    def _seems_to_pass(self, steps: int) -> bool:
        self._probe([steps])
        return (trial := self._probes[steps]) is not None and trial.seems_to_pass

    def _passes(self, steps: int) -> bool:
        self._confirm([steps])
        trial = self._trials[steps]
        return trial is not None and trial.verdict != "inconclusive" and trial.seems_to_pass

    def _best_guess(self, steps: int) -> bool:
        return self._passes(steps) if steps in self._trials else self._seems_to_pass(steps)

    def _point(self, steps: int, trial: Trial) -> Json:
        summary, confirmed = summarize(trial), steps in self._trials
        guess = "unstable" if trial.growth else "pass" if trial.seems_to_pass else "fail"
        return {
            "value": self._axis.value(steps),
            "verdict": trial.verdict if confirmed and trial.checks else guess,
            "confirmed": confirmed,
            "missed": missed(summary),
            **{
                key: summary[key]
                for key in ("latency_ms", "p99_interval_ms", "throughput_per_s", "growth")
            },
        }

    def _sensitivity(self, model: Model, capacity: int, found: int) -> list[Json]:
        """For each assumed cost, the capacity if it is slower, and if it is faster.

        Probes are compared with what probes `found`, as they are less strict than a full trial.
        """

        def moved(cost: str, factor: float) -> int:
            shifted = self._shifted(cost, factor, found)
            return round(shifted * capacity / found) if found else shifted

        rows: list[Json] = [
            {
                "cost": cost,
                "slower": self._axis.value(min(capacity, moved(cost, 1 + COST_ERROR))),
                "faster": self._axis.value(max(capacity, moved(cost, 1 - COST_ERROR))),
            }
            for cost, use in model.costs.items()
            if use.standing == "assumed"
        ]
        return sorted(rows, key=lambda row: row["slower"] - row["faster"])

    def _shifted(self, cost: str, factor: float, capacity: int) -> int:
        axis, factors = self._axis, {cost: factor}
        bound = min([axis.most, *axis.bounds(factors).values()])
        guess = (
            math.floor((capacity + 0.5) * bound / self._bound) if self._bound >= 1 else int(bound)
        )
        if capacity == int(self._bound):
            guess = int(bound)
        if not self._matters(factors, max(capacity, 1)) or (not capacity and factor > 1):
            return min(capacity, int(bound)) if capacity <= self._bound else capacity

        @cache
        def passes(steps: int) -> bool:
            label = f"{cost} x {factor:g}"
            (trial,) = self._quick_trials([self._model(steps, factors)], label)
            return trial is not None and trial.seems_to_pass

        return edges.edge(passes, guess, axis.most)

    def _matters(self, factors: Mapping[str, float], steps: int) -> bool:
        """Whether the change moves the bound, or a lone frame's latency, enough to run it."""
        before, after = self._model(steps), self._model(steps, factors)
        if before is None or after is None:
            return False
        goals_ns = [limit for source in before.sources for limit in source.goal.values()]
        shift_ns = abs(after.unloaded_ns - before.unloaded_ns)
        loads = [max(demand(model).loads.values()) for model in (before, after)]
        return (
            shift_ns > _NEGLIGIBLE * min(goals_ns, default=math.inf)
            or abs(loads[1] - loads[0]) > _NEGLIGIBLE * loads[0] / 2
        )


def fleet(needed: float, capacity: float, margin: float, spare: int, *, whole: bool) -> Json:
    """The cards that carry `needed`, with `margin` of each card's capacity left unused."""
    per_card = capacity * (1 - margin)
    per_card = math.floor(per_card + 1e-9) if whole else per_card
    working = math.ceil(needed / per_card - 1e-9) if per_card else None
    return {
        "needed": needed,
        "margin": margin,
        "per_card": per_card,
        "working": working,
        "spare": spare,
        "cards": working and working + spare,
    }


def _probe_numbers(model: Model) -> range:
    return range(max(2, round(_PROBE_SHARE * model.replications)))


def _label(doing: str, axis: Axis, points: Iterable[int]) -> str:
    return f"{doing} {', '.join(map(axis.show, points))}"[:60]
