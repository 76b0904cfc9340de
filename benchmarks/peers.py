"""Our two simulators beside others on one workload, in one warm process, by CPU time."""

import sys
from functools import partial
from statistics import median

from commands import CAMERAS, FIVE_ENGINES, cpu_s, print_targets, timed_study
from peer_models import ENGINES, MODELS

import topscv_sim as ts

ROUNDS = 3
TIMES_SIMPY = 50
GCU3_PACKET_COST = 2
IN_STEP_SHARE = 1 / 3

OURS, USUAL = "`ts.run`", "SimPy, as usually written"
GCU3, IN_STEP = "`ts.run`, 32 cameras on `gcu3`", "`ts.run`, 8,000 cameras in step"
COMMAND = "`topscv-sim run`, with start-up, by the clock"
CAMERA_RUN = {
    "sources.cameras.count": 32,
    "run.duration": "120s",
    "run.warmup": 0,
    "run.replications": 1,
}
UNITS = {"ap": 1, "vcu": 4, "vpp": 2, "sip": 2, "cva": 1}
CROWDED_RUN = {f"device.engines.{name}.units": 125 * units for name, units in UNITS.items()} | {
    "sources.cameras.count": 8_000,
    "sources.cameras.phase": "in-step",
    "run.duration": "2s",
}


def ours(scenario, settings=None, simulator="compiled"):
    """The whole call: reading the file, simulating, and summing up. Gives the frames."""
    return ts.run(scenario, settings, jobs=1, simulator=simulator)["frames"]["completed"]


def measured(model, packets_a_frame=None):
    frames = []
    seconds = cpu_s(lambda: frames.append(model()))
    return seconds, round(frames[0] * (packets_a_frame or len(ENGINES)))


def whole_command():
    seconds, result = timed_study("run", FIVE_ENGINES)
    return seconds, result["frames"]["completed"] * len(ENGINES)


def main():
    brief = ts.run(CAMERAS, CAMERA_RUN | {"run.duration": "2s"}, simulator="compiled")
    sample = brief.profile(end_ns=2 * 10**9)
    camera_packets = sample.engines["packets"].sum() / len(sample.frames)
    often = {
        OURS: partial(measured, partial(ours, FIVE_ENGINES)),
        GCU3: partial(measured, partial(ours, CAMERAS, CAMERA_RUN), camera_packets),
        IN_STEP: partial(measured, partial(ours, FIVE_ENGINES, CROWDED_RUN)),
        COMMAND: whole_command,
    }
    rows = {name: [] for name in (*often, USUAL)}
    for _ in range(ROUNDS):
        for name in [*often, OURS, USUAL, OURS, *often]:
            rows[name].append(often[name]() if name in often else measured(MODELS[name]))
    once = {'`ts.run`, `simulator="simpy"`': partial(ours, FIVE_ENGINES, None, "simpy")} | MODELS
    rows |= {name: [measured(model)] for name, model in once.items() if name != USUAL}
    seconds = {name: median(s for s, _ in runs) for name, runs in rows.items()}
    rates = {name: runs[0][1] / seconds[name] for name, runs in rows.items()}
    print("| Simulator | Engine packets | Seconds | Packets/s | Times the usual SimPy |")
    print("|---|--:|--:|--:|--:|")
    for name, rate in rates.items():
        figures = f"{rows[name][0][1]:,} | {seconds[name]:.2f} | {rate:,.0f}"
        print(f"| {name} | {figures} | {rate / rates[USUAL]:.1f} |")
    print()
    speed, cost = rates[OURS] / rates[USUAL], rates[OURS] / rates[GCU3]
    share = rates[IN_STEP] / rates[OURS]
    return print_targets(
        [
            (
                "Times the usual SimPy",
                f"{speed:.0f}",
                f"at least {TIMES_SIMPY}",
                speed >= TIMES_SIMPY,
            ),
            (
                "The packet rate of 8,000 cameras in step, in that of 64",
                f"{share:.2f}",
                "at least a third",
                share >= IN_STEP_SHARE,
            ),
            (
                "A `gcu3` packet's cost, in this workload's",
                f"{cost:.2f}",
                f"at most {GCU3_PACKET_COST}",
                cost <= GCU3_PACKET_COST,
            ),
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
