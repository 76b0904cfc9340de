"""The visible sheets of an xlsx workbook, as numbered rows of text."""

import io
import re
import warnings
import zipfile
from datetime import date, time
from typing import Any

from topscv_sim.common.errors import Error
from topscv_sim.formats.units import show_bytes

MAX_UNPACKED_BYTES = 32 * 1024 * 1024
MAX_CELLS = 1_000_000

Row = tuple[int, list[str]]

_ZIP = b"PK\x03\x04"
_OLD_OR_LOCKED = b"\xd0\xcf\x11\xe0"
_LAST_ROW = 1_048_576
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')


class _LimitError(Exception):
    pass


def is_workbook(raw: bytes) -> bool:
    return raw.startswith((_ZIP, _OLD_OR_LOCKED))


def read_sheets(raw: bytes, origin: str, error_type: type[Error]) -> dict[str, list[Row]]:
    """The rows that hold anything, by sheet. A formula gives the value that was last saved."""
    if raw.startswith(_OLD_OR_LOCKED):
        raise error_type(
            f"{origin}: this is an old xls file, or has a password; save it as plain xlsx or CSV"
        )
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About styles and extensions, which hold no values.
            return _sheets(raw)
    except _LimitError as error:
        raise error_type(f"{origin}: {error}; keep a part of it, or save it as CSV") from None
    except Exception as error:  # noqa: BLE001 - openpyxl lets every parser's own errors through
        raise error_type(
            f"{origin}: not a readable xlsx workbook ({type(error).__name__}); "
            "save it again as xlsx or CSV"
        ) from None


def _sheets(raw: bytes) -> dict[str, list[Row]]:
    from openpyxl import load_workbook  # slow to import

    archive = zipfile.ZipFile(io.BytesIO(raw))
    # zipfile never yields more than a member's stated size, so the stated sizes can be trusted.
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise _LimitError(f"it unpacks to more than the limit of {show_bytes(MAX_UNPACKED_BYTES)}")
    book = load_workbook(io.BytesIO(raw), read_only=True, data_only=True, keep_links=False)
    sheets, budget = {}, _Budget()
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible" and (rows := _rows(sheet, budget)):
            # The read-only reader, which alone is safe on any file, does not report merged cells.
            _fill_merged(rows, archive.read(sheet._worksheet_path), budget)
            sheets[sheet.title] = list(rows.items())
    return sheets


class _Budget:
    def __init__(self) -> None:
        self._left = MAX_CELLS

    def spend(self, cells: int) -> None:
        self._left -= cells
        if self._left < 0:
            raise _LimitError(f"it has more than the limit of {MAX_CELLS:,} cells")


def _rows(sheet: Any, budget: _Budget) -> dict[int, list[str]]:
    sheet.reset_dimensions()  # Some programs state a size that is too small, or far too large.
    rows = {}
    for row, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        if row > _LAST_ROW:
            raise _LimitError(f"it has more than the limit of {_LAST_ROW:,} rows")
        budget.spend(len(values))
        if values and "".join(cells := [_text(value) for value in values]).strip():
            rows[row] = cells
    return rows


def _text(value: object) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    return "" if value is None else str(value)


def _fill_merged(rows: dict[int, list[str]], xml: bytes, budget: _Budget) -> None:
    """A cell that is merged down over several rows is the value of each."""
    from openpyxl.utils import column_index_from_string

    for letters, first, last in _MERGED.findall(xml):
        column, top = column_index_from_string(letters.decode()) - 1, rows.get(int(first), [])
        below = range(int(first) + 1, int(last) + 1) if column < len(top) else range(0)
        budget.spend(len(below) * (column + 1))
        for cells in filter(None, map(rows.get, below)):
            cells += [""] * (column + 1 - len(cells))
            cells[column] = top[column]
