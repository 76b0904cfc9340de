"""Traces in the PyTorch profiler's format, from a card worked out in closed form.

It shares no code with the scheduler. Times are whole microseconds.
"""

import gzip
import json
from collections import defaultdict
from decimal import Decimal
from itertools import count

from support.shared import shared_path

EPOCH_US = 1_700_000_000_000_000
LATENCY, GAP, SYNC, STAGING = 3, 1, 6, 50
ON_DEVICE = {"kernel", "gpu_memcpy", "gpu_memset", "memcpy", "memset"}


class Card:
    """Each call is made by `thread`, as soon as the one before it returned."""

    def __init__(self, *, call_us=10, queue_depth=None, sync_records=True):
        self.now, self.thread, self.events = 0, 1, []
        self._call_us, self._queue_depth, self._sync_records = call_us, queue_depth, sync_records
        self._ids = count(100)
        self._free = defaultdict(int)
        self._ends = defaultdict(list)

    def think(self, us):
        self.now += us

    def backlog(self, us, stream=7):
        """Work that the trace does not show."""
        self._free[stream] = self.now + us

    def launch(self, name, us, stream=7):
        start, ends = self.now, self._ends[stream]
        if self._queue_depth and len(ends) >= self._queue_depth:
            self.now = max(self.now, ends[-self._queue_depth])
        self.now += self._call_us
        self._op("kernel", name, us, stream, self._call("cudaLaunchKernel", start))

    def graph(self, *durations_us, rest_us=0):
        """The call goes on for `rest_us` after it has submitted the graph."""
        start, self.now, correlation = self.now, self.now + self._call_us, next(self._ids)
        for us in durations_us:
            self._op("kernel", "node", us, 7, correlation)
        self.now += rest_us
        self._call("cudaGraphLaunch", start, correlation)

    def host_call(self, name, us):
        start, self.now = self.now, self.now + us
        self._call(name, start)

    def free(self, name="cudaFree", us=80):
        self.host_call(name, max([self.now, *self._free.values()]) - self.now + us)

    def copy(self, name, us, nbytes, stream=7):
        start, upload = self.now, "HtoD" in name
        blocks = "Pageable" in name and (nbytes > 65536 or not upload)
        self.now += STAGING if blocks and upload else self._call_us
        correlation = next(self._ids)
        self._op("gpu_memcpy", f"Memcpy {name}", us, stream, correlation, bytes=nbytes)
        if blocks:
            self.now = self._free[stream] + SYNC
        self._call("cudaMemcpyAsync", start, correlation)

    def record(self, stream=7):
        start, self.now = self.now, self.now + 2
        return stream, self._call("cudaEventRecord", start), self._free[stream]

    def wait(self, stream, event):
        start, self.now = self.now, self.now + 2
        self._free[stream] = max(self._free[stream], event[2])
        self._sync(self._call("cudaStreamWaitEvent", start), stream, event)

    def synchronize(self, stream=None, event=None):
        start, what, end = self.now, "Device", max(self._free.values(), default=0)
        if stream is not None:
            what, end = "Stream", self._free[stream]
        if event is not None:
            what, end = "Event", event[2]
        self.now = max(self.now, end) + SYNC
        self._sync(self._call(f"cuda{what}Synchronize", start), stream or -1, event)

    def save(self, path):
        return save(path, {"schemaVersion": 1, "traceEvents": self.events})

    def _op(self, category, name, us, stream, correlation, **args):
        start = max(self.now + LATENCY, self._free[stream] + GAP)
        self._free[stream] = start + us
        self._ends[stream].append(start + us)
        args |= {"device": 0, "stream": stream, "correlation": correlation}
        self._add(category, name, 0, stream, start, us, args)

    def _call(self, name, start, correlation=None):
        correlation = correlation or next(self._ids)
        args = {"correlation": correlation}
        self._add("cuda_runtime", name, 1, self.thread, start, self.now - start, args)
        return correlation

    def _sync(self, correlation, stream, event):
        args = {"device": 0, "stream": stream, "correlation": correlation}
        if event is not None:
            args |= {"wait_on_stream": event[0], "wait_on_cuda_event_record_corr_id": event[1]}
        if self._sync_records:
            self._add("cuda_sync", "Sync", 0, stream, self.now, 0, args)

    def _add(self, category, name, pid, tid, start, us, args):
        ids = {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid}
        self.events.append(ids | {"ts": EPOCH_US + start, "dur": us, "args": args})


def training(card=None, *, gemm_us=400, memory="Pageable", steps=6):
    """Two streams and two threads, with every kind of wait."""
    card = card or Card()
    for _ in range(steps):
        card.thread = 1
        card.copy(f"HtoD ({memory} -> Device)", 300, 4 << 20)
        for _ in range(3):
            card.think(20)
            card.launch("tiny", 2, stream=9)
        for _ in range(4):
            card.launch("void gemm<float[4]>", gemm_us)
            card.launch("relu", 30)
        card.thread = 2
        card.think(15)
        card.wait(9, card.record())
        card.launch("allreduce", 500, stream=9)
        reduced = card.record(9)
        card.graph(20, 30)
        card.thread = 1
        card.synchronize(7)
        card.synchronize(event=reduced)
        card.launch("optimizer", 100)
        card.copy(f"DtoH (Device -> {memory})", 2, 8)
        card.synchronize()
        card.think(100)
    return card


def starts(result, column):
    return result.tables()["ops"][f"{column}_start_ns"].tolist()


def assert_exact(result):
    assert starts(result, "predicted") == starts(result, "recorded")
    assert result["predicted_span_ns"] == result["recorded_span_ns"]
    assert (result["queue_error"], result["blocking_error"]) == (0, 0)


def save(path, data):
    path.write_text(json.dumps(data), encoding="utf-8")
    return path


def real_trace(name):
    return shared_path(f"data/traces/{name}.json.gz")


def load(path):
    """Fractions stay text, as floats would lose the nanoseconds of an epoch."""
    return json.loads(gzip.decompress(path.read_bytes()), parse_float=str)


def capture(data, start, end, *, earlier_ops):
    """What a profiler holds that ran from one share of a trace's launches to another.

    Ops launched before it are lost, or with `earlier_ops` kept if they start after it. A PyTorch
    capture begins as a server's does, with a synchronize on an event from before it.
    """
    events = data if isinstance(data, list) else data["traceEvents"]
    linked = [event for event in events if event.get("ph") == "X" and _link(event) is not None]
    op_links = {_link(event) for event in linked if _is_on_device(event)}
    calls = [event for event in linked if _is_call(event)]
    launches = sorted(Decimal(call["ts"]) for call in calls if _link(call) in op_links)
    first, last = (launches[round(share * (len(launches) - 1))] for share in (start, end))
    inside = {_link(call) for call in calls if first <= Decimal(call["ts"]) <= last}
    before = {_link(call) for call in calls if Decimal(call["ts"]) < first} - inside
    kept = [
        event
        for event in linked
        if _link(event) in inside
        or (earlier_ops and _link(event) in before and Decimal(event["ts"]) >= first)
    ]
    if isinstance(data, dict):
        wait = {"name": "cudaEventSynchronize", "ts": str(first - 10), "dur": 2, "args": {}}
        kept.append(next(call for call in calls if _link(call) in inside) | wait)
    return kept


def _link(event):
    args = event.get("args", {})
    return args.get("correlation", args.get("connection_id"))


def _is_on_device(event):
    return "Task Type" in event["args"] or str(event.get("cat")).lower() in ON_DEVICE


def _is_call(event):
    return str(event.get("cat")).lower().endswith(("runtime", "driver")) or "@" in event["name"]
