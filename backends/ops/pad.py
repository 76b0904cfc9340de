"""Pad."""

from typing import Annotated

from topscv_sim.backends.kernels.border import pad
from topscv_sim.backends.op import Op, Problem
from topscv_sim.backends.ops.arguments import FormatName, PerChannel, one_of
from topscv_sim.backends.ops.images import (
    BORDER_MODES,
    SIP_OR_VPP_ON_REQUEST,
    fill_value,
    on_pixels,
    same_space,
)
from topscv_sim.backends.specs import ImageSpec, Spec
from topscv_sim.common import checks

SIDES = ("top", "bottom", "left", "right")


def define(
    image: Spec,
    borders: list[int],
    mode: Annotated[str, one_of(BORDER_MODES)] = "constant",
    value: PerChannel = 0,
    *,
    format: FormatName | None = None,
) -> Problem:
    source, target = same_space(image, format)
    top, bottom, left, right = widths = tuple(
        checks.whole(border, f"the {side} border", 0, checks.MAX_SIDE)
        for side, border in zip(SIDES, checks.parts(borders, "borders", SIDES), strict=True)
    )
    mode = checks.choice(mode, "mode", BORDER_MODES)
    width, height = source.width + left + right, source.height + top + bottom
    attributes = {"borders": widths, "mode": mode, "value": fill_value(value, source)}
    return Problem(source, ImageSpec(width, height, target, source.dtype), attributes, mode)


PAD = Op("pad", define, on_pixels(pad), SIP_OR_VPP_ON_REQUEST, variants=BORDER_MODES)
