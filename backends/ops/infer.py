"""Run a network on SIP. Its time is a table's, or else the profile's, or else an estimate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from topscv_sim.backends.hardware.cost import Cost, Workload, batch_cost
from topscv_sim.backends.hardware.hardware import EngineSpec
from topscv_sim.backends.op import Candidate, Op, Problem, Rank
from topscv_sim.backends.ops.images import Array
from topscv_sim.backends.specs import ImageSpec, Spec, TensorSpec, numpy_dtype
from topscv_sim.common.errors import ArgumentError, ArgumentTypeError, BackendError

HOW_TO_COST = "Give nn.load a table= of times by batch size, or the profile a costs.sip.infer."


class Work(NamedTuple):
    """Of one run. A multiply-add is two operations. `elements` are those read and those written."""

    operations: int
    elements: int


class Model(Protocol):
    """`nbytes` is the size of its weights, and `dtype` is what most of them are in."""

    nbytes: int
    dtype: str

    def outputs(self, inputs: tuple[TensorSpec, ...]) -> tuple[TensorSpec, ...]:
        """Checks the inputs. The answer does not depend on their values."""

    def work(self, inputs: tuple[TensorSpec, ...]) -> Work: ...

    def run(self, arrays: Sequence[Array]) -> Sequence[Array]: ...


@dataclass(frozen=True)
class Loaded:
    """A model and how it is timed. `name` and `precision` pick its costs from a profile."""

    model: Model
    name: str
    precision: str | None
    table: Cost | None


def precision_of(model: Model | None, asked: str | None) -> str | None:
    """Float weights say nothing, as a card's compiler converts them. Quantized ones do."""
    precision = asked or (model.dtype if model and "int" in model.dtype else None)
    return "int8" if precision == "uint8" else precision


def check_batch(table: Cost | None, batch: int, what: str) -> None:
    if table and table.table and batch > (largest := table.table.points[-1][0]):
        raise ArgumentError(
            f"the table stops at a batch of {largest}, but {what} is {batch}; "
            "add that size to the table"
        )


def define(*specs: Spec, network: Loaded) -> Problem:
    """The last of `specs` is the network's weights, which stay on the card."""
    given = specs[:-1]
    inputs = _tensors(given)
    output, *more_outputs = outputs = network.model.outputs(inputs)
    batch = (
        max(1, inputs[0].shape[0]) if isinstance(given[0], TensorSpec) and inputs[0].shape else 1
    )
    check_batch(network.table, batch, "the input's first axis")
    sizes = Workload(
        sum(spec.pixels for spec in given),
        sum(spec.pixels for spec in outputs),
        sum(spec.nbytes for spec in given + outputs),
        batch,
        network.precision,
    )
    return Problem(
        specs[0],
        output,
        {"network": network},
        network.name,
        sizes,
        specs[1:],
        tuple(more_outputs),
        network.table,
    )


def kernel(problem: Problem, *arrays: Array) -> Any:
    results = problem.attributes["network"].model.run(arrays[:-1])
    found = tuple(TensorSpec(result.shape, result.dtype.name) for result in results)
    if found != problem.outputs:
        raise ArgumentError(
            f"the model gave {', '.join(map(str, found))}, where an input of zeros gives "
            f"{', '.join(map(str, problem.outputs))}. Shapes may not depend on values: pad the "
            "outputs to a fixed size, or leave that last step to the host."
        )
    return results if problem.more_outputs else results[0]


def estimate(problem: Problem, engine: EngineSpec) -> Cost:
    """The time of its operations at the peak rate, plus that of its bytes at the peak bandwidth."""
    network: Loaded = problem.attributes["network"]
    work = network.model.work(_tensors(problem.inputs[:-1]))
    precision = network.precision or network.model.dtype
    rate, bandwidth = (engine.peak_operations or {}).get(precision), engine.peak_bandwidth
    if rate is None or bandwidth is None:
        lacking = f"peak_operations.{precision}" if rate is None else "peak_bandwidth"
        raise BackendError(
            f"its time cannot be estimated, as the profile's SIPs have no {lacking}. {HOW_TO_COST}"
        )
    nbytes = work.elements * numpy_dtype(precision).itemsize
    time_ns = 1e9 * (work.operations / rate.value + nbytes / bandwidth.value)
    source = (
        f"An estimate: {work.operations / 1e9:.4g} G operations in {precision} at "
        f"{rate.value / 1e12:.3g} TOPS, and {nbytes / 1e6:,.1f} MB at {bandwidth.value / 1e9:.4g} "
        "GB/s. Those are peak rates, and real cards are slower, most of all on small batches."
    )
    return batch_cost({problem.workload.items: time_ns}, engine.units.value, "assumed", source)


def _tensors(specs: Sequence[Spec]) -> tuple[TensorSpec, ...]:
    """All that a model sees of its inputs: their shapes and dtypes."""
    tensors = []
    for spec in specs:
        if not isinstance(spec, ImageSpec | TensorSpec):
            raise ArgumentTypeError(f"takes tensors or images, not {spec}")
        tensors.append(TensorSpec(spec.shape, spec.dtype))
    return tuple(tensors)


INFER = Op("infer", define, kernel, (Candidate("sip", Rank.DEFAULT, estimate=estimate),), None)
