"""The first phase of a call: check it, and choose its engine and packets. It changes nothing."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from topscv_sim._allocation import Operand
from topscv_sim._context import Context
from topscv_sim.backends.op import Kernel, Op, Problem
from topscv_sim.backends.ops.tensors import tensor_input
from topscv_sim.backends.ops.with_opencv import opencv_kernel
from topscv_sim.backends.plan import Plan
from topscv_sim.backends.registry import OPS
from topscv_sim.backends.specs import ImageSpec, Spec, TensorSpec
from topscv_sim.backends.strategy import select
from topscv_sim.common import checks
from topscv_sim.common.checks import blaming
from topscv_sim.common.errors import ArgumentError, ArgumentTypeError, missing
from topscv_sim.scheduler.stream import Stream


class Planned(NamedTuple):
    """A checked call with its `plan` for `queue`: all that submitting it takes."""

    context: Context
    op: Op
    sources: Sequence[Operand]
    outs: Sequence[Operand]
    backend: str | None
    queue: Stream
    name: str
    problem: Problem
    plan: Plan
    kernel: Kernel | None

    def on(self, queue: Stream) -> "Planned":
        """For another stream, whose limit on SIPs may call for another plan."""
        if queue.sip_limit == self.queue.sip_limit:
            return self._replace(queue=queue)
        with blaming(self.op.name):
            chosen, kernel = _choose(self.context, self.op, self.problem, self.backend, queue)
        return self._replace(queue=queue, plan=chosen, kernel=kernel)


def plan(
    context: Context,
    op: Op,
    sources: Sequence[Operand],
    arguments: Mapping[str, object],
    queue: Stream,
    outs: Sequence[Operand] = (),
    backend: str | None = None,
    name: str | None = None,
) -> Planned:
    """The op's definition checks the arguments, and the strategy chooses the engine."""
    who = error_prefix(op.name, sources)
    op = context.hardware.added_ops.get(op.name, op)
    with blaming(who):
        problem = _define(op, sources, arguments)
        _check_outs(outs, problem)
        if any(operand.strided for operand in (*sources, *outs)):
            problem = replace(
                problem,
                strided_inputs=tuple(source.spec for source in sources if source.strided),
                strided_outputs=tuple(out.spec for out in outs if out.strided),
            )
        chosen, kernel = _choose(context, op, problem, backend, queue)
    for output in problem.outputs:
        context.check_host_limit(output, who)
    name = op.name if name is None else checks.name(name, f"{op.name}: name")
    return Planned(context, op, sources, outs, backend, queue, name, problem, chosen, kernel)


def _define(op: Op, sources: Sequence[Operand], arguments: Mapping[str, object]) -> Problem:
    try:
        return op.define(*(source.spec for source in sources), **arguments)
    except ArgumentTypeError:
        for key, parameter in inspect.signature(op.define).parameters.items():
            if parameter.default is parameter.empty and arguments.get(key, "") is None:
                raise missing(f"{key} is missing: it cannot be None") from None
        raise


def _check_outs(outs: Sequence[Operand], problem: Problem) -> None:
    if outs and len(outs) != len(problem.outputs):
        raise ArgumentError(f"out must be {len(problem.outputs)} results, not {len(outs)}")
    for out, output in zip(outs, problem.outputs, strict=False):
        # The tensor ops read an image as a tensor, so in place they write it as one.
        in_place = isinstance(out.spec, ImageSpec) and out.spec in problem.inputs
        if not fits(out.spec, output) and not (in_place and fits(tensor_input(out.spec), output)):
            raise ArgumentError(f"out must be {output}, but it is {out.spec}")


def _choose(
    context: Context, op: Op, problem: Problem, backend: str | None, queue: Stream
) -> tuple[Plan, Kernel | None]:
    """The strategy's choice, with OpenCV's kernel if the device asks for that and it has one."""
    chosen, kernel = select(op, problem, context.hardware, backend, queue.sip_limit)
    ours = op.name in OPS and kernel is OPS[op.name].kernel
    if context.kernels == "opencv" and ours and (faster := opencv_kernel(op.name, problem)):
        return replace(chosen, kernel="opencv"), faster
    return chosen, kernel


def fits(given: Spec, wanted: Spec) -> bool:
    """Equal, but that a tensor which names no layout goes with any."""
    if isinstance(given, TensorSpec) and isinstance(wanted, TensorSpec):
        same_layout = given.layout == wanted.layout or None in (given.layout, wanted.layout)
        return same_layout and (given.shape, given.dtype) == (wanted.shape, wanted.dtype)
    return given == wanted


def error_prefix(op: str, sources: Sequence[Operand]) -> str:
    """How the message of an error about this call begins."""
    return f"{op}: {sources[0].path!r}" if sources and sources[0].path else op
