"""Writes down a replication that is being recorded. Call these only while `recording`."""

from topscv_sim.planning.scenario.tables import NONE
from topscv_sim.planning.simulation.compiled.containers import extend
from topscv_sim.planning.simulation.compiled.state import (
    Command,
    Frame,
    Holder,
    Kind,
    Note,
    Noted,
    Sim,
    Why,
    Worker,
)


def hand_units(sim: Sim, engine: int, count: int, giver: int, taker: int) -> None:
    """The lowest-numbered of `giver`'s units. See `holder_of`; 0 holds the free ones."""
    unit = sim.engines[engine].first_unit
    while count:
        if sim.unit_holders[unit] == giver:
            sim.unit_holders[unit] = taker
            count -= 1
        unit += 1


def holder_of(worker: int, half: int) -> int:
    return 1 + 2 * worker + half


def command(sim: Sim, command: Command, start_ns: int, end_ns: int) -> None:
    if end_ns >= sim.control.from_ns:
        note = _note(sim, Noted.COMMAND, command.worker, command.call, start_ns, end_ns)
        note.sort, note.order = command.kind, command.order
        note.link = command.target_order if command.kind == Kind.WAIT else command.number
        note.first_ns, note.second_ns = command.submit_ns, command.enter_ns


def packet(sim: Sim, worker: int) -> None:
    """The one that starts."""
    stream, now_ns = sim.streams[worker], sim.control.now_ns
    if now_ns + stream.time_ns >= sim.control.from_ns:
        _units(sim, stream.engine, stream.units, holder_of(worker, Holder.STREAM))
        note = _note(sim, Noted.PACKET, worker, stream.packet, now_ns, now_ns + stream.time_ns)
        note.order, note.first_ns = sim.commands[stream.head].order, stream.ready_ns


def busy(sim: Sim, worker: Worker, cores: int) -> None:
    """A thread begins a call, or work of its own. `link` is the call's first task."""
    now_ns, first = sim.control.now_ns, sim.streams[worker.index].unentered
    if now_ns + worker.busy_ns < sim.control.from_ns:
        return
    if cores != NONE:
        _units(sim, cores, 1, holder_of(worker.index, Holder.THREAD))
    end_ns = now_ns + worker.busy_ns
    note = _note(sim, Noted.COMPUTE, worker.index, worker.call, now_ns, end_ns)
    note.link = NONE
    if first != NONE:
        note.kind, note.sort = Noted.CALL, sim.commands[first].kind
        note.what = sim.commands[first].call
    while first != NONE and note.link == NONE:
        note.link, first = sim.commands[first].number, sim.commands[first].next


def waited(sim: Sim, worker: Worker) -> None:
    now_ns = sim.control.now_ns
    if worker.since_ns < now_ns and now_ns >= sim.control.from_ns:
        note = _note(sim, Noted.WAIT, worker.index, worker.giver, worker.since_ns, now_ns)
        note.sort, note.link = worker.why, worker.link
        if worker.why == Why.QUEUE:
            queue = sim.queues[worker.link]
            note.what, note.link = queue.last_taker, queue.stage


def memory(sim: Sim) -> None:
    memory, now_ns = sim.memories[0], sim.control.now_ns
    if now_ns < sim.control.from_ns:
        memory.early_ns, memory.early_bytes = now_ns, memory.live_bytes
    else:
        _note(sim, Noted.MEMORY, 0, memory.live_bytes, now_ns, now_ns)


def depth(sim: Sim, stage: int) -> None:
    station, now_ns = sim.stations[stage], sim.control.now_ns
    if now_ns < sim.control.from_ns:
        station.early_depth = station.waiting
    else:
        _note(sim, Noted.DEPTH, stage, station.waiting, now_ns, now_ns)


def served(sim: Sim, item: int) -> None:
    """By the task that is submitted next."""
    frame = sim.frames[sim.items[item].frame]
    if frame.captured_ns >= sim.control.from_ns:
        _note(sim, Noted.SERVED, frame.serial, sim.control.tasks, 0, 0)


def completed(sim: Sim, frame: Frame) -> None:
    """Its hops, the last first, and then itself."""
    if frame.captured_ns < sim.control.from_ns:
        return
    index = frame.trail
    while index != NONE:
        hop = sim.hops[index]
        note = _note(sim, Noted.HOP, hop.worker, hop.stage, hop.service_ns, hop.done_ns)
        note.link, note.first_ns, note.second_ns = hop.batch, hop.queue_ns, hop.wait_ns
        index = hop.earlier
    _note(sim, Noted.FRAME, frame.serial, frame.camera, frame.captured_ns, frame.end_ns)


def _units(sim: Sim, engine: int, count: int, holder: int) -> None:
    """Those of the packet or the span that follows."""
    first = unit = sim.engines[engine].first_unit
    while count:
        if sim.unit_holders[unit] == holder:
            _note(sim, Noted.UNIT, 0, unit - first, 0, 0)
            count -= 1
        unit += 1


def _note(sim: Sim, kind: int, who: int, what: int, start_ns: int, end_ns: int) -> Note:
    note = sim.diary[extend(sim, sim.diary)]
    note.kind, note.who, note.what, note.start_ns, note.end_ns = kind, who, what, start_ns, end_ns
    return note
