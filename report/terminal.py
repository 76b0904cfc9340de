"""Blocks as text. Users' text is never read as control codes."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from textwrap import wrap

from rich.cells import cell_len

from topscv_sim.common.checks import printable
from topscv_sim.report.blocks import (
    Block,
    Bullets,
    Caution,
    Code,
    Headline,
    Mark,
    Section,
    Table,
    Text,
    shown,
)

_GAP = "   "
_LONG_WORD = 30
_NARROWEST = 8
_ANSI_COLORS = {"published": 32, "measured": 36, "assumed": 33}


def terminal_text(blocks: Iterable[Block], width: int | None = None, colored: bool = False) -> str:
    """With a `width`, tables wrap to fit it. `colored` marks costs' standings with ANSI codes."""
    lines: list[str] = []
    for line in _lines(shown(blocks, on_page=False), width, colored):
        if line or (lines and lines[-1]):
            lines.append(line)
    return "\n".join(lines)


def _lines(blocks: Sequence[Block], width: int | None, colored: bool) -> Iterator[str]:
    for before, block in zip([None, *blocks], blocks, strict=False):
        is_note = isinstance(block, Text) and block.faint
        if isinstance(block, Section | Table) or (isinstance(before, Table) and not is_note):
            yield ""
        match block:
            case Headline():
                yield printable(block.line)
            case Text(text) | Caution(text) | Code(text):
                yield printable(text)
            case Bullets(items):
                yield from (f"- {printable(item)}" for item in items)
            case Table():
                yield from _table(block, width, colored)
            case Section():
                yield from _lines(block.blocks, width, colored)


def _table(table: Table, width: int | None, colored: bool) -> Iterator[str]:
    rows = [table.headings, *table.rows]
    texts = [[printable(cell) for cell in row] for row in rows]
    widths = _widths(list(zip(*texts, strict=True)), width)
    for row, cells in zip(rows, texts, strict=True):
        colors = [colored and isinstance(cell, Mark) and _ANSI_COLORS.get(cell) for cell in row]
        folded = (
            wrap(cell, room) if cell_len(cell) > room else [cell]
            for cell, room in zip(cells, widths, strict=True)
        )
        for line in zip_longest(*folded, fillvalue=""):
            yield _GAP.join(map(_padded, line, widths, table.align, colors)).rstrip()


def _widths(columns: Sequence[Sequence[str]], width: int | None) -> list[int]:
    """Columns of sentences give way, the widest first. Columns of single words stay whole."""
    widths = [max(map(cell_len, column)) for column in columns]
    if width is None:
        return widths
    sentences = [
        place
        for place, (_, *cells) in enumerate(columns)
        if any(" " in cell or len(cell) > _LONG_WORD for cell in cells)
    ]
    for _ in range(sum(widths) + len(_GAP) * (len(widths) - 1) - width if sentences else 0):
        widest = max(sentences, key=widths.__getitem__)
        if widths[widest] <= _NARROWEST:
            break
        widths[widest] -= 1
    return widths


def _padded(text: str, width: int, side: str, color: int | None) -> str:
    fill = " " * (width - cell_len(text))
    text = f"\x1b[{color}m{text}\x1b[0m" if color else text
    return text + fill if side == "l" else fill + text
