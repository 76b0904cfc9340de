"""What replications run on: this thread, or others in this process. See also `cluster`."""

from collections.abc import Collection
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

from topscv_sim.planning.scenario.tables import Tables
from topscv_sim.planning.simulation.choosing import Chooser
from topscv_sim.planning.simulation.measuring import Outcome
from topscv_sim.planning.simulation.replication import replicate

JOBS_A_WORKER = 4
"""Enough to keep a worker busy while earlier outcomes are judged, and few enough to hold."""

_ITEMS_WORTH_A_THREAD = 2_000
_DEAF_S = 0.2


class Job(NamedTuple):
    """A replication. `items` is about how many frames it takes, counted at each of their stages."""

    tables: Tables
    number: int
    overloaded: bool
    items: float

    def run(self, chooser: Chooser) -> Outcome:
        return replicate(self.tables, self.number, self.overloaded, chooser.simulator(self.items))


class Workforce:
    """`room` is how many jobs to have started at a time."""

    room = 1

    def expect(self, items: float) -> None:
        """Jobs of about that size in all are to come."""

    def start(self, job: Job) -> Future[Any]:
        raise NotImplementedError

    def ended(self, started: Collection[Future[Any]]) -> Collection[Future[Any]]:
        """Wait until at least one has."""
        while not (done := wait(started, _DEAF_S, FIRST_COMPLETED).done):
            pass  # On Windows, a wait does not hear Ctrl-C.
        return done

    def outcome(self, ended: Future[Any]) -> Outcome:
        outcome: Outcome = ended.result()
        return outcome

    def close(self) -> None:
        """Abandon whatever is unfinished."""


class Threads(Workforce):
    """Compiled code runs on all of them at once. SimPy could not, so it runs on the caller's."""

    def __init__(self, count: int | None, chooser: Chooser) -> None:
        self._count, self._chooser = count, chooser
        self._pool: ThreadPoolExecutor | None = None

    def expect(self, items: float) -> None:
        self._chooser.expect(items)

    def start(self, job: Job) -> Future[Any]:
        if self._count != 1 and self._chooser.compiled and job.items >= _ITEMS_WORTH_A_THREAD:
            from loky import cpu_count  # It knows a container's share of the cores.

            self._count = self._count or cpu_count()
            self._pool = self._pool or ThreadPoolExecutor(self._count, "topscv-sim")
            self.room = JOBS_A_WORKER * self._count
            return self._pool.submit(job.run, self._chooser)
        self.room = 1
        future: Future[Outcome] = Future()
        future.set_result(job.run(self._chooser))
        return future

    def close(self) -> None:
        if self._pool and self._chooser.compiled:
            self._chooser.compiled.cancelled.set()
            self._pool.shutdown(cancel_futures=True)
