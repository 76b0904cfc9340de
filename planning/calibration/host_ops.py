"""The calls that `measure` times: each op on a photo, at the sizes that pipelines use."""

import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import cycle, product
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from topscv_sim.backends.op import Kernel, Problem
from topscv_sim.backends.ops.images import Array, on_pixels
from topscv_sim.backends.ops.with_opencv import opencv_kernel
from topscv_sim.backends.registry import OPS
from topscv_sim.backends.specs import FORMATS, FileSpec, ImageSpec, Spec, VideoSpec
from topscv_sim.formats.image_header import read_header
from topscv_sim.formats.sample_images import sample_files

Size = tuple[int, int]

SIZES = ((426, 240), (640, 360), (854, 480), (1280, 720), (1920, 1080), (2560, 1440), (3840, 2160))
# None is a whole fraction of a size above, for which libraries have much faster paths.
SCALED = ((224, 224), (608, 608), (1088, 1088))
VIDEO_SIZES = ((640, 360), (1280, 720), (1920, 1080))

_FILES: tuple[dict[str, Any], ...] = (
    {"format": "JPEG", "quality": 90, "subsampling": "4:2:0"},
    {"format": "JPEG", "quality": 90, "subsampling": "4:2:2"},
    {"format": "JPEG", "quality": 90, "subsampling": "4:4:4"},
    {"format": "JPEG", "quality": 90, "progressive": True},
    {"format": "PNG", "compress_level": 1},
)
_TURN = np.array([[0.96, 0.2, -5], [-0.2, 0.96, 40], [1e-5, 1e-5, 1]])
_VIDEO_FRAMES = 30
_BITS_A_PIXEL = 0.08  # 5 Mbit/s for 1080p at 30 frames a second.


class Case(NamedTuple):
    """One `run` does `calls` calls, each of them `problem`."""

    problem: Problem
    library: str
    run: Callable[[], object]
    calls: int = 1


class Bench:
    def __init__(self) -> None:
        self._opencv = _opencv_kernels()
        self.has_opencv = self._opencv is not None
        self._tile = np.asarray(Image.open(io.BytesIO(next(iter(sample_files().values())))))
        video = {"decode_video": self._decode_video} if _can_encode_video() else {}
        self.cases: dict[str, Callable[[], Iterator[Case]]] = {
            "decode": self._decode,
            **video,
            "convert": self._convert,
            "resize": partial(self._scale, "resize", ("nearest", "linear", "area")),
            "letterbox": partial(self._scale, "letterbox", ("linear",)),
            "crop": self._crop,
            "pad": self._pad,
            "warp_affine": partial(self._warp, "warp_affine", _TURN[:2]),
            "warp_perspective": partial(self._warp, "warp_perspective", _TURN),
            "normalize": self._normalize,
            "find_contours": self._find_contours,
        }

    def one_thread(self) -> AbstractContextManager[None]:
        """A scenario gives each worker a core, so an op must not spread over several."""
        return self._opencv.one_thread() if self._opencv else nullcontext()

    def _photo(self, size: Size, shift: int = 0) -> Array:
        """Tiled and not stretched, because a decoder's time follows the detail in each pixel."""
        rows, columns = (np.arange(side) + shift for side in reversed(size))
        return self._tile.take(rows, 0, mode="wrap").take(columns, 1, mode="wrap")

    def _case(self, op: str, source: Spec, data: object, *arguments: object) -> Case:
        problem = OPS[op].define(source, *arguments)
        kernel, library = self._kernel(op, problem)
        return Case(problem, library, lambda: _made(kernel(problem, data)))

    def _on_photo(self, op: str, size: Size, *arguments: object) -> Case:
        return self._case(
            op, ImageSpec(*size, FORMATS["rgb_packed"]), self._photo(size), *arguments
        )

    def _kernel(self, op: str, problem: Problem) -> tuple[Kernel, str]:
        if opencv := self._opencv:
            # Only the time matters here, so these need not give the simulator's bytes.
            if op == "decode":
                return lambda _problem, data: opencv.decode(data), "OpenCV"
            if op.startswith("warp_"):
                return on_pixels(opencv.warp), "OpenCV"
            if kernel := opencv_kernel(op, problem):
                return kernel, "OpenCV"
        own = OPS[op].kernel
        assert own is not None
        return own, "Pillow" if op == "decode" else "NumPy"

    def _decode(self) -> Iterator[Case]:
        for options, size in product(_FILES, SIZES):
            file = io.BytesIO()
            Image.fromarray(self._photo(size)).save(file, **options)
            yield self._case("decode", FileSpec(read_header(file.getvalue())), file.getvalue())

    def _decode_video(self) -> Iterator[Case]:
        import av

        for size in VIDEO_SIZES:
            encoder: Any = av.CodecContext.create("libx264", "w")
            encoder.width, encoder.height, encoder.pix_fmt = *size, "yuv420p"
            encoder.framerate, encoder.bit_rate = 30, round(30 * _BITS_A_PIXEL * size[0] * size[1])
            encoder.options = {"preset": "veryfast", "bf": "0"}
            frames = (
                av.VideoFrame.from_ndarray(self._photo(size, 3 * n)) for n in range(_VIDEO_FRAMES)
            )
            packets = [packet for frame in frames for packet in encoder.encode(frame)]
            problem = OPS["decode_video"].define(VideoSpec("h264", *size))
            run = partial(_play, [*packets, *encoder.encode(None)])
            yield Case(problem, "PyAV", run, _VIDEO_FRAMES)

    def _convert(self) -> Iterator[Case]:
        for size in SIZES:
            yield self._on_photo("convert", size, "bgr_packed")
            nv12 = ImageSpec(*size, FORMATS["nv12"])
            yield self._case("convert", nv12, np.resize(self._tile, nv12.shape), "rgb_packed")

    def _scale(self, op: str, interpolations: tuple[str, ...]) -> Iterator[Case]:
        for interpolation, size, scaled in product(interpolations, SIZES, SCALED):
            if interpolation != "area" or size[1] > scaled[1]:  # It is for shrinking.
                yield self._on_photo(op, size, scaled, interpolation)

    def _crop(self) -> Iterator[Case]:
        for size in ((32, 32), *SIZES[:-1]):
            yield self._on_photo("crop", SIZES[-1], (8, 8, *size))

    def _pad(self) -> Iterator[Case]:
        return (self._on_photo("pad", size, (16, 16, 16, 16)) for size in SIZES)

    def _warp(self, op: str, matrix: Array) -> Iterator[Case]:
        for size, warped in zip(
            SIZES[-4:] + SIZES[::2], cycle(((112, 112), *SCALED)), strict=False
        ):
            yield self._on_photo(op, size, matrix, warped)

    def _normalize(self) -> Iterator[Case]:
        return (self._on_photo("normalize", size, 0.45, 0.225) for size in (*SCALED, (1920, 1080)))

    def _find_contours(self) -> Iterator[Case]:
        """The same few blobs at every size, as in a segmentation's mask."""
        blobs = Image.fromarray(self._tile).convert("L").resize((24, 24))
        for size in SIZES:
            mask = np.asarray(blobs.resize(size, Image.Resampling.BICUBIC)) > 128
            yield self._case(
                "find_contours", ImageSpec(*size, FORMATS["gray"]), mask.view(np.uint8)
            )


def _opencv_kernels() -> ModuleType | None:
    try:
        from topscv_sim.backends.kernels import opencv
    except ImportError:
        return None
    return opencv


def _can_encode_video() -> bool:
    try:
        import av
    except ImportError:
        return False
    return "libx264" in av.codecs_available


def _made(result: object) -> object:
    """A kernel may give a view, and leave the copying to whoever stores it."""
    return np.ascontiguousarray(result) if isinstance(result, np.ndarray) else result


def _play(packets: list[Any]) -> None:
    """Every frame, as RGB."""
    import av
    from av.video.reformatter import VideoReformatter

    decoder: Any = av.CodecContext.create("h264", "r")
    decoder.thread_count, to_rgb = 1, VideoReformatter()
    for packet in (*packets, None):
        for frame in decoder.decode(packet):
            to_rgb.reformat(frame, format="rgb24")
