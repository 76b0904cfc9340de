"""A call that has been planned, and has yet to be launched."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from topscv_sim._context import Context
from topscv_sim._data import Data, data_on
from topscv_sim._launch import Operand, blocks_of, choose, launch
from topscv_sim._memory import Buffer
from topscv_sim._stream import Stream, queue_of
from topscv_sim.backends.op import Op
from topscv_sim.backends.plan import Plan
from topscv_sim.backends.strategy import Executable
from topscv_sim.common import checks
from topscv_sim.common.errors import ArgumentError, ArgumentTypeError, StateError, missing
from topscv_sim.scheduler import stream as scheduled
from topscv_sim.scheduler.memory import Block


@dataclass(frozen=True)
class Planned:
    """`executable` is for `queue`. With no `outs`, a launch allocates the results."""

    context: Context
    op: Op
    executable: Executable
    backend: str | None
    queue: scheduled.Stream
    sources: Sequence[Operand]
    outs: Sequence[Data[Any]]
    name: str
    blocking: bool = False

    def executable_on(self, queue: scheduled.Stream) -> Executable:
        if queue.sip_limit == self.queue.sip_limit:
            return self.executable
        with checks.blaming(self.op.name):
            return choose(self.context, self.op, self.executable.problem, self.backend, queue)

    def launch(self, queue: scheduled.Stream, workspace: Block | None = None) -> list[Data[Any]]:
        executable = self.executable_on(queue)
        targets = [out._target(self.op.name) for out in self.outs]
        task, made = launch(
            self.context, executable, self.sources, targets, queue, self.name, workspace
        )
        results = list(self.outs or map(data_on, executable.problem.outputs, made))
        for result in results:
            result._plan = executable.plan
        if self.blocking:
            self.context.scheduler.finish(task)
        return results


class Executor:
    """A checked call that launches once. Get one from `Device.prepare`."""

    def __init__(self, planned: Planned) -> None:
        self._plan = planned.executable.plan
        self._planned: Planned | None = planned

    def __repr__(self) -> str:
        state = "ready" if self._planned else "launched"
        return f"<Executor of {self._plan.candidate}, {state}>"

    @property
    def plan(self) -> Plan:
        """Where the call will run, why, and at what cost."""
        return self._plan

    @property
    def workspace_bytes(self) -> int:
        """The least that the workspace must hold."""
        return self._plan.workspace_bytes

    def launch(self, workspace: Buffer | None = None, *, stream: Stream | None = None) -> Any:
        """Submit the call, by default on the stream that it was prepared for, and give its result.

        The task writes `workspace`, which may be left out if `workspace_bytes` is 0.
        A launch that is refused does not use up the executor.
        """
        planned, who = self._planned, f"launch: {self._plan.op}"
        if planned is None:
            raise StateError(
                f"{who}: an executor launches only once. Prepare another, or build a graph."
            )
        queue = planned.queue if stream is None else queue_of(stream, planned.context, who)
        for source in planned.sources:
            source.check_live(who)
        block = _checked(workspace, planned, planned.executable_on(queue).plan.workspace_bytes, who)
        last = queue.last
        self._planned = None  # Before the call, during which another thread may run.
        try:
            results = planned.launch(queue, block)
        finally:
            if queue.last is last:
                self._planned = planned
        return results[0] if len(results) == 1 else tuple(results)


def _checked(workspace: object, planned: Planned, needed_bytes: int, who: str) -> Block | None:
    advice = "Get one from dev.buffer(executor.workspace_bytes)."
    if workspace is None:
        if needed_bytes:
            raise missing(f"{who}: it needs a workspace of {needed_bytes:,} bytes. {advice}")
        return None
    if not isinstance(workspace, Buffer):
        raise ArgumentTypeError(
            f"{who}: the workspace is a Buffer on the card, not {checks.brief(workspace)}. {advice}"
        )
    allocation = workspace._allocation
    if allocation.context is not planned.context:
        raise ArgumentError(f"{who}: the workspace belongs to another device")
    allocation.check_live(who, "the workspace")
    allocation.check_real(who)
    if workspace.nbytes < needed_bytes:
        raise ArgumentError(
            f"{who}: the workspace is too small: it needs {needed_bytes:,} bytes, "
            f"and has {workspace.nbytes:,}"
        )
    if allocation.block in blocks_of([*planned.sources, *(o._target(who) for o in planned.outs)]):
        raise ArgumentError(f"{who}: the workspace may not hold an input or an output. {advice}")
    return allocation.block
