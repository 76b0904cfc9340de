"""The PyTorch profiler's traces: CUDA and ROCm, in the schema of 2021 and in today's."""

import re
from typing import NamedTuple

from topscv_sim.planning.replay import linking
from topscv_sim.planning.replay.events import Event
from topscv_sim.planning.replay.fields import arguments, extent, label, text, whole
from topscv_sim.planning.replay.trace import Call, Hold, Mark, Op, StreamId, Trace

STAGED_BYTES = 64 << 10
"""A pageable upload of up to this size is staged at once, and does not block."""

# Those with `gcu` are what Enflame's build of the profiler calls the same things.
_CALLS = {"cuda_runtime", "cuda_driver", "runtime", "gcu_runtime", "gcu_driver"}
_SYNCS = {"cuda_sync", "gcu_sync"}
_FRAMEWORK = {"cpu_op", "operator", "python_function", "user_annotation"}
_OPS = {
    "kernel": "kernel",
    **dict.fromkeys(("gpu_memcpy", "gcu_memcpy", "memcpy"), "copy"),
    **dict.fromkeys(("gpu_memset", "gcu_memset", "memset"), "fill"),
}
_SYNCHRONIZE = re.compile(r"(Stream|Event|Device|Ctx|Thread)Synchronize")
# Not those named Async, which are ordered in a stream.
_FREE = re.compile(
    r"(cuda|cu|hip|tops)((Mem|Host)?Free(Host|Array|MipmappedArray)?|(Mem)?HostUnregister"
    r"|(Mipmapped)?ArrayDestroy|DeviceReset)(_|$)"
)


class _Sync(NamedTuple):
    """What the profiler knows of a wait or a synchronize. `record` is that call's correlation."""

    stream: StreamId
    record_stream: StreamId | None
    record: int | None


class KinetoReader:
    """Takes events one at a time, and keeps the few kinds that a replay needs."""

    def __init__(self) -> None:
        self.ops: list[Op] = []
        self._calls: list[Call] = []
        self._syncs: dict[int | None, _Sync] = {}
        self._streams: dict[StreamId, StreamId] = {}
        self._marks: dict[int | None, Mark] = {}

    def add(self, event: Event) -> None:
        category = str(event.get("cat")).lower()
        if category in _CALLS:
            start_ns, duration_ns = extent(event)
            name, tid = text(event.get("name")), label(event.get("tid"))
            thread = "main" if tid == label(event.get("pid")) else text(f"thread {tid}")
            self._calls.append(
                Call(name, thread, _correlation(event), start_ns, start_ns + duration_ns)
            )
        elif category in _OPS:
            self.ops.append(self._op(event, _OPS[category]))
        elif category in _SYNCS and (correlation := _correlation(event)) is not None:
            args, stream = arguments(event), self._stream(event)
            target = whole(args.get("wait_on_stream"))
            self._syncs[correlation] = _Sync(
                stream,
                None if target is None else StreamId(stream.device, str(target)),
                whole(args.get("wait_on_cuda_event_record_corr_id")),
            )

    def trace(self, device: str | None) -> Trace:
        calls = self._calls
        earlier = linking.attach_ops(calls, self.ops)
        by_id = {call.correlation: call for call in calls}
        scopes: dict[Call, StreamId] = {}
        waits, unknown_events = [], 0
        for call in calls:
            sync = self._syncs.get(call.correlation)
            if "StreamWaitEvent" in call.name:
                if sync and (mark := self._mark(sync, by_id)):
                    call.steps += (Hold(sync.stream, mark),)
                elif sync or not self._syncs:
                    # Where there are sync records, only a stream that runs nothing lacks them.
                    waits.append(linking.UnknownWait(call.start_ns, sync.stream if sync else None))
            elif match := _SYNCHRONIZE.search(call.name):
                if match[1] != "Event":
                    call.blocks = "stream" if match[1] == "Stream" else "device"
                    scopes |= {call: sync.stream} if sync else {}
                elif sync and (mark := self._mark(sync, by_id)):
                    call.blocks, call.awaits = "event", (mark,)
                else:
                    unknown_events += 1
            elif not call.steps and _FREE.match(call.name):
                call.blocks = "free"
            elif any(_blocks(call, op) for op in call.ops):
                call.blocks = "copy"
        trace = Trace("pytorch", device or "a GPU", calls, earlier, len(waits) + unknown_events)
        return linking.finish(trace, scopes, waits)

    def _mark(self, sync: _Sync, calls: dict[int | None, Call]) -> Mark | None:
        """A record does not name its stream, so it is placed only once something waits for it."""
        if sync.record is None or sync.record_stream is None or sync.record not in calls:
            return None
        if sync.record not in self._marks:
            self._marks[sync.record] = mark = Mark(sync.record_stream)
            calls[sync.record].steps += (mark,)
        return self._marks[sync.record]

    def _op(self, event: Event, kind: str) -> Op:
        name = text(event.get("name"))
        op = Op(name, self._stream(event), _correlation(event), *extent(event), kind)
        if kind != "kernel":
            op.nbytes = whole(arguments(event).get("bytes"))
        if kind == "copy":
            op.kind = "upload" if "HtoD" in name else "download" if "DtoH" in name else "copy"
            op.memory = "pageable" if "Pageable" in name else "pinned" if "Pinned" in name else None
        return op

    def _stream(self, event: Event) -> StreamId:
        args = arguments(event)
        stream = label(args.get("stream", event.get("tid"))).removeprefix("stream ")
        key = StreamId(label(args.get("device", event.get("pid"))), stream)
        return self._streams.setdefault(key, key)


def is_pytorch(category: str) -> bool:
    """Whether PyTorch's profiler writes it for the host's side of a run."""
    return category.lower() in _CALLS | _FRAMEWORK


def other_runtime(category: str) -> bool:
    """Whether it holds the calls of a device that is not read, as `xpu_runtime` does."""
    name = category.lower()
    return name.endswith(("_runtime", "_driver", "hpu_op")) and name not in _CALLS


def blocks_by_name(call: Call) -> bool:
    """Whether a copy to or from the host blocks whatever its memory, as `cudaMemcpy` does."""
    return "Memcpy" in call.name and "Async" not in call.name


def _blocks(call: Call, op: Op) -> bool:
    if "Memcpy" not in call.name:
        return False  # A copy inside a graph never blocks.
    if op.kind == "copy":
        return "WithStream" in call.name
    if op.memory == "pageable" and (op.kind == "download" or (op.nbytes or 0) > STAGED_BYTES):
        return True
    return op.kind in ("upload", "download") and blocks_by_name(call)


def _correlation(event: Event) -> int | None:
    return whole(arguments(event).get("correlation"))
