"""A scenario with every op planned and costed. Answers read it; simulators read its tables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from topscv_sim.backends.plan import Plan
from topscv_sim.planning.scenario.scenario_file import Source, Stage
from topscv_sim.planning.scenario.tables import NEVER, NONE, Run
from topscv_sim.scheduler.records import Machine

_FOR_EVER_NS = 10**16


class CostUse(NamedTuple):
    """A figure that an answer rests on. `caution` says where it is used beyond its source."""

    standing: str
    source: str
    caution: str | None = None


@dataclass(frozen=True, eq=False)
class Call:
    """A registered op on one shape and one backend, which takes `share` of that op's frames.

    `output_bytes` is what it allocates for its result, and `session` marks a video decode.
    """

    name: str
    share: float
    plan: Plan
    main: int
    output_bytes: int
    session: bool


@dataclass(frozen=True, eq=False)
class Timed:
    """An op that runs once for a batch: on an engine or, where that is None, on its worker.

    `means_ns[n]` is its mean time for a batch of n.
    """

    name: str
    op: str
    engine: str | None
    units: int
    means_ns: tuple[float, ...]
    distribution: str
    spread: float
    standing: str


Step = Timed | tuple[Call, ...]


@dataclass(eq=False)
class Visit:
    """A stage as frames of one kind meet it. A source has one too, with `stage` -1 and no steps.

    `steps` index the model's. For the rest, see `tables.Visit`.
    """

    stage: int
    steps: range = range(0)
    output_step: int | None = None
    output_bytes: int = 0
    skipped_steps: int = 0
    next: tuple[Visit, ...] = ()
    bypass: Visit | None = None
    joins_ahead: tuple[int, ...] = ()
    passing: Visit | None = None


def reached_from(*visits: Visit) -> list[Visit]:
    """These and all that follow them, in the order of their stages."""
    found, seen = list(visits), set(visits)
    for visit in found:
        onward = dict.fromkeys((*visit.next, *(visit.passing.next if visit.passing else ())))
        new = [following for following in onward if following not in seen]
        seen.update(new)
        found += new
    return sorted(found, key=lambda visit: visit.stage)


@dataclass(frozen=True)
class SourceModel:
    """`entries` has a visit for each kind of input, and its share. `kinds` names each."""

    name: str
    settings: Source
    entries: tuple[tuple[float, Visit], ...]
    kinds: tuple[str, ...]
    times_ns: tuple[int, ...]
    goal: Mapping[str, int]
    session_bytes: int

    @property
    def end_ns(self) -> int | None:
        """When it has captured its last frame, if it ever has."""
        settings = self.settings
        last_ns = settings.start + self.times_ns[-1] + 1 if settings.pattern.ends else None
        return min(filter(None, (settings.stop, last_ns)), default=None)

    def is_on(self, time_ns: int) -> bool:
        return self.settings.start <= time_ns < (self.end_ns or NEVER)

    @property
    def endless(self) -> bool:
        """Whether its frames keep coming, however far behind the card is."""
        return self.end_ns is None and not self.settings.pattern.closed


@dataclass(frozen=True)
class StageModel:
    """`feeders` are the sources that reach it. A buffer of its pool has `buffer_bytes`."""

    name: str
    settings: Stage
    feeders: tuple[int, ...]
    workers: int
    buffer_bytes: int
    model_bytes: int

    @property
    def goal(self) -> Mapping[str, int]:
        return self.settings.goal.limits_ns if self.settings.goal else {}

    @property
    def queues(self) -> int:
        shared = self.settings.workers is not None and self.settings.pinned is None
        return 1 if shared else self.workers

    @property
    def sheds(self) -> bool:
        queue = self.settings.queue
        return queue.full != "block" or queue.max_age is not None


@dataclass(frozen=True)
class Model:
    """Stages are in an order in which frames only move forward.

    `resources` names what each engine counts as when it is the limit: itself, `host` or `link`.
    `unloaded_ns` is at least the latency of a frame that never waits. `expected_items` counts a
    replication's frames at each stage that they pass.
    """

    name: str
    device: str
    machine: Machine
    resources: Mapping[str, str]
    sources: tuple[SourceModel, ...]
    stages: tuple[StageModel, ...]
    visits: tuple[Visit, ...]
    steps: tuple[Step, ...]
    costs: Mapping[str, CostUse] = field(default_factory=dict)
    profiling: bool = True
    seed: int = 1
    replications: int = 1
    duration_ns: int = 0
    warmup_ns: int = 0
    expected_frames: int = 0
    expected_items: int = 0
    unloaded_ns: int = 0

    def steps_of(self, visit: Visit) -> tuple[Step, ...]:
        return self.steps[visit.steps.start : visit.steps.stop]

    def shortened(self, share: float) -> Model:
        return replace(
            self,
            duration_ns=round(self.duration_ns * share),
            warmup_ns=round(self.warmup_ns * share),
            expected_frames=round(self.expected_frames * share),
            expected_items=round(self.expected_items * share),
        )

    def cut_to(self, items: int) -> Model:
        """Shortened to about so many items, if it has more and is steady."""
        share = items / max(1, self.expected_items)
        return self.shortened(share) if share < 1 and self.steady else self

    @property
    def steady(self) -> bool:
        """Whether all sources are on all the time, so that a shorter run is like a longer one."""
        return not any(source.settings.start or source.end_ns for source in self.sources)

    @cached_property
    def run(self) -> Run:
        machine = self.machine
        return Run(
            self.duration_ns,
            self.warmup_ns,
            self.duration_ns + self._patience_ns,
            self.expected_frames,
            self.profiling,
            machine.api_call_ns,
            machine.delivery_ns,
            machine.dispatch_ns,
            machine.debug_packet_ns,
            machine.sync_ns,
            min(machine.queue_depth or NEVER, NEVER),
            NONE if machine.cores is None else list(machine.engines).index(machine.cores),
        )

    @property
    def _patience_ns(self) -> int:
        """How long after the run's end a measured frame is clearly late."""
        if self.runs_dry:
            return _FOR_EVER_NS
        half_ns, goal_ns = (self.duration_ns - self.warmup_ns) // 2, max(self.goals_ns, default=0)
        return min(max(half_ns, 2 * goal_ns, 10 * self.unloaded_ns), NEVER // 8)

    @property
    def goals_ns(self) -> list[int]:
        judged: list[SourceModel | StageModel] = [*self.sources, *self.stages]
        return sorted({limit for each in judged for limit in each.goal.values()})

    @property
    def runs_dry(self) -> bool:
        """Whether every source has ended by the end of the run."""
        return all(s.end_ns is not None and s.end_ns <= self.duration_ns for s in self.sources)

    @property
    def has_phases(self) -> bool:
        """Whether cameras keep, for a whole run, a chance distance from each other."""
        periodic = [s.settings for s in self.sources if s.settings.pattern.has_phases]
        return sum(s.count for s in periodic) > 1 and any(s.phase == "random" for s in periodic)

    @property
    def is_random(self) -> bool:
        return any(map(self.varies, self.sources))

    def varies(self, source: SourceModel) -> bool:
        """Whether the work that it offers varies by chance, beyond phases and bounded jitter."""
        if source.settings.pattern.random or len(source.entries) > 1:
            return True
        visits = reached_from(*source.entries[0][1].next)
        fan_outs = [self.stages[visit.stage].settings.fan_out for visit in visits]
        return any(f and (f.distribution != "constant" or f.crowd) for f in fan_outs) or any(
            step.distribution != "constant"
            if isinstance(step, Timed)
            else len(step) > 1 or step[0].plan.jitters
            for visit in visits
            for step in self.steps_of(visit)
        )

    @property
    def fixed_bytes(self) -> dict[str, int]:
        """The memory that is taken before the first frame, by its use."""
        return {
            "sessions": sum(s.session_bytes * s.settings.count for s in self.sources),
            "models": sum(stage.model_bytes for stage in self.stages),
            "pools": sum(stage.buffer_bytes * (stage.settings.pool or 0) for stage in self.stages),
        }
