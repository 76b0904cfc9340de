"""Device memory, the stages' pools of buffers, and the images that items share."""

from topscv_sim.planning.scenario.tables import NONE
from topscv_sim.planning.simulation.compiled import recording
from topscv_sim.planning.simulation.compiled.clock import block, wake
from topscv_sim.planning.simulation.compiled.containers import allocate, append, free, unlink
from topscv_sim.planning.simulation.compiled.host import begin_wait
from topscv_sim.planning.simulation.compiled.state import At, Sim, Why, Worker


def take_bytes(sim: Sim, index: int, nbytes: int) -> bool:
    """False if they do not fit. Bytes are given back by taking fewer than none."""
    memory = sim.memories[index]
    if nbytes > sim.tables.memories[index].capacity_bytes - memory.live_bytes:
        return False
    memory.live_bytes += nbytes
    memory.peak_bytes = max(memory.peak_bytes, memory.live_bytes)
    if sim.control.recording and nbytes and not index:
        recording.memory(sim)
    return True


def new_image(sim: Sim, stage: int, nbytes: int) -> int:
    index = allocate(sim, sim.images)
    image = sim.images[index]
    image.stage, image.nbytes, image.users = stage, nbytes, 1
    return index


def let_go(sim: Sim, index: int) -> None:
    """Of an image, which returns to its pool or its memory when nobody uses it."""
    image = sim.images[index]
    image.users -= 1
    if image.users:
        return
    stage, station = sim.tables.stages[image.stage], sim.stations[image.stage]
    if stage.pool == NONE:
        take_bytes(sim, stage.memory, -image.nbytes)
    elif station.buffer_waiter == NONE:
        station.idle_buffers += 1
    else:
        sim.workers[station.buffer_waiter].buffers -= 1
        _hand_to(sim, station.buffer_waiter)
        station.buffer_waiter = NONE
    free(sim.images, index)


def has_buffers(sim: Sim, worker: Worker) -> bool:
    """Whether it can take those that it needs without waiting."""
    station = sim.stations[worker.stage]
    return not station.turn_taken and station.idle_buffers >= worker.buffers


def take_turn(sim: Sim, worker: Worker) -> None:
    """One batch is served whole before the next, or two could jam."""
    station = sim.stations[worker.stage]
    worker.at = At.TAKE_BUFFERS
    if station.turn_taken:
        append(sim.worker_links, station.turn_waiters, worker.index)
        _wait(sim, worker)
    station.turn_taken = True


def take_buffers(sim: Sim, worker: Worker) -> None:
    station = sim.stations[worker.stage]
    count = min(worker.buffers, station.idle_buffers)
    station.idle_buffers -= count
    worker.buffers -= count
    if worker.buffers:
        station.buffer_waiter = worker.index
        _wait(sim, worker)
        return
    worker.at, following = At.ISSUE, station.turn_waiters.first
    if following == NONE:
        station.turn_taken = False
    else:
        unlink(sim.worker_links, station.turn_waiters, following)
        _hand_to(sim, following)


def _wait(sim: Sim, worker: Worker) -> None:
    begin_wait(sim, worker, Why.BUFFER, NONE, At.TAKE_BUFFERS)
    block(sim, worker)


def _hand_to(sim: Sim, index: int) -> None:
    sim.workers[index].giver = sim.control.running
    wake(sim, index)
