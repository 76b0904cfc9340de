"""Types for the arguments of a `define`. They say what a scenario file may write for each.

Any type that pydantic reads will do, so an op may have one of its own.
"""

from collections.abc import Iterable
from typing import Annotated

from pydantic import PlainValidator, WithJsonSchema

from topscv_sim.backends.hardware.cost import DtypeName as DtypeName
from topscv_sim.backends.hardware.cost import FormatName as FormatName
from topscv_sim.common.checks import brief
from topscv_sim.formats.quantities import Bytes as Bytes
from topscv_sim.formats.quantities import Size as Size
from topscv_sim.formats.schema import Written


def _number(value: object) -> float:
    """An int stays one, because the tensor ops tell the two kinds apart."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError(f"should be a number, not {brief(value)}")
    return value


Number = Annotated[int | float, PlainValidator(_number), WithJsonSchema({"type": "number"})]
PerChannel = float | list[float]


def one_of(words: Iterable[str]) -> Written:
    """The words that an editor offers. The `define` checks them."""
    return Written(lambda _: {"enum": list(words)})
