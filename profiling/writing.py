"""Writing files so that a failure leaves the earlier ones whole, and no input is replaced."""

import errno
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO, NamedTuple

from topscv_sim._errors import FileError


class _FileSet(NamedTuple):
    """`drafts` gives the file that each is to replace."""

    inputs: list[Path]
    drafts: dict[Path, Path]


_OPEN_SET: ContextVar[_FileSet | None] = ContextVar("files being written together", default=None)


@contextmanager
def all_or_none(inputs: Iterable[Path] = ()) -> Iterator[_FileSet]:
    """What is written inside takes its place only at the end, and may not replace those files."""
    if outer := _OPEN_SET.get():
        outer.inputs.extend(inputs)
        yield outer
        return
    files = _FileSet(list(inputs), {})
    token = _OPEN_SET.set(files)
    try:
        yield files
        for draft, target in files.drafts.items():
            with _refusals_reported(str(target)):
                draft.replace(target)
    finally:
        _OPEN_SET.reset(token)
        for draft in files.drafts:
            with suppress(OSError):
                draft.unlink()


def write_atomically(path: str | os.PathLike[str], write: Callable[[BinaryIO], object]) -> None:
    """Put what `write` writes at `path`, all or nothing, making any folders that are missing.

    A replaced file keeps its permissions, and a symbolic link keeps pointing at it. What the
    system refuses is a `FileError`. Any other error from `write` passes through.
    """
    name = os.fspath(path)
    if "\0" in name:
        raise FileError(f"cannot write {name!r}: a path cannot hold a null character")
    with all_or_none() as files, _refusals_reported(name):
        target = Path(os.path.realpath(name))
        if target.is_dir():
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
        if target.exists() and any(
            read.exists() and target.samefile(read) for read in files.inputs
        ):
            raise FileExistsError(errno.EEXIST, "it is an input. Write somewhere else")
        # Where a file is in the folder's place, opening says "Not a directory", which is clearer.
        with suppress(FileExistsError):
            target.parent.mkdir(parents=True, exist_ok=True)
        # Not `tempfile`, whose files ignore the umask and are private to their owner.
        draft = target.parent / f".{os.urandom(8).hex()}.tmp"
        with draft.open("xb") as file:
            files.drafts[draft] = target
            write(file)
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)


@contextmanager
def _refusals_reported(name: str) -> Iterator[None]:
    try:
        yield
    except FileError:
        raise
    except (OSError, UnicodeEncodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise FileError(f"cannot write {name!r}: {cause}") from error
