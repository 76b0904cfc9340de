"""The verdict on a set of replications."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from topscv_sim.planning.analysis import statistics
from topscv_sim.planning.analysis.backlog import Growth, Trend, trend
from topscv_sim.planning.analysis.demand import MEMORY, Demand, demand, offered_rate
from topscv_sim.planning.analysis.latencies import Latencies, Values
from topscv_sim.planning.analysis.statistics import Estimate
from topscv_sim.planning.scenario.model import Model
from topscv_sim.planning.simulation.frame_log import SECTIONS, section_of
from topscv_sim.planning.simulation.measuring import BACKLOG, COMPLETED, OFFERED, SKIPPED, Outcome

MAY_MISS = {"p50": 0.5, "p95": 0.05, "p99": 0.01, "mean": 0.0, "max": 0.0}
"""The share of frames that may be lost under each kind of goal, or, but for `mean`, late."""

_NEARLY_FULL = 0.95


class Check(NamedTuple):
    """One goal, for the sources that share it. `verdict` is pass, fail or inconclusive."""

    sources: tuple[int, ...]
    metric: str
    limit_ns: int
    latency: Estimate | None
    missed: Estimate | None
    met: bool
    verdict: str


@dataclass(frozen=True)
class Trial:
    """A model and its replications."""

    model: Model
    outcomes: Sequence[Outcome]

    @cached_property
    def demand(self) -> Demand:
        return demand(self.model)

    @cached_property
    def verdict(self) -> str:
        if self.growth is not None:
            return "unstable"
        verdicts = {"fail"} if self.out_of_memory else {check.verdict for check in self.checks}
        return next((v for v in ("fail", "inconclusive", "pass") if v in verdicts), "no-goal")

    @property
    def seems_to_pass(self) -> bool:
        """By the estimates alone. With no goal, keeping up and losing at most 1% will do."""
        if self.growth is not None or self.out_of_memory:
            return False
        everyone = tuple(range(len(self.model.sources)))
        return all(c.met for c in self.checks or [self.check(everyone, "p99", 2**62)])

    @cached_property
    def out_of_memory(self) -> str | None:
        return next((o.halted for o in self.outcomes if o.halted not in (None, BACKLOG)), None)

    @cached_property
    def trend(self) -> Trend:
        return trend(self.model, self.outcomes)

    @property
    def growth(self) -> Growth | None:
        """Where the backlog grows without bound, and how fast."""
        return self.trend.growth

    @cached_property
    def checks(self) -> list[Check]:
        """Sources with a goal of their own are judged apart, and the rest together."""
        groups: dict[object, list[int]] = {}
        for index, source in enumerate(self.model.sources):
            groups.setdefault(index if source.settings.goal else None, []).append(index)
        return [
            self.check(tuple(group), metric, limit_ns)
            for group in groups.values()
            for metric, limit_ns in self.model.sources[group[0]].goal.items()
        ]

    @cached_property
    def carried(self) -> Demand:
        """The demand, with closed loops at the rates that they reached."""
        model = self.model
        if not any(s.settings.pattern.closed for s in model.sources):
            return self.demand
        reached = np.mean([o.ended[:, 0] * 1e9 / window_ns(o) for o in self.outcomes], axis=0)
        rates = [
            float(rate) if source.settings.pattern.closed else offered_rate(model, source)
            for source, rate in zip(model.sources, reached, strict=True)
        ]
        return demand(model, rates)

    @cached_property
    def limits(self) -> dict[str, float]:
        """Each resource's load, the limit first. Memory is first if it is what holds work up."""
        limits = self.carried.limits()
        if capacity_bytes := self.model.machine.memory_bytes:
            limits[MEMORY] = max(outcome.peak_bytes for outcome in self.outcomes) / capacity_bytes
        others = max(load for name, load in limits.items() if name != MEMORY)
        starved = max(max(outcome.pool_empty) for outcome in self.outcomes) > _NEARLY_FULL / 2
        to_blame = others < _NEARLY_FULL and starved and self.verdict != "pass"
        if to_blame or (self.out_of_memory and not (self.growth and others >= _NEARLY_FULL)):
            limits[MEMORY] = max(1, others, self.demand.loads.get(MEMORY, 0))
        elif self.growth:
            limits[MEMORY] = self.demand.loads.get(MEMORY, 0)  # A backlog fills any memory.
        ranked = sorted(limits.items(), key=lambda limit: (-limit[1], limit[0] != MEMORY))
        return {name: load for name, load in ranked if load} or dict(ranked[-1:])

    @cached_property
    def camera_sources(self) -> Values:
        counts = [source.settings.count for source in self.model.sources]
        return np.repeat(np.arange(len(counts)), counts)

    @property
    def latencies(self) -> Latencies:
        return Latencies.joined([Latencies.of(outcome) for outcome in self.outcomes])

    def groups(self, sources: Sequence[int] | None = None) -> list[tuple[Latencies, float]]:
        """Independent parts of the run: the latencies of each, and how many frames it lost."""
        return list(self._groups(sources))

    def _groups(self, sources: Sequence[int] | None) -> Iterator[tuple[Latencies, float]]:
        chosen = np.isin(self.camera_sources, self.camera_sources if sources is None else sources)
        for outcome in self.outcomes:
            frames = outcome.frames[chosen].sum(axis=0)
            lost = frames[OFFERED] - frames[SKIPPED] - frames[COMPLETED]
            own = chosen[outcome.camera]
            latencies = Latencies.of(outcome)[own]
            if len(self.outcomes) > 1:
                yield latencies, lost
                continue
            # A lone replication is cut into sections, which are nearly independent.
            if latencies.bins:
                section = section_of(outcome.captured_ns[own], self.model.run)
                sections = [latencies[section == number] for number in range(SECTIONS)]
            else:
                sections = list(map(Latencies, np.array_split(latencies.values_ns, SECTIONS)))
            yield from ((section, lost / SECTIONS) for section in sections)

    def check(self, sources: tuple[int, ...], metric: str, limit_ns: int) -> Check:
        groups = self.groups(sources)
        latencies = [latency_ns for latency_ns, _ in groups]
        due = [len(latency_ns) + lost for latency_ns, lost in groups]
        if not sum(due):
            return Check(sources, metric, limit_ns, None, None, False, "inconclusive")
        late = [0 if metric == "mean" else values.later_than(limit_ns) for values in latencies]
        missed = statistics.share(
            [n + lost for n, (_, lost) in zip(late, groups, strict=True)], due
        )
        latency = None
        if any(map(len, latencies)):
            latency = statistics.pooled(latencies, metric)
        allowed = MAY_MISS[metric] + 1e-12
        met = latency is not None and latency.value <= limit_ns and missed.value <= allowed
        if latency is None or metric == "max" or (metric == "mean" and missed.value):
            certain = True
        elif met:
            certain = latency.high <= limit_ns and missed.high <= allowed
        else:
            certain = latency.low > limit_ns or missed.low > allowed
        if len(sources) == len(self.model.sources) and self.trend.loss_to_come > allowed:
            met, certain = False, True
        elif met and (self.trend.unsettled or self.trend.loss_to_come):
            certain = False
        verdict = ("pass" if met else "fail") if certain else "inconclusive"
        return Check(sources, metric, limit_ns, latency, missed, met, verdict)


def window_ns(outcome: Outcome) -> int:
    return max(1, outcome.window_ns[1] - outcome.window_ns[0])
