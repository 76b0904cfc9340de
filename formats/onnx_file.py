"""The weights of an ONNX graph, wherever its exporter put them."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from onnx import helper

_TWO_TO_A_BYTE = ("int4", "uint4", "float4_e2m1fn")
_FLOATS = ("float16", "bfloat16", "float32", "float64")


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
