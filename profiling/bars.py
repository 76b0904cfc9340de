"""Drawing the timeline's bars, and the names on them."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.transforms import Bbox, TransformedBbox

from topscv_sim.report.lettering import Lettering
from topscv_sim.report.styles import INK, STYLES, Style

_HAIRLINE_POINTS = 0.7
_NARROW_INCHES = 0.03
_OUTLINES_OF_A_ROW_POINTS = 60
_RASTER_ABOVE_BARS = 20_000
_TEXT_POINTS = 7
_TEXT_HEIGHT_INCHES = 0.12
_TEXT_MARGIN_INCHES = 0.012
_MOST_TEXTS = 600


def draw_bars(axes: Axes, bars: pd.DataFrame, colors: dict[str, str], inch: float) -> None:
    """Draw bars from their `left` to their `right`. `inch` is an inch along the time axis."""
    narrow = bars["right"] - bars["left"] < _NARROW_INCHES * inch
    for _, group in bars.assign(narrow=narrow).groupby(["style", "engine", "narrow"]):
        name, engine, is_narrow = group.iloc[0][["style", "engine", "narrow"]]
        style = STYLES[name]
        if style.marker:
            _draw_marks(axes, group, style, name)
            continue
        collection = _rectangles(group, style, style.color or colors[engine], is_narrow)
        # Hairlines go on top, or their wide neighbours would hide them.
        collection.set(gid=name, zorder=2 + is_narrow + list(STYLES).index(name) / 100)
        collection.set_rasterized(len(bars) > _RASTER_ABOVE_BARS)  # Or an SVG runs to 100 MB.
        axes.add_collection(collection, autolim=False)


def draw_names(
    axes: Axes, bars: pd.DataFrame, colors: dict[str, str], inch: float, lettering: Lettering
) -> None:
    """Write each bar's text on it, where there is room."""
    bars = bars.assign(room=(bars["right"] - bars["left"]) / inch - 2 * _TEXT_MARGIN_INCHES)
    tall = bars["bottom"] - bars["top"] >= _TEXT_HEIGHT_INCHES
    named = bars[tall & (bars["text"] != "") & (bars["room"] > 0) & (bars["style"] != "align")]
    for bar in named.nlargest(_MOST_TEXTS, "room").to_dict("records"):
        # On an engine's row the text is a stream's name, which may differ only at its end.
        keep_end = bool(bar["engine"])
        if text := lettering.fit(bar["text"], _TEXT_POINTS, bar["room"], keep_end=keep_end):
            box = Bbox.from_extents(bar["left"], bar["top"], bar["right"], bar["bottom"])
            ink = _ink_on(STYLES[bar["style"]].color or colors[bar["engine"]])
            x, y = box.get_points().mean(axis=0)
            style = lettering.style(_TEXT_POINTS, ink)
            label = axes.text(x, y, text, ha="center", va="center", gid="name", zorder=5, **style)
            # The text stays inside even if the figure is made smaller afterwards.
            label.set(clip_on=True, clip_box=TransformedBbox(box, axes.transData))


def _rectangles(bars: pd.DataFrame, style: Style, color: str, narrow: bool) -> PolyCollection:
    corners = ["left", "top", "right", "top", "right", "bottom", "left", "bottom"]
    vertices = bars[corners].to_numpy(float).reshape(-1, 4, 2)
    # An outline keeps a narrow bar in sight. A white one parts wide bars that touch.
    parted = not narrow and (bars["bottom"] - bars["top"]).min() > _NARROW_INCHES * 2
    return PolyCollection(
        vertices,  # type: ignore[arg-type]  # An array takes matplotlib's fast path.
        facecolors=color,
        edgecolors=style.edge or ("white" if parted or (style.hatch and not narrow) else color),
        linewidths=_hairlines(bars) if narrow else 0.4 * (parted or bool(style.edge)),
        hatch=None if narrow else style.hatch,
        joinstyle="miter",
        snap=False,
    )


def _draw_marks(axes: Axes, bars: pd.DataFrame, style: Style, name: str) -> None:
    axes.plot(
        bars["right"].to_numpy(),
        ((bars["top"] + bars["bottom"]) / 2).to_numpy(),
        linestyle="none",
        marker=style.marker,
        markersize=8,
        markerfacecolor=style.color,
        markeredgecolor="white",
        markeredgewidth=0.6,
        gid=name,
        zorder=6 + list(STYLES).index(name) / 100,
        clip_on=False,
    )


def _hairlines(bars: pd.DataFrame) -> list[float]:
    """Outline widths, thinner in a crowded row: there they would paint over the other kinds."""
    crowd = bars.groupby("top")["top"].transform("size")
    return (_OUTLINES_OF_A_ROW_POINTS / crowd).clip(upper=_HAIRLINE_POINTS).tolist()


def _ink_on(color: str) -> str:
    brightness = np.dot(to_rgb(color), (0.299, 0.587, 0.114))
    return INK if brightness > 0.5 else "white"
