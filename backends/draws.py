"""Random draws with no state: each is a function of a key.

In a scenario, a frame's key comes from the seed, its source and its number, and a draw's from that
and its purpose. So another camera, or another queue policy, changes none of this frame's draws.
"""

import math
from hashlib import blake2b

from topscv_sim.backends import normal

_MASK = (1 << 64) - 1


def key_of(*parts: object) -> int:
    return int.from_bytes(blake2b(repr(parts).encode(), digest_size=8).digest())


def subkey(key: int, number: int) -> int:
    """The `number`th output of SplitMix64 (Steele, Lea and Flood, 2014) seeded with `key`."""
    mixed = (key + (number + 1) * 0x9E3779B97F4A7C15) & _MASK
    mixed = ((mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9) & _MASK
    mixed = ((mixed ^ mixed >> 27) * 0x94D049BB133111EB) & _MASK
    return mixed ^ mixed >> 31


def uniform(key: int, number: int) -> float:
    """Strictly between 0 and 1."""
    return ((subkey(key, number) >> 12) + 0.5) / (1 << 52)


def lognormal(draw: float, spread: float) -> float:
    """From a uniform draw, a factor whose mean is 1 and whose standard deviation is `spread`."""
    variance = math.log1p(spread * spread)
    return math.exp(normal.quantile(draw) * math.sqrt(variance) - variance / 2)
