"""`run`: simulate a scenario, and judge it against its goal."""

from collections.abc import Mapping

from topscv_sim.planning.analysis.demand import demand
from topscv_sim.planning.analysis.summary import summarize
from topscv_sim.planning.analysis.timing import timed
from topscv_sim.planning.execution.cache import CacheChoice
from topscv_sim.planning.execution.runner import Runner
from topscv_sim.planning.scenario.compiler import compile_scenario
from topscv_sim.planning.scenario.loading import Scenario, ScenarioSource
from topscv_sim.planning.studies.run.focus import Focus
from topscv_sim.planning.studies.run.result import RunResult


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
        runner.say(f"Demand, as a share of capacity: {', '.join(loads[:4]) or 'none'}.")
        (trial,) = runner.settled([model], "replications")
    return RunResult(summarize(trial), Focus.of(trial, runner.simulator), opened)
