"""The size and kind of a JPEG or PNG file, found without decoding it."""

import re
import struct
from contextlib import suppress
from dataclasses import dataclass

from topscv_sim.common.checks import MAX_SIDE
from topscv_sim.common.errors import DecodeError
from topscv_sim.formats import jpeg_header, png_header

_OTHER_FORMATS = {
    "a GIF image": rb"GIF8[79]a",
    "a BMP image": rb"BM.{12}[\x0c-\x7c]\0\0\0",
    "a TIFF image": rb"II[*+]\0|MM\0[*+]",
    "a WebP image": rb"RIFF....WEBP",
    "an AVIF image": rb"....ftyp(avi[fs]|m[is]f1(....){1,6}avi[fs])",
    "a HEIF image": rb"....ftyp(he[iv][cxms]|m[is]f1)",
    "a JPEG XL image": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "a JPEG 2000 image": rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ",
    "an MP4 or QuickTime video": rb"....ftyp",
    "a Git LFS pointer": rb"version https://git-lfs",
    "an HTML page": rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body)",
}
_ORIENTATION_TAG = 0x0112
_TEXT_TAGS = (0x010E, 0x010F, 0x0110)  # description, make and model, which come before it


@dataclass(frozen=True)
class ImageHeader:
    """What a file will decode to, and what kind of decoder it needs.

    Attributes:
        codec: "jpeg" or "png".
        width, height: The decoded size in pixels, after `orientation` is applied.
        subsampling: For JPEG, "420", "422", "444", "440", "411", "gray", "cmyk", "rgb" (stored
            with no YCbCr transform) or "other". Empty for PNG.
        coding: For JPEG, "baseline" (sequential Huffman), "progressive" (Huffman too) or
            "arithmetic". Empty for PNG.
        orientation: The EXIF orientation, 1 to 8. From 5 up, rows are stored as columns.
    """

    codec: str
    width: int
    height: int
    subsampling: str = ""
    coding: str = ""
    orientation: int = 1


def read_header(data: bytes) -> ImageHeader:
    """Describe the first picture in a JPEG or PNG file; whatever follows it is ignored.

    Raises `DecodeError` if the file is of another format, of a kind that cannot be decoded,
    truncated, or over `MAX_SIDE` pixels on a side. The message is a clause that gives the cause,
    for the caller to put after the operation and the file's name.
    """
    if data.startswith(jpeg_header.SIGNATURE):
        jpeg = jpeg_header.read_jpeg(data)
        return _header("jpeg", jpeg, jpeg.subsampling, jpeg.coding)
    if data.startswith(png_header.SIGNATURE):
        return _header("png", png_header.read_png(data))
    raise DecodeError(_why_unknown(data))


def _header(
    codec: str, stored: jpeg_header.Jpeg | png_header.Png, subsampling: str = "", coding: str = ""
) -> ImageHeader:
    width, height = stored.width, stored.height
    claim = f"the header claims {width} x {height} pixels"
    if min(width, height) == 0:
        raise DecodeError(f"{claim}, and a side cannot be zero")
    if max(width, height) > MAX_SIDE:
        raise DecodeError(f"{claim}, and the limit is {MAX_SIDE} on a side")
    orientation = _orientation(stored.exif_blocks)
    if orientation >= 5:
        width, height = height, width
    return ImageHeader(codec, width, height, subsampling, coding, orientation)


def _why_unknown(data: bytes) -> str:
    if not data:
        return "the file is empty"
    if jpeg_header.SIGNATURE.startswith(data) or png_header.SIGNATURE.startswith(data):
        return "the file is truncated: it ends inside its signature"
    for name, signature in _OTHER_FORMATS.items():
        if re.match(signature, data[:256], re.DOTALL):
            return f"the file is {name}, not a JPEG or PNG"
    return f"the file is not a JPEG or PNG: it starts with the bytes {data[:8].hex(' ')}"


def _orientation(exif_blocks: tuple[memoryview, ...]) -> int:
    """The first orientation that can be read; 1 if there is none or it is out of range."""
    for block in exif_blocks:
        with suppress(struct.error):
            if (value := _orientation_tag(block)) is not None:
                return value if 1 <= value <= 8 else 1
    return 1


def _orientation_tag(tiff: memoryview) -> int | None:
    """Read the tag as OpenCV does, so that both turn the same damaged files.

    It takes the first 16 bits of the value whatever type the entry declares, and gives up at a
    text that lies outside the block. Raises `struct.error` on running off the end.
    """
    order = "<" if bytes(tiff[:2]) == b"II" else ">"
    magic, directory = struct.unpack_from(order + "HI", tiff, 2)
    if magic != 42:
        return None
    (entries,) = struct.unpack_from(order + "H", tiff, directory)
    for entry in range(directory + 2, directory + 2 + 12 * entries, 12):
        tag, count, value = struct.unpack_from(order + "H2xIH", tiff, entry)
        if tag == _ORIENTATION_TAG:
            return int(value)
        if tag in _TEXT_TAGS and count > 4:
            (offset,) = struct.unpack_from(order + "I", tiff, entry + 8)
            if offset + count > len(tiff):
                return None
    return None
