"""Tables as CSV files that are safe to open in a spreadsheet."""

import re
from typing import BinaryIO

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def write_csv(table: pd.DataFrame, file: BinaryIO) -> None:
    """Text that would be run as a formula gets a leading `'`. Tuples are space-separated.

    Control characters, but for tabs and line ends, are escaped as Python does.
    """
    texts = table.select_dtypes(exclude="number")
    cells = table.assign(**{name: texts[name].map(_cell) for name in texts.columns})
    # With CRLF as the line ending, a name that holds either character is quoted.
    text = cells.rename(columns=_escaped).to_csv(index=False, lineterminator="\r\n")
    # Excel needs the byte order mark to read UTF-8, and pandas skips it.
    file.write(text.encode("utf-8-sig", "backslashreplace"))


def _cell(value: object) -> object:
    if isinstance(value, tuple):
        return " ".join(map(str, value))
    if isinstance(value, str):
        return "'" * value.startswith(_FORMULA_STARTS) + _escaped(value)
    return value


def _escaped(text: str) -> str:
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
