"""Limits on how far a figure may move, written as `p99+10%` or `throughput-20/s`."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from topscv_sim.common import checks
from topscv_sim.common.errors import ArgumentError, ArgumentTypeError
from topscv_sim.formats import units
from topscv_sim.planning.analysis.summary import METRICS, Json
from topscv_sim.planning.studies.compare.figures import (
    MEMORY,
    MISSED,
    THROUGHPUT,
    Measured,
    within_intervals,
)

Amounts = Mapping[str, Callable[[str], float]]
"""For each figure that takes a gate, what reads an amount of it, in the figure's own unit."""

_GATE = re.compile(r"([^+]+?)([+-]) *([\d.].*)")
_POINTS = re.compile(r"([\d.]+) *points?", re.I)


def _points(text: str) -> float:
    if not (match := _POINTS.fullmatch(text)):
        raise ValueError("write the change as 0.5points, or as a share of what it was, as in 10%")
    return units.fraction(f"{match[1]}%")


OF_RUNS: Amounts = {
    **dict.fromkeys(METRICS, lambda text: float(units.time_ns(text) / 10**6)),
    THROUGHPUT: units.rate_per_s,
    MISSED: _points,
    MEMORY: units.nbytes,
}
OF_PROFILES: Amounts = {"span": units.whole_time_ns, MEMORY: units.nbytes}


class Gate(NamedTuple):
    """Fails if `name` moves in the direction of `sign` by more than `limit`."""

    text: str
    name: str
    sign: int
    limit: float
    relative: bool

    def judged(self, before: Measured, after: Measured, frames: str | None) -> Iterator[Json]:
        """A row, if both have the figure. One that could not be measured counts as unbounded."""
        for figure, first in before.figures.items():
            if figure.name != self.name or figure not in after.figures:
                continue
            second, allowed, by = after.figures[figure], None, None
            if first is None or second is None:
                failed = second is None or self.sign < 0
            else:
                allowed = self.limit * first if self.relative else self.limit
                edge = first + self.sign * allowed
                failed = self.sign * (second - edge) > 0 and not math.isclose(second, edge)
                by = abs(second - edge) if failed else 0.0
            yield {
                "gate": self.text,
                "failed": failed,
                "by": by,
                "name": self.name,
                "frames": frames,
                "unit": figure.unit,
                "before": first,
                "after": second,
                "allowed": allowed,
                "within_intervals": within_intervals(before, after) if self.name == "p99" else None,
            }


def gates_of(fail_if: object, amounts: Amounts) -> list[Gate]:
    texts = [fail_if] if isinstance(fail_if, str) else [] if fail_if is None else fail_if
    if not isinstance(texts, Iterable):
        raise ArgumentTypeError(f"fail_if takes gates such as 'p99+10%', not {checks.brief(texts)}")
    return list(dict.fromkeys(_gate(checks.name(text, "a gate"), amounts) for text in texts))


def _gate(text: str, amounts: Amounts) -> Gate:
    text, shown = text.strip(), checks.brief(text)
    if not (match := _GATE.fullmatch(text.replace("\N{MINUS SIGN}", "-"))):
        raise ArgumentError(
            f"{shown} is not a gate; write a figure, + or -, and a share or an amount, "
            "as in p99+10%, mean+2ms or throughput-5%"
        )
    written, sign, amount = match.groups()
    name = " ".join(re.findall(r"[^\s_-]+", written.lower()))
    if name not in amounts:
        known = ", ".join(each.replace(" ", "-") for each in amounts)
        raise ArgumentError(f"gate {shown}: there is no such figure; use one of {known}")
    relative = amount.endswith("%")
    try:
        limit = (units.fraction if relative else amounts[name])(amount)
    except ValueError as error:
        raise ArgumentError(f"gate {shown}: {error}") from None
    if limit >= 1 and (sign == "-" if relative else name == MISSED):
        raise ArgumentError(f"gate {shown} can never fail, as {name} cannot move that far")
    return Gate(text, name, 1 if sign == "+" else -1, limit, relative)
