"""Tensors from scalars alone: `full` and `arange`."""

import math

import numpy as np

from topscv_sim.backends.kernels.elementwise import Array
from topscv_sim.backends.op import Op, Problem
from topscv_sim.backends.ops.arguments import DtypeName, Number
from topscv_sim.backends.ops.tensors import (
    MAX_ELEMENTS,
    ON_SIP,
    as_float,
    check_kind,
    dtype_of,
    filling,
    is_float,
    narrowed,
    scalar,
    tensor_input,
    tensor_spec,
    used,
)
from topscv_sim.backends.specs import NoInput, numpy_dtype
from topscv_sim.common.errors import ArgumentError


def define_full(shape: list[int], value: Number, dtype: DtypeName | None = None) -> Problem:
    number = scalar(value, "value")
    output = tensor_spec(shape, dtype_of(number) if dtype is None else dtype)
    return Problem(NoInput(), output, {"value": filling(number, output.dtype)})


def define_arange(
    start: Number, stop: Number | None = None, step: Number = 1, dtype: DtypeName | None = None
) -> Problem:
    bounds = (
        [scalar(start, "start")] if stop is None else [scalar(start, "start"), scalar(stop, "stop")]
    )
    numbers = [scalar(0, "start"), *bounds, scalar(step, "step")][-3:]
    name = tensor_spec((), dtype_of(*numbers) if dtype is None else dtype).dtype
    for number in numbers:
        check_kind(number, name)
    first, end, stride = (as_float(used(n)) if is_float(name) else used(n) for n in numbers)
    output = tensor_spec(_count(first, end, stride), name)
    return Problem(NoInput(), output, {"start": first, "step": stride})


def _count(start: float, stop: float, step: float) -> int:
    if not step:
        raise ArgumentError("step must not be 0")
    if isinstance(step, float) and not all(map(math.isfinite, (start, stop, step))):
        raise ArgumentError(f"start, stop and step must be finite, not {start}, {stop} and {step}")
    steps = (stop - start) / step if isinstance(step, float) else -((start - stop) // step)
    if steps > MAX_ELEMENTS:
        raise ArgumentError("the range has over 2^59 elements. Take a larger step.")
    return math.ceil(max(steps, 0))


def _arange(problem: Problem) -> Array:
    output = tensor_input(problem.output)
    wide = "float64" if is_float(output.dtype) else "int64"
    start, step = (narrowed(problem.attributes[key], wide) for key in ("start", "step"))
    with np.errstate(all="ignore"):
        values: Array = start + np.arange(output.pixels) * step
        return values.astype(numpy_dtype(output.dtype))


FULL = Op(
    "full",
    define_full,
    lambda problem: np.full(problem.output.shape, problem.attributes["value"]),
    ON_SIP,
    inputs=0,
)
ARANGE = Op("arange", define_arange, _arange, ON_SIP, inputs=0)
