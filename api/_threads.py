"""Host threads, and the queue that carries work between them."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Generic, TypeVar

from topscv_sim._context import Context
from topscv_sim.common import checks
from topscv_sim.scheduler.handoff import Channel

T = TypeVar("T")


class _Outcome(Generic[T]):
    """Only the handle keeps this, so that an image in it is freed when the handle is dropped."""

    result: T
    error: Exception | None = None

    def capture(self, function: Callable[[], T]) -> None:
        try:
            self.result = function()
        except Exception as error:
            self.error = error
            raise


class Thread(Generic[T]):
    """A function that runs beside the main program, in simulated time. See `Device.thread`."""

    def __init__(self, context: Context, name: str, function: Callable[[], T]) -> None:
        self._host = context.scheduler.host
        self._outcome: _Outcome[T] = _Outcome()
        self._thread = self._host.spawn(name, partial(self._outcome.capture, function))

    def __repr__(self) -> str:
        return f"<Thread {self.name!r}, {'done' if self._thread.done else 'running'}>"

    @property
    def name(self) -> str:
        return self._thread.name

    @property
    def done(self) -> bool:
        """Whether the function has ended. Takes no time."""
        if not self._thread.done:
            self._host.note_poll(self._thread)
        return self._thread.done

    def join(self) -> T:
        """Block until the function ends. Gives its result, or raises its error."""
        self._host.join(self._thread)
        if self._outcome.error is None:
            return self._outcome.result
        raise self._take_error(self._outcome.error)

    def _take_error(self, error: Exception) -> Exception:
        # Once raised, the error refers to the joiner's frame, which refers to us. Keeping a copy
        # instead spares that frame's images a wait for the cycle collector.
        with suppress(Exception):
            self._outcome.error = copy(error)
        return error


class Queue(Generic[T]):
    """First in, first out, between host threads. See `Device.queue`.

    A hand-over takes no time. The longest waiter is served first.
    """

    def __init__(self, context: Context, name: str, limit: int | None) -> None:
        scheduler = context.scheduler
        self._channel: Channel[T] = Channel(scheduler.host, scheduler.clock, name, limit)

    def __repr__(self) -> str:
        return f"<Queue {self._channel.name!r}, {len(self)} waiting>"

    def __len__(self) -> int:
        return len(self._channel)

    def __bool__(self) -> bool:
        """True even when empty, as the standard library's queues are."""
        return True

    def put(self, item: T, timeout_ns: int | None = None) -> None:
        """Add `item`, blocking while the queue is full. Raises `QueueFullError` on a timeout."""
        self._channel.put(item, checks.timeout(timeout_ns, "put"))

    def get(self, timeout_ns: int | None = None) -> T:
        """Take the oldest item, blocking while there is none. `QueueEmptyError` on a timeout."""
        return self._channel.get(checks.timeout(timeout_ns, "get"))
