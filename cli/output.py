"""Printing for people and for programs. Users' text is never read as markup or as control codes."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer
from rich.console import Console
from rich.text import Text

from topscv_sim.common.checks import printable
from topscv_sim.report.blocks import Block
from topscv_sim.report.terminal import terminal_text

if TYPE_CHECKING:
    from topscv_sim.planning.studies.result import Result

_WIDTH_IN_A_PIPE = 160


def say(text: str = "") -> None:
    print(printable(text))


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2))


def show(blocks: Iterable[Block]) -> None:
    """With tables wrapped to the terminal's width, and in colour if it has any."""
    console = Console()
    width = console.width if console.is_terminal else _WIDTH_IN_A_PIPE
    console.print(Text.from_ansi(terminal_text(blocks, width, colored=True)), soft_wrap=True)


def report(result: "Result", out: Path | None, as_json: bool) -> None:
    with printed_after(result, as_json):
        files = [] if out is None else result.save(out)
    if files and not as_json:
        say(f"\nWrote {', '.join(file.name for file in files)} in {out}.")


def stop_if_a_gate_failed(result: "Result") -> None:
    if any(gate["failed"] for gate in result["gates"]):
        raise typer.Exit(1)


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
