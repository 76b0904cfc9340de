"""A video file's session on the card's decoder."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from topscv_sim._allocation import Allocation
from topscv_sim._call import Call, Source, context_of
from topscv_sim._data import Image
from topscv_sim._launch import Operand, launch
from topscv_sim._stream import Stream, check_running
from topscv_sim.backends.ops.decode_video import DECODE_VIDEO, session_bytes
from topscv_sim.common import checks
from topscv_sim.common.checks import blaming
from topscv_sim.common.errors import ArgumentTypeError, DecodeError, StateError, missing
from topscv_sim.formats.color_spaces import color_space_named
from topscv_sim.formats.video_file import Decoder, VideoFile, check_decodable, read_video


class Video:
    """What `cv.decode_video` gives: iterate over it, or `read`, for images on the card.

    Its frames go on one stream, so they are decoded one at a time and in order. The session holds
    device memory until it is closed or dropped.
    """

    def __init__(
        self,
        file: VideoFile,
        path: str | None,
        arguments: Mapping[str, object],
        every: int,
        backend: str | None,
        stream: Stream,
        name: str | None,
    ) -> None:
        self._file, self._path, self._decoder = file, path, Decoder(file)
        self._arguments, self._every = arguments, every
        self._backend, self._stream, self._name = backend, stream, name
        self._next = 0
        self._session: Allocation | None = None
        self._who = "decode_video" if path is None else f"decode_video: {path!r}"
        context = stream._context
        context.scheduler.host.caller()
        if context.pixels:
            with blaming(self._who):
                check_decodable(file.spec)
            context.check_host_limit(DECODE_VIDEO.define(file.spec, None, "nv12").output, self._who)
        # A skipped frame takes the time of any other, but its pixels go nowhere.
        planned = Call(DECODE_VIDEO, self._frame(0), stream).plan(arguments, [], backend)
        self._skipping = replace(planned, kernel=lambda _problem, _frame: np.empty(0, np.uint8))
        memory = context.scheduler.memory
        self._session = Allocation(context, memory.allocate(session_bytes(file.spec), self._who))

    def __repr__(self) -> str:
        width, height = self.size
        return f"<Video {width}x{height} {self.codec}, {self.frames:,} frames>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Image]:
        return iter(self.read, None)

    @property
    def codec(self) -> str:
        """h264, hevc or mjpeg."""
        return self._file.spec.codec

    @property
    def color_space(self) -> str:
        """That of its first frames, as in bt709 or bt601_full: the file's, unless overridden."""
        return self._file.override or self._file.color_space

    @property
    def size(self) -> tuple[int, int]:
        """(width, height) in the file, before any scaling."""
        return (self._file.spec.width, self._file.spec.height)

    @property
    def frames(self) -> int:
        """How many the file holds, skipped ones included."""
        return self._file.packets.frames

    @property
    def rate_per_s(self) -> float | None:
        """Frames a second, or None if the file does not say. Reading does not wait for it."""
        return self._file.packets.rate_per_s

    def read(self, *, out: Image | None = None) -> Image | None:
        """Submit the next frame that is kept, and those skipped before it. None after the last.

        At the end of a file that is cut off, it raises `DecodeError`. Earlier frames stay good.
        """
        if self._session is None:
            raise StateError(f"{self._who}: the video is closed")
        check_running(self._stream._context, self._stream._queue, self._who)
        if out is not None:  # So that a wrong one is refused before any frame is spent.
            Call(DECODE_VIDEO, self._frame(0), self._stream).plan(self._arguments, [out], None)
        while (number := self._next) < self.frames:
            self._next += 1  # Before the call, during which another thread may read.
            try:
                if number % self._every == 0:
                    call = Call(DECODE_VIDEO, self._frame(number), self._stream)
                    return call.run(Image, self._arguments, out, self._backend, self._name)
                self._skip(number)
            except Exception:
                if self._next == number + 1:
                    self._next = number  # A frame that was refused can be read again.
                raise
        if self._file.packets.cut:
            raise DecodeError(
                f"{self._who}: the video is cut off or damaged after {self.frames:,} frames. "
                "Those are good; for the rest, get the whole file again."
            )
        return None

    def close(self) -> None:
        """End the session, without blocking. Frames that were read stay good."""
        self._session = None
        self._decoder = Decoder(self._file)  # The open one goes with the last task that needs it.

    def _frame(self, number: int) -> Operand:
        """Each frame reads the session's memory, which is then kept until the last has ended."""
        read = partial(self._decoder.i420, number) if self._stream._context.pixels else _nothing
        block = self._session.block if self._session else None
        return Operand(self._file.spec, read, block, self._path)

    def _skip(self, number: int) -> None:
        stream, frame = self._stream, self._frame(number)._replace(read=_nothing)
        name = self._name or DECODE_VIDEO.name
        launch(stream._context, self._skipping, [frame], [], stream._queue, name)


def decode_video(
    source: Source,
    format: str = "nv12",
    *,
    size: tuple[int, int] | None = None,
    interpolation: str = "area",
    color_space: str | None = None,
    every: int = 1,
    backend: str | None = None,
    stream: Stream | None = None,
    name: str | None = None,
) -> Video:
    """Open an H.264 or HEVC file, from a path or bytes. Each frame is a task when it is read.

    The decoder scales down to `size` (area, linear or nearest) and converts to `format` on the way
    out. `color_space` overrides the file's tags, here and in a later `convert`. `every` keeps one
    frame in so many, from the first; the others are still decoded. `stream` is required.
    A device with `pixels=False` also takes other depths and chroma than 8-bit 4:2:0, and MJPEG.
    """
    context_of(stream, "decode_video", "a file is on no device")
    assert stream is not None
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    with blaming("decode_video"):
        every = checks.whole(every, "every", 1, 2**31)
        name = None if name is None else checks.name(name, "name")
        color_space = color_space_named(color_space)
        with blaming(path and repr(path)):
            file = read_video(_local(source))._replace(override=color_space)
    arguments = {"size": size, "format": format, "interpolation": interpolation}
    return Video(file, path, arguments, every, backend, stream, name)


def _local(source: Any) -> Path | bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if not isinstance(source, str | os.PathLike):
        raise (missing if source is None else ArgumentTypeError)(
            f"takes a path or the bytes of a file, not {checks.brief(source)}"
        )
    if isinstance(source, str) and "://" in source:
        raise DecodeError("only local files are read, and this is a URL. Save it to a file first.")
    return Path(source).absolute()


def _nothing() -> None:
    return None
