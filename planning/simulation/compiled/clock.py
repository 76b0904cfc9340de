"""What is to happen later, and which threads may run now."""

from topscv_sim.planning.scenario.tables import NEVER
from topscv_sim.planning.simulation.compiled.containers import extend, push, tagged
from topscv_sim.planning.simulation.compiled.memory_layout import Table
from topscv_sim.planning.simulation.compiled.state import MAIN, Alarm, At, Due, Sim, Worker


def book(sim: Sim, time_ns: int, kind: int, subject: int) -> None:
    """A `Booked`, for now if that time has passed."""
    control = sim.control
    size, time_ns = extend(sim, sim.agenda), max(time_ns, control.now_ns)
    push(sim.agenda, 0, size, time_ns, tagged(control.bookings, subject, kind))
    control.bookings += 1


def set_alarm(sim: Sim, time_ns: int, kind: int, worker: int) -> None:
    push(sim.alarms, 0, sim.alarms.used, time_ns, tagged(0, worker, kind))
    sim.alarms.used += 1


def next_ns(heap: Table[Due]) -> int:
    return heap[0].first if heap.used else NEVER


def is_quiet(sim: Sim) -> bool:
    """Whether all that is left of this instant is for the engines to choose."""
    control = sim.control
    if control.running != MAIN or sim.runnable.used or control.halted:
        return False
    return min(next_ns(sim.alarms), next_ns(sim.agenda), control.look_ns) > control.now_ns


def defer(sim: Sim, kind: int, subject: int, value: int, total: int) -> None:
    """A `Todo`. The last that was deferred is done first, and all before anything else."""
    chore = sim.chores[sim.chores.used]
    chore.kind, chore.subject, chore.value, chore.total = kind, subject, value, total
    sim.chores.used += 1


def wake(sim: Sim, index: int) -> None:
    """Let a thread run in this instant."""
    worker = sim.workers[index]
    if worker.at == At.ASLEEP:
        worker.at = worker.on_waking
        push(sim.runnable, 0, sim.runnable.used, index, index)
        sim.runnable.used += 1


def wake_at(sim: Sim, index: int, time_ns: int) -> None:
    if time_ns > sim.control.now_ns:
        set_alarm(sim, time_ns, Alarm.WAKE, index)
    else:
        wake(sim, index)


def block(sim: Sim, worker: Worker) -> None:
    """End the running thread's turn."""
    worker.on_waking, worker.at = worker.at, At.ASLEEP
    sim.control.running = MAIN


def sleep_until(sim: Sim, worker: Worker, time_ns: int) -> None:
    if time_ns > sim.control.now_ns:
        set_alarm(sim, time_ns, Alarm.WAKE, worker.index)
        block(sim, worker)


def halt(sim: Sim, stage: int) -> None:
    if not sim.control.halted:
        sim.control.halted, sim.control.halt_stage = True, stage
