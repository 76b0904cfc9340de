"""How tables lie in memory, so that Python and compiled code can share them.

A kind of row is an annotated class. A group of tables is one too, and compiled code gets it as one
pointer, to a header for each table: so a call passes one word, and no reference is counted.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Annotated, Any, Generic, NamedTuple, TypeVar, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

from topscv_sim.planning.scenario.tables import Labels, Tables

R = TypeVar("R")


class Header:
    """Where a table's rows are; see `Table`."""

    address: int
    length: int
    limit: int = 2**63 - 1
    used: int
    free: int = -1


class Table(Generic[R]):
    """Rows by index. In compiled code an index out of bounds is an error, and so is -1.

    A table that grows has `used` rows, of which the free ones are linked from `free`. Once `used`
    is over `limit`, compiled code pauses for Python to make room, before the rows run out.
    """

    limit: int
    used: int
    free: int

    def __len__(self) -> int:
        raise NotImplementedError

    def __getitem__(self, index: int) -> R:
        raise NotImplementedError

    def __setitem__(self, index: int, value: R) -> None:
        """In a table of numbers."""
        raise NotImplementedError


class Member(NamedTuple):
    """Of a group: a table of `kind`, or its one row. `place` counts the headers before its own."""

    place: int
    kind: type
    single: bool


@cache
def members(group: type) -> dict[str, Member]:
    """A group's tables, with those of a group inside it under dotted names."""
    tables = enumerate(_tables_of(group))
    return {name: Member(place, kind, single) for place, (name, kind, single) in tables}


def _tables_of(group: type) -> Iterator[tuple[str, Any, bool]]:
    for name, kind in fields_of(group).items():
        if get_origin(kind) in (Table, Sequence):
            yield name, get_args(kind)[0], False
        elif kind is Tables:
            yield from ((f"{name}.{inner}", row, one) for inner, row, one in _tables_of(kind))
        elif kind is not Labels:
            yield name, kind, True


@cache
def fields_of(kind: type) -> dict[str, Any]:
    return dict(getattr(kind, "__annotations__", {}))


@cache
def dtype_of(kind: Any) -> np.dtype[Any]:
    if get_origin(kind) is Annotated:
        stored: type[np.generic] = get_args(kind)[1]
        return np.dtype(stored)
    if kind in (int, float, bool):
        return np.dtype({int: np.int64, float: np.float64, bool: np.bool_}[kind])
    return np.dtype(
        [(name, dtype_of(field)) for name, field in fields_of(kind).items()], align=True
    )


def blank_rows(kind: type, count: int) -> NDArray[Any]:
    """With the values that the class gives its fields, and else 0."""
    blank = _blank(kind)
    if any(blank):
        return np.frombuffer(bytearray(blank) * count, dtype_of(kind))
    return np.zeros(count, dtype_of(kind))


@cache
def _blank(kind: type) -> bytes:
    row = np.zeros(1, dtype_of(kind))
    for name, field in fields_of(kind).items():
        if row.dtype[name].names:
            row[name] = blank_rows(field, 1)
        elif isinstance(value := getattr(kind, name, 0), int):
            row[name] = value
    return row.tobytes()


class Storage:
    """The rows of a group's tables, by name, and the headers by which compiled code finds them."""

    def __init__(self, group: type) -> None:
        self.rows: dict[str, NDArray[Any]] = {}
        self._members = members(group)
        self._headers = blank_rows(Header, len(self._members))
        self.address: int = self._headers.ctypes.data

    def header(self, name: str) -> Any:
        return self._headers[self._members[name].place]

    def fill(self, name: str, rows: Any) -> NDArray[Any]:
        return self._put(name, np.array(rows, dtype_of(self._members[name].kind), ndmin=1))

    def resize(self, name: str, length: int) -> NDArray[Any]:
        """Lengthen a table, or make it. New rows are blank."""
        rows = blank_rows(self._members[name].kind, length)
        if (earlier := self.rows.get(name)) is not None:
            rows.view(np.uint8)[: earlier.nbytes] = earlier.view(np.uint8)
        return self._put(name, rows)

    def take_used(self, name: str) -> NDArray[Any]:
        """Empty a table. What this gives is good until compiled code runs again."""
        header = self.header(name)
        used, header["used"] = header["used"], 0
        return self.rows[name][:used]

    def overfull(self) -> list[str]:
        names = list(self._members)
        return [names[n] for n in np.flatnonzero(self._headers["used"] > self._headers["limit"])]

    def _put(self, name: str, rows: NDArray[Any]) -> NDArray[Any]:
        self.rows[name] = rows
        header = self.header(name)
        header["address"], header["length"] = rows.ctypes.data, len(rows)
        return rows
