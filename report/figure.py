"""A matplotlib figure that needs no pyplot."""

from io import BytesIO
from typing import BinaryIO

from matplotlib.figure import Figure
from PIL import Image

_DPI = 180


class TimelineFigure(Figure):
    """Shows itself in Jupyter, which knows a plain `Figure` only once pyplot has drawn one."""

    def write(self, file: BinaryIO, format: str = "png") -> None:
        self.savefig(file, format=format, dpi=_DPI, facecolor=self.get_facecolor())

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        full, file = BytesIO(), BytesIO()
        self.write(full)
        # A notebook stores its pictures, and a palette makes them a third of the size.
        with Image.open(full) as picture:
            picture.convert("RGB").quantize(dither=Image.Dither.NONE).save(file, "png")
        return file.getvalue(), {"width": round(self.bbox.width)}
