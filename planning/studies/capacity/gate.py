"""The least capacity that will do."""

from topscv_sim.common import checks
from topscv_sim.common.errors import ArgumentError
from topscv_sim.formats.units import rate_per_s
from topscv_sim.planning.analysis.summary import Json


def least_load(at_least: float | str, search: str) -> float:
    """A number, or its text. A rate may have its unit."""
    value: object = at_least
    if isinstance(at_least, str):
        try:
            value = float(at_least)
        except ValueError:
            value = _rate(at_least, search)
    if not 0 < (least := checks.number(value, "at_least")) <= 1e12:
        raise ArgumentError(f"at_least must be above 0 and at most 1e12, not {least:g}")
    if search == "count" and least % 1:
        raise ArgumentError(f"at_least must be a whole count, not {least:g}; or search the rate")
    return int(least) if search == "count" else least


def gate_row(least: float, capacity: float) -> Json:
    return {
        "gate": f"at least {least:.12g}",
        "failed": capacity < least,
        "by": max(0, round(least - capacity, 9)),
        "at_least": least,
    }


def _rate(text: str, search: str) -> float:
    if search == "count":
        raise ArgumentError(
            f"at_least must be a whole count, not {checks.brief(text)}; or search the rate"
        )
    try:
        return rate_per_s(text)
    except ValueError as error:
        raise ArgumentError(f"at_least: {error}") from None
