"""A local search with jumps, and then the smallest change that fresh draws show to be as good."""

import random
from collections.abc import Iterator, Sequence
from itertools import islice

from topscv_sim.planning.studies.diagnosis.scores import Score
from topscv_sim.planning.studies.tune.objective import Objective
from topscv_sim.planning.studies.tune.space import Point, moved

_MOST_ROUNDS = 40
_GAIN = 0.01
_NEAR = 2
_SHORTLIST = 3
_JUMPS_AT_ONCE = 12
_LOOKS_A_JUMP = 5
"""Most jumps need no simulation, as they have been seen or are sure to overload the card."""


class Search:
    def __init__(self, objective: Objective) -> None:
        self._objective, self._space = objective, objective.space
        self._draws = random.Random(0)
        self._rivals: list[Point] = []

    def best(self) -> Point:
        """Confirmed, as is each point that lacks one of its changes."""
        objective, point = self._objective, self._space.own
        if not self._space.knobs:
            return point
        for _ in range(_MOST_ROUNDS):
            if (better := self._improved(point) or objective.leap()) is None:
                break
            objective.advance(point := better)
        finalists = [
            self._space.own,
            self._simplified(objective.leader, strictly=False),
            self._simplified(point, strictly=True),
            *self._rivals[:2],
        ]
        return self._pruned(self._winner(finalists))

    def _improved(self, point: Point) -> Point | None:
        """The best of the nearest ring that has a gain."""
        for ring in self._rings(point):
            if (better := self._best_of(point, ring)) is not None:
                return better
        return None

    def _rings(self, point: Point) -> Iterator[list[Point]]:
        space, tried = self._space, self._objective.tried
        yield [*self._rivals, *space.moves(point, _NEAR)]
        yield space.moves(point)

        def simulated() -> int:
            return sum(bool(each.replications) for each in tried.values())

        patience = self._objective.patience()
        jumps = islice(space.jumps(point, self._draws), _LOOKS_A_JUMP * patience)
        enough = simulated() + patience
        while simulated() < enough and (ring := list(islice(jumps, _JUMPS_AT_ONCE))):
            yield ring

    def _best_of(self, point: Point, ring: list[Point]) -> Point | None:
        """Short probes of all, and of their gains combined; then fuller ones of the best few."""
        hopeful = self._hopeful(point, ring)
        hopeful = self._hopeful(point, [*hopeful, *_combined(point, hopeful)])[:_SHORTLIST]
        if not hopeful:
            return None
        own, *scores = self._objective.scores([point, *hopeful], thorough=True)
        ranked = self._ranked(hopeful, scores)
        gains = [each for each, score in ranked if _beats(score, own)]
        if gains:
            self._rivals = [each for each, _ in ranked if each != gains[0]]
        return gains[0] if gains else None

    def _hopeful(self, point: Point, ring: list[Point]) -> list[Point]:
        ring = list({self._space.key(each): each for each in reversed(ring)}.values())
        own, *scores = self._objective.scores([point, *ring])
        return [each for each, score in self._ranked(ring, scores) if _beats(score, own)]

    def _ranked(self, points: list[Point], scores: list[Score]) -> list[tuple[Point, Score]]:
        pairs = zip(points, scores, strict=True)
        return sorted(pairs, key=lambda pair: (pair[1], self._space.distance(pair[0])))

    def _simplified(self, point: Point, *, strictly: bool) -> Point:
        """With each knob as near to the scenario's value as does as well."""
        target = point
        for n in self._space.changed(point):
            for retreat in self._space.retreats(point, n):
                if self._objective.keeps_up([retreat], target, strictly=strictly)[0]:
                    point = retreat
                    break
        return point

    def _winner(self, finalists: Sequence[Point]) -> Point:
        """The smallest change that no other beats."""
        figures = {point: self._objective.confirmed(point) for point in finalists}
        return next(
            point
            for point in sorted(figures, key=self._space.distance)
            if not any(self._objective.beats(other, figures[point]) for other in figures.values())
        )

    def _pruned(self, point: Point) -> Point:
        seen = [self._space.own, point]
        while True:
            seen += [self._space.retreats(point, n)[0] for n in self._space.changed(point)]
            if (winner := self._winner(seen)) == point:
                return point
            point = winner


def _beats(score: Score, other: Score) -> bool:
    return score < Score(other.state, other.gap - _GAIN)


def _combined(point: Point, ranked: list[Point]) -> list[Point]:
    """The best move with the next best of another knob, those with the next, and so on."""
    places: dict[int, int] = {}
    combined = []
    for other in ranked:
        move = {n: place for n, place in enumerate(other) if place != point[n]}
        if not move.keys() & places:
            places |= move
            combined.append(moved(point, places))
    return combined[1:]
