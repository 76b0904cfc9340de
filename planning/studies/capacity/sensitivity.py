"""How a capacity moves if a cost that nobody has measured is wrong."""

import math
from functools import cache

from topscv_sim.planning.analysis.summary import Json
from topscv_sim.planning.scenario.model import Model
from topscv_sim.planning.studies.capacity import edges
from topscv_sim.planning.studies.capacity.search import CapacitySearch

COST_ERROR = 0.2


def sensitivity_of(search: CapacitySearch, model: Model, capacity: int) -> list[Json]:
    """For each cost of `model` that is not measured, the capacity if it is slower, and if faster.

    Probes are compared with what probes found, as they are less strict than a full trial.
    """
    axis, found = search.axis, search.probed_edge
    costs = [cost for cost, use in model.costs.items() if use.standing != "measured"]
    cases = [(cost, 1 + error) for cost in costs for error in (COST_ERROR, -COST_ERROR)]
    # One probe at the edge shows that most of them leave it where it is.
    edge = [found if factor > 1 else min(found + 1, axis.most) for _, factor in cases]
    probes = [(steps, dict([case])) for steps, case in zip(edge, cases, strict=True)]
    shifted = {}
    for case, passes in zip(cases, search.seem_to_pass(probes, "costs 20% off"), strict=True):
        moves = bool(found and not passes) if case[1] > 1 else passes
        steps = _edge(search, dict([case])) if moves else found
        shifted[case] = round(steps * capacity / found) if found else steps
    rows: list[Json] = [
        {
            "cost": cost,
            "slower": axis.value(min(capacity, shifted[cost, 1 + COST_ERROR])),
            "faster": axis.value(max(capacity, shifted[cost, 1 - COST_ERROR])),
        }
        for cost in costs
    ]
    return sorted(rows, key=lambda row: row["slower"] - row["faster"])


def _edge(search: CapacitySearch, factors: dict[str, float]) -> int:
    """The search starts as far from the new bound as the edge was from the old."""
    axis, found = search.axis, search.probed_edge
    bound = min([axis.most, *axis.bounds(factors).values()])
    as_far = math.floor((found + 0.5) * bound / max(1, search.bound))

    @cache
    def passes(steps: int) -> bool:
        return search.seem_to_pass([(steps, factors)], ", ".join(factors))[0]

    return edges.edge(passes, int(bound) if found == int(search.bound) else as_far, axis.most)
