"""How many frames a video has, and how fast they come, from its packets and without decoding."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from statistics import median_low
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from topscv_sim.common.errors import DecodeError
from topscv_sim.formats.video_containers import BARE_STREAMS, ends_early, joined_at

if TYPE_CHECKING:
    from av import Packet, VideoStream

# Where frames come at no fixed rate, a header holds the tick of their clock: 1 kHz or 90 kHz.
_SLOWEST_CLOCK_PER_S = 1000
# FFmpeg marks a packet up to this many before the one at which a transport stream's count jumps.
_MARK_LEADS_BY = 2


class Packets(NamedTuple):
    """`whole` is how many of the file's packets are. `cut` is set if more should have followed.

    `frames` can be shown from those, the first at `first_time`, which a bare stream lacks.
    """

    whole: int
    cut: bool
    frames: int
    first_time: int | None
    rate_per_s: float | None


class _Packet(NamedTuple):
    pts: int | None
    dts: int | None
    duration: int | None
    position: int | None
    key: bool
    hidden: bool
    corrupt: bool


def demuxed(stream: VideoStream) -> Iterator[Packet[Any]]:
    """Without the empty packet that PyAV adds at the end."""
    container: Any = stream.container
    return (packet for packet in container.demux(stream) if packet.size)


def read_packets(file: BinaryIO, stream: VideoStream) -> Packets:
    """Go through the `file` that `stream` is open on. Raises `DecodeError` if it has no frame."""
    container = stream.container.format.name
    packets, cut = _whole_packets(file, stream)
    if not cut and not 0 < stream.frames <= len(packets) and ends_early(file, container):
        cut = True
        # A transport stream does not say how long a packet is, so its last may be a part.
        packets = packets[:-1] if container == "mpegts" else packets
    times = _shown(packets, cut)
    if not times:
        raise DecodeError(f"the video {'is cut off before its first' if cut else 'has no'} frame")
    return Packets(len(packets), cut, len(times), times[0], _rate_per_s(stream, times))


def _whole_packets(file: BinaryIO, stream: VideoStream) -> tuple[list[_Packet], bool]:
    """The packets before the first that is cut short or damaged, and whether there is one."""
    import av

    packets: list[_Packet] = []
    cut = False
    try:
        packets.extend(
            _Packet(p.pts, p.dts, p.duration, p.pos, p.is_keyframe, p.is_discard, p.is_corrupt)
            for p in demuxed(stream)
        )
    except (av.FFmpegError, OSError):
        cut = True
    joinable = stream.container.format.name == "mpegts"
    for number, packet in enumerate(packets):
        if packet.corrupt and not (joinable and _before_join(file, packets, number)):
            return packets[:number], True
    return packets, cut


def _before_join(file: BinaryIO, packets: list[_Packet], number: int) -> bool:
    following = packets[number + 1 : number + 1 + _MARK_LEADS_BY]
    return any(p.key and p.position is not None and joined_at(file, p.position) for p in following)


def _shown(packets: list[_Packet], cut: bool) -> list[int | None]:
    """The timestamps of the frames that can be shown, which begin at the first key frame."""
    packets = packets[next((n for n, p in enumerate(packets) if p.key), len(packets)) :]
    if all(p.hidden for p in packets) or any(p.pts is None for p in packets):
        return [None for p in packets if not p.hidden]
    segments = [
        sorted(p.pts for p in segment if p.pts is not None and not p.hidden)
        for segment in _segments(packets)
    ]
    first, last = packets[0], packets[-1]
    segments[0] = [time for time in segments[0] if first.pts is None or time >= first.pts]
    if cut and last.duration:
        # Frames are stored out of order, so some that follow the cut show before some that do not.
        times = segments[-1]
        for number in range(1, len(times)):
            gap = times[number] - times[number - 1] > 1.5 * last.duration
            if gap and (last.dts is None or times[number] > last.dts):
                del times[number:]
                break
    return [time for times in segments for time in times]


def _segments(packets: list[_Packet]) -> list[list[_Packet]]:
    """Split at each key frame where the time starts again, as it does in files that were joined."""
    segments = [packets[:1]]
    for before, packet in pairwise(packets):
        if packet.key and (packet.pts or 0) <= (before.pts or 0):
            segments.append([])
        segments[-1].append(packet)
    return segments


def _rate_per_s(stream: VideoStream, times: list[int | None]) -> float | None:
    """The container's, or else the codec's. FFmpeg's `guessed_rate` would make one up."""
    if stream.container.format.name not in BARE_STREAMS:
        if stream.average_rate:
            return float(stream.average_rate)
        known = (time for time in times if time is not None)
        steps = [later - time for time, later in pairwise(known) if later > time]
        if steps and stream.time_base:
            # Without the gaps between segments. A mean evens out times rounded to milliseconds.
            usual = median_low(steps)
            steps = [step for step in steps if step < 10 * usual]
            return float(len(steps) / (sum(steps) * stream.time_base))
    rate = stream.codec_context.framerate
    return float(rate) if rate and rate < _SLOWEST_CLOCK_PER_S else None
