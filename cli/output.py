"""Printing for people and for programs. Users' text is never read as markup or as control codes."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from topscv_sim.common.checks import printable

if TYPE_CHECKING:
    from topscv_sim.planning.studies.result import Result

_STANDING_STYLES = {"published": "green", "measured": "cyan", "assumed": "yellow"}
_WIDTH_IN_A_PIPE = 160
_LONG_WORD = 30


def say(text: str = "") -> None:
    _console().print(Text(printable(text)), soft_wrap=True)


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2))


def print_table(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """On a narrow terminal, columns of sentences wrap and columns of single words stay whole."""
    cells = [[printable(cell) for cell in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, heading in enumerate(headings):
        words = all(" " not in row[column] and len(row[column]) <= _LONG_WORD for row in cells)
        table.add_column(heading, overflow="fold", no_wrap=words)
    for row in cells:
        table.add_row(*(Text(cell, _STANDING_STYLES.get(cell, "")) for cell in row))
    _console().print(table)


def _console() -> Console:
    console = Console()
    return console if console.is_terminal else Console(width=_WIDTH_IN_A_PIPE)


def report(result: "Result", out: Path | None, as_json: bool) -> None:
    with printed_after(result, as_json):
        files = [] if out is None else result.save(out)
    if files and not as_json:
        say(f"\nWrote {', '.join(file.name for file in files)} in {out}.")


@contextmanager
def printed_after(result: "Result", as_json: bool) -> Iterator[None]:
    """Files come first, as a reader may hold the output up. If they fail, it is printed still."""
    try:
        yield
    finally:
        if as_json:
            print_json(result.to_dict())
        else:
            say(str(result))
