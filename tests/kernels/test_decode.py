import io
import random
import struct
import zlib
from collections import Counter

import cv2
import numpy as np
import pytest
from PIL import Image, ImageFile

from support.shared import image_path
from topscv_sim.backends.kernels.decode import decode
from topscv_sim.common.errors import DecodeError
from topscv_sim.formats.image_header import read_header

pytestmark = pytest.mark.filterwarnings("error")


def noise(mode="RGB", width=21, height=13, seed=0):
    pixels = np.random.default_rng(seed).bytes(width * height * 4)
    if mode == "CMYK":
        return Image.frombytes(mode, (width, height), pixels)
    return Image.frombytes("RGBA", (width, height), pixels).convert(mode)


def saved(image, file_format, **options):
    file = io.BytesIO()
    image.save(file, file_format, **options)
    return file.getvalue()


JPEG, PNG = saved(noise(), "JPEG"), saved(noise(), "PNG")
IEND = PNG[-12:]


def segment(marker, body):
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def chunk(kind, body):
    return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)


def jpeg_with(*segments):
    return JPEG[:2] + b"".join(segments) + JPEG[2:]


def png_with(*chunks):
    return PNG[:33] + b"".join(chunks) + PNG[33:]


def png_of(stream, color_type=2, palette=b""):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 4, 3, 8, color_type, 0, 0, 0))
    return PNG[:8] + header + palette + chunk(b"IDAT", stream) + IEND


def tiff(*entries, order="<"):
    """An EXIF block of (tag, type, count, 16-bit value) entries."""
    start = (b"II" if order == "<" else b"MM") + struct.pack(order + "HIH", 42, 8, len(entries))
    return start + b"".join(struct.pack(order + "HHIH2x", *e) for e in entries) + bytes(4)


def turn(orientation):
    return (0x0112, 3, 1, orientation)


def exif(block):
    return segment(0xE1, b"Exif\0\0" + block)


def animation(**options):
    frames = [noise("RGBA", seed=seed) for seed in range(3)]
    return saved(frames[0], "PNG", save_all=True, append_images=frames[1:], **options)


def assert_equals_opencv(data, name=""):
    header, file = read_header(data), np.frombuffer(data, np.uint8)
    bgr = cv2.imdecode(file, cv2.IMREAD_COLOR)
    if header.codec == "jpeg":
        luma = cv2.imdecode(file, cv2.IMREAD_GRAYSCALE)
    else:
        luma = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    assert (header.height, header.width) == luma.shape, name
    for gray, expected in ((False, bgr[..., ::-1]), (True, luma[..., None])):
        pixels = decode(data, header, gray=gray)
        assert np.array_equal(pixels, expected), f"{name} gray={gray}"
        assert pixels.dtype == np.uint8
        assert pixels.flags.c_contiguous
        assert pixels.flags.writeable


@pytest.mark.parametrize(
    "folder", ["derived", "exif", "jpeg", "libjpeg-turbo", "photos", "pngsuite", "text"]
)
def test_shared_files_equal_opencv(folder):
    paths = [path for path in sorted(image_path(folder).iterdir()) if path.name != "monkey12.jpg"]
    assert paths
    for path in paths:
        assert_equals_opencv(path.read_bytes(), path.name)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("size", [(1, 1), (1, 9), (17, 3), (33, 47)], ids=str)
def test_orientations_equal_opencv(size, orientation):
    block = b"Exif\0\0" + tiff(turn(orientation))
    image = noise("RGB", *size)
    files = [saved(image, "JPEG", exif=block, subsampling=n) for n in range(3)]
    files += [saved(image.convert(mode), "JPEG", exif=block) for mode in ("L", "CMYK")]
    files += [saved(image.convert(mode), "PNG", exif=block) for mode in ("RGB", "P")]
    for data in files:
        assert read_header(data).orientation == orientation
        assert_equals_opencv(data)


ODD_EXIF = {
    "big-endian": tiff(turn(6), order=">"),
    "orientation 0": tiff(turn(0)),
    "orientation 9": tiff(turn(9)),
    "wrong type": tiff((0x0112, 4, 1, 6)),
    "two tags": tiff(turn(6), turn(1)),
    "cut after the value": tiff(turn(6))[:20],
    "cut inside the value": tiff(turn(6))[:19],
    "wrong magic": tiff(turn(6)).replace(b"*", b"+"),
    "lost make before": tiff((0x010F, 2, 50, 9999), turn(6)),
    "sound make before": tiff((0x010F, 2, 6, 38), turn(6)) + b"Maker\0",
    "lost software after": tiff(turn(6), (0x0131, 2, 50, 9999)),
    "garbage": b"not a TIFF directory",
}


@pytest.mark.parametrize("name", ODD_EXIF)
def test_odd_exif_is_read_as_opencv_reads_it(name):
    assert_equals_opencv(jpeg_with(exif(ODD_EXIF[name])))
    assert_equals_opencv(png_with(chunk(b"eXIf", ODD_EXIF[name])))


XMP = segment(0xE1, b'http://ns.adobe.com/xap/1.0/\0<x tiff:Orientation="6"/>')
TURN, NO_TURN = tiff(turn(6)), tiff(turn(1))
CMYK = saved(noise("CMYK"), "JPEG")
RESTARTS = saved(noise(), "JPEG", restart_marker_blocks=1)
ODD_FILES = {
    "jpeg then a video": JPEG + b"\0\0\0\x14ftypisom\xff\xe1\xff\xff",
    "jpeg then padding": JPEG + bytes(100),
    "multi-picture": saved(noise(), "MPO", save_all=True, append_images=[noise(width=5)]),
    "fill bytes": JPEG[:2]
    + JPEG[2:].replace(b"\xff\xc0", b"\xff" * 9 + b"\xc0")[:-1]
    + b"\xff\xd9",
    "junk between segments": JPEG[:20] + b"junk" + JPEG[20:],
    "restart markers": RESTARTS,
    "damage before a restart": RESTARTS.replace(b"\xff\xd0", b"\xff\x42\x70\0\xff\xd0"),
    "progressive": saved(noise(), "JPEG", progressive=True),
    "stored as rgb": saved(noise(), "JPEG", keep_rgb=True),
    "cmyk": CMYK,
    "ycck": CMYK.replace(b"Adobe\0\x64\0\0\0\0\0", b"Adobe\0\x64\0\0\0\0\2"),
    "thumbnail": jpeg_with(exif(TURN + saved(noise(width=5), "JPEG"))),
    "xmp alone": jpeg_with(XMP),
    "xmp then exif": jpeg_with(XMP, exif(TURN)),
    "two exif segments": jpeg_with(exif(NO_TURN), exif(TURN)),
    "broken then sound exif": jpeg_with(exif(b"II*"), exif(TURN)),
    "exif after the scan": JPEG[:-2] + exif(TURN) + JPEG[-2:],
    "broken jpeg profile": jpeg_with(segment(0xE2, b"ICC_PROFILE\0")),
    "large jpeg profile": saved(noise(), "JPEG", icc_profile=bytes(2_000_000)),
    "png then padding": PNG + bytes(100),
    "eXIf after the pixels": PNG[:-12] + chunk(b"eXIf", TURN) + IEND,
    "two eXIf chunks": png_with(chunk(b"eXIf", NO_TURN), chunk(b"eXIf", TURN)),
    "eXIf with a bad checksum": png_with(chunk(b"eXIf", TURN)[:-4] + bytes(4)),
    "large png profile": saved(noise(), "PNG", icc_profile=bytes(2_000_000)),
    "large text": png_with(chunk(b"zTXt", b"note\0\0" + zlib.compress(b"a" * 2_000_000))),
    "surplus rows": png_of(zlib.compress(bytes(1000))),
    "index past the palette": png_of(zlib.compress(b"\0\0\1\2\3" * 3), 3, chunk(b"PLTE", b"abc")),
    "animation": animation(),
    "animation with a cover": animation(default_image=True),
    "animation with exif": animation(exif=TURN),
}


@pytest.mark.parametrize("name", ODD_FILES)
def test_odd_files_equal_opencv(name):
    assert_equals_opencv(ODD_FILES[name])


@pytest.mark.parametrize("padding", [bytes(8), bytes(4096), b" " * 64, bytes(range(200))], ids=len)
@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_a_padded_jpeg_with_no_end_marker_gives_the_whole_files_pixels(mode, padding):
    whole = saved(noise(mode, 67, 45), "JPEG")
    padded = whole[:-2] + padding
    assert_equals_opencv(padded)
    pixels, expected = (decode(data, read_header(data), gray=False) for data in (padded, whole))
    assert np.array_equal(pixels, expected)


@pytest.mark.parametrize("progressive", [False, True])
def test_padding_does_not_hide_a_cut(progressive):
    whole = saved(noise("RGB", 67, 45), "JPEG", progressive=progressive)
    for length in range(3, len(whole) - 20, 37):
        with pytest.raises(DecodeError, match="the JPEG is (truncated|corrupt)"):
            read_header(whole[:length] + bytes(8192))


def test_arithmetic_scan_may_cross_pillows_64_kb_reads():
    data = image_path("libjpeg-turbo/testimgari.jpg").read_bytes()
    assert_equals_opencv(data[:2] + segment(0xFE, bytes(63_000)) + data[2:])


def test_pillows_size_guard_does_not_apply(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert_equals_opencv(jpeg_with(exif(TURN)))
    assert_equals_opencv(PNG)


def test_flat_picture_is_not_taken_for_one_too_short():
    assert_equals_opencv(saved(Image.new("L", (2048, 2048)), "JPEG", progressive=True))


CORRUPT = [
    (JPEG.replace(b"\xff\xdb", b"\xff\xfe"), "JPEG is corrupt: its tables or scans are not valid"),
    (JPEG.replace(b"\x08\0\x0d\0\x15", b"\x08\x20\0\x20\0"), "cannot hold 8192 x 8192 pixels"),
    (PNG[:-16] + bytes(4) + IEND, "IDAT chunk fails its checksum"),
    (png_of(b"not zlib"), "pixel data does not decompress"),
    (png_of(zlib.compress(bytes(39))[:-4] + bytes(4)), "pixel data does not decompress"),
    (png_of(zlib.compress(bytes(26))), "pixel data has 26 of 39 bytes"),
    (png_of(zlib.compress(b"\5" * 39)), "unknown filter type"),
]


@pytest.mark.parametrize(("data", "cause"), CORRUPT, ids=[cause for _, cause in CORRUPT])
def test_corrupt_data_names_its_cause_even_if_pillow_is_told_to_forgive(data, cause, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    header = read_header(data)
    with pytest.raises(DecodeError, match=cause):
        decode(data, header, gray=False)


def test_running_out_of_memory_is_a_decode_error(monkeypatch):
    def refuse(*_):
        raise MemoryError

    monkeypatch.setattr(Image, "frombytes", refuse)
    with pytest.raises(DecodeError, match="too little memory for 21 x 13 pixels"):
        decode(JPEG, read_header(JPEG), gray=False)


def mutated(data, rng):
    """Flip bits, overwrite bytes, drop runs of bytes or cut the end off."""
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data))
        flipped, marker_like = data[at] ^ 1 << rng.randrange(8), rng.choice(b"\0\1\xc0\xd9\xff")
        data[at] = rng.choice([flipped, marker_like])
        if rng.random() < 0.1:
            del data[at + 1 : at + rng.choice([2, 20, len(data)])]
    return bytes(data)


def resealed(data):
    """Make a PNG's checksums right again, so that the damage reaches the code behind them."""
    parts, at = [data[:8]], 8
    while (end := at + 12 + int.from_bytes(data[at : at + 4])) <= len(data):
        parts.append(chunk(data[at + 4 : at + 8], data[at + 8 : end - 4]))
        at = end
    return b"".join(parts) + data[at:]


def outcome(data, gray):
    try:
        header = read_header(data)
    except DecodeError:
        return "bad header"
    try:
        pixels = decode(data, header, gray=gray)
    except DecodeError:
        return "bad data"
    assert pixels.shape == (header.height, header.width, 1 if gray else 3)
    return "decoded"


@pytest.mark.parametrize(
    "name", ["thumbnail", "progressive", "cmyk", "eXIf after the pixels", "animation with a cover"]
)
def test_damaged_files_decode_to_the_headers_shape_or_are_refused(name):
    outcomes = Counter()
    for seed in range(500):
        rng = random.Random(seed)
        data = mutated(ODD_FILES[name], rng)
        if data.startswith(PNG[:8]) and rng.random() < 0.8:
            data = resealed(data)
        try:
            outcomes[outcome(data, gray=seed % 2 == 1)] += 1
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    assert set(outcomes) == {"bad header", "bad data", "decoded"}
