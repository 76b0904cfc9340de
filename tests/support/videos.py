"""Small video files, and their frames as PyAV decodes them, made without the product."""

import io
import tempfile
from functools import cache
from pathlib import Path

import av
import numpy as np

ENCODERS = {"h264": "libx264", "hevc": "libx265"}


@cache
def encoded_video(
    codec="h264",
    container="mp4",
    size=(96, 64),
    frames=24,
    pixels="yuv420p",
    audio_s=0,
    rate=25,
    params="",
    **options,
):
    """A square that moves over noise, with B-frames. MP4's index is first.

    `params` go to x264 or x265.
    """
    background = np.random.default_rng(0).integers(0, 128, (*size[::-1], 3), np.uint8)
    options = {"movflags": "faststart", **options} if container == "mp4" else options
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "video")
        with av.open(str(path), "w", format=container, container_options=options) as file:
            settings = {
                "h264": {"x264-params": params} if params else {},
                "hevc": {"x265-params": f"log-level=none:pools=none:{params}".rstrip(":")},
            }.get(codec, {})
            stream = file.add_stream(ENCODERS.get(codec, codec), rate=rate, options=settings)
            stream.width, stream.height, stream.pix_fmt = *size, pixels
            sound = file.add_stream("aac", rate=8000, layout="mono") if audio_s else None
            for number in range(frames):
                picture = background.copy()
                picture[8:24, 2 * number : 2 * number + 16] = 255
                file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
            file.mux(stream.encode())
            if sound:
                samples = np.zeros((1, 8000 * audio_s), np.float32)
                silence = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
                silence.sample_rate, silence.pts = 8000, 0
                file.mux([*sound.encode(silence), *sound.encode()])
        return path.read_bytes()


@cache
def tagged_video(matrix, full_range=False, container="mp4"):
    """Two lossless H.264 frames of the same planes whatever the tags. `matrix` is H.273's number.

    The top left is (0, 199, 0) in limited-range BT.709, and the rest is noise.
    """
    planes = np.random.default_rng(0).integers(16, 236, (96, 96), np.uint8)
    u, v = planes[64:].reshape(2, 32, 48)
    planes[:16, :16], u[:8, :8], v[:8, :8] = 138, 61, 49
    data = io.BytesIO()
    with av.open(data, "w", format=container) as file:
        stream = file.add_stream("libx264", rate=25, options={"qp": "0"})
        stream.width, stream.height = 96, 64
        stream.codec_context.colorspace, stream.codec_context.color_range = matrix, 1 + full_range
        for _ in range(2):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        file.mux(stream.encode())
    return data.getvalue()


def rgb_of(data):
    """The first frame as FFmpeg's own filters convert it, by its tags."""
    with av.open(io.BytesIO(data)) as file:
        graph = av.filter.Graph()
        graph.link_nodes(
            graph.add_buffer(template=file.streams.video[0]),
            graph.add("scale", "flags=neighbor+accurate_rnd+full_chroma_int"),
            graph.add("format", "rgb24"),
            graph.add("buffersink"),
        ).configure()
        graph.push(next(file.decode(video=0)))
        return graph.pull().to_ndarray()


def without_rate(data):
    """A bare H.264 stream of 25 frames a second, with the timing taken out of its header."""
    start = data.index(b"\0\0\1\x67") + 4
    end = data.index(b"\0\0\0\1", start)
    bits = "".join(f"{byte:08b}" for byte in data[start:end].replace(b"\0\0\3", b"\0\0"))
    at = bits.index(f"1{1:032b}{50:032b}")
    bits = (bits[:at] + "0" + bits[at + 66 :]).rstrip("0")
    bits += "0" * (-len(bits) % 8)
    return data[:start] + int(bits, 2).to_bytes(len(bits) // 8) + data[end:]


def planes_of(data):
    """Y, U and V of each frame, read from PyAV's own planes."""
    with av.open(io.BytesIO(data)) as file:
        for frame in file.decode(video=0):
            yield [
                np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width].copy()
                for plane in frame.planes
            ]


def nv12_of(y, u, v):
    return np.vstack([y, np.dstack([u, v]).reshape(len(u), -1)])


def middle_of_packet(data, number):
    """An offset inside the video's packet of that number, in the order of the file."""
    with av.open(io.BytesIO(data)) as file:
        packet = list(file.demux(video=0))[number]
        return packet.pos + packet.size // 2
