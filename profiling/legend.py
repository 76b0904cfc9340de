"""The timeline's legend, which lists only what the picture has."""

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from topscv_sim.report.lettering import Lettering
from topscv_sim.report.styles import FAINT_INK, STYLES, Style

LINE_INCHES = 0.2

_POINTS = 8
_SWATCH_INCHES = 0.2
_PAD_INCHES = 0.06
_SPACE_INCHES = 0.14
_NAME_INCHES = 1.9

Entry = tuple[float, str, Style]
"""Its distance from the left in inches, its text and its look."""


def arrange(
    engines: set[str], kinds: set[str], colors: dict[str, str], width: float, lettering: Lettering
) -> list[list[Entry]]:
    """Lines no wider than `width`: first the engines, and then the kinds of bar."""
    groups = (
        [Style(name, 0.52, 0.94, color) for name, color in colors.items() if name in engines],
        [style for name, style in STYLES.items() if name in kinds and style.legend],
    )
    lines: list[list[Entry]] = []
    for styles in groups:
        left = width
        for style in styles:
            text = lettering.fit(style.legend, _POINTS, _NAME_INCHES, keep_end=True)
            needed = _SWATCH_INCHES + _PAD_INCHES + lettering.width(text, _POINTS)
            if left + needed > width:
                lines.append([])
                left = 0
            lines[-1].append((left, text, style))
            left += needed + _SPACE_INCHES
    return lines


def draw(figure: Figure, lines: list[list[Entry]], margin: float, lettering: Lettering) -> None:
    """Draw the lines at the foot of the figure, `margin` inches from its left."""
    inches = figure.dpi_scale_trans
    for number, line in enumerate(lines):
        y = (len(lines) - number) * LINE_INCHES - 0.02
        for left, text, style in line:
            figure.add_artist(_swatch(style, margin + left, y)).set_transform(inches)
            x = margin + left + _SWATCH_INCHES + _PAD_INCHES
            font = lettering.style(_POINTS)
            figure.text(x, y, text, transform=inches, va="center_baseline", gid="legend", **font)


def _swatch(style: Style, x: float, y: float) -> Line2D | Rectangle:
    color = style.color or FAINT_INK
    if style.marker:
        middle = x + _SWATCH_INCHES / 2
        return Line2D([middle], [y], marker=style.marker, color=color, markeredgewidth=0, ms=7)
    height = min(0.12, (style.bottom - style.top) * 0.36)
    width = 0.025 if style is STYLES["debug"] else _SWATCH_INCHES  # Mostly seen as a tick.
    return Rectangle(
        (x + _SWATCH_INCHES - width, y - height / 2),
        width,
        height,
        facecolor=color,
        edgecolor=style.edge or "white",
        linewidth=0.4,
        hatch=style.hatch,
    )
