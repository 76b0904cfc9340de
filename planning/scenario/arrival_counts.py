"""Arrival tables whose rows say how many came in each interval, or at what rate."""

import random
import re
from collections import defaultdict
from decimal import Decimal
from itertools import accumulate, pairwise
from statistics import median_low

from topscv_sim.common.checks import brief
from topscv_sim.common.errors import Error
from topscv_sim.formats.columns import ITEMS, amounts, read_header, words
from topscv_sim.formats.table import Table, column_key, listed

MAX_ARRIVALS = 2_000_000

_COUNTED = re.compile(
    r"frames|images|inferences|items|reqs|requests|events|arrivals|queries|calls|hits|invocations"
    r"|(到达|请求|帧|图片|调用|访问)(数量?|量|次数)"
)
_COUNT = re.compile(r"counts?|cnt|数量|次数|计数")
_FILLER = re.compile(r"num|number|n|of|total|sum|new|incoming|received|per")
_MAYBE = re.compile(r"n|num|value|rate|load|traffic|volume|throughput|total")
_SECOND_NS = 10**9


def names_a_count(name: str) -> bool:
    """As `requests`, `frame_count`, `count`, `qps` and `requests/min` do."""
    header = read_header(name, "rate")
    parts, is_rate = words(header.stem), header.unit.startswith("/")
    if not all(any(p.fullmatch(w) for p in (_COUNTED, _COUNT, _FILLER, ITEMS)) for w in parts):
        return False
    counts = any(_COUNTED.fullmatch(word) or _COUNT.fullmatch(word) for word in parts)
    return is_rate or (counts and not header.unit)


def find_count_column(table: Table, times: list[int], time_column: int) -> int | None:
    """The column that counts arrivals, or None if each row is one. Doubt is an error."""
    gaps = _gaps(times)
    usual, distinct = median_low(gaps), len(gaps) == len(times) - 1
    steady = 2 * sum(abs(gap - usual) <= usual // 20 for gap in gaps) > len(gaps)
    binned = steady and usual >= 0.95 * _SECOND_NS
    sure: list[int] = []
    doubtful: list[int] = []
    for index, name in enumerate(table.header):
        named = names_a_count(name)
        maybe = any(map(_MAYBE.fullmatch, words(name)[-1:])) and len(words(name)) <= 2
        is_rate = read_header(name, "rate").unit.startswith("/")
        if index == time_column or not (named or maybe) or ((is_rate or not named) and not binned):
            continue
        values = _numbers(table, index)
        steps = {later - earlier for earlier, later in pairwise(values)}
        is_text = not values and (table.first(index) or not named)
        if is_text or (set(values) == {1} and not is_rate) or (steps == {1} and len(values) > 3):
            continue  # Text, one frame a row, or the rows' numbers.
        running = not is_rate and min(steps, default=0) >= 0 and max(steps, default=0) > 0
        (sure if named and binned and distinct and not running else doubtful).append(index)
    if len(sure) == 1:
        return sure[0]
    if found := [table.header[index] for index in sure or doubtful]:
        raise table.error(
            f"{listed(found)} may count arrivals. If each row has how many came in its interval, "
            f"add `count_column: {found[0][:40]}` to the source; if each row is one arrival, add "
            "`count_column: false`"
        )
    return None


def spread(table: Table, index: int, times: list[int], interval_ns: int | None) -> list[int]:
    """Each row's arrivals, at random moments of the interval that starts at its time.

    The interval is by default the usual gap between rows, cut short by the next row.
    """
    name, cells = table.header[index], table.column(index)
    unit = read_header(name, "rate").unit
    values = amounts(table, cells, name, "rate" if unit else "count", unit, "a number of arrivals")
    totals: dict[int, Decimal] = defaultdict(Decimal)
    for (row, text), time, value in zip(cells, times, values, strict=True):
        if value < 0 or (not unit and value != int(value)):
            problem = "is not a count; for a rate, give the header a unit, as in requests/s"
            raise table.error(f"{brief(text)} {'is negative' if value < 0 else problem}", row)
        totals[time] += value
    starts, gaps = sorted(totals), _gaps(times)
    usual = median_low(gaps)
    spans = [min(gap, usual) if interval_ns is None else interval_ns for gap in (*gaps, usual)]
    counts = (
        totals[start] * span / _SECOND_NS if unit else totals[start]
        for start, span in zip(starts, spans, strict=True)
    )
    # Rounding the running total keeps a rate of 0.4 a row from becoming none.
    ends = [0, *map(round, accumulate(counts))]
    if not 2 <= ends[-1] <= MAX_ARRIVALS:
        raise table.error(
            f"{brief(name)} adds up to {ends[-1]:,} arrivals; there must be from 2 to the limit "
            f"of {MAX_ARRIVALS:,}"
        )
    # Even spacing would hide the queueing that chance causes within an interval.
    draw = random.Random(column_key(name)).random
    return [
        start + int(span * draw())
        for start, span, (before, end) in zip(starts, spans, pairwise(ends), strict=True)
        for _ in range(end - before)
    ]


def _gaps(times: list[int]) -> list[int]:
    return [later - earlier for earlier, later in pairwise(sorted(set(times)))]


def _numbers(table: Table, index: int) -> list[Decimal]:
    """Those that the column has. A fault among them is reported once the column is chosen."""
    cells = [cell for cell in table.cells(index) if cell[1][:1].isdigit()]
    try:
        return [number for number, _ in table.numbers(cells, "a number")]
    except Error:
        return [Decimal(0)]
