"""The two phases under every op call: plan it, then launch it on a stream."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from topscv_sim._allocation import Allocation
from topscv_sim._context import Context
from topscv_sim._storage import DryRun, KernelRun, Read, Storage
from topscv_sim._stream import check_running
from topscv_sim._views import View
from topscv_sim.backends.op import Op, Problem
from topscv_sim.backends.ops.tensors import tensor_input
from topscv_sim.backends.ops.with_opencv import opencv_kernel
from topscv_sim.backends.registry import OPS
from topscv_sim.backends.specs import ImageSpec, Spec, TensorSpec
from topscv_sim.backends.strategy import Executable, select
from topscv_sim.common import checks
from topscv_sim.common.checks import blaming
from topscv_sim.common.errors import ArgumentError, ArgumentTypeError, missing
from topscv_sim.scheduler.commands import Task
from topscv_sim.scheduler.memory import Block
from topscv_sim.scheduler.stream import Stream


class Operand(NamedTuple):
    """A task's input: how to read it when the time comes, and its block if it is on the card.

    Whatever keeps an operand for later keeps its `allocation` alive. A task does not.
    """

    spec: Spec
    read: Read
    block: Block | None = None
    path: str | None = None
    allocation: Allocation | None = None
    view: View | None = None

    @property
    def strided(self) -> bool:
        return self.view is not None and not self.view.contiguous

    def check_live(self, who: str) -> None:
        if self.allocation is not None:
            self.allocation.check_live(who, f"a {self.spec}")


def operand_on(allocation: Allocation, spec: Spec, view: View | None) -> Operand:
    storage = allocation.storage
    read = partial(storage.read, spec, view) if allocation.context.pixels else storage.check_written
    return Operand(spec, read, allocation.block, None, allocation, view)


class Target(NamedTuple):
    """Where a task writes an output. On the host it has no block."""

    storage: Storage
    block: Block | None = None
    view: View | None = None

    @classmethod
    def at(cls, operand: Operand) -> "Target":
        assert operand.allocation is not None
        return cls(operand.allocation.storage, operand.block, operand.view)


def plan(
    context: Context,
    op: Op,
    sources: Sequence[Operand],
    arguments: Mapping[str, object],
    backend: str | None,
    stream: Stream,
    outs: Sequence[Operand] = (),
) -> Executable:
    """Check the arguments, and choose the engine and the packets. Nothing runs."""
    who = _who(op.name, sources)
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
        executable = choose(context, op, problem, backend, stream)
    for output in problem.outputs:
        context.check_host_limit(output, who)
    return executable


def choose(
    context: Context, op: Op, problem: Problem, backend: str | None, stream: Stream
) -> Executable:
    """The strategy's choice, with OpenCV's kernel if the device asks for that and it has one."""
    chosen = select(op, problem, context.hardware, backend, stream.sip_limit)
    ours = op.name in OPS and chosen.kernel is OPS[op.name].kernel
    if context.kernels == "opencv" and ours and (kernel := opencv_kernel(op.name, problem)):
        return replace(chosen, kernel=kernel, plan=replace(chosen.plan, kernel="opencv"))
    return chosen


def launch(
    context: Context,
    executable: Executable,
    sources: Sequence[Operand],
    targets: Sequence[Target],
    stream: Stream,
    name: str | None,
    workspace: Block | None = None,
) -> tuple[Task, list[Allocation]]:
    """Submit a planned call. Without `targets` or a `workspace`, they are allocated here.

    Every check comes before the first change, so a refused call leaves nothing behind.
    """
    plan, problem, memory = executable.plan, executable.problem, context.scheduler.memory
    name = task_name(plan.op, name)
    check_running(context, stream, plan.op)
    lent = [workspace] if workspace else []
    context.check_order(name, stream, blocks_of(sources), blocks_of(targets) + lent)
    sizes = [] if targets else [output.nbytes for output in problem.outputs]
    workspace_bytes = 0 if workspace else plan.workspace_bytes
    memory.check_room(sum(sizes) + workspace_bytes, f"{_who(plan.op, sources)} to {problem.output}")

    made = [Allocation(context, memory.allocate(nbytes, plan.op)) for nbytes in sizes]
    targets = targets or [Target(allocation.storage, allocation.block) for allocation in made]
    scratch = memory.allocate(workspace_bytes, plan.op)
    task = task_of(context, executable, sources, targets, stream, name)
    try:
        context.scheduler.submit(stream, task, blocks_of(sources), blocks_of(targets) + lent)
    finally:
        memory.release(scratch, after=task)
    return task, made


def task_name(op: str, name: object) -> str:
    return op if name is None else checks.name(name, f"{op}: name")


def blocks_of(operands: Sequence[Operand | Target]) -> list[Block]:
    return [operand.block for operand in operands if operand.block]


def task_of(
    context: Context,
    executable: Executable,
    sources: Sequence[Operand],
    targets: Sequence[Target],
    stream: Stream,
    name: str,
) -> Task:
    plan, reads = executable.plan, [source.read for source in sources]
    outputs = [(target.storage, target.view) for target in targets]
    payload = (
        KernelRun(reads, outputs, executable, sources[0].path if sources else None)
        if context.pixels
        else DryRun(reads, outputs)
    )
    packets = context.packets(plan, stream)
    return Task(name, plan.op, plan.candidate, packets, executable.main, payload)


def _who(op: str, sources: Sequence[Operand]) -> str:
    """How the message of an error about this call begins."""
    return f"{op}: {sources[0].path!r}" if sources and sources[0].path else op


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


def fits(given: Spec, wanted: Spec) -> bool:
    """Equal, but that a tensor which names no layout goes with any."""
    if isinstance(given, TensorSpec) and isinstance(wanted, TensorSpec):
        same_layout = given.layout == wanted.layout or None in (given.layout, wanted.layout)
        return same_layout and (given.shape, given.dtype) == (wanted.shape, wanted.dtype)
    return given == wanted
