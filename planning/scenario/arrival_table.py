"""Recorded arrival times, from a table."""

import re
from pathlib import Path
from typing import Literal

from topscv_sim.common.checks import brief
from topscv_sim.common.errors import ScenarioError
from topscv_sim.formats.columns import amounts, read_header, scale, words
from topscv_sim.formats.table import Cell, Table, column_key, listed, read_table
from topscv_sim.formats.timestamps import date_in, is_date, is_timestamp, timestamps_ns
from topscv_sim.planning.scenario.arrival_counts import find_count_column, names_a_count, spread

_TIME_WORDS = re.compile(
    r"(date)?times?|timestamps?|arrivals?(times?)?|arrived|epoch|ts?|(到达)?时间戳?|时刻"
)
_DATE_WORDS = re.compile(r"date|datum|日期")
# `service_time_ms` and `inter_arrival_s` have a time word, and would be misread as arrivals.
_OTHER_WORDS = re.compile(
    r"inter(arrival|val)?s?|gaps?|deltas?|diff|between|prev(ious)?|last|per|rate|count|id|zone"
    r"|durations?|latency|service|processing|response|wait(ing)?|exec(ution)?"
)
_EXPECTED = "a time such as 1.5, 1.5ms or 2025-01-31T09:30:00.250"
_GIVE_A_UNIT = (
    "add `unit: s` to the source (or ms, us or ns; days for a spreadsheet's date numbers), "
    "or name it in the header, as in time_ms or time_days"
)


def read_arrival_times(
    path: Path,
    column: str | None = None,
    unit: str | None = None,
    count_column: str | Literal[False] | None = None,
    interval_ns: int | None = None,
) -> list[int]:
    """Whole ns, sorted, since the earliest row.

    The times are in `column`, or else in the column whose header names a time, or else in the
    only one. They are timestamps, or numbers. `unit` is for numbers whose file gives none.
    A row is one arrival, unless `count_column` or the header names a column of counts, which are
    spread over `interval_ns`.
    """
    named = {column_key(name) for name in (column, count_column) if name}

    def is_wanted(name: str) -> bool:
        return column_key(name) in named or (column is None and _names_a_time(name))

    table = read_table(path, ScenarioError, is_wanted)
    if len(table.rows) < 2:
        raise table.error(f"arrivals need at least 2 rows of times; found {len(table.rows)}")
    counts = table.index(count_column) if count_column else None
    index = _time_column(table, counts) if column is None else table.index(column)
    cells = _with_dates(table, index)
    if is_timestamp(cells[0][1]):
        times = timestamps_ns(table, cells)
    else:
        times = _numbers_ns(table, cells, table.header[index] if table.header else "", unit)
    first = min(times)
    if first == max(times):
        raise table.error(f"every time is {brief(cells[0][1])}; at least two must differ")
    times = [time - first for time in times]
    if count_column is None:
        counts = find_count_column(table, times, index)
    if counts is None and interval_ns is not None:
        raise table.error("`interval` is for a table of counts; name their `count_column`")
    times = sorted(times if counts is None else spread(table, counts, times, interval_ns))
    if times[0] == times[-1]:
        raise table.error("every arrival is at one moment; at least two must differ")
    return times


def _names_something_else(name: str) -> bool:
    # The slash of time/s is no rate.
    parts = words(re.sub(r"(?i)(time|\bt|时间) ?/", r"\1 ", name))
    return any(map(_OTHER_WORDS.fullmatch, parts))


def _names_a_time(name: str) -> bool:
    parts = words(name)
    only_a_unit = len(parts) == 1 and parts[0] not in ("h", "ps") and scale(parts[0], "time")
    named = only_a_unit or any(map(_TIME_WORDS.fullmatch, parts))
    return bool(named) and not _names_something_else(name)


def _time_column(table: Table, counts: int | None) -> int:
    found = [n for n, name in enumerate(table.header) if _names_a_time(name) and n != counts]
    # Beside another time, `arrivals` are counts.
    found = [n for n in found if not names_a_count(table.header[n])] or found
    if not found and table.header:
        firsts = {n: table.first(n) for n in range(len(table.header))}
        found = [n for n, text in firsts.items() if is_timestamp(text) and not is_date(text)]
    found = found or [n for n in table.filled_columns() if n != counts]
    if not table.header:
        if len(found) > 1:
            row, cells = next(row for row in table.rows if len(row[1]) > 1)
            raise table.error(
                f"{brief(table.delimiter.join(cells))} is several columns, and there is no header; "
                "add a header row that names the time column, as in time_ms",
                row,
            )
        return found[0]
    names = [table.header[n] for n in found]
    if len(found) != 1:
        raise table.error(
            f"cannot tell which of {listed(names or table.header)} holds the arrival times; "
            "name it with `column`"
        )
    if _names_something_else(names[0]):
        raise table.error(
            f"{brief(names[0])} does not sound like the moments of arrival; add gaps up into "
            "times, or, if these are the moments, name the column with `column`"
        )
    return found[0]


def _with_dates(table: Table, index: int) -> list[Cell]:
    """The column's cells. Times of day are joined to the column of dates, if there is one."""
    cells = table.column(index)
    if not is_timestamp(cells[0][1]) or date_in(cells[0][1]):
        return cells
    others = [n for n in range(len(table.header)) if n != index]
    found = [n for n in others if _DATE_WORDS.fullmatch(column_key(table.header[n]))]
    found = found or [n for n in others if is_date(table.first(n))]
    if len(found) > 1:
        names = listed([table.header[n] for n in found])
        raise table.error(f"cannot tell which of {names} holds the dates; call that one date")
    if not found:
        return cells
    days = table.column(found[0])
    for text, row in {text: row for row, text in reversed(days)}.items():
        if not is_date(text):
            raise table.error(f"{brief(text)} is not a date; write it as in 2025-01-31", row)
    return [
        (row, f"{day.removesuffix('T00:00:00')} {time}")
        for (_, day), (row, time) in zip(days, cells, strict=True)
    ]


def _numbers_ns(table: Table, cells: list[Cell], name: str, unit: str | None) -> list[int]:
    stated = read_header(name, "time", moments=True).unit
    if unit and stated and scale(unit, "time") != scale(stated, "time"):
        raise table.error(f"{brief(name)} is not in the source's `unit`, {unit}; correct one")
    unit = stated or unit or ""
    return list(map(round, amounts(table, cells, name, "time", unit, _EXPECTED, _GIVE_A_UNIT)))
