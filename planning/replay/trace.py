"""A trace in the scheduler's terms, whichever profiler wrote it. Times are in ns."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from topscv_sim.scheduler.core import Machine

COMPUTE, COPY = "compute", "copy"
"""The engines of a real card, which a trace does not tell apart any further."""


class StreamId(NamedTuple):
    device: str
    stream: str


class Part(NamedTuple):
    """An engine packet."""

    name: str
    kind: str
    engine: str
    units: int
    duration_ns: int
    standing: str


class Lowering(NamedTuple):
    """How one of our own tasks ran. `parts[main]` is its work."""

    op: str
    candidate: str | None
    parts: tuple[Part, ...]
    main: int


@dataclass(slots=True, eq=False)
class Op:
    """Work on the device. `kind` is kernel, upload, download, copy or fill.

    `memory` is that on the host's side of a copy, pageable or pinned, if the trace says. An op is
    `given` if work from before the capture decided its start, which so cannot be predicted. It
    `may_wait` if it is its stream's first since a wait whose target the trace does not give.
    """

    name: str
    stream: StreamId
    correlation: int | None
    start_ns: int
    duration_ns: int
    kind: str = "kernel"
    nbytes: int | None = None
    memory: str | None = None
    given: bool = False
    may_wait: bool = False
    lowering: Lowering | None = None

    @property
    def end_ns(self) -> int:
        return self.start_ns + self.duration_ns

    @property
    def engine(self) -> str:
        return COMPUTE if self.kind in ("kernel", "fill") else COPY


@dataclass(slots=True, eq=False)
class Mark:
    """The record of an event."""

    stream: StreamId


@dataclass(slots=True, eq=False)
class Hold:
    """A stream's wait for an event."""

    stream: StreamId
    target: Step | None


@dataclass(slots=True, eq=False)
class Pause:
    """A host callback, which holds its stream."""

    stream: StreamId
    name: str
    duration_ns: int


Step = Op | Mark | Hold | Pause


@dataclass(slots=True, eq=False)
class Call:
    """A host call that puts `steps` on streams, or `blocks`, or both.

    It blocks on its own copy, or on an event, a stream or the device, until the steps that it
    `awaits` have ended. A call that is not `recorded` stands for one that the trace lacks. It
    begins as long after its `anchor` returns as it did in the recording, or with none, as recorded.
    It is `given` if it waited for work from before the capture, and then lasts as recorded. A free
    blocks on the device, and has a `busy_ns` if it was mostly not waiting.

    Our own traces say more: a thread's `busy_ns` without its waits, which call it `follows` within
    one instant, and its spans of another `kind` (compute, sleep, blocked), which are calls here.
    """

    name: str
    thread: str
    correlation: int | None
    start_ns: int
    end_ns: int
    steps: tuple[Step, ...] = ()
    blocks: str | None = None
    awaits: tuple[Step, ...] = ()
    recorded: bool = True
    anchor: Call | None = None
    kind: str = "call"
    busy_ns: int | None = None
    follows: Call | None = None
    given: bool = False

    @property
    def duration_ns(self) -> int:
        return self.end_ns - self.start_ns

    @property
    def ops(self) -> list[Op]:
        return [step for step in self.steps if isinstance(step, Op)]


@dataclass(frozen=True)
class Setup:
    """What our own traces say of their device. `whole` is false if the run went on beyond one."""

    machine: Machine
    profiling: bool
    priorities: dict[str, int]
    threads: tuple[str, ...]
    whole: bool


@dataclass
class Trace:
    """`calls` are in order of start, and `earlier` are the ops launched before the capture.

    An unresolved wait is left out of `calls`, as the trace does not say what it waits for. An
    inferred one has its target from the order of the host's calls. `unclosed` is whether the
    file's array lacks its closing bracket.
    """

    format: str
    device: str
    calls: list[Call]
    earlier: list[Op] = field(default_factory=list)
    unresolved_waits: int = 0
    inferred_waits: int = 0
    setup: Setup | None = None
    unclosed: bool = False

    @cached_property
    def ops(self) -> list[Op]:
        """In order of launch."""
        return self.earlier + [op for call in self.calls for op in call.ops]

    @cached_property
    def streams(self) -> dict[StreamId, str]:
        """Each stream's name on a timeline."""
        if self.setup is not None:
            return {StreamId("0", name): name for name in self.setup.priorities}
        steps = (step for call in self.calls for step in call.steps)
        ids = dict.fromkeys(step.stream for step in (*self.earlier, *steps))
        if len({each.device for each in ids}) > 1:
            return {each: f"device {each.device} stream {each.stream}" for each in ids}
        return {each: f"stream {each.stream}" for each in ids}

    @cached_property
    def fitted_calls(self) -> int:
        """How many calls make the fitted half: at most half of the ops, and half of the time.

        Only the host's calls decide this, so no device time can move it.
        """
        first = next((call for call in self.calls if call.ops), None)
        if self.setup is not None or first is None:
            return 0
        middle_ns, launched = (first.start_ns + self.calls[-1].end_ns) // 2, len(self.earlier)
        for number, call in enumerate(self.calls):
            launched += len(call.ops)
            if 2 * launched > len(self.ops) or call.start_ns > middle_ns:
                return number
        return len(self.calls) - 1

    @property
    def start_ns(self) -> int:
        """0, but for a window of one of our own runs."""
        return 0 if self.earlier else self.calls[0].start_ns

    @property
    def end_ns(self) -> int:
        return max([op.end_ns for op in self.ops] + [call.end_ns for call in self.calls])
