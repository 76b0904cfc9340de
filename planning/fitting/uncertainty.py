"""How well the rows pin each fitted value down."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from topscv_sim.planning.fitting.least_squares import Function, Vector
from topscv_sim.planning.fitting.parameters import Free

_NUDGE = math.log(1.2)
_LEAST_SCATTER = 0.01
"""A perfect fit is not taken as proof of perfect measurements."""
_LOOSE = math.log(2)
_NO_EFFECT = 0.02
_OWN_EFFECT = 0.05
"""With less of its effect than this unlike the others', a value cannot be told from them."""


class Doubt(NamedTuple):
    """`half_width` is of the offset's 95% interval, or None if the rows do not fix the value."""

    half_width: float | None
    caution: str | None


def doubts(
    function: Function, free: Sequence[Free], offsets: Vector, errors: Vector
) -> list[Doubt]:
    """By linearising `function` about the fit. `errors` are its residuals there."""
    from scipy.special import stdtrit  # slow to import

    slopes = np.column_stack([_slope(function, free, offsets, n) for n in range(len(free))])
    spare = max(1, len(errors) - len(free))
    scatter = max(_LEAST_SCATTER, math.sqrt(errors @ errors / spare))
    reach = float(stdtrit(spare, 0.975)) * scatter
    return [_doubt(free, n, offsets[n], slopes, reach) for n in range(len(free))]


def _slope(function: Function, free: Sequence[Free], offsets: Vector, axis: int) -> Vector:
    below, above = offsets.copy(), offsets.copy()
    below[axis], above[axis] = np.clip(offsets[axis] + [-_NUDGE, _NUDGE], *free[axis].bounds)
    return np.asarray((function(above) - function(below)) / (above[axis] - below[axis]))


def _doubt(free: Sequence[Free], axis: int, offset: float, slopes: Vector, reach: float) -> Doubt:
    value, effect = free[axis], slopes[:, axis]
    moving = np.abs(slopes).max(axis=0) >= _NO_EFFECT
    if not moving[axis]:
        return Doubt(
            None,
            f"No row depends on {value.path} near {value.at(offset)}, so that is not a finding. "
            "Measure where it is the limit, or leave it fixed.",
        )
    if min(abs(offset - end) for end in value.bounds) < 0.01:
        return Doubt(
            None,
            f"{value.path} ended at the edge of its range, {value.at(offset)}. Widen the range, "
            "or look for what the scenario lacks.",
        )
    others = [n for n in range(len(free)) if moving[n] and n != axis]
    weights = np.linalg.lstsq(slopes[:, others], effect)[0]
    whole = float(np.linalg.norm(effect))
    own = float(np.linalg.norm(effect - slopes[:, others] @ weights))
    if own > _OWN_EFFECT * whole and reach < _LOOSE * own:
        return Doubt(reach / own, None)
    if own > whole / 2:
        return Doubt(None, f"The rows do not fix {value.path} within a factor of 2.")
    shares = np.abs(weights) * np.linalg.norm(slopes[:, others], axis=0)
    alike = [n for n, share in zip(others, shares, strict=True) if share >= shares.max() / 4]
    *first, last = (free[n].path for n in sorted([axis, *alike]))
    return Doubt(
        None,
        f"{', '.join(first)} and {last} cannot be told apart: other mixes of them fit about as "
        "well. Fix one, or add rows in which they act differently.",
    )
