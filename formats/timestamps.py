"""A column of dates and times of day, as logs and spreadsheets write them, in ns."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from itertools import pairwise

from topscv_sim.common.checks import brief
from topscv_sim.common.errors import Error
from topscv_sim.formats.table import Cell, Table

_DATE = (
    r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d{8}(?=[T ]\d)"
    r"|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    r"|\d\d?[-/ ][A-Z]{3,9}[-/ ](?:\d{4}|\d\d)|[A-Z]{3,9}\.? \d\d?,? \d{4}"
)
_TIMESTAMP = re.compile(
    rf"(?:({_DATE})(?:$|T|,? +|:|(?=Z|[-+]\d\d:)))?([上下]午)? ?"
    r"(?:(\d\d?:\d\d:\d\d|(?<=[T ])\d{6}|\d\d?:\d\d(?![.,]))(?:[.,](\d{1,30}))?)?"
    r" ?(?:([AP])\.?M\.?)? ?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?",
    re.ASCII,
)
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_DAY_NS = 86_400 * 10**9
_MIDNIGHT = datetime(2000, 1, 1)
_SECOND = timedelta(seconds=1)
_EXAMPLE = "2025-01-31T09:30:00.250"


def is_timestamp(text: str) -> bool:
    """A date, a time of day, or both."""
    match = _TIMESTAMP.fullmatch(text.upper())
    return bool(match and (match[1] or match[3]))


def date_in(text: str) -> str:
    """The date that a timestamp begins with, or ""."""
    match = _TIMESTAMP.fullmatch(text.upper())
    return (match and match[1]) or ""


def is_date(text: str) -> bool:
    """A date alone, which a workbook holds as its midnight."""
    day = text.upper().removesuffix("T00:00:00")
    return bool(day) and date_in(f"{day} 0:00") == day


def timestamps_ns(table: Table, cells: list[Cell]) -> list[int]:
    """From an arbitrary origin. Dates that could be read in two ways must agree on every gap."""
    days, times, first = [], [], None
    for row, text in cells:
        try:
            day, time_ns, zoned = _parts(text)
        except ValueError as error:
            raise _no_timestamp(table, (row, text), error) from None
        first = first or (bool(day), zoned)
        if first != (bool(day), zoned):
            what = "time zone" if first[1] != zoned else "date"
            problem = f"and the rows above differ in having a {what}; give all one, or none"
            raise table.error(f"{brief(text)} {problem}", row)
        days.append(day)
        times.append(time_ns)
    if not days[0]:
        _require_one_day(table, cells, times)
        return times
    numbers = _day_numbers(table, dict(zip(reversed(days), reversed(cells), strict=True)))
    return [numbers[day] * _DAY_NS + time for day, time in zip(days, times, strict=True)]


def _no_timestamp(table: Table, cell: Cell, reason: object) -> Error:
    fix = f"write it as in {_EXAMPLE}, or remove the row"
    return table.error(f"{brief(cell[1])} is not a timestamp ({reason}); {fix}", cell[0])


def _parts(text: str) -> tuple[str, int, bool]:
    """The date as written, the ns since its midnight in UTC, and whether it has a time zone."""
    match = _TIMESTAMP.fullmatch(text.upper())
    if match is None or not (match[1] or match[3]):
        raise ValueError("the first row is one")
    day, chinese_half, clock, fraction, half, zone = match.groups("")
    half = half or {"上午": "A", "下午": "P"}.get(chinese_half, "")
    if not (day or half) and clock.count(":") == 1:
        raise ValueError("it may be hours and minutes, or minutes and seconds")
    return day, _seconds(clock, half, zone) * 10**9 + int(fraction[:9].ljust(9, "0")), bool(zone)


@lru_cache(maxsize=64)
def _seconds(clock: str, half: str, zone: str) -> int:
    clock = "0" + clock if clock[1:2] == ":" else clock or "00:00"
    moment = datetime.fromisoformat(f"{_MIDNIGHT.date()}T{clock}{'Z' if zone.isalpha() else zone}")
    if half:
        if moment.hour > 12:
            raise ValueError("with AM or PM, the hour is at most 12")
        moment = moment.replace(hour=moment.hour % 12 + 12 * (half == "P"))
    return (moment - _MIDNIGHT.replace(tzinfo=UTC if zone else None)) // _SECOND


def _require_one_day(table: Table, cells: list[Cell], times: list[int]) -> None:
    for (row, text), (before, time) in zip(cells[1:], pairwise(times), strict=True):
        if abs(time - before) > _DAY_NS // 2:
            raise table.error(
                f"{brief(text)} is over 12 hours from the row above, so it may be on another day; "
                "add a column of dates",
                row,
            )


def _day_numbers(table: Table, first_cells: dict[str, Cell]) -> dict[str, int]:
    """Counted from the earliest. `first_cells` has the first cell with each date."""
    readings: dict[str, dict[str, int]] = {order: {} for order in ("ymd", "dmy", "mdy")}
    for day, cell in sorted(first_cells.items(), key=lambda item: item[1]):
        for order, numbers in readings.items():
            with suppress(ValueError):
                numbers[day] = _date(day, order).toordinal()
        readings = {order: numbers for order, numbers in readings.items() if day in numbers}
        if not readings:
            raise _no_timestamp(table, cell, "there is no such date, in the order of those above")
    origins = {order: min(numbers.values()) for order, numbers in readings.items()}
    one, *others = (
        {day: number - origins[order] for day, number in numbers.items()}
        for order, numbers in readings.items()
    )
    if any(other != one for other in others):
        row, text = min(first_cells.values())
        raise table.error(
            f"{brief(text)} does not start with its year, so days and months could be "
            "confused; save the column as yyyy-mm-dd hh:mm:ss.000",
            row,
        )
    return one


def _date(text: str, order: str) -> date:
    """`order` decides only what the text leaves open."""
    parts = re.findall(r"\d+|[A-Z]+", text)
    if len(parts) == 1:
        return date.fromisoformat(text)
    if len(parts[0]) == 4 and parts[0].isdigit():
        order = "ymd"
    elif parts[0].isalpha() or parts[1].isalpha():
        order = "mdy" if parts[0].isalpha() else "dmy"
    elif "." in text:
        order = "dmy"
    elif order == "ymd" and len(parts[2]) == 4:
        raise ValueError(text)
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    number = _MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month)
    return date(int(year) + 2000 * (len(year) < 4), number, int(day))
