"""The demo: real images through all five engines, on several streams and host threads."""

import math
import os
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from topscv_sim import cv
from topscv_sim._device import Device
from topscv_sim._stream import Stream
from topscv_sim.backends.profiles.loader import ProfileSource
from topscv_sim.common.errors import ArgumentError, ArgumentTypeError, DecodeError, FaultError
from topscv_sim.formats.image_files import image_files
from topscv_sim.formats.sample_images import sample_files
from topscv_sim.formats.writing import FileSet, all_or_none
from topscv_sim.profiling.profile import files_of

_WORKERS = 3
_SIDE = 640
_RESULTS = ("letterbox", "rotated", "contours")
_REPORTS = ("timeline.png", "trace.json", "tasks.csv")
_HOST_THRESHOLD_NS = 200_000  # assumed


class _Job(NamedTuple):
    name: str
    source: Path | bytes
    outputs: dict[str, Path]


def demo(
    images: Iterable[str | os.PathLike[str]] = (),
    out: str | os.PathLike[str] = "out",
    *,
    device: ProfileSource = "gcu3",
) -> dict[str, Any]:
    """Run image files, or folders of them, through the card. With none, use built-in samples.

    Writes three pictures for each, `timeline.png`, `trace.json` and the tables into `out`, and
    returns what `topscv-sim demo --json` prints.
    """
    try:
        folder = Path(out)
        paths = [Path(images)] if isinstance(images, str | os.PathLike) else [*map(Path, images)]
    except TypeError:
        raise ArgumentTypeError("demo: takes a list of paths, and the path of a folder") from None
    dev = Device(device)
    inputs = [file for path in paths for file in _files(path)]
    jobs = _jobs(inputs, folder)
    for job in jobs:
        dev.explain(cv.decode, job.source)  # Refuses most bad files before anything is written.

    waiting = iter(jobs)
    with all_or_none(inputs) as files:
        workers = [
            dev.thread(_work, dev, number, waiting, files, name=f"worker {number}")
            for number in range(1, min(_WORKERS, len(jobs)) + 1)
        ]
        results = {result["file"]: result for worker in workers for result in worker.join()}
        dev.synchronize()
        profile = dev.profile()
        reports = [file for name in _REPORTS for file in files_of(profile, folder / name).items()]
        for path, write in reports:
            files.write(path, write)
    return {
        "device": dev.name,
        "span_ns": profile.now_ns,
        "images": [results[job.name] for job in jobs],
        "engines": profile.engines.to_dict("index"),
        "tasks_by_standing": profile.tasks["standing"].value_counts().to_dict(),
        "reports": [str(path) for path, _ in reports],
    }


def _work(dev: Device, number: int, jobs: Iterator[_Job], files: FileSet) -> list[dict[str, Any]]:
    main, side = dev.stream(name=f"photo {number}"), dev.stream(name=f"warp {number}")
    results = []
    for job in jobs:
        try:
            results.append(_process(dev, job, main, side, files))
        except FaultError as fault:
            raise DecodeError(f"decode: {fault.__cause__}") from fault
    return results


def _process(dev: Device, job: _Job, main: Stream, side: Stream, files: FileSet) -> dict[str, Any]:
    photo = cv.decode(job.source, stream=main)
    boxed = cv.letterbox(photo, (_SIDE, _SIDE), value=0)

    side.wait(main.record())
    rotated = cv.warp_affine(boxed, _rotation(15), boxed.size, stream=side)
    cv.normalize(rotated)

    gray = cv.convert(boxed, "gray").numpy()
    dev.compute(_HOST_THRESHOLD_NS, name="threshold")
    mask = dev.image((gray > _midtone(gray)).astype(np.uint8), "gray", stream=main)
    contours = cv.find_contours(mask).numpy()

    pictures = {"letterbox": boxed.numpy(), "rotated": rotated.numpy()}
    pictures["contours"] = _outlined(pictures["letterbox"], contours)
    for result, path in job.outputs.items():
        files.write(path, partial(PIL.Image.fromarray(pictures[result]).save, format="PNG"))
    assert photo.plan is not None
    return {
        "file": job.name,
        "width": photo.width,
        "height": photo.height,
        "decoder": photo.plan.engine,
        "contours": len(contours),
        "outputs": [str(path) for path in job.outputs.values()],
    }


def _rotation(degrees: float) -> list[list[float]]:
    """About the centre, and smaller by enough to keep the corners in view."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    a, b, centre = cos / (cos + sin), sin / (cos + sin), (_SIDE - 1) / 2
    return [[a, b, (1 - a - b) * centre], [-b, a, (1 - a + b) * centre]]


def _midtone(gray: NDArray[Any]) -> float:
    """The mean of the picture, without the black bars around it."""
    return float(gray.sum() / max(1, np.count_nonzero(gray)))


def _outlined(rgb: NDArray[Any], contours: list[NDArray[np.int32]]) -> NDArray[Any]:
    picture: NDArray[Any] = rgb // 2
    for points in contours:
        picture[points[:, 0, 1], points[:, 0, 0]] = (0, 255, 0)
    return picture


def _files(path: Path) -> list[Path]:
    is_folder = os.path.isdir(path)  # noqa: PTH112 - pathlib's raises on too long a name
    return image_files(path) if is_folder else [path]


def _jobs(files: list[Path], folder: Path) -> list[_Job]:
    """Each input with output names of its own, none of which is an input."""
    sources: dict[str, Path | bytes] = {str(file): file for file in files} or {**sample_files()}
    jobs, stems = [], set()
    for name, source in sources.items():
        base = Path(name).stem
        options = (base if n == 1 else f"{base}-{n}" for n in count(1))
        stem = next(option for option in options if option.lower() not in stems)
        stems.add(stem.lower())
        jobs.append(_Job(name, source, {key: folder / f"{stem}_{key}.png" for key in _RESULTS}))
    inputs = {os.path.realpath(file) for file in files}
    for path in [folder / _REPORTS[0], *(path for job in jobs for path in job.outputs.values())]:
        if os.path.realpath(path) in inputs:
            raise ArgumentError(f"demo: it would overwrite its input {str(path)!r}; change --out")
    return jobs
