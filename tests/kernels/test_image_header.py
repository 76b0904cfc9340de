import io
import struct
import tracemalloc
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageFile

from support.shared import image_path
from topscv_sim.common.errors import DecodeError
from topscv_sim.formats.image_header import ImageHeader, read_header

pytestmark = pytest.mark.filterwarnings("error")

PIXELS = np.random.default_rng(0).integers(0, 256, (13, 21, 3), dtype=np.uint8)


def saved(file_format, **options):
    file = io.BytesIO()
    Image.fromarray(PIXELS).save(file, file_format, **options)
    return file.getvalue()


JPEG, PNG = saved("JPEG"), saved("PNG")


def jpeg_with_frame(marker=0xC0, bits=8, width=21, height=13, factors=(0x22, 0x11, 0x11)):
    components = b"".join(bytes([n + 1, f, 0]) for n, f in enumerate(factors))
    length = 8 + len(components)
    frame = struct.pack(">BBHBHHB", 0xFF, marker, length, bits, height, width, len(factors))
    start = JPEG.index(b"\xff\xc0")
    return JPEG[:start] + frame + components + JPEG[start + 19 :]


def png_with_header(width=21, height=13, bits=8, color_type=2, interlace=0):
    chunk = b"IHDR" + struct.pack(">IIBBBBB", width, height, bits, color_type, 0, 0, interlace)
    return PNG[:12] + chunk + zlib.crc32(chunk).to_bytes(4) + PNG[33:]


@pytest.mark.parametrize(
    ("name", "subsampling", "coding"),
    [
        ("jpeg/peacock.s2x2-420.jpeg", "420", "baseline"),
        ("jpeg/peacock.s2x1-422.jpeg", "422", "baseline"),
        ("jpeg/peacock.s1x1-444.jpeg", "444", "baseline"),
        ("jpeg/peacock.s1x3.jpeg", "other", "baseline"),
        ("jpeg/peacock.grayscale.jpeg", "gray", "baseline"),
        ("jpeg/flower.png.im_q85_420_progr.jpg", "420", "progressive"),
        ("jpeg/flower_small.cmyk.jpg", "cmyk", "baseline"),
        ("jpeg/flower_small.q85_420_non_interleaved.jpg", "420", "baseline"),
        ("derived/chelsea_411.jpg", "411", "baseline"),
        ("libjpeg-turbo/testimgari.jpg", "420", "arithmetic"),
        ("photos/coffee.png", "", ""),
    ],
)
def test_kind_of_known_files(name, subsampling, coding):
    header = read_header(image_path(name).read_bytes())
    assert (header.subsampling, header.coding) == (subsampling, coding)


@pytest.mark.parametrize("name", ["411", "420", "422", "440", "444"])
def test_subsampling_is_what_opencv_was_asked_to_write(name):
    factor = getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{name}")
    _, data = cv2.imencode(".jpg", PIXELS, [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, factor])
    assert read_header(data.tobytes()).subsampling == name


@pytest.mark.parametrize(
    ("factors", "name"),
    [((0x22, 0x12, 0x12), "422"), ((0x22, 0x22, 0x22), "444"), ((0x22, 0x21, 0x11), "other")],
)
def test_subsampling_is_a_ratio_of_factors(factors, name):
    assert read_header(jpeg_with_frame(factors=factors)).subsampling == name


def test_rgb_jpeg_is_known_by_adobe_flag_or_channel_names_unless_it_is_jfif():
    data = saved("JPEG", keep_rgb=True)
    assert read_header(data).subsampling == "rgb"
    assert read_header(data.replace(b"Adobe", b"other")).subsampling == "rgb"
    assert read_header(JPEG[:20] + data[2:]).subsampling == "444"


def test_headers_are_values():
    assert {read_header(JPEG), read_header(PNG), read_header(PNG)} == {
        ImageHeader("jpeg", 21, 13, "420", "baseline", 1),
        ImageHeader("png", 21, 13, "", "", 1),
    }


def test_size_is_after_orientation():
    header = read_header(image_path("exif/Landscape_6.jpg").read_bytes())
    assert (header.width, header.height, header.orientation) == (1800, 1200, 6)


@pytest.mark.parametrize("build", [jpeg_with_frame, png_with_header])
def test_largest_size_is_read_without_a_warning_or_memory(build):
    data = build(width=32768, height=32768)
    tracemalloc.start()
    try:
        header = read_header(data)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (header.width, header.height) == (32768, 32768)
    assert peak_bytes < 30_000


REFUSALS = [
    (b"", "the file is empty"),
    (b"hello", "not a JPEG or PNG: it starts with the bytes 68 65 6c 6c 6f"),
    (saved("GIF"), "is a GIF image, not a JPEG or PNG"),
    (saved("BMP"), "a BMP image"),
    (saved("TIFF"), "a TIFF image"),
    (saved("WEBP"), "a WebP image"),
    (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "a HEIF image"),
    (b"\0\0\0\x18ftypavif\0\0\0\0mif1miaf", "an AVIF image"),
    (b"\xff\x0a\xfa\x7f", "a JPEG XL image"),
    (b"\0\0\0\x0cjP  \r\n\x87\n", "a JPEG 2000 image"),
    (b"\0\0\0\x14ftypisom\0\0\2\0mp41", "an MP4 or QuickTime video"),
    (b"version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer"),
    (b"\n<!DOCTYPE html>\n<html>", "an HTML page"),
    (jpeg_with_frame(marker=0xC1, bits=12), "12-bit JPEG is not supported"),
    (jpeg_with_frame(marker=0xC3), "lossless JPEG is not supported"),
    (jpeg_with_frame(marker=0xC5), "hierarchical JPEG is not supported"),
    (jpeg_with_frame(factors=(0x11, 0x11)), "JPEG with 2 components"),
    (jpeg_with_frame(factors=(0x11, 0x01, 0x11)), "sampling factor is outside 1 to 4"),
    (jpeg_with_frame(marker=0xFE), "0 frame headers"),
    (jpeg_with_frame(height=0), "claims 21 x 0 pixels, and a side cannot be zero"),
    (jpeg_with_frame(width=32769), "claims 32769 x 13 pixels, and the limit is 32768"),
    (JPEG.replace(b"\xff\xc0\0\x11", b"\xff\xc0\0\x10"), "frame header has the wrong length"),
    (b"\xff\xd8\xff\xd9", "ends before its first scan"),
    (JPEG[:-2], "the JPEG is truncated: it has no end-of-image marker"),
    (JPEG[:-9] + b"\xff\xe5\x70\0" + JPEG[-5:], "the JPEG is corrupt: it has a stray marker"),
    (PNG[:-12], "the PNG is truncated: its chunks run out before IEND"),
    (png_with_header(width=0), "claims 0 x 13 pixels"),
    (png_with_header(height=2**31), "claims 21 x 2147483648 pixels"),
    (png_with_header(bits=4), "no colour type 2 of bit depth 4"),
    (png_with_header(interlace=2), "interlace method is unknown"),
    (png_with_header(color_type=3), "palette is missing"),
    (PNG[:8] + PNG[33:], "does not start with an IHDR chunk"),
    (PNG[:33] + PNG[-12:], "no IDAT chunk"),
    (PNG[:19] + b"\1" + PNG[20:], "IHDR chunk fails its checksum"),
    (PNG.replace(b"IDAT", b"IDAX"), "chunk at byte 33 is of no known type"),
]


@pytest.mark.parametrize(("data", "cause"), REFUSALS, ids=[cause for _, cause in REFUSALS])
def test_refusal_names_its_cause(data, cause):
    with pytest.raises(DecodeError, match=cause):
        read_header(data)


@pytest.mark.parametrize(
    "data",
    [JPEG, saved("JPEG", progressive=True), saved("JPEG", exif=b"Exif\0\0" + JPEG), PNG],
    ids=["baseline", "progressive", "with a thumbnail", "png"],
)
def test_a_file_cut_anywhere_is_truncated(data, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    assert read_header(data).width == 21
    for length in range(1, len(data)):
        with pytest.raises(DecodeError, match="truncated"):
            read_header(data[:length])
