"""Threshold: `value` where x <= threshold, else x."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topscv_sim.backends.kernels.threshold import threshold
from topscv_sim.backends.op import Op, Problem
from topscv_sim.backends.ops.arguments import Number
from topscv_sim.backends.ops.tensors import ON_SIP, is_float, narrowed, scalar, tensor_input, used
from topscv_sim.backends.specs import Spec
from topscv_sim.common.errors import ArgumentError, ArgumentTypeError

DTYPES = ("float32", "float16", "bfloat16", "int8", "uint8", "int16", "int32", "int64")
MAX_RANK = 8


def define(x: Spec, threshold: Number, value: Number = 0) -> Problem:
    tensor = tensor_input(x)
    if tensor.dtype not in DTYPES:
        raise ArgumentTypeError(
            f"takes {', '.join(DTYPES)}, not {tensor.dtype}. Call nn.cast first."
        )
    if len(tensor.shape) > MAX_RANK:
        raise ArgumentError(
            f"takes at most {MAX_RANK} dimensions, not {len(tensor.shape)}. Reshape it first."
        )
    attributes = {
        "limit": _converted(threshold, "threshold", tensor.dtype),
        "value": _converted(value, "value", tensor.dtype),
    }
    return Problem(x, x, attributes)


def _converted(given: object, what: str, dtype: str) -> NDArray[Any]:
    number = scalar(given, what)
    value = used(number)
    if not is_float(dtype):
        limits = np.iinfo(dtype)
        finite = isinstance(value, int) or math.isfinite(value)
        if not finite or not limits.min <= math.trunc(value) <= limits.max:
            raise ArgumentError(
                f"{what} must be from {limits.min:,} to {limits.max:,} for {dtype}, "
                f"not the {number}"
            )
    return narrowed(value, dtype)


def _refuse_in_graph(problem: Problem) -> str | None:
    if tensor_input(problem.input).shape:
        return None
    return f"in a graph it takes 1 to {MAX_RANK} dimensions, not 0. Reshape the tensor to (1,)."


THRESHOLD = Op(
    "threshold",
    define,
    lambda problem, x: threshold(x, **problem.attributes),
    ON_SIP,
    refuse_in_graph=_refuse_in_graph,
)
