"""How a video frame's Y, U and V stand for colours, and the tag that says so.

The tag goes with the bytes and not with an image's description: no cost depends on it, and one
`out=` image or one graph takes frames of any video.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topscv_sim.common import checks


class ColorSpace(NamedTuple):
    """The weights of red and blue in luma. Limited range is 16 to 235, and to 240 for chroma."""

    red: float
    blue: float
    full_range: bool


# From ITU-T H.273's table of matrix coefficients.
_WEIGHTS = {
    "bt601": (0.299, 0.114),
    "bt709": (0.2126, 0.0722),
    "bt2020": (0.2627, 0.0593),
    "smpte240m": (0.212, 0.087),
    "fcc": (0.30, 0.11),
}
COLOR_SPACES = {
    name + suffix: ColorSpace(*weights, full_range=bool(suffix))
    for name, weights in _WEIGHTS.items()
    for suffix in ("", "_full")
}
UNTAGGED = "bt601"
"""What FFmpeg and OpenCV take a frame to be when nothing says."""


def color_space_named(name: object) -> str | None:
    return None if name is None else checks.choice(name, "color_space", COLOR_SPACES)


class _Tagged(np.ndarray[Any, Any]):
    color_space = UNTAGGED


def tagged(planes: NDArray[Any], color_space: str) -> NDArray[Any]:
    """The same memory, for which `color_space_of` gives this. Arrays made from it have no tag."""
    if color_space == UNTAGGED:
        return np.asarray(planes)
    view = planes.view(_Tagged)
    view.color_space = color_space
    return view


def color_space_of(data: object) -> str:
    return data.color_space if isinstance(data, _Tagged) else UNTAGGED
