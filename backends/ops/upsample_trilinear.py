"""Trilinear upsampling: three passes on SIP, or the card's CPU for what they cannot do."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from topscv_sim.backends.hardware.accepts import Accepts
from topscv_sim.backends.hardware.cost import Workload
from topscv_sim.backends.kernels.trilinear import Array, trilinear
from topscv_sim.backends.op import (
    Candidate,
    Op,
    Pass,
    Problem,
    Rank,
    Step,
)
from topscv_sim.backends.ops.tensors import tensor_input
from topscv_sim.backends.specs import Spec, TensorSpec, numpy_dtype
from topscv_sim.common import checks
from topscv_sim.common.errors import ArgumentError, ArgumentTypeError

DTYPES = ("float32", "float16", "bfloat16", "float64")
MAX_DIMENSION = 2**20
MAX_SCALE = 50
MAX_BYTES = 60 * 2**30

_SLICE = 16
_RESERVED_BYTES = 32 * 2**20


class _Axis(NamedTuple):
    """One pass. `reads` and `writes` count the elements of one channel."""

    name: str
    length: int
    new_length: int
    step: float
    reads: int
    writes: int


def define(
    x: Spec, size: list[int], align_corners: bool = False, scales: list[float] | None = None
) -> Problem:
    source = _volume(x)
    n, c, *old = _ncdhw(source)
    sizes = checks.parts(size, "size", ("depth", "height", "width"))
    new = [checks.whole(each, "an output size", 1, MAX_DIMENSION) for each in sizes]
    if not isinstance(align_corners, int | np.bool_) or align_corners not in (0, 1):
        raise ArgumentTypeError(
            f"align_corners must be True or False, not {checks.brief(align_corners)}"
        )
    axes = _axes(old, new, _steps(old, new, bool(align_corners), _scales(scales, old, new)))
    shape = (n, *new, c) if source.layout == "ndhwc" else (n, c, *new)
    output = TensorSpec(shape, source.dtype, source.layout)
    channel_bytes = n * c * numpy_dtype(source.dtype).itemsize
    _check_limits(source, output, channel_bytes * (axes[0].reads + sum(a.writes for a in axes)))
    moved = channel_bytes * sum(axis.reads + axis.writes for axis in _changed(axes) or axes[:1])
    attributes = {"axes": axes, "align_corners": bool(align_corners), "bytes": channel_bytes}
    return Problem(source, output, attributes, sizes=Workload(source.pixels, output.pixels, moved))


def _volume(x: Spec) -> TensorSpec:
    source = tensor_input(x)
    if len(source.shape) != 5:
        raise ArgumentError(f"takes 5 dimensions, NCDHW or NDHWC, not a {source}. Reshape it.")
    if source.dtype not in DTYPES:
        raise ArgumentTypeError(
            f"takes {', '.join(DTYPES)}, not {source.dtype}. Call nn.cast first."
        )
    if 0 in source.shape[1:]:
        raise ArgumentError(f"only N may be 0, but the shape is {source.shape}")
    if max(source.shape) > MAX_DIMENSION:
        raise ArgumentError(f"a dimension is at most 2^20, but the shape is {source.shape}")
    return source


def _ncdhw(spec: TensorSpec) -> tuple[int, ...]:
    n, *middle, last = spec.shape
    return (n, last, *middle) if spec.layout == "ndhwc" else spec.shape


def _scales(given: object, old: Sequence[int], new: Sequence[int]) -> list[float] | None:
    """They count only if all three are positive."""
    if given is None:
        return None
    parts = checks.parts(given, "scales", ("depth", "height", "width"))
    scales = [0.0 if part is None else checks.number(part, "a scale") for part in parts]
    if max(scales) > MAX_SCALE:
        raise ArgumentError(f"a scale is at most {MAX_SCALE}, not {max(scales):g}")
    if min(scales) <= 0:
        return None
    implied = [math.floor(length * scale) for length, scale in zip(old, scales, strict=True)]
    if implied != new:
        raise ArgumentError(
            f"with scales {tuple(scales)}, size must be floor(input x scale) = {tuple(implied)}, "
            f"not {tuple(new)}"
        )
    return scales


def _steps(
    old: Sequence[int], new: Sequence[int], align_corners: bool, scales: list[float] | None
) -> list[float]:
    if align_corners:
        return [(a - 1) / (b - 1) if b > 1 else 0 for a, b in zip(old, new, strict=True)]
    return [1 / s for s in scales] if scales else [a / b for a, b in zip(old, new, strict=True)]


def _axes(old: list[int], new: list[int], steps: list[float]) -> tuple[_Axis, ...]:
    """In the order of the passes: W, H, D."""
    elements = [math.prod(old[:kept] + new[kept:]) for kept in range(4)]
    return tuple(
        _Axis("dhw"[i], old[i], new[i], steps[i], elements[i + 1], elements[i]) for i in (2, 1, 0)
    )


def _changed(axes: Sequence[_Axis]) -> list[_Axis]:
    return [axis for axis in axes if axis.length != axis.new_length]


def _check_limits(source: TensorSpec, output: TensorSpec, total_bytes: int) -> None:
    products = {
        "N x C x D x H": math.prod(_ncdhw(source)[:4]),
        "the output's H x W": math.prod(_ncdhw(output)[3:]),
    }
    for what, product in products.items():
        if product >= 2**31:
            raise ArgumentError(f"{what} must be below 2^31, not {product:,}. Split the tensor.")
    if total_bytes >= MAX_BYTES:
        raise ArgumentError(
            "input, output and the two intermediates must together be below 60 GiB, "
            f"not {total_bytes / 2**30:,.1f} GiB. Split the tensor."
        )


def kernel(problem: Problem, x: Array) -> Array:
    axes, align_corners = problem.attributes["axes"][::-1], problem.attributes["align_corners"]
    size, steps = [axis.new_length for axis in axes], [axis.step for axis in axes]
    output = tensor_input(problem.output)
    volumes = x if output.layout == "ndhwc" else x.reshape(-1, *x.shape[2:], 1)
    return trilinear(volumes, size, steps, align_corners).reshape(output.shape)


def _passes(problem: Problem) -> list[Pass]:
    """If no axis changes, there is one pass, which copies."""
    axes = _changed(problem.attributes["axes"])
    total = sum(axis.reads + axis.writes for axis in axes)
    return [
        Pass(axis.name, (axis.reads + axis.writes) / total, -(-axis.new_length // _SLICE))
        for axis in axes
    ] or [Pass("copy", 1, -(-problem.attributes["axes"][0].new_length // _SLICE))]


def _workspace(problem: Problem, cores: int) -> int:
    axes = _changed(problem.attributes["axes"])
    results: int = problem.attributes["bytes"] * sum(
        axis.writes for axis in axes if axis.name != "d"
    )
    matrix: int = max((_SLICE * (math.ceil(_SLICE * axis.step) + 2) for axis in axes), default=0)
    return results + cores * matrix * numpy_dtype(problem.dtype).itemsize + _RESERVED_BYTES


def _transpose(spec: Spec) -> list[Step]:
    if tensor_input(spec).layout != "ndhwc":
        return []
    return [Step("transpose", "copy", Problem(spec, spec), spec.nbytes)]


def _before(problem: Problem) -> list[Step]:
    return _transpose(problem.input)


def _after(problem: Problem) -> list[Step]:
    return _transpose(problem.output)


UPSAMPLE_TRILINEAR = Op(
    "upsample_trilinear",
    define,
    kernel,
    (
        Candidate(
            "sip",
            Rank.DEFAULT,
            takes="no float64",
            accepts=Accepts(dtypes=["float32", "float16", "bfloat16"], max_reduction=MAX_SCALE),
            before=_before,
            after=_after,
            workspace=_workspace,
            passes=_passes,
        ),
        Candidate("ap", Rank.FALLBACK, before=_before, after=_after),
    ),
)
