"""Finished work on disk, a file for each piece. Trouble with it only ever costs time."""

import os
import platform
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import numpy as np

from topscv_sim.common.checks import brief
from topscv_sim.common.errors import ArgumentError, ArgumentTypeError, FileError
from topscv_sim.formats.writing import write_atomically
from topscv_sim.planning.execution import identity

T = TypeVar("T")

CacheChoice = bool | str | os.PathLike[str]
"""Whether to use the user's cache, or else a folder to use."""

VARIABLE = "TOPSCV_SIM_CACHE"
MAX_BYTES = 2**30

_LARGEST_ENTRY = 1 / 8
# Counting small files as this large bounds their number, and so the time to list them.
_SMALLEST_ENTRY_BYTES = 2**15
_SUFFIX = ".topscv"
_ENTRY = re.compile(r"[0-9a-f]{64}" + re.escape(_SUFFIX))
_SEAL_BYTES = sha256().digest_size


def folder_for(choice: CacheChoice) -> Path | None:
    if choice is False:
        return None
    if choice is True:
        choice = os.environ.get(VARIABLE) or _usual_folder()
        if choice.lower() in ("off", "0", "false", "no"):
            return None
    if not isinstance(choice, str | os.PathLike):
        raise ArgumentTypeError(f"cache is True, False or a folder, not {brief(choice)}")
    if not os.fspath(choice):
        raise ArgumentError("cache is True, False or a folder, not ''")
    return Path(os.path.expanduser(choice))  # noqa: PTH111 - pathlib's raises on an unknown user


def _usual_folder() -> str:
    from platformdirs import user_cache_dir

    return user_cache_dir("topscv-sim", appauthor=False)


class Cache:
    """Bytes by key, for this build alone. Any number of processes may share a folder.

    With no `folder` it keeps nothing. `warn` is told, once, if the folder cannot be written.
    """

    def __init__(self, folder: Path | None, warn: Callable[[str], None]) -> None:
        self.folder = folder
        self._warn = warn
        self._writable = True
        self._added_bytes = 0
        self._salt = folder and _all_but_the_model()

    def get(self, key: object, read: Callable[[bytes], T]) -> T | None:
        """None unless the entry is there and whole."""
        if self.folder is None:
            return None
        path = self._path(self.folder, key)
        try:
            if not path.is_file() or path.stat().st_size > MAX_BYTES:
                return None
            with path.open("rb") as file:
                seal, data = file.read(_SEAL_BYTES), file.read()
            value = read(data) if seal == _seal(path, data) else None
        except (OSError, ValueError, LookupError, TypeError, EOFError):
            return None
        with suppress(OSError):
            os.utime(path)
        return value

    def put(self, key: object, write: Callable[[], bytes]) -> None:
        if self.folder is None or not self._writable:
            return
        path, data = self._path(self.folder, key), write()
        if len(data) > _LARGEST_ENTRY * MAX_BYTES:
            return
        try:
            with suppress(OSError, ValueError):
                path.unlink()  # A link in its place would be written through.
            write_atomically(path, lambda file: file.writelines((_seal(path, data), data)))
        except FileError as error:
            self._writable = False
            self._warn(
                f"Results are not being stored in {self.folder} ({str(error).rpartition(': ')[2]})"
                ", so this study cannot resume. Name another folder with --cache."
            )
            return
        self._added_bytes += max(len(data), _SMALLEST_ENTRY_BYTES)
        if self._added_bytes > _LARGEST_ENTRY * MAX_BYTES:
            self.trim()

    def trim(self) -> None:
        """Delete what has gone unused for longest, down to the limit. Others' files are safe."""
        if self.folder is None or not self._added_bytes:
            return
        self._added_bytes = 0
        entries = []
        with suppress(OSError), os.scandir(self.folder) as listing:
            for entry in listing:
                with suppress(OSError):
                    if _ENTRY.fullmatch(entry.name):
                        status = entry.stat()
                        entries.append((status.st_mtime_ns, status.st_size, entry.name))
        total_bytes = 0
        for _, size, name in sorted(entries, reverse=True):
            total_bytes += max(size, _SMALLEST_ENTRY_BYTES)
            if total_bytes > MAX_BYTES:
                with suppress(OSError):
                    (self.folder / name).unlink()

    def _path(self, folder: Path, key: object) -> Path:
        return folder / (sha256(repr((self._salt, key)).encode()).hexdigest() + _SUFFIX)


def _all_but_the_model() -> tuple[object, ...]:
    """Another Python or library may round a sum or an interval differently."""
    import scipy

    system = (sys.version, sys.platform, platform.machine())
    return (identity.BUILD, *system, np.__version__, scipy.__version__)


def _seal(path: Path, data: bytes) -> bytes:
    """Covers the name too, so that one entry cannot pass for another."""
    digest = sha256(path.name.encode())
    digest.update(data)
    return digest.digest()
