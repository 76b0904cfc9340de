"""What FFmpeg does not tell of a container: whether it is cut short, and where two were joined."""

import io
from collections.abc import Callable
from typing import BinaryIO

_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_MAX_BOXES = 1_000_000
_TS_PACKET_BYTES = (188, 192, 204)
_TS_SYNC = 0x47
_TS_LOOK_BACK_BYTES = 2**20


def ends_early(file: BinaryIO, container: str) -> bool:
    """`container` is FFmpeg's name for it, such as "matroska,webm". Moves the file's position."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    return CONTAINERS[container.partition(",")[0]](file, size)


def joined_at(file: BinaryIO, position: int) -> bool:
    """Whether another MPEG-TS segment begins with the packet here. Moves the file's position.

    Each stream numbers its packets. FFmpeg takes any jump in that count for a loss, but segments
    that were written apart each start their own: from 0, or after a packet that is filled out
    because it ends a frame.
    """
    start = file.seek(max(0, position - _TS_LOOK_BACK_BYTES))
    data, at = file.read(position - start + 188), position - start
    for step in _TS_PACKET_BYTES:
        first = at + (4 if step == 192 else 0)  # Blu-ray puts a time before each packet.
        heads = [data[n : n + 4] for n in range(first, -1, -step)]
        if len(heads[0]) == 4 and all(head[0] == _TS_SYNC for head in heads[:4]):
            new, *earlier = map(int.from_bytes, heads)
            same_stream = (old for old in earlier if not (old ^ new) & 0x1FFF00 and old & 0x10)
            if (old := next(same_stream, None)) is not None:
                count, filled_out = new & 15, bool(old & 0x20)
                return count != (old + 1) & 15 and (count == 0 or filled_out)
    return False


def _mp4(file: BinaryIO, size: int) -> bool:
    """A row of boxes, each a length and a type. A length of 1 is followed by a longer one."""
    start = 0
    for _ in range(_MAX_BOXES):
        file.seek(start)
        head = file.read(16)
        length = int.from_bytes(head[:4])
        length = int.from_bytes(head[8:]) if length == 1 else length
        if length < 8 or start + length >= size:
            # Phones append data of their own, which is no box.
            return start + length > size and head[4:8] in (b"mdat", b"moof", b"moov")
        start += length
    return False


def _matroska(file: BinaryIO, size: int) -> bool:
    """All is in one segment. Its length's first set bit gives that field's width."""
    _, found, rest = (head := file.read(1024)).partition(_MATROSKA_SEGMENT)
    if not found or not rest or not rest[0]:
        return False
    width = 9 - rest[0].bit_length()
    unknown = (1 << 7 * width) - 1  # What a live recording writes.
    length = int.from_bytes(rest[:width]) & unknown
    return length != unknown and len(head) - len(rest) + width + length > size


def _avi(file: BinaryIO, size: int) -> bool:
    length = int.from_bytes(file.read(8)[4:], "little")
    return size < 8 + length < 2**32


def _transport_stream(_file: BinaryIO, size: int) -> bool:
    return all(size % packet_bytes for packet_bytes in _TS_PACKET_BYTES)


def _bare_stream(_file: BinaryIO, _size: int) -> bool:
    return False


BARE_STREAMS = ("h264", "hevc", "mjpeg", "mpjpeg")
"""They have no times of their own, so FFmpeg makes some up."""

CONTAINERS: dict[str, Callable[[BinaryIO, int], bool]] = {
    "mov": _mp4,
    "matroska": _matroska,
    "avi": _avi,
    "mpegts": _transport_stream,
    **dict.fromkeys(BARE_STREAMS, _bare_stream),
}
