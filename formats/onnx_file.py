"""Reads an ONNX file, and finds its weights wherever its exporter put them."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.external_data_helper import uses_external_data

from topscv_sim.common import checks
from topscv_sim.common.errors import DecodeError, Error, FileError
from topscv_sim.formats.units import show_bytes

_TWO_TO_A_BYTE = ("int4", "uint4", "float4_e2m1fn")
_FLOATS = ("float16", "bfloat16", "float32", "float64")
_RUNTIME_PREFIX = re.compile(r"\[ONNXRuntimeError\] : \d+ : \w+ : ")


@contextmanager
def as_error(kind: type[Error], what: str) -> Iterator[None]:
    """The errors of onnx, protobuf and ONNX Runtime have no base but Exception."""
    try:
        yield
    except Exception as error:  # noqa: BLE001
        reason = _RUNTIME_PREFIX.sub("", " ".join(str(error).split()))
        raise kind(f"{what}: {checks.printable(reason[:500])}") from None


def read_model(data: bytes, folder: Path | None, limit_bytes: int) -> onnx.ModelProto:
    """`folder` holds any weights that are stored beside the file."""
    if data.startswith(b"version https://git-lfs"):
        raise DecodeError("this is a Git LFS pointer, not the model. Fetch it with git lfs pull.")
    with as_error(DecodeError, "this is not an ONNX model, or it is cut off"):
        model = onnx.load_model_from_string(data)
        if not model.graph.output:
            raise ValueError("it has no graph")
        nbytes = bytes_of(model.graph)
    if nbytes > limit_bytes:
        raise FileError(
            f"its weights take {show_bytes(nbytes)}, over the limit of {show_bytes(limit_bytes)}. "
            "Raise host_limit_bytes."
        )
    if folder is not None:
        with as_error(DecodeError, "the weights that are stored beside it cannot be read"):
            onnx.load_external_data_for_model(model, str(folder))
    elif any(map(uses_external_data, weights_of(model.graph))):
        raise DecodeError(
            "the model's weights are in another file, so give its path, not its bytes"
        )
    return model


def weights_of(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    """Its initializers and `Constant` nodes, and those of its branches and loops."""
    yield from graph.initializer
    yield from (sparse.values for sparse in graph.sparse_initializer)
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from weights_of(attribute.g)
            elif node.op_type == "Constant" and attribute.HasField("t"):
                yield attribute.t
            elif node.op_type == "Constant" and attribute.HasField("sparse_tensor"):
                yield attribute.sparse_tensor.values


def bytes_of(graph: onnx.GraphProto) -> int:
    return sum(map(_nbytes, weights_of(graph)))


def main_dtype(graph: onnx.GraphProto) -> str:
    """That of most of its weights. Any of a byte or less count as int8; indices do not count."""
    counts: Counter[str] = Counter()
    for weights in weights_of(graph):
        dtype = numpy_dtype(weights.data_type)
        if dtype.name in _FLOATS:
            counts[dtype.name] += math.prod(weights.dims)
        elif dtype.itemsize == 1 and dtype.name != "bool":
            counts["int8"] += math.prod(weights.dims)
    return max(counts, key=counts.__getitem__, default="float32")


def numpy_dtype(element: int) -> np.dtype[Any]:
    return np.dtype(helper.tensor_dtype_to_np_dtype(element))


def _nbytes(weights: onnx.TensorProto) -> int:
    dtype, count = numpy_dtype(weights.data_type), int(math.prod(weights.dims))
    return -(-count // 2) if dtype.name in _TWO_TO_A_BYTE else count * dtype.itemsize
