"""Records with named fields, from JSON or from Python, as a header and numbered rows of text."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from topscv_sim.common.checks import brief
from topscv_sim.formats.workbook import Row

MAX_CELLS = 20_000_000

Record = tuple[int, Mapping[Any, object]]

_START = re.compile(r'(?:\s|(?:#|//).*)*+(\[\s*)?\{\s*"')
_BETWEEN = re.compile(r"(?:[\s,\[\]]|(?:#|//).*)*+")


class RecordError(ValueError):
    pass


def is_json(text: str) -> bool:
    return bool(_START.match(text))


def json_records(text: str) -> Iterator[Record]:
    """The objects of JSON Lines or of a JSON list, by the line that each starts on.

    Numbers stay as they are written, and a nested field is named by its path, as in `meta.time`.
    """
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    line, start, end = 1, 0, 0
    while (gap := _BETWEEN.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            record, end = decoder.raw_decode(text, start)
            if not isinstance(record, dict):
                raise ValueError(f"{brief(record)} is not an object")
            fields = dict(_flat(record))
        except (ValueError, RecursionError) as error:
            raise RecordError(
                f"row {line}: not valid JSON ({getattr(error, 'msg', error)}); "
                "correct the row, or remove it"
            ) from None
        yield line, fields


def rows_of(records: Iterable[Record]) -> tuple[list[str], list[Row]]:
    """The header has every field that any record has, in the order first seen."""
    columns: dict[object, int] = {}
    rows, spent = [], 0
    for row, record in records:
        filled = {columns.setdefault(name, len(columns)): value for name, value in record.items()}
        if (spent := spent + len(columns)) > MAX_CELLS:
            raise RecordError(f"row {row}: past the limit of {MAX_CELLS:,} cells; keep a part")
        rows.append((row, [_text(filled.get(n)) for n in range(len(columns))]))
    return list(map(str, columns)), rows


def _flat(record: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in record.items():
        if isinstance(value, dict) and value:
            yield from _flat(value, f"{prefix[-200:]}{name}.")
        else:
            yield prefix + name, value


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping | list | tuple):
        return json.dumps(value, default=str)
    return "" if value is None else str(value)
