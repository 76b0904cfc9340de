"""A value of a scenario that a fit may change."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from topscv_sim.common import checks
from topscv_sim.common.checks import brief
from topscv_sim.common.errors import ArgumentError, ArgumentTypeError
from topscv_sim.formats import units
from topscv_sim.formats.document import KeyPath
from topscv_sim.planning.scenario.loading import Scenario

FreeSource = str | Sequence[str] | Mapping[str, Sequence[object] | None]

MAX_FREE = 6
REACH = 32
"""With no range given, a value may end this many times above or below its start."""

_UNIT = re.compile(r"[\d.]+(?:[eE][-+]?\d+)? *(\D*)")
_READERS: tuple[Callable[[object], Fraction | float], ...] = (
    units.time_ns,
    units.rate_per_s,
    units.fraction,
    lambda bandwidth: 1 / units.time_per_byte_ns(bandwidth),
    lambda number: float(str(number)),
)


@dataclass(frozen=True)
class Free:
    """`start`, `low` and `high` are in `unit`. `key` is where `path` lands in the file."""

    path: str
    key: KeyPath
    unit: str
    start: float
    low: float
    high: float

    @property
    def bounds(self) -> tuple[float, float]:
        """As offsets: natural logarithms of the ratio to `start`."""
        return math.log(self.low / self.start), math.log(self.high / self.start)

    def at(self, offset: float) -> str | float:
        """The value as a file would have it, to four digits."""
        value = float(f"{self.start * math.exp(offset):.4g}")
        if self.key[:2] == ("device", "overheads"):
            return f"{round(units.time_ns(f'{value}{self.unit}'))}ns"
        return f"{value:g}{self.unit}" if self.unit else value

    def marked(self, offset: float, source: str) -> dict[str, object]:
        """Settings for the value and, where it has marks, for those.

        It stays assumed: it was inferred through the scenario, and takes up what that leaves out.
        """
        marks = {"standing": "assumed", "source": source}
        if self.key[:2] == ("device", "overheads"):
            return {self.path.removesuffix(".value"): {"value": self.at(offset), **marks}}
        owner: KeyPath = ()
        if self.key[:2] == ("device", "costs"):
            owner = self.key[: 5 if isinstance(self.key[4], int) else 4]
        elif self.key[2:3] == ("ops",):
            ops = [n for n in (3, 4) if self.key[n : n + 1] in (("host",), ("work",), ("infer",))]
            owner = self.key[: ops[0] + 1] if ops else ()
        if not owner:
            return {self.path: self.at(offset)}
        prefix = self.path.rsplit(".", len(self.key) - len(owner))[0]
        return {self.path: self.at(offset)} | {f"{prefix}.{k}": v for k, v in marks.items()}


def free_values(scenario: Scenario, free: FreeSource) -> list[Free]:
    free = [free] if isinstance(free, str) else free
    if not isinstance(free, Mapping | list | tuple) or not all(isinstance(p, str) for p in free):
        raise ArgumentTypeError(
            f"free is a list of paths, or a dict from paths to (low, high), not {brief(free)}"
        )
    if not 0 < len(free) <= MAX_FREE:
        raise ArgumentError(f"{len(free)} paths are free; a fit takes 1 to {MAX_FREE}")
    values = []
    for path in free:
        with checks.blaming(path):
            values.append(_free(scenario, path, free[path] if isinstance(free, Mapping) else None))
        if values[-1].key in (other.key for other in values[:-1]):
            raise ArgumentError(f"{path} is free twice; name it once")
    return values


def key_of(scenario: Scenario, path: str) -> KeyPath:
    return scenario.changed({path: None}).document.settings[-1]


def _free(scenario: Scenario, path: str, limits: Sequence[object] | None) -> Free:
    key = key_of(scenario, path)
    stated = _value_at(scenario.document.data, key)
    if limits is None:
        if not stated or re.fullmatch(r"[0.]+\D*", str(stated)):
            raise ArgumentError(
                f"the scenario has {'nothing' if stated is None else brief(stated)} there to start "
                f"from. Check the path, or give a range, as in --free {path}=100us,10ms"
            )
        unit = _unit(stated, key)
        start = _amount(stated, unit)
        high = min(start * REACH, max(start, 100) if unit == "%" else math.inf)
        return Free(path, key, unit, start, start / REACH, high)
    ends = checks.parts(limits, "the range", ("low", "high"))
    unit = _unit(ends[1], key)
    low, high = (_amount(end, unit) for end in ends)
    if not 0 < low < high <= low * 1e9:
        raise ArgumentError(
            f"the range {ends[0]} to {ends[1]} must begin above 0 and rise, by at most 1e9 times: "
            "the search works on ratios"
        )
    start = _amount(stated, unit) if stated else 0
    return Free(
        path, key, unit, start if low <= start <= high else math.sqrt(low * high), low, high
    )


def _value_at(data: Any, key: KeyPath) -> object:
    for part in key:
        if isinstance(data, list | tuple) and isinstance(part, int):
            data = data[part]
        else:
            data = data.get(part) if isinstance(data, Mapping) else None
    return data.get("value", data) if isinstance(data, Mapping) else data


def _unit(value: object, key: KeyPath) -> str:
    match = _UNIT.fullmatch(str(value).strip())
    if match is None or not (match[1] or key[-1] in ("mean", "fan_out")):
        raise ArgumentError(
            f"{brief(value)} is not a time, a rate, a bandwidth, a percentage or a mean of "
            "objects, so it cannot be fitted. To try counts or choices, use sweep"
        )
    return match[1]


def _amount(value: object, unit: str) -> float:
    """`value` in `unit`, which may not be the one that it is written in."""
    for read in _READERS:
        try:
            one = read(f"1{unit}")
        except ValueError:
            continue
        try:
            return float(read(value) / one)
        except (ValueError, ZeroDivisionError) as error:
            raise ArgumentError(str(error)) from None
    raise ArgumentError(
        f"{brief(value)} is not a time, a rate, a bandwidth or a percentage, so it cannot be fitted"
    )
