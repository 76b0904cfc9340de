"""Stacks, pools, linked lists and heaps, on tables."""

from typing import Protocol, TypeVar

from topscv_sim.planning.scenario.tables import NONE
from topscv_sim.planning.simulation.compiled.memory_layout import Table
from topscv_sim.planning.simulation.compiled.state import Chain, Due, Link, Sim

_SUBJECT_BITS, _KIND_BITS = 16, 3


class Pooled(Protocol):
    next: int


R = TypeVar("R")
P = TypeVar("P", bound=Pooled)


def extend(sim: Sim, table: Table[R]) -> int:
    """The index of one more row at the end."""
    index = table.used
    table.used = index + 1
    if index >= table.limit:
        sim.control.budget = 0
    return index


def allocate(sim: Sim, pool: Table[P]) -> int:
    """The index of a row that is not in use, and holds what was last put in it."""
    index = pool.free
    if index == NONE:
        return extend(sim, pool)
    pool.free = pool[index].next
    return index


def free(pool: Table[P], index: int) -> None:
    pool[index].next = pool.free
    pool.free = index


def clear(chain: Chain) -> None:
    chain.first = chain.last = NONE
    chain.count = 0


def insert(links: Table[Link], chain: Chain, index: int, before: int) -> None:
    """Put `index` right behind `before`, or first if that is `NONE`."""
    if before == NONE:
        after, chain.first = chain.first, index
    else:
        after, links[before].after = links[before].after, index
    if after == NONE:
        chain.last = index
    else:
        links[after].before = index
    link = links[index]
    link.before, link.after = before, after
    chain.count += 1


def append(links: Table[Link], chain: Chain, index: int) -> None:
    insert(links, chain, index, chain.last)


def unlink(links: Table[Link], chain: Chain, index: int) -> None:
    before, after = links[index].before, links[index].after
    if before == NONE:
        chain.first = after
    else:
        links[before].after = after
    if after == NONE:
        chain.last = before
    else:
        links[after].before = before
    chain.count -= 1


def tagged(rank: int, subject: int, kind: int) -> int:
    """The `second` of a heap's entry. A subject is a camera, a queue or a worker."""
    return ((rank << _SUBJECT_BITS) + subject << _KIND_BITS) + kind


def subject_of(tag: int) -> int:
    return tag >> _KIND_BITS & (1 << _SUBJECT_BITS) - 1


def kind_of(tag: int) -> int:
    return tag & (1 << _KIND_BITS) - 1


def push(heap: Table[Due], base: int, size: int, first: int, second: int) -> None:
    """Onto the heap of `size` entries that starts at `base`."""
    place, entry = size, heap[base + size]
    while place:
        place = (place - 1) >> 1
        above = heap[base + place]
        if _precedes(above, first, second):
            break
        entry.first, entry.second, entry = above.first, above.second, above
    entry.first, entry.second = first, second


def pop(heap: Table[Due], base: int, size: int) -> int:
    """Gives the top entry's `second`. `size` is the number of entries that are to be left."""
    entry, child = heap[base], 1
    top, first, second = entry.second, heap[base + size].first, heap[base + size].second
    while child < size:
        # Beyond the last child is the entry being moved down, so that looking there does no harm.
        left, right = heap[base + child], heap[base + child + 1]
        child += _precedes(right, left.first, left.second)
        below = heap[base + child]
        if not _precedes(below, first, second):
            break
        entry.first, entry.second, entry = below.first, below.second, below
        child = 2 * child + 1
    entry.first, entry.second = first, second
    return top


def _precedes(entry: Due, first: int, second: int) -> bool:
    return entry.first < first + (entry.second < second)
