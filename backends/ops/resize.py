"""Resize."""

from typing import Annotated

from topscv_sim.backends.kernels.resize import resize
from topscv_sim.backends.op import Op, Problem
from topscv_sim.backends.ops.arguments import FormatName, Size, one_of
from topscv_sim.backends.ops.images import VPP_THEN_SIP, on_pixels, same_space
from topscv_sim.backends.specs import ImageSpec, Spec
from topscv_sim.common import checks

INTERPOLATIONS = ("nearest", "linear", "area", "cubic")


def define(
    image: Spec,
    size: Size,
    interpolation: Annotated[str, one_of(INTERPOLATIONS)] = "linear",
    *,
    format: FormatName | None = None,
) -> Problem:
    source, target = same_space(image, format)
    size = checks.size(size)
    interpolation = checks.choice(interpolation, "interpolation", INTERPOLATIONS)
    output = ImageSpec(*size, target, source.dtype)
    return Problem(source, output, {"size": size, "interpolation": interpolation}, interpolation)


RESIZE = Op("resize", define, on_pixels(resize), VPP_THEN_SIP, variants=INTERPOLATIONS)
