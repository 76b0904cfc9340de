"""A calibration in words: how well it predicts, then the costs, then what to look at."""

from collections.abc import Iterator, Sequence

from topscv_sim.common.checks import printable
from topscv_sim.planning.analysis.summary import Json
from topscv_sim.planning.studies.run.blocks import _counted, _table

_MOST_LINES = 40
_LONGEST_NAME = 60
_FEW_NAMES = 4
_BAR_PERCENT = 2
_LONGEST_BAR = 12


def calibration_text(data: Json) -> str:
    fits = data["fits"]
    placed = sum(fit["in_profile"] is not None for fit in fits)
    lines = [
        f"Fitted {_counted(len(fits), 'cost')} to {data['source']}; "
        f"the profile holds {'all' if placed == len(fits) else placed} of them.",
        *_error("Leave-one-out error", data["left_out_error"]),
        *_error("Error on the check", data["check_error"]),
        *_overheads(data["profile"]),
        *_fits(fits),
        *_check(data["check"]),
        "",
        *_skipped(data["skipped"]),
        *_few(data["cautions"]),
    ]
    return printable("\n".join(lines)).rstrip()


def full_name(row: Json) -> str:
    return " ".join(filter(None, map(row.get, ("engine", "op", "format", "variant"))))


def label(row: Json) -> str:
    name = " ".join(full_name(row).split())
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."


def some(names: Sequence[str]) -> str:
    more = len(names) - _FEW_NAMES
    return ", ".join(names[:_FEW_NAMES]) + f", and {more:,} more" * (more > 0)


def unplaced(data: Json) -> Iterator[str]:
    fits = [fit for fit in data["fits"] if fit["in_profile"] is None]
    if fits:
        yield "Measured too, but with no place of their own in a profile:"
        yield from (f"  {label(fit)}: {fit['cost']}" for fit in fits)


def _error(what: str, error: Json | None) -> Iterator[str]:
    if error:
        rows = _counted(error["rows"], "row")
        yield f"{what}: median {error['median']:.1%}, worst {error['worst']:.1%}, over {rows}."


def _overheads(profile: Json) -> Iterator[str]:
    if overheads := profile.get("overheads"):
        figures = (f"{name} {figure['value']}" for name, figure in overheads.items())
        yield f"Overheads: {', '.join(figures)}."


def _fits(fits: Sequence[Json]) -> list[str]:
    rows = [
        (
            label(fit),
            f"{fit['rows']:,}",
            f"{fit['median_error']:.1%}",
            f"{fit['worst_error']:.1%}",
            _bar(fit["median_error"], fit["worst_error"]),
            fit["cost"]
            + " (pooled)" * fit["pooled"]
            + " (not in the profile)" * (fit["in_profile"] is None),
        )
        for fit in fits
    ]
    return _block(("", "rows", "median", "worst", "error", "cost"), rows, 2)


def _bar(median: float, worst: float) -> str:
    """Solid up to the median error, and faint up to the worst."""
    solid, whole = (
        min(round(100 * error / _BAR_PERCENT), _LONGEST_BAR) for error in (median, worst)
    )
    return "|" + "#" * solid + "-" * (whole - solid)


def _check(check: Sequence[Json]) -> list[str]:
    rows = [
        (
            f"row {row['row']}: {label(row)}",
            *(
                "" if us is None else f"{us:,.1f}"
                for us in (row["measured_us"], row["predicted_us"])
            ),
            "" if row["error"] is None else f"{row['error']:+.1%}",
            row["caution"] or "",
        )
        for row in check
    ]
    return _block(("check", "measured us", "predicted us", "error", ""), rows, 1)


def _block(headings: Sequence[str], rows: Sequence[Sequence[str]], words: int) -> list[str]:
    lines = _table(headings, rows[:_MOST_LINES], words)
    return ["", *lines, *_more(len(rows))] if rows else []


def _skipped(skipped: Sequence[Json]) -> Iterator[str]:
    if skipped:
        yield f"Skipped, with fewer than 3 rows: {some(list(map(label, skipped)))}."


def _few(lines: Sequence[str]) -> list[str]:
    return [*lines[:_MOST_LINES], *_more(len(lines))]


def _more(count: int) -> list[str]:
    return [f"... and {count - _MOST_LINES:,} more; --json has all."] if count > _MOST_LINES else []
