"""What is certain to come before what, whatever the durations. Race detection rests on this."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from topscv_sim.scheduler.commands import Command

_BITS = 4
_WIDTH = 1 << _BITS


class Frontier:
    """A vector clock: for each stream's index, the `order` of its latest command that comes before.

    Every stream keeps one, so flat vectors would take memory quadratic in the streams. This is a
    tree that is never changed, and shares all but the path to a change with the tree it came from.
    The `slots` of a leaf, whose `height` is 0, are orders. Those of any other node are subtrees.
    """

    __slots__ = ("height", "slots")

    def __init__(self, height: int, slots: tuple[Any, ...]) -> None:
        self.height = height
        self.slots = slots


_NO_ORDERS = (-1,) * _WIDTH
NOTHING = Frontier(0, _NO_ORDERS)
_NO_SUBTREES = (NOTHING,) * _WIDTH


def merged(first: Frontier, second: Frontier) -> Frontier:
    """Everything that comes before either."""
    if first is second or second is NOTHING:
        return first
    return second if first is NOTHING else _merged(first, second)


def after(frontier: Frontier, command: Command) -> Frontier:
    """`frontier`, with `command` and all that comes before it."""
    if covers(frontier, command):
        return frontier
    return including(merged(frontier, command.frontier), command)


def including(frontier: Frontier, command: Command) -> Frontier:
    """`frontier`, with `command`'s own stream up to it."""
    if covers(frontier, command):
        return frontier
    return _with(frontier, command.stream.index, command.order)


def covers(frontier: Frontier, command: Command) -> bool:
    index = command.stream.index
    while frontier.height:
        slot, index = divmod(index, 1 << _BITS * frontier.height)
        if slot >= _WIDTH:
            return False
        frontier = frontier.slots[slot]
    return index < _WIDTH and bool(frontier.slots[index] >= command.order)


# Two long chains of streams that are joined again and again share the joins of their older parts.
@lru_cache(1024)
def _merged(first: Frontier, second: Frontier) -> Frontier:
    height = max(first.height, second.height)
    ours, theirs = _slots(first, height), _slots(second, height)
    slots = tuple(map(merged if height else max, ours, theirs))
    return (
        first
        if slots == first.slots
        else second
        if slots == second.slots
        else Frontier(height, slots)
    )


def _with(frontier: Frontier, index: int, order: int) -> Frontier:
    height = max(frontier.height, (index.bit_length() - 1) // _BITS)
    slots = list(_slots(frontier, height))
    slot, index = divmod(index, 1 << _BITS * height)
    slots[slot] = _with(slots[slot], index, order) if height else order
    return Frontier(height, tuple(slots))


def _slots(frontier: Frontier, height: int) -> tuple[Any, ...]:
    """A lower tree holds only the first streams, so it is the first subtree of a higher one."""
    return frontier.slots if frontier.height == height else (frontier, *_NO_SUBTREES[1:])
