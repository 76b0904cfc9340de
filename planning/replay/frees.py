"""Frees that wait for the device, as `cudaFree` does. A trace does not say which of them did."""

from topscv_sim.planning.replay.driver import Driver
from topscv_sim.planning.replay.overheads import Overheads
from topscv_sim.planning.replay.trace import Trace
from topscv_sim.planning.replay.what_if import Costs, WhatIf


def settle_frees(trace: Trace, overheads: Overheads) -> None:
    """Sort the frees by the work that each finds queued, in a run where none waits.

    One that took under half as long as that work freed nothing, and waits for nothing. One that
    took over twice as long was mostly busy itself, and keeps that time. The rest are predicted.
    """
    frees = {call: call.awaits for call in trace.calls if call.blocks == "free"}
    if trace.setup is not None or not frees:
        return
    for call in frees:
        call.awaits, call.busy_ns = (), call.duration_ns
    run = Driver(trace, overheads, Costs(trace, WhatIf()))
    for call, awaits in frees.items():
        queued_ns = run.remaining_ns(awaits, call)
        if 2 * call.duration_ns >= queued_ns:
            call.awaits = awaits
            call.busy_ns = (
                call.duration_ns - queued_ns if call.duration_ns > 2 * queued_ns else None
            )
