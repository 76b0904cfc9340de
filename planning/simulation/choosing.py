"""Which simulator runs a job. Both give the same outcome, so this decides only its speed."""

import sys
from collections.abc import Callable

from topscv_sim.common import checks
from topscv_sim.common.errors import ArgumentError
from topscv_sim.planning.simulation.compiled.building import BUILD, UnavailableError
from topscv_sim.planning.simulation.compiled.simulator import Compiled
from topscv_sim.planning.simulation.replication import Simulator

MAX_SIMPY_ITEMS = 20_000_000
WORTH_COMPILING_ITEMS = 50_000
"""By default, a process leaves this much work to SimPy before it compiles."""

_items_left_to_simpy = 0


def to_standard_error(text: str) -> None:
    print(checks.printable(text), file=sys.stderr, flush=True)


class Chooser:
    """With no `name`, the compiled simulator, unless compiling it would take the longer."""

    def __init__(self, name: str | None, say: Callable[[str], None] = to_standard_error) -> None:
        self.name = (
            name if name is None else checks.choice(name, "simulator", ("compiled", "simpy"))
        )
        self.compiled: Compiled | None = None
        self._say = say
        self._problem = "it was asked for" if self.name == "simpy" else None

    def expect(self, items: float) -> None:
        """Frames are about to be simulated: this many, counted at each stage that they pass."""
        global _items_left_to_simpy
        if self.compiled or self._problem:
            return
        _items_left_to_simpy += round(items)
        worth_it = self.name == "compiled" or _items_left_to_simpy > WORTH_COMPILING_ITEMS
        try:
            advance = BUILD.get(self._say, may_compile=worth_it)
            self.compiled = Compiled(advance) if advance else None
        except UnavailableError as problem:
            self._problem = str(problem)

    def simulator(self, items: float) -> Simulator:
        """For one replication of that size."""
        if self.compiled:
            return self.compiled
        if items > MAX_SIMPY_ITEMS:
            raise ArgumentError(
                f"a replication would pass about {items:,.0f} frames through its stages, and the "
                f"limit on SimPy is {MAX_SIMPY_ITEMS:,}. Shorten the duration. SimPy is in use "
                f"because {self._problem}."
            )
        from topscv_sim.planning.simulation.reference.simulator import Reference  # slow to import

        return Reference()

    def for_one(self, items: float) -> Simulator:
        self.expect(items)
        return self.simulator(items)
