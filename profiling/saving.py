"""Which files a path's suffix stands for."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from topscv_sim.common.errors import ArgumentError, ArgumentTypeError
from topscv_sim.formats.spreadsheet import write_csv
from topscv_sim.formats.writing import all_or_none, write_atomically
from topscv_sim.profiling.chrome_trace import write_trace

if TYPE_CHECKING:
    from topscv_sim.profiling.profile import Profile

_Files = dict[Path, Callable[[BinaryIO], object]]


def save(profile: Profile, path: str | os.PathLike[str]) -> list[Path]:
    """Write the files that `path` stands for, all of them or none, and list them."""
    try:
        path = Path(path)
    except TypeError:
        raise ArgumentTypeError(f"save: takes a path, not {type(path).__name__}") from None
    files_of = _FORMATS.get(path.suffix.lower())
    if files_of is None:
        raise ArgumentError(
            f"save: cannot tell what to write to {str(path)!r}; "
            f"the name must end in one of {', '.join(_FORMATS)}"
        )
    files = files_of(profile, path)
    with all_or_none():
        for file, write in files.items():
            write_atomically(file, write)
    return list(files)


def _picture(profile: Profile, path: Path) -> _Files:
    from topscv_sim.profiling import timeline  # matplotlib is slow to import

    return {path: partial(timeline.plot(profile._run).write, format=path.suffix[1:].lower())}


def _report(profile: Profile, path: Path) -> _Files:
    from topscv_sim.profiling.reporting import blocks as profile_page

    return {path: partial(profile_page.write, profile)}


def _trace(profile: Profile, path: Path) -> _Files:
    return {path: partial(write_trace, profile._run)}


def _tables(profile: Profile, path: Path) -> _Files:
    return {
        path: partial(write_csv, profile.tasks),
        path.with_suffix(f".packets{path.suffix}"): partial(write_csv, profile.packets),
        path.with_suffix(f".host{path.suffix}"): partial(write_csv, profile.host),
    }


_FORMATS = {
    ".png": _picture,
    ".svg": _picture,
    ".pdf": _picture,
    ".json": _trace,
    ".csv": _tables,
    ".html": _report,
}
