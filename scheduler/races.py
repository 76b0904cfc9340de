"""Finds uses of one block by two streams that nothing puts in order."""

from collections.abc import Sequence

from topscv_sim.scheduler import ordering
from topscv_sim.scheduler.memory import Block
from topscv_sim.scheduler.ordering import Frontier
from topscv_sim.scheduler.stream import Stream


def find_race(
    name: str, stream: Stream, before: Frontier, reads: Sequence[Block], writes: Sequence[Block]
) -> str | None:
    """Describe the first conflict that a call would have, if `before` is all that precedes it.

    Times play no part: a program that works only because one task happened to end first has a race.
    """
    conflicts = [("reads", block, block.writes) for block in reads]
    conflicts += [("writes", block, block.uses) for block in writes]
    for verb, block, uses in conflicts:
        for other, use in uses.items():
            if other is not stream and not ordering.covers(before, use):
                other_verb = "writes" if block.writes.get(other) is use else "reads"
                return (
                    f"race: {name} on {stream} {verb} a buffer that {use} {other_verb}, "
                    f"and nothing orders them. Make {stream} wait for {other} first, as in "
                    "`later.wait(earlier.record())`, or synchronize."
                )
    return None
