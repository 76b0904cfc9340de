"""A trace's overheads as figures of a profile, and its device ops as samples."""

from collections import Counter
from pathlib import Path
from zlib import crc32

from topscv_sim.backends.hardware.cost import written_time
from topscv_sim.backends.registry import costed_names
from topscv_sim.common.checks import MAX_NAME_LENGTH
from topscv_sim.planning.analysis.summary import Json
from topscv_sim.planning.calibration.samples import TRANSFERS, Sample
from topscv_sim.planning.replay.timings import OpTiming, trace_timings

MAX_KERNELS = 100

_TELLING_BYTES = 256 * 1024
_ENGINES = {"compute": "sip", "copy": "dma"}


class TraceReading:
    """A sample's `row` is its op's number in the trace, from 1."""

    def __init__(self, path: Path) -> None:
        timings = trace_timings(path)
        self.source = f"{path.name} ({timings.device})"
        mark = {"standing": "measured", "source": f"The median in {self.source}."}
        overheads = {"debug_packet": {"value": 0, "source": f"{path.name} has none."}} | {
            name: {"value": written_time(ns)} | mark for name, ns in timings.overheads.items()
        }
        if "dispatch" in overheads:
            overheads["dispatch"]["source"] = f"The mean in {self.source}."
        self.figures: Json = {"overheads": overheads}
        if timings.queue_depth:
            self.figures["queue_depth"] = {"value": timings.queue_depth} | mark
        numbered = enumerate(timings.ops, start=1)
        self.samples = [sample for row, op in numbered if (sample := _sample(row, op))]


def weightiest(samples: list[Sample]) -> tuple[list[Sample], list[str]]:
    """The copies, then the kernels that take the most time, and notes on them."""
    totals: Counter[tuple[str, str | None]] = Counter()
    for sample in samples:
        totals[sample.op, sample.variant] += round(sample.time_ns or 0)
    kernels = [key for key, _ in totals.most_common() if key[0] not in TRANSFERS]
    omitted = set(kernels[MAX_KERNELS:])
    large = {(s.op, s.variant) for s in samples if s.sizes.get("bytes", 0) >= _TELLING_BYTES}
    small = [key for key in totals if key[0] in TRANSFERS and key not in large]
    dropped = omitted.union(small)
    kept = [sample for sample in samples if (sample.op, sample.variant) not in dropped]
    kept.sort(key=lambda s: (s.op not in TRANSFERS, -totals[s.op, s.variant]))
    notes = [
        "A trace has no shapes, so a kernel's cost is the median of its calls. "
        "A scenario takes it by name, with `infer`."
    ] * any(sample.op == "infer" for sample in kept)
    if omitted:
        share = sum(totals[key] for key in omitted) / totals.total()
        notes.append(f"Left out: {len(omitted):,} more kernels, with {share:.1%} of the time.")
    if small:
        names = ", ".join(" ".join(filter(None, key)) for key in small)
        notes.append(f"Left out, as all are too small to show a bandwidth: {names}.")
    return kept, notes


def _sample(row: int, timing: OpTiming) -> Sample | None:
    """None for what shows no cost: an op that took no time, or a copy of unknown size."""
    engine, name = _ENGINES.get(timing.engine, timing.engine), timing.name
    if timing.duration_ns < 1 or (name in TRANSFERS and not timing.nbytes):
        return None
    sizes = {"items": 1} | ({"bytes": timing.nbytes} if timing.nbytes else {})
    if name in TRANSFERS:
        variant = None if name == "copy" else timing.variant
        return Sample(row, engine, name, None, variant, sizes, timing.duration_ns)
    if engine == "sip" and (timing.engine == "compute" or name not in costed_names()):
        return Sample(row, engine, "infer", None, _short(name), {"items": 1}, timing.duration_ns)
    return Sample(row, engine, _short(name), None, None, {"items": 1}, timing.duration_ns)


def _short(name: str) -> str:
    """C++ templates may differ only far into their names, so a cut one ends in a checksum."""
    if len(name) <= MAX_NAME_LENGTH:
        return name
    return f"{name[: MAX_NAME_LENGTH - 12]}... {crc32(name.encode(errors='replace')):08x}"
