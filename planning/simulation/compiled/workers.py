"""A worker's thread, as a state machine: it takes a batch, submits it, and hands it on."""

from topscv_sim.planning.scenario import unloaded
from topscv_sim.planning.scenario.tables import NONE
from topscv_sim.planning.simulation.compiled import flow, host, memory, queues, recording, scripts
from topscv_sim.planning.simulation.compiled.clock import block
from topscv_sim.planning.simulation.compiled.containers import allocate, clear, free, unlink
from topscv_sim.planning.simulation.compiled.state import At, Sim, Why, Worker
from topscv_sim.planning.simulation.rules import LONGEST_NS


def run(sim: Sim, worker: Worker) -> None:
    """Until it blocks, or has set off chores, or the budget has run out."""
    control = sim.control
    while worker.at != At.ASLEEP and not sim.chores.used and control.budget > 0:
        control.budget -= 1
        if worker.at >= At.TAKE:
            _between_calls(sim, worker)
        # Most calls get through all of these at once.
        if worker.at == At.ISSUE and control.budget > 0:
            scripts.issue(sim, worker)
        if worker.at == At.LAUNCH:
            host.launch(sim, worker)
        if worker.at == At.OCCUPY:
            host.occupy(sim, worker)
        if worker.at == At.ENTER and control.budget > 0:
            host.end_call(sim, worker)


def _between_calls(sim: Sim, worker: Worker) -> None:
    at = worker.at
    if at == At.TAKE:
        _take(sim, worker)
    elif at == At.TOOK:
        _took(sim, worker)
    elif at == At.FILE:
        _file(sim, worker)
    elif at == At.FINISH:
        _finish(sim, worker)
    elif at == At.HAND_ON:
        _hand_on(sim, worker)
    elif at == At.AWAIT_ROOM:
        _await_room(sim, worker)
    elif at == At.FOLLOW:
        scripts.follow(sim, worker)
    elif at == At.COMPUTE:
        last, worker.last, worker.after_call = worker.last, NONE, At.ISSUE
        worker.busy_ns = worker.compute_ns
        host.synchronize(sim, worker, last, At.OCCUPY)
    elif at == At.RESERVE:
        _reserve(sim, worker)
    elif at == At.TAKE_BUFFERS:
        memory.take_buffers(sim, worker)
    elif at == At.ON_CORE:
        host.hold_core(sim, worker)
    else:
        host.end_wait(sim, worker)


def _take(sim: Sim, worker: Worker) -> None:
    """Unless it has been handed a batch."""
    if not worker.batch.count:
        queues.poll(sim, sim.queues[worker.queue], worker)
    worker.at = At.TOOK


def _took(sim: Sim, worker: Worker) -> None:
    """With no batch it awaits its oldest job or, with none of those, the next batch."""
    queue = sim.queues[worker.queue]
    if worker.batch.count:
        queues.dismiss(sim, queue, worker)
        if sim.control.recording:
            worker.why, worker.link = Why.BATCH, NONE
            recording.waited(sim, worker)
        scripts.begin(sim, worker)
        worker.at = At.RESERVE if worker.buffers else At.ISSUE
    elif worker.jobs:
        _complete(sim, worker)
    else:
        queues.enlist(sim, queue, worker)
        queues.watch_timeout(sim, queue)
        worker.at, worker.giver = At.TAKE, NONE
        block(sim, worker)


def _reserve(sim: Sim, worker: Worker) -> None:
    # Waiting with batches in flight could be waiting for their own buffers.
    if worker.jobs and not memory.has_buffers(sim, worker):
        _complete(sim, worker)
    else:
        memory.take_turn(sim, worker)


def _file(sim: Sim, worker: Worker) -> None:
    """The batch has been submitted, and becomes a job."""
    index, batch = allocate(sim, sim.jobs), worker.batch
    job = sim.jobs[index]
    job.batch.first, job.batch.last, job.batch.count = batch.first, batch.last, batch.count
    job.size, job.last, job.tail, job.next = batch.count, worker.last, worker.job_tail, NONE
    clear(batch)
    unloaded.synchronize(sim.tables.run, worker.unloaded)
    job.service_ns = int(min(worker.unloaded.now_ns, LONGEST_NS))
    job.scratch_bytes = worker.scratch_bytes
    if worker.jobs:
        sim.jobs[worker.last_job].next = index
    else:
        worker.first_job = index
    worker.last_job = index
    worker.jobs += 1
    if worker.jobs == sim.tables.stages[worker.stage].in_flight:
        _complete(sim, worker)
    else:
        _go_for_more(sim, worker)


def _complete(sim: Sim, worker: Worker) -> None:
    host.synchronize(sim, worker, sim.jobs[worker.first_job].last, At.FINISH)


def _finish(sim: Sim, worker: Worker) -> None:
    """The oldest job has ended. Its items swap their images for those that it made."""
    job = sim.jobs[worker.first_job]
    if job.tail != NONE:
        host.free_commands(sim, worker, job.tail)
    memory.take_bytes(sim, sim.tables.stages[worker.stage].memory, -job.scratch_bytes)
    index = job.batch.first
    while index != NONE:
        item = sim.items[index]
        if item.kept_bytes != NONE:
            if item.image != NONE:
                memory.let_go(sim, item.image)
            item.image = memory.new_image(sim, worker.stage, item.kept_bytes)
            item.kept_bytes = NONE
        index = sim.in_line[index].after
    worker.at = At.HAND_ON


def _hand_on(sim: Sim, worker: Worker) -> None:
    job = sim.jobs[worker.first_job]
    index = job.batch.first
    if index == NONE:
        ended, worker.first_job = worker.first_job, job.next
        free(sim.jobs, ended)
        worker.jobs -= 1
        worker.at = At.AWAIT_ROOM
        return
    unlink(sim.in_line, job.batch, index)
    item = sim.items[index]
    item.service_ns, item.worker, item.batch = job.service_ns, worker.index, job.size
    item.done_ns = sim.control.now_ns
    flow.finish(sim, index, worker.stage)


def _await_room(sim: Sim, worker: Worker) -> None:
    if worker.first_hold != NONE:
        queues.await_room(sim, worker)
    elif worker.batch.count:
        worker.at = At.RESERVE
    else:
        _go_for_more(sim, worker)


def _go_for_more(sim: Sim, worker: Worker) -> None:
    worker.at, worker.since_ns, worker.giver = At.TAKE, sim.control.now_ns, NONE
