"""Simulated time. This is the only module that touches SimPy."""

from collections import deque
from collections.abc import Callable

import simpy

Action = Callable[[], object]

UNKNOWN = 1 << 63
"""Stands for a time that is not known yet. It is later than every real one."""


class Clock:
    """Whole nanoseconds, and what is to happen at each.

    Each instant that has something to do is one SimPy timeout. The instant's actions
    are handed over in `due` for the caller to run, so that SimPy's order of same-time events
    decides nothing, and an exception in one action loses none of the others.
    """

    __slots__ = ("_agenda", "_env", "due", "now_ns")

    def __init__(self) -> None:
        self.now_ns = 0
        self.due: deque[Action] = deque()
        self._agenda: dict[int, list[Action]] = {}
        self._env = simpy.Environment()

    def call_at(self, time_ns: int, action: Action) -> None:
        """Make `action` due at `time_ns`, a built-in int, or now if that has passed."""
        if time_ns <= self.now_ns:
            self.due.append(action)
        elif time_ns in self._agenda:
            self._agenda[time_ns].append(action)
        else:
            self._agenda[time_ns] = [action]
            simpy.Timeout(self._env, time_ns - self.now_ns)

    def advance(self) -> bool:
        """Move to the next instant and make its actions due. False if there is none."""
        if not self._agenda:
            return False
        self._env.step()
        self.now_ns = self._env.now  # type: ignore[assignment]  # ints in, an int out
        self.due += self._agenda.pop(self.now_ns)
        return True
