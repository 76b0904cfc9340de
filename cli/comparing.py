"""The command that compares two runs."""

import os
from pathlib import Path
from typing import Annotated

import typer

import topscv_sim as ts
from topscv_sim.cli.options import AsJson, Out
from topscv_sim.cli.output import report
from topscv_sim.common.errors import ArgumentError

_HELP = "A folder that `run --out` wrote, or its result.json."


def compare(
    before: Annotated[Path, typer.Argument(metavar="BEFORE", help=_HELP)],
    after: Annotated[Path, typer.Argument(metavar="AFTER", help=_HELP)],
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Say what moved between two runs, and by how much."""
    comparison = ts.compare(before, after)
    read = {path.resolve() for side in (before, after) for path in (side, side / "result.json")}
    if out is not None and Path(os.path.realpath(out / "result.json")) in read:
        raise ArgumentError(f"compare: --out {out} would replace a run's result; name a new folder")
    report(comparison, out, as_json)
