"""What `fit` returns."""

from __future__ import annotations

import math
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

from topscv_sim.formats.writing import Files
from topscv_sim.planning.analysis.summary import Json
from topscv_sim.planning.fitting.blocks import fit_blocks, setting_text
from topscv_sim.planning.studies.result import Result
from topscv_sim.report.blocks import Block

if TYPE_CHECKING:
    from topscv_sim.report.figure import TimelineFigure


class FitResult(Result):
    """A scenario fitted to measurements. Its tables are parameters, rows and check.

    `result["settings"]` can be given to `run`, `capacity` and `sweep` as it is.
    """

    def plot(self) -> TimelineFigure:
        """Predicted against measured, with a panel for each measure."""
        from topscv_sim.planning.fitting.plot import plot_fit

        return plot_fit(self._data)

    def _rows(self) -> dict[str, list[Json]]:
        parameters = [
            {key: row[key] for key in ("path", "start", "value")}
            | dict(zip(("low", "high"), row["interval"] or ("", ""), strict=True))
            for row in self["parameters"]
        ]
        return {
            "parameters": parameters,
            **{name: [_flat(row) for row in self[name]] for name in ("rows", "check")},
        }

    def _blocks(self) -> list[Block]:
        return fit_blocks(self._data)

    def _files(self, folder: Path) -> Files:
        return {folder / "fit.png": self.plot().write}


def error_summary(rows: list[Json]) -> Json:
    """The median and worst error of each measure. A row with no prediction is beyond any."""
    sizes: dict[str, list[float]] = {}
    for row in rows:
        error = math.inf if row["error"] is None else abs(row["error"])
        sizes.setdefault(row["measure"], []).append(error)
    return {
        measure: {"median": _finite(median(errors)), "worst": _finite(max(errors))}
        | {"rows": len(errors)}
        for measure, errors in sizes.items()
    }


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _flat(row: Json) -> Json:
    settings = {path: setting_text(value) for path, value in row["settings"].items()}
    return {"row": row["row"], **settings} | {k: v for k, v in row.items() if k != "settings"}
