"""Counts the arithmetic and the memory traffic of an ONNX graph."""

import math
from collections.abc import Iterable
from typing import Any, TypeAlias

from topscv_sim.backends.ops.infer import HOW_TO_COST, Work
from topscv_sim.common import checks
from topscv_sim.common.errors import BackendError

Shapes: TypeAlias = dict[str, tuple[int, ...]]

_FREE = {"Constant", "Dropout", "Flatten", "Identity", "Reshape", "Shape", "Squeeze", "Unsqueeze"}
# These read only as much of their first input as they write.
_PICKING = {"Gather", "GatherElements", "GatherND", "Slice"}
# Their work is not one operation for each element, and is not counted here.
_UNCOUNTED = {"Attention", "DeformConv", "Einsum", "GRU", "If", "LSTM", "Loop", "RNN", "Scan"}
_STANDARD_DOMAINS = ("", "ai.onnx")


def work_of(nodes: Iterable[Any], shapes: Shapes) -> Work:
    """Each layer reads its inputs and weights and writes its outputs: none is fused."""
    operations = elements = 0
    for node in nodes:
        if node.op_type in _UNCOUNTED or node.domain not in _STANDARD_DOMAINS:
            raise BackendError(
                f"its time cannot be estimated, as it has a {checks.brief(node.op_type)} node. "
                f"{HOW_TO_COST}"
            )
        if node.op_type in _FREE:
            continue
        read = sum(math.prod(shapes[name]) for name in node.input if name in shapes)
        written = sum(math.prod(shapes[name]) for name in node.output if name in shapes)
        elements += written + (written if node.op_type in _PICKING else read)
        operations += 2 * _products(node, shapes, written) or written
    return Work(operations, elements)


def _products(node: Any, shapes: Shapes, written: int) -> int:
    """The multiply-adds of a convolution or a matrix product, and 0 for any other layer."""
    inputs = [shapes.get(name, ()) for name in node.input]
    match node.op_type:
        case "Conv" | "ConvInteger":
            return written * math.prod(inputs[1][1:])
        case "QLinearConv":
            return written * math.prod(inputs[3][1:])
        case "ConvTranspose":
            return math.prod(inputs[0]) * math.prod(inputs[1][1:])
        case "MatMul" | "MatMulInteger" | "QLinearMatMul":
            return written * inputs[0][-1]
        case "Gemm":
            transposed = any(each.name == "transA" and each.i for each in node.attribute)
            return written * inputs[0][0 if transposed else 1]
    return 0
