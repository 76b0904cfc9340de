"""Which of a folder's files are ours to replace: those that are still as a command wrote them."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

LIST_NAME = ".topscv-sim.json"
"""In each folder that a command writes into: the SHA-256 of every file that it wrote, by name."""

# A folder that has no list is known by the first two files that one of the commands writes.
_SETS = (
    "result.json timeline.png trace.json report.html engines.csv stages.csv sources.csv "
    "goals.csv costs.csv",
    "result.json points.csv report.html bounds.csv sensitivity.csv costs.csv timeline.png "
    "trace.json",
    "result.json sweep.png report.html rows.csv",
    "result.json changes.csv report.html",
    "result.json fit.png parameters.csv rows.csv check.csv",
    "result.json replay.png report.html trace.json ops.csv blocking.csv",
    "result.json calibration.png profile.yaml fits.csv skipped.csv left_out.csv check.csv",
    "tasks.packets.csv timeline.png trace.json tasks.csv tasks.host.csv *_letterbox.png "
    "*_rotated.png *_contours.png",
)
_PLOT_OF_A_PROFILE = ".calibration.png"


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def written_in(folder: Path) -> dict[str, str]:
    """The digest that each of our files had when it was written, by name."""
    try:
        return dict(json.loads((folder / LIST_NAME).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {path.name: digest(path) for path in _unlisted(folder) if path.is_file()}


def refusal(path: Path, written: dict[str, str]) -> str | None:
    """Why the file at `path` may not be replaced. An empty one has nothing to lose."""
    if not path.exists() or not path.stat().st_size:
        return None
    if path.name not in written:
        return "a file is there that topscv-sim did not write"
    if written[path.name] != digest(path):
        return "it has been changed since topscv-sim wrote it"
    return None


def _unlisted(folder: Path) -> Iterator[Path]:
    for names in map(str.split, _SETS):
        if all((folder / name).is_file() for name in names[:2]):
            yield from (path for name in names for path in folder.glob(name))
    for plot in folder.glob(f"*{_PLOT_OF_A_PROFILE}"):
        stem = plot.name.removesuffix(_PLOT_OF_A_PROFILE)
        yield from (plot, *(folder / f"{stem}.{suffix}" for suffix in ("yaml", "yml", "json")))
