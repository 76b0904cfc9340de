"""What a worker does for one batch, worked out before it begins: all draws, tasks and bytes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from topscv_sim.planning.scenario import unloaded
from topscv_sim.planning.scenario.tables import NONE, Stage, Tables
from topscv_sim.planning.simulation import rules
from topscv_sim.planning.simulation.reference.frames import Item


class Action(NamedTuple):
    """A call, with the time of each packet or, if it has none, of the worker's own work.

    It allocates `nbytes`, of which `kept_bytes`, if not None, is the image that goes on.
    """

    call: int
    served: Sequence[Item]
    times_ns: Sequence[int]
    nbytes: int = 0
    kept_bytes: int | None = None


def script_for(tables: Tables, stage: Stage, batch: list[Item]) -> Iterator[Action]:
    for position in range(batch[0].visit.steps):
        served = [item for item in batch if not item.skipped or position < item.visit.skipped_steps]
        step = tables.steps[batch[0].visit.first_step + position]
        if step.first_mean == NONE:
            yield from (_for_frame(tables, stage, item, position) for item in served)
        elif served:
            time_ns = rules.batch_ns(tables, step, len(served), served[0].key ^ stage.key, position)
            yield Action(step.first_call, served, [time_ns])


def service_ns(tables: Tables, stage: Stage, script: Sequence[Action]) -> int:
    """How long it takes with no waiting."""
    run, batch = tables.run, unloaded.Unloaded(stage.graph)
    for action in script:
        if tables.calls[action.call].packets:
            unloaded.task(run, batch, sum(map(float, action.times_ns)), len(action.times_ns))
        else:
            unloaded.compute(run, batch, action.times_ns[0])
    if stage.in_flight > 1:
        unloaded.record(run, batch)
    unloaded.synchronize(run, batch)
    return int(batch.now_ns)


def _for_frame(tables: Tables, stage: Stage, item: Item, position: int) -> Action:
    key = item.key ^ stage.key
    index = rules.call_of(tables, tables.steps[item.visit.first_step + position], key, position)
    call = tables.calls[index]
    times_ns = [
        rules.packet_ns(tables.packets[call.first_packet + place], key, position, place)
        for place in range(call.packets)
    ]
    kept = position == item.visit.output_step and rules.goes_on(stage, item.skipped)
    own_bytes = 0 if kept and stage.pool != NONE else call.output_bytes
    nbytes = own_bytes + call.workspace_bytes
    return Action(index, [item], times_ns, nbytes, own_bytes if kept else None)
