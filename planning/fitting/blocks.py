"""What a fit says: how well it predicts, then the values, then each row."""

import json
import shlex

from topscv_sim.planning.analysis.summary import Json
from topscv_sim.report.blocks import Block, Caution, Code, Section, Table, Text
from topscv_sim.report.words import counted, figure


def fit_blocks(fit: Json) -> list[Block]:
    unused = ", ".join(fit["unused_columns"])
    options = " \\\n".join(f"  --set {_assignment(*each)}" for each in fit["settings"].items())
    check = [Text("The second table:"), *_rows(fit["check"], "predicted")] if fit["check"] else []
    return [
        *_errors("Held-out error", fit["held_out_error"]),
        *_errors("Error on the second table", fit["check_error"]),
        *map(Caution, fit["cautions"]),
        Text(unused and f"Columns not used: {unused}."),
        Section(
            "Values", [_parameters(fit["parameters"]), Text("To use them, add:"), Code(options)]
        ),
        Section("Rows", _rows(fit["rows"], "held out")),
        Section("Check", check),
    ]


def setting_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _errors(title: str, summary: Json | None) -> list[Text]:
    def share(error: float | None) -> str:
        return "no prediction" if error is None else f"{error:.1%}"

    return [
        Text(
            f"{title} in {measure}: median {share(errors['median'])}, "
            f"worst {share(errors['worst'])}, over {counted(errors['rows'], 'row')}."
        )
        for measure, errors in (summary or {}).items()
    ]


def _parameters(parameters: list[Json]) -> Table:
    rows = [
        [
            *(str(row[key]) for key in ("path", "start", "value")),
            " to ".join(map(str, row["interval"] or ["not determined"])),
        ]
        for row in parameters
    ]
    return Table(["free", "start", "fitted", "95% interval"], rows, "lrrl")


def _rows(rows: list[Json], predicted: str) -> list[Block]:
    """With only the settings that differ between the rows."""
    first = rows[0]["settings"]
    paths = [path for path in first if any(row["settings"][path] != first[path] for row in rows)]
    figures = [key for key in ("measured", "fitted", "predicted") if key in rows[0]]
    cells = [
        [
            str(row["row"]),
            *(setting_text(row["settings"][path]) for path in paths),
            row["measure"],
            *(figure(row[key]) for key in figures),
            "-" if row["error"] is None else f"{row['error']:+.1%}",
        ]
        for row in rows
    ]
    headings = ["row", *paths, "measure", *figures[:-1], predicted, "error"]
    return Table(headings, cells, "l" + "r" * (len(headings) - 1)).shortened()


def _assignment(path: str, value: object) -> str:
    """For a POSIX shell. The value is read as YAML, so free text is quoted for that too."""
    plain = isinstance(value, str) and not path.endswith(".source")
    return shlex.quote(f"{path}={value if plain else json.dumps(value, ensure_ascii=False)}")
