"""The settings that a search may change, and the ways of moving among their values."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, product
from typing import Any, NamedTuple

from topscv_sim.planning.analysis.summary import Json

Point = tuple[int, ...]
"""For each knob, the place of one of its values."""


class Knob(NamedTuple):
    """`values` are in order, where they have one. That at `own` is the scenario's."""

    path: str
    values: Sequence[Any]
    own: int


class Space:
    """`completed` adds to some changes those that must go with them, and drops any in vain."""

    def __init__(self, knobs: Sequence[Knob], completed: Callable[[Json], Json] = dict) -> None:
        self.knobs, self._completed = [knob for knob in knobs if len(knob.values) > 1], completed
        self.own: Point = tuple(knob.own for knob in self.knobs)
        self.size = math.prod(len(knob.values) for knob in self.knobs)

    def settings(self, point: Point) -> Json:
        """Only what differs from the scenario."""
        changed = ((self.knobs[n], point[n]) for n in self.changed(point))
        return self._completed({knob.path: knob.values[place] for knob, place in changed})

    def key(self, point: Point) -> str:
        """The same for points that are the same scenario."""
        return repr(sorted(self.settings(point).items()))

    def changed(self, point: Point) -> list[int]:
        return [n for n, own in enumerate(self.own) if point[n] != own]

    def distance(self, point: Point) -> tuple[int, int]:
        """From the scenario: how many settings differ, and then by how many values in all."""
        steps = sum(abs(place - own) for place, own in zip(point, self.own, strict=True))
        return len(self.settings(point)), steps

    def moves(self, point: Point, reach: float = math.inf) -> list[Point]:
        """Of one knob, by up to `reach` values."""
        return [
            moved(point, {n: place})
            for n, knob in enumerate(self.knobs)
            for place in range(len(knob.values))
            if 0 < abs(place - point[n]) <= reach
        ]

    def retreats(self, point: Point, n: int) -> list[Point]:
        """With knob `n` back at the scenario's value, and then at each on the way from there."""
        way = range(self.own[n], point[n], 1 if point[n] > self.own[n] else -1)
        return [moved(point, {n: place}) for place in way]

    def jumps(self, point: Point, draws: random.Random) -> Iterator[Point]:
        """Endless moves that no single knob makes. In turn: two by a step, two or three by any."""
        knobs = range(len(self.knobs))
        diagonals = [
            moved(point, dict(zip(pair, places, strict=True)))
            for pair in combinations(knobs, 2)
            for places in product(*(self._beside(point, n) for n in pair))
        ]
        draws.shuffle(diagonals)
        while True:
            if diagonals:
                yield diagonals.pop()
            for count in (2, draws.randint(3, max(3, len(knobs)))):
                some = draws.sample(knobs, min(count, len(knobs)))
                yield moved(point, {n: draws.randrange(len(self.knobs[n].values)) for n in some})

    def _beside(self, point: Point, n: int) -> list[int]:
        return [at for at in (point[n] - 1, point[n] + 1) if 0 <= at < len(self.knobs[n].values)]


def moved(point: Point, places: dict[int, int]) -> Point:
    return tuple(places.get(n, place) for n, place in enumerate(point))
