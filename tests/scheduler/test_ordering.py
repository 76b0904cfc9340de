"""Frontiers, against plain vectors."""

import random
from types import SimpleNamespace

import pytest

from topscv_sim.scheduler import ordering


def command(index, order, frontier=ordering.NOTHING):
    return SimpleNamespace(stream=SimpleNamespace(index=index), order=order, frontier=frontier)


@pytest.mark.parametrize("seed", range(10))
def test_a_frontier_covers_what_its_vector_does(seed):
    rng = random.Random(seed)
    streams = [rng.randrange(16 ** rng.randint(1, 5)) for _ in range(12)] + [15, 16, 255, 256]
    made = [(ordering.NOTHING, {})]
    for order in range(150):
        (first, ours), (second, theirs) = rng.choices(made[-30:], k=2)
        vector = {s: max(ours.get(s, -1), theirs.get(s, -1)) for s in streams}
        if rng.random() < 0.3:
            frontier = ordering.merged(first, second)
        else:
            vector[index := rng.choice(streams)] = order
            frontier = ordering.after(first, command(index, order, second))
        made.append((frontier, vector))
        for index, latest in vector.items():
            assert not ordering.covers(frontier, command(index, latest + 1))
            assert latest < 0 or ordering.covers(frontier, command(index, latest))
