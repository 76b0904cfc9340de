"""Standard output and error that cannot fail a command, whose exit status 1 means a verdict."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO

from topscv_sim.common.errors import FileError


class _Guarded:
    """After the first `error`, what is written goes nowhere."""

    def __init__(self, stream: TextIO | None) -> None:
        self.error: OSError | None = None
        self._stream = stream or io.StringIO()  # It is None if it was closed from the start.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except OSError as error:
            self.error = self.error or error
            # Or Python would fail again on what is still buffered, as it exits.
            with suppress(OSError), open(os.devnull, "w") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._stream.fileno())


@contextmanager
def guarded_error() -> Iterator[None]:
    with redirect_stderr(_Guarded(sys.stderr)):
        yield


@contextmanager
def guarded_output() -> Iterator[None]:
    """A reader that leaves early, as `head` does, is no error. A full disk is, in the end."""
    output = _Guarded(sys.stdout)
    try:
        with redirect_stdout(output):
            yield
    finally:
        output.flush()
        if output.error and not isinstance(output.error, BrokenPipeError):
            raise FileError(f"cannot write standard output: {output.error.strerror}") from None
