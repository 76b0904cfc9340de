"""The timing rules for one worker with the card to itself: a batch's time without any waiting.

Loads and both simulators use these, so they are functions that Numba can compile.
"""

from dataclasses import dataclass

from topscv_sim.planning.scenario.tables import NONE, Run


@dataclass(slots=True)
class Unloaded:
    """Follows one batch. `host_ns` and `stream_ns` are how long it has kept each of them busy.

    In a `graph`, all that is submitted between two synchronizes is one call. `free_ns` is when
    the stream will have ended what is submitted, if anything is.
    """

    graph: bool = False
    now_ns: float = 0.0
    host_ns: float = 0.0
    stream_ns: float = 0.0
    free_ns: float = NONE


def task(run: Run, batch: Unloaded, engine_ns: float, packets: float) -> None:
    debug_ns = 2 * run.debug_packet_ns if run.profiling else 0
    _submit(run, batch, debug_ns + packets * run.dispatch_ns + engine_ns)


def record(run: Run, batch: Unloaded) -> None:
    if batch.free_ns != NONE:
        _submit(run, batch, 0.0)


def compute(run: Run, batch: Unloaded, duration_ns: float) -> None:
    synchronize(run, batch)
    batch.now_ns += duration_ns
    batch.host_ns += duration_ns


def synchronize(run: Run, batch: Unloaded) -> None:
    if batch.free_ns != NONE:
        batch.now_ns = max(batch.now_ns, batch.free_ns) + run.sync_ns
        batch.free_ns = NONE


def _submit(run: Run, batch: Unloaded, stream_ns: float) -> None:
    if batch.free_ns == NONE or not batch.graph:
        batch.now_ns += run.api_call_ns
        batch.host_ns += run.api_call_ns
    batch.free_ns = max(batch.free_ns, batch.now_ns + run.delivery_ns) + stream_ns
    batch.stream_ns += stream_ns
