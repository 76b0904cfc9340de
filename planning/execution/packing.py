"""A replication's outcome as bytes, for the cache and the network. Reading them runs no code."""

import io
import json
from collections import Counter
from dataclasses import fields

import numpy as np

from topscv_sim.planning.simulation.measuring import Outcome, StageCounts


def packed(outcome: Outcome) -> bytes:
    values = {field.name: getattr(outcome, field.name) for field in fields(outcome)}
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    rest = {name: value for name, value in values.items() if name not in arrays}
    rest["stages"] = [
        {field.name: getattr(counts, field.name) for field in fields(counts)}
        for counts in outcome.stages
    ]
    file = io.BytesIO()
    file.write(json.dumps({"arrays": list(arrays), "rest": rest}).encode() + b"\n")
    for array in arrays.values():
        np.save(file, array, allow_pickle=False)
    return file.getvalue()


def unpacked(data: bytes) -> Outcome:
    file = io.BytesIO(data)
    head = json.loads(file.readline())
    values = head["rest"] | {name: np.load(file, allow_pickle=False) for name in head["arrays"]}
    values["window_ns"] = tuple(values["window_ns"])
    for counts in values["stages"]:
        counts["batches"] = Counter({int(size): n for size, n in counts["batches"].items()})
    values["stages"] = [StageCounts(**counts) for counts in values["stages"]]
    return Outcome(**values)
