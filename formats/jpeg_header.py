"""What a JPEG file's markers say about its picture.

Pillow's own reader is not used: it stops at the first scan, so it cannot see a truncated file,
and it warns or fails on damaged metadata that has no bearing on the pixels.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from topscv_sim.common.errors import DecodeError

SIGNATURE = b"\xff\xd8\xff"

_EOI, _SOS, _APP0, _APP1, _APP14 = 0xD9, 0xDA, 0xE0, 0xE1, 0xEE
_CODINGS = {
    0xC0: "baseline",
    0xC1: "baseline",
    0xC2: "progressive",
    0xC9: "arithmetic",
    0xCA: "arithmetic",
}
_REFUSED = {
    **dict.fromkeys((0xC3, 0xCB), "lossless"),
    **dict.fromkeys((0xC5, 0xC6, 0xC7, 0xCD, 0xCE, 0xCF, 0xDE), "hierarchical"),
    0xF7: "lossless (JPEG-LS)",
}
# Luma samples to each chroma sample, across and down.
_SUBSAMPLINGS: dict[tuple[float, float], str] = {
    (1, 1): "444",
    (2, 1): "422",
    (2, 2): "420",
    (1, 2): "440",
    (4, 1): "411",
}
# Passes over stuffed zeros, fill bytes and restarts, which have no length. Also over the reserved
# codes: they come from damage in a scan, and the decoder may recover at the next restart.
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")
_EXIF_PREFIX = b"Exif\0\0"
_TRUNCATED = "the JPEG is truncated: it has no end-of-image marker"
# libjpeg reads up to 8 bytes past the last that it needs, and a scan may end in the padding's byte.
_READ_AHEAD_BYTES = 16


class _Segment(NamedTuple):
    marker: int
    body: memoryview


class Component(NamedTuple):
    """One stored channel: its identifier, and its sampling factors."""

    id: int
    across: int
    down: int


@dataclass(frozen=True)
class Jpeg:
    """The first picture of a JPEG file. The size is as stored, before any EXIF orientation."""

    width: int
    height: int
    coding: str
    subsampling: str
    components: tuple[Component, ...]
    exif_blocks: tuple[memoryview, ...]


def read_jpeg(data: bytes) -> Jpeg:
    """Describe a file that starts with `SIGNATURE`, or raise `DecodeError`."""
    every_segment = list(_segments(data))
    segments = _before_scan(every_segment)
    frames = [s for s in segments if s.marker in _CODINGS]
    if len(frames) != 1:
        raise DecodeError(f"the JPEG is corrupt: it has {len(frames)} frame headers, not 1")
    width, height, components = _read_frame(frames[0].body)
    jpeg = Jpeg(
        width=width,
        height=height,
        coding=_CODINGS[frames[0].marker],
        subsampling=_subsampling(components, segments),
        components=components,
        exif_blocks=tuple(_tagged(segments, _APP1, _EXIF_PREFIX)),
    )
    if every_segment[-1].marker != _EOI and not _is_whole(jpeg, every_segment[len(segments)], data):
        raise DecodeError(_TRUNCATED)
    return jpeg


def _segments(data: bytes) -> Iterator[_Segment]:
    """Walk to the end-of-image marker, if any. Bodies are stepped over: one may be a thumbnail."""
    view, position, scanned = memoryview(data), 2, False
    while found := _MARKER.search(data, position):
        start = found.end()
        marker = data[start - 1]
        if marker == _EOI:
            yield _Segment(marker, view[:0])
            return
        position = start + max(2, int.from_bytes(view[start : start + 2]))
        if scanned and position > len(data) and data.endswith(b"\xff\xd9"):
            raise DecodeError(f"the JPEG is corrupt: it has a stray marker at byte {found.start()}")
        scanned |= marker == _SOS
        yield _Segment(marker, view[start + 2 : position])
    if not scanned:
        raise DecodeError(_TRUNCATED)


def _is_whole(jpeg: Jpeg, scan: _Segment, data: bytes) -> bool:
    """Whether a file with no end marker holds all of its picture, as a camera's padded frame does.

    Only decoding tells, here at an eighth of the size. The padding is taken off first, since
    libjpeg would make up the rest of a truncated picture from it.
    """
    from PIL import Image

    if jpeg.coding != "baseline" or scan.body[:1] != bytes([len(jpeg.components)]):
        return False  # More scans might have followed.
    unpadded = data[: len(data.rstrip(data[-1:])) + _READ_AHEAD_BYTES]
    mode = "CMYK" if jpeg.subsampling == "cmyk" else "L"
    size = (-(-jpeg.width // 8), -(-jpeg.height // 8))
    try:
        Image.frombytes(mode, size, unpadded, "jpeg", mode, "", 8, 0)
    except (OSError, ValueError):
        return False
    return True


def _before_scan(segments: list[_Segment]) -> list[_Segment]:
    for index, (marker, _) in enumerate(segments):
        if marker in _REFUSED:
            raise DecodeError(f"{_REFUSED[marker]} JPEG is not supported")
        if marker == _SOS:
            return segments[:index]
    raise DecodeError("the JPEG is corrupt: it ends before its first scan")


def _read_frame(body: memoryview) -> tuple[int, int, tuple[Component, ...]]:
    if len(body) < 6 or len(body) != 6 + 3 * body[5]:
        raise DecodeError("the JPEG is corrupt: its frame header has the wrong length")
    bits, height, width, count = struct.unpack_from(">BHHB", body)
    if bits != 8:
        raise DecodeError(f"{bits}-bit JPEG is not supported, only 8-bit")
    if count not in (1, 3, 4):
        raise DecodeError(f"JPEG with {count} components is not supported, only 1, 3 or 4")
    components = tuple(
        Component(id_, *divmod(factors, 16)) for id_, factors in struct.iter_unpack("BBx", body[6:])
    )
    if not all(1 <= c.across <= 4 and 1 <= c.down <= 4 for c in components):
        raise DecodeError("the JPEG is corrupt: a sampling factor is outside 1 to 4")
    return width, height, components


def _subsampling(components: tuple[Component, ...], segments: list[_Segment]) -> str:
    if len(components) != 3:
        return "gray" if len(components) == 1 else "cmyk"
    if _stores_rgb(components, segments):
        return "rgb"
    luma, *chroma = components
    blue, red = ((luma.across / c.across, luma.down / c.down) for c in chroma)
    return _SUBSAMPLINGS.get(blue, "other") if blue == red else "other"


def _stores_rgb(components: tuple[Component, ...], segments: list[_Segment]) -> bool:
    """Weigh the evidence in libjpeg's order: JFIF, Adobe's transform flag, the channels' names."""
    if any(len(body) >= 9 for body in _tagged(segments, _APP0, b"JFIF\0")):
        return False
    transforms = [body[6] for body in _tagged(segments, _APP14, b"Adobe") if len(body) >= 7]
    if transforms:
        return transforms[-1] == 0
    return bytes(c.id for c in components) == b"RGB"


def _tagged(segments: list[_Segment], marker: int, prefix: bytes) -> list[memoryview]:
    """What follows `prefix` in each segment of this kind that starts with it."""
    size = len(prefix)
    return [s.body[size:] for s in segments if s.marker == marker and s.body[:size] == prefix]
