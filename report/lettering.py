"""Users' names as text that matplotlib draws literally, in the room that there is."""

from bisect import bisect_right
from typing import Any

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from topscv_sim.report.styles import INK

_MAIN_FAMILY = "DejaVu Sans"  # It comes with matplotlib.
_CHINESE_FAMILIES = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Noto Sans SC",
    "Source Han Sans SC",
    "Microsoft YaHei",
    "PingFang SC",
    "Hiragino Sans GB",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "SimHei",
    "Arial Unicode MS",
    "Droid Sans Fallback",
)
_SHORTEST_PIECE = 3
_HINTING_ALLOWANCE = 1.06  # On a coarse pixel grid, text is a little wider than its outline.


class Lettering:
    """The fonts of one picture. Sizes are in points, and widths in inches."""

    def __init__(self) -> None:
        installed = {font.name for font in font_manager.fontManager.ttflist if font.weight == 400}
        chinese = [family for family in _CHINESE_FAMILIES if family in installed]
        self._families = [_MAIN_FAMILY, *chinese[:1]]
        files = (font_manager.findfont(FontProperties(family=[name])) for name in self._families)
        self._glyphs = {code for f in files for code in font_manager.get_font(f).get_charmap()}
        self._widths: dict[str, float] = {}

    def style(self, size: float, color: str = INK) -> dict[str, Any]:
        """The keywords of a `Text` that reads `$x$` as three characters."""
        literal = {"parse_math": False, "usetex": False}
        return {"family": self._families, "size": size, "color": color, **literal}

    def heading_style(self, size: float) -> dict[str, Any]:
        """For our own words. A Chinese font may have no bold, which matplotlib would log."""
        return self.style(size) | {"family": _MAIN_FAMILY, "weight": "bold"}

    def width(self, text: str, size: float) -> float:
        """Of text that has been through `fit`."""
        return sum(map(self._character_width, text)) * size / 72 * _HINTING_ALLOWANCE

    def fit(self, name: str, size: float, room: float, *, keep_end: bool = False) -> str:
        """`name`, shortened to `room` if need be, or "" if too little of it would be left.

        What no font can draw is spelled as in Python: `\\n`, `\\u4e2d`. With `keep_end` the cut is
        in the middle, for names that differ in a number at the end.
        """
        letters = [self._spelling(character) for character in name]
        if self.width("".join(letters), size) <= room:
            return "".join(letters)

        def stub(length: int) -> str:
            end = length // 2 if keep_end else 0
            return "".join([*letters[: length - end], "…", *letters[len(letters) - end :]])

        length = bisect_right(range(len(letters)), room, key=lambda n: self.width(stub(n), size))
        text = stub(max(length - 1, 0))
        return text if len(text) > _SHORTEST_PIECE * (2 if keep_end else 1) else ""

    def _spelling(self, character: str) -> str:
        if character.isprintable() and ord(character) in self._glyphs:
            return character
        return character.encode("unicode_escape").decode()

    def _character_width(self, character: str) -> float:
        """In ems. Between two others, so that its margins count, and a space has a width."""
        if character not in self._widths:
            font = FontProperties(family=self._families, size=100)
            inside, around = (
                text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
                for text in (f"|{character}|", "||")
            )
            self._widths[character] = (inside - around) / 100
        return self._widths[character]
