"""The scheduler that a trace runs on, and the command for each of its steps."""

from collections import Counter
from collections.abc import Mapping

from topscv_sim.common.checks import MAX_NAME_LENGTH
from topscv_sim.planning.replay.overheads import Overheads
from topscv_sim.planning.replay.trace import (
    COMPUTE,
    COPY,
    Hold,
    Op,
    Part,
    Pause,
    Step,
    StreamId,
    Trace,
)
from topscv_sim.planning.replay.what_if import Costs
from topscv_sim.scheduler.commands import Callback, Command, Packet, Record, Task, Wait
from topscv_sim.scheduler.core import Machine, Scheduler
from topscv_sim.scheduler.stream import Stream


def build_scheduler(trace: Trace, overheads: Overheads) -> tuple[Scheduler, dict[StreamId, Stream]]:
    if (setup := trace.setup) is not None:
        scheduler = Scheduler(setup.machine, profiling=setup.profiling)
    else:
        scheduler = Scheduler(_real_machine(trace, overheads), profiling=False)
    streams = {
        key: scheduler.streams.get(name)
        or scheduler.add_stream(name, setup.priorities[name] if setup else 0)
        for key, name in trace.streams.items()
    }
    return scheduler, streams


def make_command(
    step: Step, scheduler: Scheduler, costs: Costs, earlier: Mapping[Step, Command]
) -> Command:
    if isinstance(step, Op):
        return _task(step, scheduler, costs)
    if isinstance(step, Hold):
        return Wait(earlier[step.target] if step.target else None)
    if isinstance(step, Pause):
        return Callback(step.name, lambda: None, step.duration_ns)
    return Record("record")


def _real_machine(trace: Trace, overheads: Overheads) -> Machine:
    """Recorded durations hold any contention already, so each stream has units of its own."""
    users = Counter(engine for engine, _ in {(op.engine, op.stream) for op in trace.ops})
    kinds = {COMPUTE: "sip", COPY: "dma"}
    return Machine(
        {name: (kind, users[name]) for name, kind in kinds.items() if users[name]},
        api_call_ns=overheads["api_call"],
        delivery_ns=overheads["delivery"],
        dispatch_ns=overheads["dispatch"],
        sync_ns=overheads["sync"],
        queue_depth=overheads.queue_depth,
    )


def _task(op: Op, scheduler: Scheduler, costs: Costs) -> Task:
    name = op.name[:MAX_NAME_LENGTH]
    if (lowering := op.lowering) is None:
        kind = "work" if op.engine == COMPUTE else "copy"
        part = Part(name, kind, op.engine, 1, op.duration_ns, "measured")
        return Task(name, op.kind, None, (_packet(op, part, scheduler, costs),))
    packets = [_packet(op, part, scheduler, costs) for part in lowering.parts]
    return Task(name, lowering.op, lowering.candidate, packets, lowering.main)


def _packet(op: Op, part: Part, scheduler: Scheduler, costs: Costs) -> Packet:
    name, kind, engine, units, recorded_ns, standing = part
    if (duration_ns := costs.op_ns(op, recorded_ns)) != recorded_ns:
        standing = "assumed"
    waste = costs.waste(op) if op.memory else None
    return Packet(name, kind, scheduler.engines[engine], units, duration_ns, standing, waste)
