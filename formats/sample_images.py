"""The demo's inputs when the user gives none: one real photo, and two pictures drawn here."""

import io
import math
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw

_COLOURS = ("#e69f00", "#56b4e9", "#f0e442", "#cc79a7", "#ffffff")


def sample_files() -> dict[str, bytes]:
    """Baseline 4:2:0 JPEGs for VCU, and a PNG for AP, by file name."""
    photo = Path(matplotlib.get_data_path(), "sample_data", "grace_hopper.jpg")
    return {
        photo.name: photo.read_bytes(),
        "polygons.jpg": _encoded(_polygons(1280, 720), "JPEG", quality=90, subsampling="4:2:0"),
        "polygons_small.png": _encoded(_polygons(500, 300), "PNG"),
    }


def _polygons(width: int, height: int) -> Image.Image:
    picture = Image.new("RGB", (width, height), "#14283c")
    draw = ImageDraw.Draw(picture)
    for number, colour in enumerate(_COLOURS):
        centre = (width * (number + 1) / 6, height * (0.5 + 0.22 * math.cos(math.pi * number)))
        draw.regular_polygon((*centre, height / 6), number + 3, rotation=15 * number, fill=colour)
    return picture


def _encoded(picture: Image.Image, format: str, **options: object) -> bytes:
    file = io.BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()
