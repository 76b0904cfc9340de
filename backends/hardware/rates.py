"""An engine's peak rates, as data sheets write them: `65 TFLOPS`, `130 TOPS`, `320 GB/s`."""

import re
from typing import Annotated

from pydantic import BeforeValidator

from topscv_sim.common.checks import brief
from topscv_sim.formats import units as quantities
from topscv_sim.formats.schema import with_unit

_PREFIXES = {"M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15}
_OPERATIONS = re.compile(r"\s*(\d{1,9}(?:\.\d{1,9})?)\s*([MGTP])(?:FL)?OP(?:S|/s|S/s)\s*", re.I)


def operations_per_s(value: object) -> float:
    match = _OPERATIONS.fullmatch(str(value))
    if match is None or not float(match[1]):
        raise ValueError(
            f"{brief(value)} is not a rate of operations above 0; "
            "write it as in 130 TOPS or 8.1 TFLOPS"
        )
    return float(match[1]) * _PREFIXES[match[2].upper()]


def bytes_per_s(value: object) -> float:
    if not str(value).strip().lower().endswith("/s"):
        raise ValueError(f"{brief(value)} is not a bandwidth; write it as in 320 GB/s")
    return float(10**9 / quantities.time_per_byte_ns(value))


OperationRate = Annotated[
    float, BeforeValidator(operations_per_s), with_unit("130 TOPS", "8.1 TFLOPS")
]
Bandwidth = Annotated[float, BeforeValidator(bytes_per_s), with_unit("320 GB/s")]
