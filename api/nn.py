"""Tensor ops. Each returns at once; its result is computed when its packet runs.

They take `out`, `backend`, `stream` and `name` as the ops of `cv` do, and `out=x` works in place.
An image is read as the tensor of its shape. Two tensors must have one dtype, and they broadcast.
A scalar is a number, which takes the dtype of the tensor beside it, or an `Element`.
"""

from collections.abc import Sequence
from typing import TypeVar

from numpy.typing import DTypeLike

from topscv_sim._allocation import Operand
from topscv_sim._call import Call, op_function
from topscv_sim._data import Data, Image, Tensor
from topscv_sim._element import Element
from topscv_sim._network import infer, load
from topscv_sim._stream import Stream
from topscv_sim.backends.ops.tensors import scalar
from topscv_sim.backends.registry import OPS
from topscv_sim.common.checks import blaming

__all__ = [
    "add",
    "arange",
    "cast",
    "ceil_div",
    "div",
    "floor_div",
    "fmod",
    "full",
    "infer",
    "load",
    "mul",
    "remainder",
    "sub",
    "threshold",
    "upsample_trilinear",
    "where",
]

_Scalar = float | Element
_Operand = Tensor | Image | _Scalar
_A = TypeVar("_A", Tensor, Image)


@op_function
def threshold(
    x: _A,
    threshold: _Scalar,
    value: _Scalar = 0,
    *,
    out: _A | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
    name: str | None = None,
) -> Call[_A]:
    """`value` where x <= `threshold`, else x. NaN stays. An image gives an image.

    Both scalars are first converted to x's dtype: for an integer, toward zero and within its range.
    """
    arguments = {"threshold": _plain(threshold), "value": _plain(value)}
    return Call(OPS["threshold"], [x], arguments, out, backend, stream, name)


@op_function
def upsample_trilinear(
    x: Tensor,
    size: tuple[int, int, int],
    align_corners: bool = False,
    scales: tuple[float, float, float] | None = None,
    *,
    out: Tensor | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
    name: str | None = None,
) -> Call[Tensor]:
    """Resample a float tensor, NCDHW unless its layout is ndhwc, to `size` (depth, height, width).

    With `scales`, each size must be floor(input x scale). float64, and a reduction of more than
    50 times, run on AP.
    """
    arguments = {"size": size, "align_corners": align_corners, "scales": scales}
    return Call(OPS["upsample_trilinear"], [x], arguments, out, backend, stream, name)


@op_function
def add(
    x: _Operand,
    other: _Operand,
    *,
    out: Tensor | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
    name: str | None = None,
) -> Call[Tensor]:
    """x + other. Integers wrap around."""
    return _elementwise("add", out, backend, stream, name, x=x, other=other)


@op_function
def sub(
    x: _Operand,
    other: _Operand,
    *,
    out: Tensor | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
    name: str | None = None,
) -> Call[Tensor]:
    """x - other. Integers wrap around."""
    return _elementwise("sub", out, backend, stream, name, x=x, other=other)


@op_function
def mul(
    x: _Operand,
    other: _Operand,
    *,
    out: Tensor | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
    name: str | None = None,
) -> Call[Tensor]:
    """x * other. Integers wrap around."""
    return _elementwise("mul", out, backend, stream, name, x=x, other=other)


@op_function
def div(
    x: _Operand,
    other: _Operand,
    *,
    out: Tensor | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
    name: str | None = None,
) -> Call[Tensor]:
    """x / other. Integers give float32."""
    return _elementwise("div", out, backend, stream, name, x=x, other=other)


@op_function
def fmod(
    x: _Operand,
    other: _Operand,
    *,
    out: Tensor | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
    name: str | None = None,
) -> Call[Tensor]:
    """The remainder of x / other, with the sign of x, as in C."""
    return _elementwise("fmod", out, backend, stream, name, x=x, other=other)


@op_function
def remainder(
    x: _Operand,
    other: _Operand,
    *,
    out: Tensor | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
    name: str | None = None,
) -> Call[Tensor]:
    """The remainder of x / other, with the sign of `other`, as in Python."""
    return _elementwise("remainder", out, backend, stream, name, x=x, other=other)


@op_function
def ceil_div(
    x: _Operand,
    other: _Operand,
    *,
    out: Tensor | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
    name: str | None = None,
) -> Call[Tensor]:
    """x / other, rounded up."""
    return _elementwise("ceil_div", out, backend, stream, name, x=x, other=other)


@op_function
def floor_div(
    x: _Operand,
    other: _Operand,
    *,
    out: Tensor | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
    name: str | None = None,
) -> Call[Tensor]:
    """x / other, rounded down."""
    return _elementwise("floor_div", out, backend, stream, name, x=x, other=other)


@op_function
def where(
    condition: Tensor,
    x: _Operand,
    other: _Operand,
    *,
    out: Tensor | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
    name: str | None = None,
) -> Call[Tensor]:
    """x where the bool `condition` holds, else `other`. An Element must have the tensor's dtype."""
    return _elementwise("where", out, backend, stream, name, condition=condition, x=x, other=other)


@op_function
def cast(
    x: Tensor | Image,
    dtype: DTypeLike,
    *,
    out: Tensor | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
    name: str | None = None,
) -> Call[Tensor]:
    """Convert. A float goes toward zero and saturates, with 0 for NaN. An integer wraps around."""
    return Call(OPS["cast"], [x], {"dtype": dtype}, out, backend, stream, name)


@op_function
def full(
    shape: int | Sequence[int],
    value: _Scalar,
    dtype: DTypeLike | None = None,
    *,
    out: Tensor | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
    name: str | None = None,
) -> Call[Tensor]:
    """A tensor of one value, by default in its dtype: int64 or float32 if bare. Needs `stream`."""
    arguments = {"shape": shape, "value": _plain(value), "dtype": dtype}
    return Call(OPS["full"], [], arguments, out, backend, stream, name)


@op_function
def arange(
    start: _Scalar,
    stop: _Scalar | None = None,
    step: _Scalar = 1,
    dtype: DTypeLike | None = None,
    *,
    out: Tensor | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
    name: str | None = None,
) -> Call[Tensor]:
    """From `start` up to, but not including, `stop`; or from 0 to `start`. Needs `stream`."""
    arguments = {"start": _plain(start), "stop": _plain(stop), "step": _plain(step), "dtype": dtype}
    return Call(OPS["arange"], [], arguments, out, backend, stream, name)


def _plain(value: object) -> object:
    return value._spec if isinstance(value, Element) else value


def _elementwise(
    op: str,
    out: Tensor | None,
    backend: str | None,
    stream: Stream | None,
    name: str | None,
    **operands: object,
) -> Call[Tensor]:
    """A scalar is an input with no data: its spec holds its value."""
    with blaming(op):
        inputs = [
            value
            if isinstance(value, Data) or hasattr(value, "__len__")
            else Operand(scalar(_plain(value), what))
            for what, value in operands.items()
        ]
    return Call(OPS[op], inputs, {}, out, backend, stream, name)
