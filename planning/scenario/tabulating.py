"""Writes a model as the tables that both simulators read."""

from collections.abc import Iterable
from enum import IntEnum
from itertools import accumulate
from typing import TypeVar

from topscv_sim.backends import draws
from topscv_sim.planning.scenario import tables
from topscv_sim.planning.scenario.model import Model, SourceModel, StageModel, Step, Timed, Visit
from topscv_sim.planning.scenario.tables import NEVER, NONE, Tables

T = TypeVar("T")

_IN_ORDER = {False: tables.InOrder.NO, True: tables.InOrder.BY_CAMERA, "all": tables.InOrder.ALL}


def tabulate(model: Model) -> Tables:
    return _Writer(model).written()


class _Writer:
    """Each method gives one row, and appends the rows that it refers to."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._engines = {name: index for index, name in enumerate(model.machine.engines)}
        self._visits = {visit: index for index, visit in enumerate(model.visits)}
        self._queues = self._seats = self._join_count = 0
        self._times_ns: list[float] = []
        self._entries: list[tables.Entry] = []
        self._preferred: list[int] = []
        self._feeders: list[tables.Feeder] = []
        self._workers: list[tables.Worker] = []
        self._links: list[int] = []
        self._joins: list[int] = []
        self._means_ns: list[float] = []
        self._calls: list[tables.Call] = []
        self._packets: list[tables.Packet] = []
        self._call_labels: list[tables.CallLabel] = []
        self._packet_labels: list[tables.PacketLabel] = []

    def written(self) -> Tables:
        model, machine = self._model, self._model.machine
        fixed_bytes = min(sum(model.fixed_bytes.values()), NEVER + 1)
        return Tables(
            run=model.run,
            engines=[tables.Engine(units) for _, units in machine.engines.values()],
            memories=[tables.Memory(_limit(machine.memory_bytes), fixed_bytes)],
            sources=[self._source(source) for source in model.sources],
            times_ns=self._times_ns,
            entries=self._entries,
            stages=[self._stage(index, stage) for index, stage in enumerate(model.stages)],
            preferred=self._preferred,
            feeders=self._feeders,
            workers=self._workers,
            visits=[self._visit(visit) for visit in model.visits],
            links=self._links,
            joins=self._joins,
            steps=[self._step(step) for step in model.steps],
            means_ns=self._means_ns,
            calls=self._calls,
            packets=self._packets,
            goals_ns=model.goals_ns,
            labels=tables.Labels(
                model.seed,
                {name: kind for name, (kind, _) in machine.engines.items()},
                [source.name for source in model.sources],
                [stage.name for stage in model.stages],
                [f"{stage.name} {n}" for stage in model.stages for n in range(stage.workers)],
                self._call_labels,
                self._packet_labels,
                model.fixed_bytes,
            ),
        )

    def _source(self, source: SourceModel) -> tables.Source:
        settings, pattern = source.settings, source.settings.pattern
        thresholds = accumulate(share for share, _ in source.entries)
        visits = (self._visits[visit] for _, visit in source.entries)
        return tables.Source(
            settings.count,
            pattern.spacing.value,
            pattern.closed,
            settings.start,
            _limit(settings.stop),
            settings.priority,
            *_append(self._times_ns, map(float, source.times_ns)),
            *_append(self._entries, map(tables.Entry, thresholds, visits)),
            **pattern.row(settings),
        )

    def _stage(self, index: int, stage: StageModel) -> tables.Stage:
        settings, fan_out = stage.settings, stage.settings.fan_out
        batch, crowd = settings.batch, fan_out.crowd if fan_out else None
        first_queue, first_seat = self._queues, self._seats
        levels = self._seat_cameras(stage)
        self._hire(index, stage)
        self._join_count += settings.join
        first_preferred, preferred = _append(self._preferred, sorted(set(batch.preferred)))
        return tables.Stage(
            key=draws.key_of("stage", stage.name),
            memory=0,
            first_queue=first_queue,
            queues=stage.queues,
            first_seat=first_seat,
            deals_frames=settings.pinned == "frame",
            levels=levels,
            round_robin=batch.order == "round-robin",
            limit=_limit(settings.queue.limit),
            full=_code(tables.Full, settings.queue.full),
            max_age_ns=_limit(settings.queue.max_age),
            sheds=stage.sheds,
            batch_max=batch.max,
            timeout_ns=_limit(batch.timeout),
            least_preferred=min(batch.preferred, default=NEVER),
            first_preferred=first_preferred,
            preferred=preferred,
            every=_limit(settings.every),
            passes=settings.others == "pass",
            judged=bool(stage.goal),
            in_order=_IN_ORDER[settings.in_order].value,
            in_flight=settings.in_flight,
            graph=settings.graph,
            pool=NONE if settings.pool is None else _limit(settings.pool),
            join=self._join_count - 1 if settings.join else NONE,
            fan_out=_code(tables.Distribution, fan_out.distribution) if fan_out else NONE,
            objects=fan_out.mean if fan_out else 1.0,
            crowd_objects=crowd.mean if crowd else 0.0,
            crowd_every_ns=crowd.every if crowd else 0,
            crowd_lasts_ns=crowd.lasts if crowd else 0,
            crowd_together=bool(crowd and crowd.together),
        )

    def _seat_cameras(self, stage: StageModel) -> int:
        """Gives the number of priorities that may meet in a queue of the stage."""
        sources = [source.settings for source in self._model.sources]
        shared = stage.settings.workers is not None
        priorities = sorted({sources[index].priority for index in stage.feeders})
        feeders = [tables.Feeder(NONE, NONE)] * len(sources)
        for index in stage.feeders:
            level = priorities.index(sources[index].priority) if shared else 0
            feeders[index] = tables.Feeder(self._seats, level)
            self._seats += sources[index].count
        self._feeders += feeders
        return max(1, len(priorities)) if shared else 1

    def _hire(self, index: int, stage: StageModel) -> None:
        priorities = [stage.settings.priority or 0] * stage.workers
        if stage.settings.workers is None and stage.settings.priority is None:
            sources = (self._model.sources[source].settings for source in stage.feeders)
            priorities = [source.priority for source in sources for _ in range(source.count)]
        queues = stage.queues
        self._workers += [
            tables.Worker(index, self._queues + number % queues, priority)
            for number, priority in enumerate(priorities)
        ]
        self._queues += queues

    def _visit(self, visit: Visit) -> tables.Visit:
        stages, index = self._model.stages, self._visits
        fans_out = visit.stage != NONE and stages[visit.stage].settings.fan_out
        straight = len(visit.next) == 1 and not fans_out and not visit.joins_ahead
        return tables.Visit(
            visit.stage,
            visit.steps.start,
            len(visit.steps),
            NONE if visit.output_step is None else visit.output_step,
            visit.skipped_steps,
            *_append(self._links, (index[following] for following in visit.next)),
            *_append(self._joins, visit.joins_ahead),
            index[visit.bypass] if visit.bypass else NONE,
            index[visit.next[0]] if straight else NONE,
            index[visit.passing] if visit.passing else NONE,
        )

    def _step(self, step: Step) -> tables.Step:
        if isinstance(step, Timed):
            return self._timed(step)
        first_call = len(self._calls)
        for call in step:
            plan = call.plan
            packets = (
                tables.Packet(self._engines[p.engine], p.units, _size(p.duration_ns), p.jitter)
                for p in plan.packets
            )
            sizes = _size(call.output_bytes), _size(plan.workspace_bytes)
            self._calls.append(
                tables.Call(call.share, *_append(self._packets, packets), *sizes, call.session)
            )
            self._call_labels.append(
                tables.CallLabel(call.name, plan.op, plan.candidate, call.main)
            )
            self._packet_labels += [
                tables.PacketLabel(p.name, p.kind, p.standing, p._waste) for p in plan.packets
            ]
        return tables.Step(first_call, len(step), NONE, tables.Distribution.CONSTANT.value, 0.0)

    def _timed(self, step: Timed) -> tables.Step:
        packets = []
        if step.engine is not None:
            packets.append(tables.Packet(self._engines[step.engine], step.units, 0, 0.0))
            self._packet_labels.append(tables.PacketLabel(step.name, "work", step.standing, None))
        call = tables.Call(1.0, *_append(self._packets, packets), 0, 0, False)
        self._call_labels.append(tables.CallLabel(step.name, step.op, None, 0))
        first_mean, _ = _append(self._means_ns, step.means_ns)
        distribution = _code(tables.Distribution, step.distribution)
        return tables.Step(*_append(self._calls, [call]), first_mean, distribution, step.spread)


def _append(table: list[T], rows: Iterable[T]) -> tuple[int, int]:
    """Gives the first one's index, and their number."""
    first = len(table)
    table += rows
    return first, len(table) - first


def _code(kind: type[IntEnum], word: str) -> int:
    return kind[word.upper().replace("-", "_")].value


def _limit(value: int | None) -> int:
    return NEVER if value is None else min(value, NEVER)


def _size(value: int) -> int:
    return min(value, NEVER // 4)
