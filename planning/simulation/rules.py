"""The rules that need no state: what chance decides, and when a batch may leave.

Both simulators call these, so they keep to what Numba can compile. An `item_key` is a frame's or an
object's key, mixed with its stage's.
"""

import math

from topscv_sim.backends.draws import lognormal, subkey, uniform
from topscv_sim.planning.scenario.tables import (
    NEVER,
    Distribution,
    Key,
    Packet,
    Run,
    Source,
    Spacing,
    Stage,
    Step,
    Tables,
)

LONGEST_NS = NEVER // 4
"""Far beyond the end of any run, so no longer time could change one."""


def arrivals_key(source: Source, camera_key: Key, shared_key: Key) -> Key:
    return shared_key if source.together else subkey(camera_key, -2)


def first_frame(source: Source, camera_key: Key) -> int:
    """Its number, by which `every` skips: cameras out of step also skip out of step."""
    return 0 if source.in_step else int(camera_key >> 40)


def arrival_ns(tables: Tables, source: Source, key: Key, number: int, last_ns: float) -> float:
    """When a camera's arrival of that number comes, from its source's start. It may never."""
    if source.spacing == Spacing.REGULAR:
        period_ns = 1e9 / source.rate_per_s
        phase_ns = 0.0 if source.in_step else uniform(key, -1) * period_ns
        late_ns = 2 * source.jitter_ns * uniform(key, number) if source.jitter_ns else 0.0
        return phase_ns + number * period_ns + late_ns
    if source.spacing == Spacing.LISTED:
        return tables.times_ns[source.first_time + number] if number < source.times else math.inf
    return last_ns - math.log(uniform(key, number)) * 1e9 / (source.rate_per_s / source.burst_size)


def capture_ns(source: Source, offset_ns: float) -> int:
    return source.start_ns + round(offset_ns) if offset_ns < NEVER else NEVER


def entry_of(tables: Tables, source: Source, frame_key: Key) -> int:
    """The visit at which a frame starts, by its kind of input."""
    low, high = source.first_entry, source.first_entry + source.entries - 1
    while low < high:
        middle = (low + high) // 2
        if uniform(frame_key, -1) < tables.entries[middle].threshold:
            high = middle
        else:
            low = middle + 1
    return tables.entries[low].visit


def is_skipped(stage: Stage, number: int, stride: int) -> bool:
    """`stride` says that one frame in so many has come this far."""
    return number // stride % stage.every > 0


def next_stride(stage: Stage, stride: int) -> int:
    if stage.passes:
        return stride
    return stride * stage.every if stride <= NEVER // stage.every else NEVER


def goes_on(stage: Stage, skipped: bool) -> bool:
    return stage.passes or not skipped


def needs_a_worker(stage: Stage, skipped_steps: int) -> bool:
    """Whether a skipped frame queues all the same: to be decoded, or to keep its place in line."""
    return skipped_steps > 0 or (stage.passes and stage.in_order > 0)


def is_measured(run: Run, captured_ns: int) -> bool:
    return run.warmup_ns <= captured_ns < run.duration_ns


def is_ready(stage: Stage, waiting: int, oldest_arrived_ns: int, now_ns: int) -> bool:
    """Whether a free worker takes a batch from a queue that is not empty."""
    enough = waiting >= stage.batch_max or waiting >= stage.least_preferred
    return enough or oldest_arrived_ns + stage.timeout_ns <= now_ns


def wake_ns(stage: Stage, waiting: int, oldest_arrived_ns: int, now_ns: int) -> int:
    """When a free worker is to look at a queue that is not empty, if no more frames come."""
    if waiting >= stage.least_preferred:
        return now_ns
    return NEVER if stage.timeout_ns == NEVER else oldest_arrived_ns + stage.timeout_ns


def batch_size(tables: Tables, stage: Stage, waiting: int) -> int:
    """The most that a worker takes: the largest preferred size that waits, or else `max`."""
    size = stage.batch_max
    if waiting < size:
        for place in range(stage.first_preferred, stage.first_preferred + stage.preferred):
            if tables.preferred[place] <= waiting:
                size = tables.preferred[place]
    return size


def call_of(tables: Tables, step: Step, item_key: Key, position: int) -> int:
    """Which backend takes a frame. `position` is the step's in its stage."""
    last = step.first_call + step.calls - 1
    if step.calls > 1:
        draw = uniform(item_key, position)
        for call in range(step.first_call, last):
            draw -= tables.calls[call].share
            if draw < 0:
                return call
    return last


def packet_ns(packet: Packet, item_key: Key, position: int, place: int) -> int:
    """`place` is the packet's in its call."""
    if not packet.jitter:
        return packet.duration_ns
    draw = uniform(subkey(item_key, position), place)
    return _whole_ns(packet.duration_ns * lognormal(draw, packet.jitter))


def batch_ns(tables: Tables, step: Step, size: int, item_key: Key, position: int) -> int:
    """The time of a step that runs once for a batch. The key is that of its first item."""
    time_ns = tables.means_ns[step.first_mean + size]
    if step.distribution != Distribution.CONSTANT:
        draw = uniform(item_key, position)
        if step.distribution == Distribution.EXPONENTIAL:
            time_ns *= -math.log(draw)
        elif step.distribution == Distribution.UNIFORM:
            time_ns *= 1 + step.spread * (2 * draw - 1)
        else:
            time_ns *= lognormal(draw, step.spread)
    return _whole_ns(time_ns)


def objects(stage: Stage, item_key: Key, captured_ns: int, camera_key: Key, shared_key: Key) -> int:
    """How many a frame fans out to."""
    mean = stage.objects
    if stage.crowd_every_ns:
        # Each period has one crowd, at a place of its own, so the long-run mean is exact.
        every_ns = stage.crowd_every_ns
        key = (shared_key if stage.crowd_together else camera_key) ^ stage.key
        crowd_ns = uniform(key, captured_ns // every_ns) * every_ns
        if (captured_ns % every_ns - crowd_ns) % every_ns < stage.crowd_lasts_ns:
            mean = stage.crowd_objects
    draw = uniform(item_key, -1)
    if stage.fan_out == Distribution.CONSTANT:
        return int(mean + draw)
    if stage.fan_out == Distribution.GEOMETRIC:
        return int(math.log(draw) / -math.log1p(1 / mean)) if mean else 0
    count, term = 0, math.exp(-mean)
    while draw > term > 0:
        draw -= term
        count += 1
        term *= mean / count
    return count


def _whole_ns(time_ns: float) -> int:
    return round(time_ns) if time_ns < LONGEST_NS else LONGEST_NS
