"""One op call, from a user's arguments to its result."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

from topscv_sim._context import Context
from topscv_sim._data import Data, Image
from topscv_sim._executor import Planned
from topscv_sim._launch import Operand, plan, task_name
from topscv_sim._stream import Stream, queue_of
from topscv_sim.backends.hardware.hardware import Hardware
from topscv_sim.backends.op import Op
from topscv_sim.backends.specs import FileSpec, NoInput
from topscv_sim.backends.strategy import Executable
from topscv_sim.common import checks
from topscv_sim.common.checks import blaming
from topscv_sim.common.errors import (
    INVALID_ARGUMENT,
    ArgumentError,
    ArgumentTypeError,
    Error,
    missing,
)
from topscv_sim.formats.image_header import read_header
from topscv_sim.formats.reading import read_bytes
from topscv_sim.scheduler import stream as scheduled

D = TypeVar("D", bound=Data[Any])

Source = str | os.PathLike[str] | bytes | bytearray | memoryview

NO_INPUT = NoInput()


class Call:
    """An op and its inputs, on a stream: by default the one that last wrote the first of them."""

    def __init__(
        self,
        op: Op,
        source: object,
        stream: Stream | None,
        context: Context | None = None,
        more: Sequence[object] = (),
    ) -> None:
        """An input is data on the card, or an `Operand` on the host.

        `source` is the first, or `NO_INPUT`, and `more` are the others.
        """
        self._op = op
        self._inputs = [_input(op, each) for each in (source, *more) if each is not NO_INPUT]
        on_card = [each for each in self._inputs if isinstance(each, Data)]
        self._probing = isinstance(stream, _Probe)
        if isinstance(stream, _Probe):
            context, stream = context or stream._context, stream if stream.given else None
        if on_card:
            self._context = context or on_card[0]._context
            self._queue: scheduled.Stream = on_card[0]._allocation(op.name).home_stream
        else:
            self._context = context or context_of(stream, op.name, "it has no input on a device")
            self._queue = self._context.scheduler.default_stream
        if any(each._context is not self._context for each in on_card):
            raise ArgumentError(f"{op.name}: the input belongs to another device")
        if stream is not None:
            self._queue = queue_of(stream, self._context, op.name)

    @property
    def hardware(self) -> Hardware:
        return self._context.hardware

    def plan(
        self, arguments: Mapping[str, object], outs: Sequence[object], backend: str | None
    ) -> Executable:
        return self._planned(arguments, outs, backend, None, False).executable

    def run(
        self,
        kind: type[D],
        arguments: Mapping[str, object],
        out: D | None,
        backend: str | None,
        name: str | None,
        *,
        blocking: bool = False,
    ) -> D:
        """Plan and launch an op with one result, which is `out`, or else a new `kind`."""
        outs = [] if out is None else [out]
        (result,) = self.run_all(arguments, outs, backend, name, blocking=blocking)
        return cast(D, result)

    def run_all(
        self,
        arguments: Mapping[str, object],
        outs: Sequence[Data[Any]],
        backend: str | None,
        name: str | None,
        *,
        blocking: bool = False,
    ) -> list[Data[Any]]:
        """Plan, and then launch or join a graph. The results are `outs`, or else new ones."""
        planned = self._planned(arguments, outs, backend, name, blocking)
        used = [source.allocation for source in planned.sources if source.allocation]
        used += [out._allocation(self._op.name) for out in outs]
        capturing = self._context.captures.get(self._queue)
        graphs: set[Any] = {capturing, *(allocation.graph for allocation in used)} - {None}
        if not graphs:
            return planned.launch(self._queue)
        if len(graphs) > 1:
            raise ArgumentError(f"{self._op.name}: its data and its stream belong to two graphs")
        results: list[Data[Any]] = graphs.pop()._add(planned, captured=capturing is not None)
        return results

    def _planned(
        self,
        arguments: Mapping[str, object],
        outs: Sequence[Any],
        backend: str | None,
        name: str | None,
        blocking: bool,
    ) -> Planned:
        op, context, queue = self._op, self._context, self._queue
        for out in outs:
            if not isinstance(out, Data):
                kind = type(out).__name__
                raise ArgumentTypeError(f"{op.name}: out must be on the device, not {kind}")
            if out._context is not context:
                raise ArgumentError(f"{op.name}: out belongs to another device")
            if isinstance(out, Image) and arguments.get("format", "") is None:
                arguments = {**arguments, "format": out.format}
        sources = [x._operand(op.name) if isinstance(x, Data) else x for x in self._inputs]
        targets = [out._operand(op.name) for out in outs]
        executable = plan(context, op, sources, arguments, backend, queue, targets)
        name = task_name(op.name, name)
        planned = Planned(context, op, executable, backend, queue, sources, outs, name, blocking)
        if self._probing:
            raise _Probed(planned)
        return planned


class _Probe(Stream):
    """Given as `stream=`, it stops an op's function once the call is planned."""

    def __init__(self, context: Context, stream: object, who: str) -> None:
        self.given = stream is not None
        default = context.scheduler.default_stream
        super().__init__(context, queue_of(stream, context, who) if self.given else default)


class _Probed(BaseException):
    """Carries a `Planned` out of an op's function."""


def planned_call(
    context: Context,
    function: Callable[..., object],
    args: Sequence[object],
    kwargs: Mapping[str, object],
    who: str,
) -> Planned:
    """What an op's function would launch. Every error that comes of it has a status."""
    bound_arguments(inspect.signature(function), args, kwargs, f"{who}: {function.__name__}")
    try:
        function(*args, **{**kwargs, "stream": _Probe(context, kwargs.get("stream"), who)})
    except _Probed as probed:
        planned: Planned = probed.args[0]
        return planned
    except Error as error:
        error.status = error.status or INVALID_ARGUMENT
        raise
    raise AssertionError(f"{function.__name__} made no call")


def bound_arguments(
    signature: inspect.Signature, args: Sequence[object], kwargs: Mapping[str, object], who: str
) -> dict[str, Any]:
    """By name and in order, with the defaults."""
    try:
        bound = signature.bind(*args, **kwargs)
    except TypeError as error:
        kind = missing if str(error).startswith("missing") else ArgumentTypeError
        raise kind(f"{who}: {error}") from None
    bound.apply_defaults()
    return dict(bound.arguments)


def _input(op: Op, source: object) -> Data[Any] | Operand:
    if isinstance(source, Data | Operand):
        return source
    raise (missing if source is None else ArgumentTypeError)(
        f"{op.name}: takes an image or a tensor on a device, not {type(source).__name__}. "
        "Upload an array with dev.image or dev.tensor, or read a file with cv.decode."
    )


def context_of(stream: object, who: str, why: str) -> Context:
    """The device of a call that has nothing but its stream to name one."""
    if not isinstance(stream, Stream):
        raise (missing if stream is None else ArgumentTypeError)(
            f"{who}: {why}, so give it a stream=, not {checks.brief(stream)}"
        )
    return stream._context


def file_operand(source: object, context: Context) -> Operand:
    """A file's bytes, with its header read."""
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    with blaming("decode"):
        if path is not None:
            data = read_bytes(Path(path), context.host_limit_bytes)
        elif isinstance(source, bytes | bytearray | memoryview):
            data = bytes(source)
        else:
            raise (missing if source is None else ArgumentTypeError)(
                f"takes a path or the bytes of a file, not {checks.brief(source)}"
            )
        with blaming(path and repr(path)):
            return Operand(FileSpec(read_header(data)), lambda: data, path=path)
