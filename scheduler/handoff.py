"""How host threads wait for each other: a fair semaphore, and a queue made of two."""

from collections import deque
from typing import Generic, TypeVar

from topscv_sim.common.errors import QueueEmptyError, QueueFullError
from topscv_sim.scheduler import ordering
from topscv_sim.scheduler.clock import UNKNOWN, Clock
from topscv_sim.scheduler.commands import Command
from topscv_sim.scheduler.host import Host, Thread
from topscv_sim.scheduler.naming import mention
from topscv_sim.scheduler.ordering import Frontier

T = TypeVar("T")


class Semaphore:
    """Counts something that threads take and give. The longest waiter is served first."""

    def __init__(self, host: Host, clock: Clock, count: int, what: str, why: str = "queue") -> None:
        self.count = count
        self._host = host
        self._clock = clock
        self._what = what
        self._why = why
        self._waiters: dict[Thread, None] = {}
        self._givers: dict[Thread, Thread | Command] = {}

    def take(self, timeout_ns: int | None = None) -> bool:
        """Take one, waiting for it at most `timeout_ns`. False if the time ran out."""
        if self.count:
            self.count -= 1
            return True
        if timeout_ns == 0:
            return False
        thread, clock = self._host.caller(), self._clock
        start_ns = clock.now_ns
        deadline_ns = UNKNOWN if timeout_ns is None else start_ns + timeout_ns
        if timeout_ns is not None:
            clock.call_at(deadline_ns, thread.wake)
        self._waiters[thread] = None
        try:
            while thread in self._waiters and clock.now_ns < deadline_ns:
                self._host.block(self._what)
        except BaseException:
            if not self._withdraw(thread):
                del self._givers[thread]
                self.give()
            raise
        self._host.note("blocked", self._what, start_ns, self._why, self._givers.pop(thread, None))
        return not self._withdraw(thread)

    def give(self, after: Command | None = None) -> None:
        """`after` is the command whose end gives it, where the running thread does not."""
        if self._waiters:
            thread = next(iter(self._waiters))
            del self._waiters[thread]
            self._givers[thread] = after or self._host.current
            thread.wake()
        else:
            self.count += 1

    def dismiss(self) -> None:
        """Wake every waiter as if served, and leave nothing for later ones."""
        while self._waiters:
            self.give()
        self.count = 0

    def _withdraw(self, thread: Thread) -> bool:
        """Leave the line. False if the thread had been served already."""
        return self._waiters.pop(thread, False) is None


class Channel(Generic[T]):
    """First in, first out. What the sender had synchronized with, the receiver has too."""

    def __init__(self, host: Host, clock: Clock, name: str, limit: int | None) -> None:
        self.name = name
        self._host = host
        self._items: deque[tuple[T, Frontier]] = deque()
        self._filled = Semaphore(host, clock, 0, f"an item in {self}")
        self._room = Semaphore(host, clock, limit or UNKNOWN, f"room in {self}")

    def __str__(self) -> str:
        return mention("queue", self.name)

    def __len__(self) -> int:
        return self._filled.count

    def put(self, item: T, timeout_ns: int | None) -> None:
        if not self._room.take(timeout_ns):
            raise QueueFullError(f"put: {self} had no room within {timeout_ns} ns")
        self._items.append((item, self._host.current.frontier))
        self._filled.give()

    def get(self, timeout_ns: int | None) -> T:
        thread = self._host.caller()
        if not self._filled.take(timeout_ns):
            raise QueueEmptyError(f"get: {self} had no item within {timeout_ns} ns")
        item, frontier = self._items.popleft()
        thread.frontier = ordering.merged(thread.frontier, frontier)
        self._room.give()
        return item
