"""The three questions that a scenario answers. Each is also a command."""

from collections.abc import Mapping, Sequence

from topscv_sim.common import checks
from topscv_sim.common.errors import ArgumentError
from topscv_sim.planning.analysis.demand import demand
from topscv_sim.planning.analysis.summary import summarize
from topscv_sim.planning.analysis.timing import timed
from topscv_sim.planning.execution.cache import CacheChoice
from topscv_sim.planning.execution.runner import Runner
from topscv_sim.planning.scenario.compiler import compile_scenario
from topscv_sim.planning.scenario.loading import Scenario, ScenarioSource
from topscv_sim.planning.studies.capacity.axis import Axis
from topscv_sim.planning.studies.capacity.search import FRESH_SEEDS, CapacitySearch
from topscv_sim.planning.studies.capacity.search import fleet as size_fleet
from topscv_sim.planning.studies.result import CapacityResult, RunResult, SweepResult
from topscv_sim.planning.studies.run.focus import Focus
from topscv_sim.planning.studies.sweep import grid as sweeping


def run(
    scenario: ScenarioSource,
    settings: Mapping[str, object] | None = None,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    cache: CacheChoice = True,
    progress: bool = False,
    simulator: str | None = None,
) -> RunResult:
    """Simulate a scenario, from a file or a dict, and judge it against its goal.

    Args:
        settings: Changes by path, as in `{"sources.cameras.count": 35}`.
        jobs: The most threads to use; by default one for each core. The result is the same.
        cluster: A Dask scheduler's address, to use its workers instead. The result is the same.
        cache: Whether to store finished work and reuse it, or a folder to do that in.
        progress: Show the bound and a progress bar on standard error.
        simulator: `compiled` or `simpy`. The result is the same. By default it is the compiled
            one, but a small job does not wait for that to be compiled.
    """
    opened = Scenario.open(scenario, settings)
    model = timed(compile_scenario(opened), opened)
    with Runner(jobs, progress, cluster, cache, simulator) as runner:
        loads = [f"{name} {load:.0%}" for name, load in demand(model).limits().items() if load]
        runner.say(f"By the spreadsheet, the demand is: {', '.join(loads[:4]) or 'none'}.")
        (trial,) = runner.settled([model], "replications")
    return RunResult(summarize(trial), Focus.of(trial, runner.simulator), opened)


def capacity(
    scenario: ScenarioSource,
    settings: Mapping[str, object] | None = None,
    *,
    source: str | None = None,
    search: str = "count",
    fleet: float | None = None,
    margin: float = 0,
    spare: int = 0,
    sensitivity: bool = True,
    jobs: int | None = None,
    cluster: str | None = None,
    cache: CacheChoice = True,
    progress: bool = False,
    simulator: str | None = None,
) -> CapacityResult:
    """The largest `count` or `rate` of a source that meets the goal. See `run` for the rest.

    Args:
        source: Which one to vary, if there are several.
        fleet: The count, or the frames a second, that all the cards must carry together.
        margin: The share of each card's capacity to leave unused, as in 0.2.
        spare: Cards to add beyond those.
        sensitivity: Also find the capacity with each assumed cost 20% off.
    """
    with checks.blaming("capacity"):
        spare = checks.whole(spare, "spare", 0, 10**6)
        if not 0 <= checks.number(margin, "margin") < 1:
            raise ArgumentError(f"margin must be at least 0 and under 100%, not {margin:.0%}")
        if fleet is None and (margin or spare):
            raise ArgumentError("margin and spare size a fleet; say how large with fleet")
        if fleet is not None and not 0 < checks.number(fleet, "fleet") <= 1e12:
            raise ArgumentError(f"fleet must be above 0 and at most 1e12, not {fleet}")
    axis = Axis.of(Scenario.open(scenario, settings), source, search)
    with Runner(jobs, progress, cluster, cache, simulator) as runner:
        answer, trial = CapacitySearch(axis, runner).answer(sensitivity=sensitivity)
    whole = axis.key == "count"
    per_card = answer["capacity"] * (1 if whole else axis.scenario.file.sources[axis.source].count)
    answer["fleet"] = fleet and size_fleet(float(fleet), per_card, margin, spare, whole=whole)
    focus = Focus.of(trial, runner.simulator, FRESH_SEEDS) if trial else None
    at_capacity = RunResult(answer["at_capacity"], focus) if focus else None
    return CapacityResult(answer, at_capacity, axis.scenario.files)


def sweep(
    scenario: ScenarioSource,
    vary: Mapping[str, Sequence[object]],
    settings: Mapping[str, object] | None = None,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    cache: CacheChoice = True,
    progress: bool = False,
    simulator: str | None = None,
) -> SweepResult:
    """Run every combination of `vary`, as in `{"stages.detect.workers": [1, 2]}`. See `run`."""
    opened = Scenario.open(scenario, settings)
    with Runner(jobs, progress, cluster, cache, simulator) as runner:
        return SweepResult(sweeping.sweep(opened, vary, runner), opened, runner.simulator)
