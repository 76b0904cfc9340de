"""Least squares on a function that is slow, and a little rough.

The function is evaluated only at the nodes of a lattice, and interpolated between them. The nodes
do not depend on any measurement, so all the fits of a cross-validation can share them and still
learn nothing from the rows that they leave out. Slopes taken across a whole cell also step over
the roughness of a simulation.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
Function = Callable[[Vector], Vector]
Bounds = Sequence[tuple[float, float]]

_COARSE_STEP = math.log(2)
_FINE_STEP = _COARSE_STEP / 8
_LEAPS = (-3, 2, 3, 4, 5)
_FLAT = 0.02
_OUTLIER = 0.05
"""An error beyond this counts by its size and not by its square, so one odd row cannot rule."""
_PULL = 0.003
"""Toward the start, so that a value which the rows say nothing of stays there."""
_WORTH_A_STEP = 0.01
_MOST_STEPS = 16


class Lattice:
    """Cells are cut into simplices, so a point needs one node more than it has dimensions."""

    def __init__(self, function: Function, bounds: Bounds, step: float) -> None:
        self.step = step
        self._function = function
        self._axes = [_axis(low, high, step) for low, high in bounds]
        self._known: dict[tuple[int, ...], Vector] = {}

    def nearest(self, point: Vector) -> Vector:
        return self._point(self._nearest_node(point))

    def at_nearest(self, point: Vector) -> Vector:
        return self._at(self._nearest_node(point))

    def plane(self, point: Vector) -> tuple[Vector, Vector]:
        """The interpolated values, and their slope along each axis as columns."""
        node = [
            int(np.clip(np.searchsorted(axis, x, side="right") - 1, 0, len(axis) - 2))
            for axis, x in zip(self._axes, point, strict=True)
        ]
        corner = self._point(node)
        widths = self._point([index + 1 for index in node]) - corner
        first = last = self._at(node)
        slopes = np.empty((len(first), len(point)))
        for axis in np.argsort((corner - point) / widths, kind="stable"):
            node[axis] += 1
            slopes[:, axis] = (self._at(node) - last) / widths[axis]
            last = self._at(node)
        return first + slopes @ (point - corner), slopes

    def _nearest_node(self, point: Vector) -> list[int]:
        return [int(np.abs(axis - x).argmin()) for axis, x in zip(self._axes, point, strict=True)]

    def _point(self, node: Sequence[int]) -> Vector:
        return np.array([axis[index] for axis, index in zip(self._axes, node, strict=True)])

    def _at(self, node: Sequence[int]) -> Vector:
        if (key := tuple(node)) not in self._known:
            self._known[key] = self._function(self._point(node))
        return self._known[key]


class Search:
    """Starts at the origin. `rough` is a cheaper `exact`, for finding the neighbourhood."""

    def __init__(self, rough: Function, exact: Function, bounds: Bounds) -> None:
        self._coarse = Lattice(rough, bounds, _COARSE_STEP)
        self._fine = Lattice(exact, bounds, _FINE_STEP)
        self._lows, self._highs = np.array(bounds).T

    def best(self, targets: Vector, used: NDArray[np.bool_]) -> Vector:
        """The point whose values are nearest to the `used` ones of `targets`."""
        wanted, coarse = targets[used], self._coarse

        def loss(point: Vector) -> float:
            errors = np.append(coarse.at_nearest(point)[used] - wanted, _PULL * point)
            return float(np.hypot(_OUTLIER, errors).sum())

        point = self._descend(coarse, np.zeros(len(self._lows)), wanted, used)
        # A cost that hides behind another bottleneck has no slope to follow, so look further.
        hidden = np.abs(coarse.plane(point)[1][used]).max(axis=0) < _FLAT
        leaps = [n * _COARSE_STEP * axis for axis in np.eye(len(point))[hidden] for n in _LEAPS]
        if leaps:
            here = coarse.nearest(point)
            there = min((coarse.nearest(here + leap) for leap in leaps), key=loss)
            if loss(there) < loss(here):
                point = self._descend(coarse, there, wanted, used)
        return self._descend(self._fine, self._fine.nearest(point), wanted, used)

    def _descend(
        self, lattice: Lattice, start: Vector, wanted: Vector, used: NDArray[np.bool_]
    ) -> Vector:
        from scipy.optimize import least_squares  # slow to import

        def errors(move: Vector) -> Vector:
            return np.append(lattice.plane(start + move)[0][used] - wanted, _PULL * (start + move))

        def slopes(move: Vector) -> Vector:
            return np.vstack([lattice.plane(start + move)[1][used], _PULL * np.eye(len(start))])

        # From a move of 0, the first trust region is one `x_scale`: the cells next to the start.
        found = least_squares(
            errors,
            np.zeros(len(start)),
            slopes,
            bounds=(self._lows - start, self._highs - start),
            method="dogbox",
            loss="soft_l1",
            f_scale=_OUTLIER,
            x_scale=lattice.step,
            ftol=_WORTH_A_STEP,
            max_nfev=_MOST_STEPS,
        )
        return np.asarray(start + found.x, np.float64)


def _axis(low: float, high: float, step: float) -> Vector:
    """Multiples of `step`, and both ends, with no sliver of a cell beside an end."""
    inner = step * np.arange(math.ceil(low / step + 0.25), math.floor(high / step - 0.25) + 1)
    return np.array([low, *inner, high])
