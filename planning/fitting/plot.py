"""The picture of a fit: predicted against measured."""

from matplotlib.axes import Axes

from topscv_sim.planning.analysis.summary import Json
from topscv_sim.report.figure import TimelineFigure
from topscv_sim.report.lettering import Lettering
from topscv_sim.report.styles import ALARM, FAINT_INK, INK, RULE

_PANEL_INCHES = 4.2
_MOST_SIDE_BY_SIDE = 3
_BAND = 0.1


def plot_fit(fit: Json) -> TimelineFigure:
    measures = list(dict.fromkeys(row["measure"] for row in [*fit["rows"], *fit["check"]]))
    across = min(len(measures), _MOST_SIDE_BY_SIDE)
    down = -(-len(measures) // across)
    width = across * _PANEL_INCHES
    figure = TimelineFigure((width, down * _PANEL_INCHES + 0.3), dpi=100, facecolor="white")
    figure.set_layout_engine("constrained")
    lettering = Lettering()
    figure.suptitle(lettering.fit(fit["scenario"], 11, width - 0.4), **lettering.style(11))
    for place, measure in enumerate(measures, 1):
        _draw(figure.add_subplot(down, across, place), fit, measure)
    return figure


def _draw(axes: Axes, fit: Json, measure: str) -> None:
    most = 0.0
    for label, rows, key, marker, color in (
        ("fitted", fit["rows"], "fitted", "o", FAINT_INK),
        ("held out", fit["rows"], "predicted", "+", INK),
        ("second table", fit["check"], "predicted", "x", ALARM),
    ):
        rows = [row for row in rows if row["measure"] == measure]
        pairs = [(row["measured"], row[key]) for row in rows if row[key] is not None]
        most = max([most, *(row["measured"] for row in rows), *(y for _, y in pairs)])
        if pairs:
            label += f" ({len(rows) - len(pairs)} with no prediction)" * (len(pairs) < len(rows))
            axes.plot(*zip(*pairs, strict=True), marker, color=color, mfc="none", label=label)
    end = 1.08 * most
    below, above = [0, end * (1 - _BAND)], [0, end * (1 + _BAND)]
    axes.fill_between([0, end], below, above, color=RULE, lw=0, label=f"within {_BAND:.0%}")
    axes.plot([0, end], [0, end], color=FAINT_INK, linewidth=0.6)
    axes.set(xlim=(0, end), ylim=(0, end), xlabel=f"measured {measure}", ylabel="simulated")
    axes.legend(frameon=False, loc="upper left", fontsize=8)
    axes.spines[["top", "right"]].set_visible(False)
