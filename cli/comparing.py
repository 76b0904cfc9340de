"""The command that compares two runs."""

from pathlib import Path
from typing import Annotated

import typer

import topscv_sim as ts
from topscv_sim.cli.options import AsJson, Out
from topscv_sim.cli.output import report, stop_if_a_gate_failed

_HELP = "A folder that `run --out` wrote, or its result.json."
_GATE_HELP = (
    "Exit 1 if a figure moves further than this, as in p99+10%, mean+2ms, throughput-5%, "
    "late-or-lost+0.5points or peak-memory+1GiB. Repeat it for several."
)


def compare(
    before: Annotated[Path, typer.Argument(metavar="BEFORE", help=_HELP)],
    after: Annotated[Path, typer.Argument(metavar="AFTER", help=_HELP)],
    out: Out = None,
    as_json: AsJson = False,
    fail_if: Annotated[list[str] | None, typer.Option(metavar="GATE", help=_GATE_HELP)] = None,
) -> None:
    """Say what moved between two runs, and by how much."""
    result = ts.compare(before, after, fail_if=fail_if)
    report(result, out, as_json)
    stop_if_a_gate_failed(result)
