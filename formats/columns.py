"""A table's columns under the reader's own names, and their numbers in the reader's own units.

A number's unit is the one after it, or else the one in its header, or else the reader's default.
"""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Context, Decimal
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

from topscv_sim.common.checks import brief
from topscv_sim.common.errors import ArgumentError
from topscv_sim.formats import units
from topscv_sim.formats.records import rows_of
from topscv_sim.formats.table import Cell, Table, column_key, plain, read_table

Kind = Literal["time", "rate", "memory", "count"]
"""Read in ns, items a second, bytes, and ones."""

ITEMS = re.compile(
    r"(frame|image|img|infer|inference|item|req|request|sample|event|arrival)s?"
    r"|quer(y|ies)|帧|张|次|请求"
)
"""The words for what a source sends."""

_TIMES = {
    name: unit
    for unit, names in {
        "ps": "picosecond picoseconds",
        "ns": "nsec nsecs nanos nanosecond nanoseconds nsecond 纳秒",
        "us": "usec usecs micros microsecond microseconds usecond 微秒",
        "ms": "msec msecs millis millisecond milliseconds msecond 毫秒",
        "s": "sec secs second seconds 秒",
        "min": "mins minute minutes 分钟",
        "h": "hr hrs hour hours 小时",
        "days": "",
    }.items()
    for name in (unit, *names.split())
}
# Outside brackets these are as often a minimum, a height, or a column's own name.
_ALSO_WORDS = ("min", "mins", "h", "hr", "ps", "days")
_A_SECOND = ("fps", "qps", "rps", "ips", "hz")
_MEMORY = re.compile(r"[kmgt]i?b|bytes?")
_OTHER_UNITS = re.compile(r"cycles|clocks|ticks|percent|pct|[kmg](hz|fps|qps|i?bps)|10+[num]s")
_FACTOR = re.compile(r"x?10+|\d+e\d+")
_IN_BRACKETS = re.compile(r"[(\[]([^()\[\]]{1,40})[)\]]")
_WORD = re.compile(r"\d+(?:\.\d+)? ?%|[^\W_]+|[/%]")
_WORD_END = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=\d)(?=[A-Z][a-z])|['\u2019]s\b|(?=[纳微毫]秒)")
_EXACT = Context(prec=100)
_EXPECTED = {
    "time": "a time is in ns, us, ms, s, min or h",
    "rate": "a rate is in frames a second, a minute or an hour",
    "memory": "memory is in B, kB, MB, GB, KiB, MiB or GiB",
    "count": "give a bare number",
}


@dataclass(frozen=True)
class Selection:
    """Which part of a table to read. `columns` maps the reader's names to the table's."""

    columns: Mapping[str, str] = field(default_factory=dict)
    where: Mapping[str, object] = field(default_factory=dict)
    """The value, or the values, that a row must have in each of these columns."""
    sheet: str | None = None

    def open(
        self,
        source: str | os.PathLike[str] | Sequence[Mapping[str, object]],
        is_ours: Callable[[str], bool],
        *,
        lenient: bool = False,
    ) -> Table:
        """The chosen rows. If `lenient`, a column that `where` names need not be there."""
        if isinstance(source, str | os.PathLike):
            named = {column_key(str(name)) for name in (*self.columns.values(), *self.where)}
            table = read_table(
                Path(source),
                ArgumentError,
                lambda name: column_key(name) in named or is_ours(name),
                self.sheet,
            )
        else:
            header, rows = rows_of(enumerate(source, 1))
            table = Table(list(map(plain, header)), rows, ",", "the table", ArgumentError)
        for name, value in self.where.items():
            if not lenient or table.find(str(name)) is not None:
                values = value if isinstance(value, list | tuple | set) else [value]
                table = table.where(str(name), *map(str, values))
        return table

    def mapped(self, table: Table, *, lenient: bool = False) -> dict[str, int]:
        """Where each of `columns` is. If `lenient`, those that are not there are left out."""
        find = table.find if lenient else table.index
        found = {str(ours): find(str(theirs)) for ours, theirs in self.columns.items()}
        return {ours: index for ours, index in found.items() if index is not None}


class Header(NamedTuple):
    """A column's name, as what it measures and the unit that it states, or ""."""

    stem: str
    unit: str = ""
    per_item: bool = False
    """Whether it is a time for each frame, as in `ms/image`."""


def words(name: str) -> list[str]:
    """In lower case, with `per` for a slash."""
    found = _WORD.findall(_WORD_END.sub(" ", plain(name)).lower())
    return ["per" if word == "/" else word for word in found]


def read_header(name: str, kind: Kind | None = None, *, moments: bool = False) -> Header:
    """The unit may be in brackets or among the words: `Time (us)`, `latencyMs`, `frames/s`.

    `kind` is what the column should hold, which decides whether `x/s` is a time or a rate.
    `moments` says that it holds points in time, so that `time_min` is in minutes.
    A unit that is none of ours, such as `cycles` or `100 ns`, is given as it stands.
    """
    name = plain(name)
    for match in reversed(list(_IN_BRACKETS.finditer(name))):
        # A time's (min) may be its minimum.
        minimum = match[1].lower() == "min" and kind == "time" and not moments
        if not minimum and (header := _among(match[1], kind, sure=True)).unit:
            return header._replace(stem=(name[: match.start()] + name[match.end() :]).strip())
    return _among(_IN_BRACKETS.sub(r" \1", name), kind, sure=moments)


def _among(text: str, kind: Kind | None, *, sure: bool) -> Header:
    """`sure` says that a word which can be a unit is one."""
    parts = words(text)
    for at, word in reversed(list(enumerate(parts))):
        before, after = parts[:at], parts[at + 1 :]
        last, stem = "".join(before[-1:]), " ".join(before + after)
        if word in _TIMES and last == "per":
            counted = "".join(before[-2:-1])
            if kind == "time" and "/" in text and counted and not _is_a_unit(counted):
                return Header(" ".join(before[:-1] + after), _TIMES[word])  # As in time/ms.
            # Tokens or batches a second are not frames a second.
            if _MEMORY.fullmatch(counted) or counted in ("tokens", "batches", "it", "pixels"):
                return Header(" ".join(before[:-2]), text)
            if sure and counted and not ITEMS.fullmatch(counted):
                return Header("", text)
            return Header(" ".join(before[:-1] + after), f"/{_TIMES[word]}")
        if word in _TIMES and (sure or not (word in _ALSO_WORDS or (word == "second" and after))):
            others = {_TIMES.get(other) for other in before if other not in _ALSO_WORDS}
            factor = _FACTOR.fullmatch(last) or (sure and last.isdigit() and last[-1] == "0")
            if factor or others - {None, _TIMES[word]}:
                return Header(stem, text)
            per_item = len(after) > 1 and after[0] == "per" and bool(ITEMS.fullmatch(after[1]))
            return Header(stem, _TIMES[word], per_item or _each(before))
        if word in _A_SECOND and not (
            kind == "time" and (last.isdigit() or _TIMES.keys() & before)
        ):
            return Header(stem, "/s")
        if _MEMORY.fullmatch(word) and kind in ("memory", None):
            written = re.findall(word, text, re.I)[-1]  # Its case tells bits from bytes.
            return Header(stem, "B" if word.startswith("byte") else written)
        if word == "%" or _OTHER_UNITS.fullmatch(word):
            return Header(stem, word)
    if sure and len(parts) == 1 and re.fullmatch(r"\d+[num]?s|[kmgt]i?b", parts[0]):
        return Header("", text)
    return Header(" ".join(parts))


def _is_a_unit(word: str) -> bool:
    return bool(ITEMS.fullmatch(word) or _MEMORY.fullmatch(word))


def _each(parts: list[str]) -> bool:
    return any(a == "per" and ITEMS.fullmatch(b) for a, b in pairwise(parts))


@cache
def scale(unit: str, kind: Kind) -> Decimal | None:
    """What one `unit` is in the kind's own, or None if it is no unit of that kind."""
    if kind == "count":
        return Decimal(1) if unit.lower() in ("", "px") else None
    if kind == "memory":
        try:
            return Decimal(units.nbytes(f"1 {'B' if unit.lower() == 'bytes' else unit}"))
        except ValueError:
            return None
    if kind == "rate":
        per = _among(unit, kind, sure=True).unit
        period_ns = scale(per[1:], "time") if per.startswith("/") else None
        return period_ns and _EXACT.divide(10**9, period_ns)
    if (known := _TIMES.get(unit.lower())) is None:
        return None
    ns = units.time_ns("24h" if known == "days" else f"1{known}")
    return _EXACT.divide(ns.numerator, ns.denominator)


def amounts(
    table: Table, cells: list[Cell], name: str, kind: Kind, unit: str, expected: str, fix: str = ""
) -> list[Decimal]:
    """Each cell of the column `name`, exactly. `unit` is that of the numbers that have none.

    `expected` completes "... is not", and `fix` says how to give a unit that is missing.
    """
    values = []
    for (row, text), (number, own) in zip(cells, table.numbers(cells, expected), strict=True):
        factor = scale(own or unit, kind)
        if factor is None and (number or own or unit):
            if own:
                problem = f"{brief(text)} has an unknown unit; {_EXPECTED[kind]}"
            elif unit:
                problem = f"{brief(name)} has an unknown unit, {brief(unit)}; {_EXPECTED[kind]}"
            else:
                problem = f"{brief(text)} has no unit; {fix}"
            raise table.error(problem, row)
        values.append(_EXACT.multiply(number, factor or 0))
    return values
