"""A replication's outcome as bytes, for the cache and the network. Reading them runs no code.

A line of JSON has all but the arrays, which follow in NumPy's format, in the order of the fields.
An .npz would take twice as long to write and to read.
"""

from collections.abc import Sequence
from dataclasses import fields
from io import BytesIO
from itertools import chain
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter
from pydantic_core import from_json, to_json

from topscv_sim.planning.simulation.measuring import Outcome, Rows

_CONFIG = ConfigDict(arbitrary_types_allowed=True, defer_build=True)
_READER = TypeAdapter(list[Outcome], config=_CONFIG)  # A bare dataclass can take no config.


def packed(outcome: Outcome) -> bytes:
    arrays: dict[str, Sequence[Any]] = {
        name: value if isinstance(value, Rows) else [value]
        for name, value in vars(outcome).items()
        if isinstance(value, np.ndarray | Rows)
    }
    file = BytesIO()
    file.write(to_json(outcome, exclude=set(arrays)) + b"\n")
    for array in chain.from_iterable(arrays.values()):
        np.save(file, array, allow_pickle=False)
    return file.getvalue()


def unpacked(data: bytes) -> Outcome:
    file = BytesIO(data)
    values = from_json(file.readline())
    for field in fields(Outcome):
        if field.type is Rows:
            values[field.name] = Rows(*(np.load(file, allow_pickle=False) for _ in Rows._fields))
        elif field.name not in values:
            values[field.name] = np.load(file, allow_pickle=False)
    return _READER.validate_python([values])[0]
