"""`capacity`: how much one card carries, and how many cards a fleet needs."""

from collections.abc import Mapping

from topscv_sim.common import checks
from topscv_sim.common.errors import ArgumentError
from topscv_sim.planning.execution.cache import CacheChoice
from topscv_sim.planning.execution.runner import Runner
from topscv_sim.planning.scenario.loading import Scenario, ScenarioSource
from topscv_sim.planning.studies.capacity.axis import Axis
from topscv_sim.planning.studies.capacity.result import CapacityResult
from topscv_sim.planning.studies.capacity.search import FRESH_SEEDS, CapacitySearch
from topscv_sim.planning.studies.capacity.search import fleet as size_fleet
from topscv_sim.planning.studies.run.focus import Focus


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
    return CapacityResult(answer, focus, axis.scenario.files)
