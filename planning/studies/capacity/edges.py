"""Searches over whole numbers for where a costly test stops passing. It need not be monotone."""

from collections.abc import Callable, Iterable
from itertools import groupby, pairwise

Test = Callable[[int], bool]

_SCAN_POINTS = 24


def edge(passes: Test, start: int, most: int) -> int:
    """An n near `start` that passes while n + 1 does not, or `most`; 0 if none was found."""
    start, step = min(max(start, 1), most), 1
    if passes(start):
        low = start
        while low < most and passes(high := min(low + step, most)):
            low, step = high, 2 * step
        return most if low == most else boundary(passes, low, high)
    high = start
    while high > 1 and not passes(low := max(high - step, 1)):
        high, step = low, 2 * step
    return 0 if high == 1 else boundary(passes, low, high)


def boundary(passes: Test, good: int, bad: int) -> int:
    """The passing number next to a failing one, between these two. Either may be the larger."""
    while abs(bad - good) > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if passes(middle) else (good, middle)
    return good


def spread_out(low: int, high: int, points: int = _SCAN_POINTS) -> list[int]:
    """Up to `points` numbers from `low` to `high`, evenly, with both ends."""
    steps = max(1, min(points - 1, high - low))
    return (
        sorted({low + (high - low) * n // steps for n in range(steps + 1)}) if high >= low else []
    )


def passing_ranges(passes: Test, probed: Iterable[int]) -> list[list[int]]:
    """The runs of passing numbers, taking what lies between two passing probes to pass."""
    points = sorted(probed)
    edges = [
        boundary(passes, *((a, b) if passes(a) else (b, a)))
        for a, b in pairwise(points)
        if passes(a) != passes(b)
    ]
    runs = (list(run) for ok, run in groupby(sorted({*points, *edges}), passes) if ok)
    return [[run[0], run[-1]] for run in runs]
