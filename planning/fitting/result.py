"""What `fit` returns."""

from __future__ import annotations

import json
import math
import shlex
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

from topscv_sim.planning.analysis.summary import Json
from topscv_sim.planning.studies.result import Result, _save_png
from topscv_sim.planning.studies.run.blocks import _figure, _joined, _table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ROWS_SHOWN = 40


class FitResult(Result):
    """A scenario fitted to measurements. Its tables are parameters, rows and check.

    `result["settings"]` can be given to `run`, `capacity` and `sweep` as it is.
    """

    def __repr__(self) -> str:
        unused = ", ".join(self["unused_columns"])
        lines = [
            *_errors("Held-out error", self["held_out_error"]),
            *_errors("Error on the second table", self["check_error"]),
            *self["cautions"],
            *[f"Columns not used: {unused}."] * bool(unused),
            "",
            *_parameter_table(self["parameters"]),
            "",
            "To use them, add:",
            " \\\n".join(f"  --set {_assignment(*each)}" for each in self["settings"].items()),
            "",
            *_row_table(self["rows"], "held out"),
        ]
        if self["check"]:
            lines += ["", "The second table:", *_row_table(self["check"], "predicted")]
        return _joined(lines)

    def plot(self) -> Figure:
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

    def _save_pictures(self, folder: Path) -> list[Path]:
        return [_save_png(self.plot(), folder / "fit.png")]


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


def _errors(title: str, summary: Json | None) -> list[str]:
    def share(error: float | None) -> str:
        return "no prediction" if error is None else f"{error:.1%}"

    return [
        f"{title} in {measure}: median {share(errors['median'])}, worst {share(errors['worst'])}, "
        f"over {errors['rows']} row{'s' * (errors['rows'] > 1)}."
        for measure, errors in (summary or {}).items()
    ]


def _parameter_table(parameters: list[Json]) -> list[str]:
    rows = [
        [
            *(str(row[key]) for key in ("path", "start", "value")),
            " to ".join(map(str, row["interval"] or ["not determined"])),
        ]
        for row in parameters
    ]
    return _table(["free", "start", "fitted", "95% interval"], rows)


def _row_table(rows: list[Json], predicted: str) -> list[str]:
    """With only the settings that differ between the rows."""
    first = rows[0]["settings"]
    paths = [path for path in first if any(row["settings"][path] != first[path] for row in rows)]
    figures = [key for key in ("measured", "fitted", "predicted") if key in rows[0]]
    cells = [
        [
            str(row["row"]),
            *(_text(row["settings"][path]) for path in paths),
            row["measure"],
            *(_figure(row[key]) for key in figures),
            "-" if row["error"] is None else f"{row['error']:+.1%}",
        ]
        for row in rows[:_ROWS_SHOWN]
    ]
    lines = _table(["row", *paths, "measure", *figures[:-1], predicted, "error"], cells, words=0)
    more = len(rows) - _ROWS_SHOWN
    return lines + [f"... and {more:,} more, which --out and --json have."] * (more > 0)


def _flat(row: Json) -> Json:
    settings = {path: _text(value) for path, value in row["settings"].items()}
    return {"row": row["row"], **settings} | {k: v for k, v in row.items() if k != "settings"}


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _assignment(path: str, value: object) -> str:
    """For a POSIX shell. The value is read as YAML, so free text is quoted for that too."""
    plain = isinstance(value, str) and not path.endswith(".source")
    return shlex.quote(f"{path}={value if plain else json.dumps(value, ensure_ascii=False)}")
