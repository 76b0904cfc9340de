"""A CSV, xlsx or JSON file, as people and spreadsheets save it, as numbered rows of cells."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import islice
from pathlib import Path

from topscv_sim.common.checks import brief
from topscv_sim.common.errors import Error
from topscv_sim.formats.reading import decoded, read_bytes
from topscv_sim.formats.records import RecordError, is_json, json_records, rows_of
from topscv_sim.formats.workbook import Row, is_workbook, read_sheets

MAX_BYTES = 64 * 1024 * 1024
MAX_ROWS = 1_000_000

Cell = tuple[int, str]

_TOP_ROWS = 50
_WIDEST_HEADER = 1_000
_DELIMITER_HINT = re.compile(r'"?sep=([,;\t|])"?(?=\n)', re.I)
_VALUE = re.compile(r"[-+\N{MINUS SIGN}]?[.,]?\d[\d\WeETZ年月日上下午]{0,80}[^\W\d]{0,12}")
# What a terminal's colours and a Markdown fence leave in a pasted table.
_NOT_CONTENT = re.compile(r"\x1b\[[\d;]{0,20}m|```(?<![^\n]```)\w{0,9}$", re.M)
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum:?|average:?|mean:?", re.I)


def _number_pattern(mark: str, separator: str) -> re.Pattern[str]:
    whole = rf"\d{{1,30}}|[1-9]\d{{0,2}}(?:[{separator} '\u2019]\d{{3}}){{1,9}}"
    digits = rf"(?:{whole})(?:[{mark}]\d{{0,30}})?|[{mark}]\d{{1,30}}"
    return re.compile(rf"([-+]?(?:{digits})(?:[eE][-+]?\d{{1,2}})?) ?([A-Za-z%/]*)", re.ASCII)


# By decimal mark.
_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PLAIN = {".": str.maketrans("", "", ", '\u2019"), ",": str.maketrans(",", ".", ". '\u2019")}


@dataclass(frozen=True)
class Table:
    """Rows are numbered by the line that they start on. A file with no header has `header` []."""

    header: list[str]
    rows: list[Row]
    delimiter: str
    origin: str
    error_type: type[Error]

    def error(self, problem: str, row: int | None = None) -> Error:
        where = self.origin if row is None else f"{self.origin}, row {row}"
        return self.error_type(f"{where}: {problem}")

    def filled_columns(self) -> list[int]:
        return sorted({n for _, cells in self.rows for n, cell in enumerate(cells) if cell.strip()})

    def find(self, name: str) -> int | None:
        """The column with this name, in any case and spelling that has the same `column_key`."""
        found = [n for n, other in enumerate(self.header) if other == name]
        key = column_key(name)
        found = found or [n for n, other in enumerate(self.header) if column_key(other) == key]
        if len(found) > 1:
            raise self.error(f"{len(found)} columns are named {brief(name)}; rename all but one")
        return found[0] if found else None

    def index(self, name: str) -> int:
        """As `find`, for a column that must be there."""
        if (index := self.find(name)) is None:
            fix = f"choose from {listed(self.header)}" if self.header else "add a header row"
            raise self.error(f"no column is named {brief(name)}; {fix}")
        return index

    def where(self, name: str, *values: str) -> "Table":
        """The rows that have one of `values` in a column, in any letter case. There must be one."""
        cells, wanted = self.cells(self.index(name)), {plain(value).casefold() for value in values}
        if missing := wanted - {text.casefold() for _, text in cells}:
            there = listed(list(dict.fromkeys(text for _, text in cells)))
            raise self.error(f"no row has {brief(name)} {brief(min(missing))}; choose from {there}")
        kept = zip(self.rows, cells, strict=True)
        return replace(self, rows=[row for row, (_, text) in kept if text.casefold() in wanted])

    def cells(self, index: int) -> list[Cell]:
        """One cell for every row, made `plain`."""
        return [
            (row, plain(cells[index]) if index < len(cells) else "") for row, cells in self.rows
        ]

    def first(self, index: int) -> str:
        """The first row's cell, made `plain`."""
        return plain("".join(self.rows[0][1][index : index + 1]))

    def column(self, index: int) -> list[Cell]:
        """As `cells`, but an empty one is an error."""
        column = self.cells(index)
        for row, text in column:
            if not text:
                name = brief(self.header[index]) if self.header else index + 1
                raise self.error(f"column {name} is empty; fill it in, or remove the row", row)
        return column

    def numbers(self, column: list[Cell], expected: str) -> list[tuple[Decimal, str]]:
        """Each cell's exact number, and the unit after it or "".

        A column has one decimal mark, and some value must show which it is. `expected` completes
        "... is not", for a cell that is no number.
        """
        misfits = []
        for mark, pattern in _NUMBER.items():
            matches = [match for _, text in column if (match := pattern.fullmatch(text))]
            if len(matches) == len(column):
                if mark == "." and self._ambiguous_mark(column) == ",":
                    continue
                return [(Decimal(m[1].translate(_TO_PLAIN[mark])), m[2]) for m in matches]
            misfits.append(next(cell for cell in column if not pattern.fullmatch(cell[1])))
        row, text = max(misfits)
        if any(pattern.fullmatch(text) for pattern in _NUMBER.values()):
            problem = "has another decimal mark than the rows above; use one mark throughout"
            raise self.error(f"{brief(text)} {problem}", row)
        raise self.error(f"{brief(text)} is not {expected}; correct it, or remove the row", row)

    def _ambiguous_mark(self, column: list[Cell]) -> str | None:
        """Where a column can be read with either mark: the mark that the other columns show."""
        if not all(_NUMBER[","].fullmatch(text) for _, text in column):
            return None
        for row, text in column:
            # Semicolons come from the countries where 1.234 is above a thousand.
            if "," in text or ("." in text and self.delimiter == ";"):
                if mark := self._shown_mark():
                    return mark
                decimal = re.sub(r"[.,](\d+)", r".\g<1>0", text)
                whole = re.sub(r"[.,]", "", text)
                raise self.error(
                    f"{brief(text)} may have a decimal mark or a thousands separator; "
                    f"write {decimal}, or remove the separators, as in {whole}",
                    row,
                )
        return None

    def _shown_mark(self) -> str | None:
        shown = set()
        for index in range(len(self.header)):
            texts = [text for _, text in self.cells(index) if text]
            marks = [
                mark for mark, pattern in _NUMBER.items() if all(map(pattern.fullmatch, texts))
            ]
            shown |= set(marks) if len(marks) == 1 else set()
        # Between commas, a quoted "0,1" is as likely a list as a number.
        return shown.pop() if len(shown) == 1 and (shown, self.delimiter) != ({","}, ",") else None


def read_table(
    path: Path, error_type: type[Error], is_wanted: Callable[[str], bool], sheet: str | None = None
) -> Table:
    """The header and the rows below it, without titles and empty rows.

    `is_wanted` knows the names of the columns that the caller needs, which tell the header from
    a title, and a workbook's sheet from its others unless `sheet` names it.
    """
    origin, raw = str(path), read_bytes(path, MAX_BYTES)
    if is_workbook(raw):
        sheets = read_sheets(raw, origin, error_type)
        name = _sheet_name(sheets, sheet, is_wanted, origin, error_type)
        origin += f", sheet {brief(name)}" if len(sheets) > 1 else ""
        return _table(sheets[name], ",", origin, error_type, is_wanted)
    if sheet is not None:
        raise error_type(f"{origin}: only a workbook has sheets, and this is text")
    text = _NOT_CONTENT.sub("", decoded(raw, origin, error_type).rstrip("\x1a"))
    if is_json(text):
        return _json_table(text, origin, error_type)
    hint = _DELIMITER_HINT.match(text)
    text, delimiter = (text[hint.end() :], hint[1]) if hint else (text, _delimiter(text, is_wanted))
    try:
        rows = list(islice(_rows(text, delimiter), _TOP_ROWS + MAX_ROWS + 1))
    except csv.Error as error:
        raise error_type(f"{origin}, {error}") from None
    return _table(rows, delimiter, origin, error_type, is_wanted)


def _json_table(text: str, origin: str, error_type: type[Error]) -> Table:
    try:
        header, rows = rows_of(islice(json_records(text), MAX_ROWS + 1))
    except RecordError as error:
        raise error_type(f"{origin}, {error}") from None
    table = Table(list(map(plain, header)), rows, ",", origin, error_type)
    _check_length(table)
    return table


def _sheet_name(
    sheets: dict[str, list[Row]],
    asked: str | None,
    is_wanted: Callable[[str], bool],
    origin: str,
    error_type: type[Error],
) -> str:
    if not sheets:
        raise error_type(f"{origin}: the workbook is empty")
    if asked is not None:
        if found := [name for name in sheets if name.casefold() == asked.casefold()]:
            return found[0]
        raise error_type(
            f"{origin}: no sheet is named {brief(asked)}; choose from {listed(sheets)}"
        )
    wanted = {
        name: max(_wanted_in(cells, is_wanted) for _, cells in rows[:_TOP_ROWS])
        for name, rows in sheets.items()
    }
    # One wanted word may be in a sheet of notes, but two in a row are a header.
    found = [name for name in sheets if wanted[name] >= min(2, max(wanted.values()))]
    if len(found) > 1:
        raise error_type(
            f"{origin}: the table could be on any of the sheets {listed(found)}; "
            "name one, or save it in a file of its own"
        )
    return found[0]


def _table(
    rows: list[Row],
    delimiter: str,
    origin: str,
    error_type: type[Error],
    is_wanted: Callable[[str], bool],
) -> Table:
    at = _header_index([cells for _, cells in rows[:_TOP_ROWS]], is_wanted)
    header = [] if at is None else [plain(cell) for cell in rows[at][1]]
    rows = rows if at is None else rows[at + 1 :]
    if len(header) == 1 and delimiter == ",":
        # With one column, a spreadsheet has no reason to put decimal commas in quotes.
        rows = [(row, [",".join(cells).rstrip(",")]) for row, cells in rows]
    table = Table(header, rows, delimiter, origin, error_type)
    _check_shape(table)
    return table


def plain(text: str) -> str:
    """Stripped, with no-break spaces, wide digits, the minus sign and mu made ASCII."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\N{GREEK SMALL LETTER MU}", "u")
        text = text.replace("\N{MINUS SIGN}", "-").replace("\N{GREEK CAPITAL LETTER MU}S", "US")
    return text.rstrip("\0").strip()


def column_key(name: str) -> str:
    """The same for `latency_us`, `Latency (us)` and `latencyUs`."""
    return re.sub(r"[\W_]+", "", plain(name).casefold())


def listed(names: Collection[str]) -> str:
    """The first few, for a message."""
    return ", ".join(map(brief, islice(names, 16))) + (", ..." if len(names) > 16 else "")


def _wanted_in(cells: list[str], is_wanted: Callable[[str], bool]) -> int:
    return sum(is_wanted(plain(cell)) for cell in cells[:_WIDEST_HEADER] if cell.strip())


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    # Strict, or a quote that is never closed would swallow the rows below it.
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    row = 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield row, cells
            row = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"row {row}: not valid CSV ({error}); check the row's quotes") from None


def _delimiter(text: str, is_wanted: Callable[[str], bool]) -> str:
    """The comma comes last, because it is also in the numbers of files that use the others."""
    for line in text[: 1 << 16].replace('"', "").split("\n")[:_TOP_ROWS]:
        if splitting := [d for d in "\t;|," if _wanted_in(line.split(d), is_wanted) > 1]:
            return splitting[0]
    top = re.sub(r'"[^"]*"', "x", text[: 1 << 16])
    lines = [line for line in top.split("\n") if line.strip()][: 2 * _TOP_ROWS]
    body = lines[len(lines) // 2 :]
    for delimiter in "\t;|":
        if 2 * sum(delimiter in line for line in body) > len(body):
            # A header without it shows that it is only a part of some column's text.
            others = [line for line in lines if delimiter not in line]
            commas = min(line.count(",") for line in body)
            if not (
                commas and others and others[-1].count(",") == commas and others[-1][-1] != ","
            ):
                return delimiter
    return ","


def _header_index(top: list[list[str]], is_wanted: Callable[[str], bool]) -> int | None:
    """The first row with the most wanted names, if it has several.

    Else a row of words that is above every row that begins with a value, or one whose wanted
    name stands on a value, whatever its other names are: `95%` and `1080p` are not words.
    """
    counts = [_wanted_in(cells, is_wanted) for cells in top]
    if max(counts, default=0) > 1:
        return counts.index(max(counts))
    filled = [[plain(cell) for cell in cells if cell.strip()] for cells in top]
    end = next((n for n, cells in enumerate(filled) if _VALUE.fullmatch(cells[0])), len(top))
    worded = [n for n in range(end) if not any(map(_VALUE.fullmatch, filled[n]))]
    wanted = [n for n in worded if any(map(is_wanted, filled[n]))]
    for n in range(min(end + 1, len(top) - 1)) if not wanted else ():
        pairs = zip(map(plain, top[n]), map(plain, top[n + 1]), strict=False)
        if any(is_wanted(name) and _VALUE.fullmatch(below) for name, below in pairs):
            return n
    # Of a run of such rows, the upper ones are titles. A later run is a fault among the values.
    lowest = [n for n in wanted or worded if n + 1 not in (wanted or worded)]
    at = max(lowest, key=lambda n: len(filled[n]), default=None)
    if at is not None and at + 1 in worded and len(filled[at + 1]) > len(filled[at]):
        return at + 1  # A title that happens to have a wanted word.
    return at


def _check_length(table: Table) -> None:
    if len(table.rows) > MAX_ROWS:
        raise table.error(f"more than the limit of {MAX_ROWS:,} rows; keep a part of them")


def _check_shape(table: Table) -> None:
    _check_length(table)
    width = len(table.header)
    for row, cells in table.rows if width else ():
        if len(cells) > width and "".join(cells[width:]).strip():
            raise table.error(
                f"{brief(table.delimiter.join(cells))} has {len(cells)} cells and the header has "
                f"{width}; name every column, and quote values that hold {table.delimiter!r}",
                row,
            )
    for row, cells in table.rows[-1:]:
        if _SUMMARY.fullmatch(label := next(filter(None, map(str.strip, cells)))):
            raise table.error(f"{brief(label)} begins a summary, not data; remove the row", row)
