"""What every answer can do: be indexed, printed, shown in a notebook and saved."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from topscv_sim.common import checks
from topscv_sim.common.errors import ArgumentTypeError
from topscv_sim.formats.writing import Files, write_together
from topscv_sim.planning.analysis.summary import Json
from topscv_sim.report.blocks import Block
from topscv_sim.report.terminal import terminal_text

if TYPE_CHECKING:
    import pandas as pd


class Result(Mapping[str, Any]):
    """An answer: index it by the keys that `--json` prints, or print it for the words."""

    def __init__(self, data: Json, inputs: Iterable[Path] = ()) -> None:
        """`inputs` are the files that it was made from, which saving it must not replace."""
        self._data = data
        self._inputs = [path.absolute() for path in inputs]

    def __getitem__(self, key: str) -> Any:
        return self._data[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._data)

    def __len__(self) -> int:
        return len(self._data)

    def __repr__(self) -> str:
        return terminal_text(self._blocks())

    def _repr_html_(self) -> str:
        from topscv_sim.report.page import notebook_html  # Jinja is slow to import

        return notebook_html(self._blocks())

    def to_dict(self) -> Json:
        """What `--json` prints."""
        return deepcopy(self._data)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Its tables, by name."""
        import pandas as pd  # slow to import

        return {
            name: pd.json_normalize(rows, sep="_") for name, rows in self._rows().items() if rows
        }

    def save(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write `result.json`, the tables as CSV, its pictures and any report. Returns them.

        If one cannot be written, or would replace an input or a file that is not ours, none is.
        """
        from topscv_sim.formats.spreadsheet import write_csv

        if not isinstance(folder, str | os.PathLike):
            raise ArgumentTypeError(f"save: takes the path of a folder, not {checks.brief(folder)}")
        text = json.dumps(self._data, indent=2)
        files: Files = {Path(folder, "result.json"): lambda file: file.write(text.encode())}
        for name, table in self.tables().items():
            files[Path(folder, f"{name}.csv")] = partial(write_csv, table)
        return write_together(files | self._files(Path(folder)), self._inputs)

    def _blocks(self) -> list[Block]:
        """What it says, from its figures alone."""
        raise NotImplementedError

    def _rows(self) -> dict[str, list[Json]]:
        """The rows of each table."""
        raise NotImplementedError

    def _files(self, folder: Path) -> Files:
        """What it saves besides its JSON and its tables."""
        raise NotImplementedError


def report_file(folder: Path, blocks: list[Block]) -> Files:
    def write(file: BinaryIO) -> None:
        from topscv_sim.report.page import write_page  # Jinja is slow to import

        write_page(blocks, file)

    return {folder / "report.html": write}
