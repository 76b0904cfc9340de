"""Times the real ops on this machine's CPU, as the costs of a profile's host engine."""

import platform
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

from topscv_sim.backends.op import Problem
from topscv_sim.backends.specs import ImageSpec
from topscv_sim.common import checks
from topscv_sim.common.errors import ArgumentError, ArgumentTypeError
from topscv_sim.planning.calibration.calibrate import StrPath, base_of, calibration_of
from topscv_sim.planning.calibration.families import fit_families
from topscv_sim.planning.calibration.host_ops import Bench, Case
from topscv_sim.planning.calibration.result import Calibration
from topscv_sim.planning.calibration.samples import Sample

_ROUNDS = 5
_BURST_NS = 5_000_000
_RESAMPLING = ("resize", "letterbox", "warp_affine", "warp_perspective")

# CPU time leaves out what other programs take, but Windows counts it in ticks of 16 ms.
_clock_ns = time.perf_counter_ns if sys.platform == "win32" else time.process_time_ns


class _Timed(NamedTuple):
    op: str
    problem: Problem
    library: str
    times_ns: list[float]


def measure(
    ops: Iterable[str] | None = None, *, extends: StrPath = "gcu3", progress: bool = False
) -> Calibration:
    """Time `ops`, or all that a host can run, on one core, with OpenCV if it is installed.

    The profile gives the host this machine's cores, and runs an op there with `backend="host"`.
    """
    from loky import cpu_count

    bench, hosts = Bench(), base_of(extends).engines_of("host")
    with bench.one_thread():
        timed = [each for op in _shown(_chosen(ops, bench), progress) for each in _timed(op, bench)]
    samples = [_sample(row, each) for row, each in enumerate(timed, start=1)]
    processor = _processor()
    units = {
        "value": cpu_count(only_physical_cores=True),
        "standing": "measured",
        "source": f"The physical cores that were free to use, of {processor}.",
    }
    return calibration_of(
        fit_families(samples),
        f"one core of {processor}",
        extends,
        figures={"engines": {[*hosts, "host"][0]: {"units": units}}},
        notes=_notes(timed, bench),
    )


def _shown(ops: list[str], progress: bool) -> Iterable[str]:
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    quiet = not (progress and console.is_terminal)
    # With no thread to refresh it, the bar adds nothing to the process's CPU time.
    return track(ops, "Timing", auto_refresh=False, console=console, transient=True, disable=quiet)


def _timed(op: str, bench: Bench) -> list[_Timed]:
    """In rounds over all of an op's sizes, so that a slow spell does not bend its curve."""
    cases = list(bench.cases[op]())
    rounds = [[_time_ns(case) for case in cases] for _ in range(_ROUNDS)]
    return [
        _Timed(op, case.problem, case.library, sorted(times_ns))
        for case, *times_ns in zip(cases, *rounds, strict=True)
    ]


def _notes(timed: list[_Timed], bench: Bench) -> Iterator[str]:
    libraries: dict[str, dict[str, None]] = {}
    for each in timed:
        libraries.setdefault(each.library, {})[each.op] = None
    yield " ".join(f"{library} ran {', '.join(ops)}." for library, ops in libraries.items())
    if not bench.has_opencv:
        yield "OpenCV is several times faster. To time it: pip install 'topscv-sim[opencv]'."
    spread = median(each.times_ns[-2] / each.times_ns[1] - 1 for each in timed)
    yield (
        f"A timing typically moved by {spread:.0%} between rounds. One op ran at a time; "
        "with every core busy, expect them to be slower."
    )


def _chosen(ops: Iterable[str] | None, bench: Bench) -> list[str]:
    if not isinstance(ops, Iterable | None):
        raise ArgumentTypeError(f"measure: takes a list of ops, not {checks.brief(ops)}")
    names = list(bench.cases if ops is None else [ops] if isinstance(ops, str) else ops)
    if not names:
        raise ArgumentError("measure: the list of ops is empty; leave it out to time them all")
    with checks.blaming("measure"):
        return list(dict.fromkeys(checks.choice(name, "op", bench.cases) for name in names))


def _sample(row: int, timed: _Timed) -> Sample:
    op, problem = timed.op, timed.problem
    workload = problem.workload
    sizes = {"items": 1, "input_pixels": workload.input_pixels}
    sizes |= {"output_pixels": workload.output_pixels} if op in _RESAMPLING else {}
    source = problem.input
    format = source.format.name if op == "convert" and isinstance(source, ImageSpec) else None
    return Sample(row, "host", op, format, problem.variant, sizes, median(timed.times_ns))


def _time_ns(case: Case) -> float:
    """The median of a short burst of runs."""
    times_ns: list[int] = []
    deadline_ns = _clock_ns() + _BURST_NS
    while not times_ns or _clock_ns() < deadline_ns:
        start_ns = _clock_ns()
        case.run()
        times_ns.append(_clock_ns() - start_ns)
    return max(median(times_ns) / case.calls, 1)


def _processor() -> str:
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return found[1].strip()
    return platform.processor() or platform.machine() or "this machine"
