"""A scalar with a dtype."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from topscv_sim.backends.ops.tensors import as_float, is_float
from topscv_sim.backends.specs import TENSOR_DTYPES, ScalarSpec, dtype_named, numpy_dtype
from topscv_sim.common import checks
from topscv_sim.common.errors import ArgumentError, ArgumentTypeError


class Element:
    """An immutable scalar of a dtype, for the tensor ops. It narrows only when an op uses it.

    `value` is a Python int or float; for an integer dtype, a float is truncated. Elements of one
    dtype have `+ - * / %` and comparisons. As in C, integer `/` truncates, and `%` has the sign of
    its left side.
    """

    __slots__ = ("_spec",)

    def __init__(self, dtype: DTypeLike, value: float) -> None:
        with checks.blaming("Element"):
            numeric = [name for name in TENSOR_DTYPES if name != "bool"]
            name = checks.choice(dtype_named(dtype), "dtype", numeric)
            if type(value) not in (int, float):
                raise ArgumentTypeError(f"takes a Python int or float, not {checks.brief(value)}")
            if isinstance(value, float) and not is_float(name) and not math.isfinite(value):
                raise ArgumentError(f"{name} cannot hold {value}")
        self._spec = ScalarSpec(as_float(value) if is_float(name) else int(value), name)

    @property
    def dtype(self) -> np.dtype[Any]:
        return numpy_dtype(self._spec.dtype)

    @property
    def value(self) -> float:
        """A float for a float dtype, and otherwise an int."""
        return self._spec.value

    def __repr__(self) -> str:
        return f"Element({self._spec.dtype!r}, {checks.brief(self.value)})"

    def __hash__(self) -> int:
        return hash(self._spec)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Element):
            return NotImplemented
        return self.dtype == other.dtype and self.value == other.value

    def __lt__(self, other: "Element") -> bool:
        return self.value < self._value_of(other, "<")

    def __le__(self, other: "Element") -> bool:
        return self.value <= self._value_of(other, "<=")

    def __gt__(self, other: "Element") -> bool:
        return self.value > self._value_of(other, ">")

    def __ge__(self, other: "Element") -> bool:
        return self.value >= self._value_of(other, ">=")

    def __add__(self, other: "Element") -> "Element":
        return Element(self.dtype, self.value + self._value_of(other, "+"))

    def __sub__(self, other: "Element") -> "Element":
        return Element(self.dtype, self.value - self._value_of(other, "-"))

    def __mul__(self, other: "Element") -> "Element":
        return Element(self.dtype, self.value * self._value_of(other, "*"))

    def __truediv__(self, other: "Element") -> "Element":
        return Element(self.dtype, _divided(self.value, self._value_of(other, "/"))[0])

    def __mod__(self, other: "Element") -> "Element":
        return Element(self.dtype, _divided(self.value, self._value_of(other, "%"))[1])

    def _value_of(self, other: object, sign: str) -> float:
        if not isinstance(other, Element) or other.dtype != self.dtype:
            raise ArgumentTypeError(
                f"Element: {sign} takes two Elements of one dtype, "
                f"not {self} and {checks.brief(other)}"
            )
        return other.value


def _divided(x: float, y: float) -> tuple[float, float]:
    """The quotient and the remainder, as C gives them."""
    if isinstance(x, float):
        with np.errstate(all="ignore"):
            return float(np.divide(x, y)), float(np.fmod(x, y))
    if not y:
        raise ArgumentError(f"Element: cannot divide the integer {checks.brief(x)} by 0")
    quotient = abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)
    return quotient, x - quotient * y
