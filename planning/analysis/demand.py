"""The spreadsheet's view: what each resource is asked for, against what it can do at best."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from topscv_sim.planning.scenario import unloaded
from topscv_sim.planning.scenario.model import Model, SourceModel, Timed, Visit, reached_from
from topscv_sim.planning.scenario.scenario_file import FanOut
from topscv_sim.planning.scenario.unloaded import Unloaded

MEMORY = "memory"

_CLOSE_ENOUGH = 0.95


@dataclass(frozen=True)
class Demand:
    """`loads` is the share of each resource that the offered frames need, at the best batch size.

    It leaves out all waiting, so a load above 1 cannot be carried, and one below 1 may not be.
    Its keys are engines, `memory`, `session:SOURCE` and `stage:NAME`. `uses` gives the engines of
    each of the last two kinds.
    """

    model: Model
    loads: dict[str, float]
    uses: dict[str, set[str]]

    def limits(self) -> dict[str, float]:
        """Loads under the names that answers use, the highest first.

        Workers that spend nearly all their time on one full engine are not a limit of their own.
        """
        limits: dict[str, float] = {}
        for key, load in self.loads.items():
            name = self.name_of(key)
            if name == key or not key.startswith("stage:"):
                limits[name] = max(load, limits.get(name, 0))
        return dict(sorted(limits.items(), key=lambda limit: -limit[1]))

    def name_of(self, key: str) -> str:
        engine = max(sorted(self.uses.get(key, ())), key=self.loads.__getitem__, default=None)
        if key.startswith("session:") or (
            engine and self.loads[engine] >= _CLOSE_ENOUGH * self.loads[key]
        ):
            key = engine or key
        return self.model.resources.get(key, key)


def lasting_load(model: Model, *, unshed: bool = False) -> float:
    """The highest load, but memory's, from the sources that never stop or wait."""
    rates = [offered_rate(model, source) * source.endless for source in model.sources]
    loads = demand(model, rates, unshed=unshed).loads
    return max((load for key, load in loads.items() if key != MEMORY), default=0)


def overloaded(model: Model) -> bool:
    """Whether frames that never stop, and cannot be shed, are more than some resource can take."""
    load = lasting_load(model, unshed=True)
    # At exactly full load, a queue with any randomness has no steady state either.
    return load > (1 - 1e-9 if model.is_random else 1 + 1e-6)


def demand(model: Model, rates: Sequence[float] | None = None, *, unshed: bool = False) -> Demand:
    """`rates` are each source's frames a second, in all. By default, the offered ones.

    With `unshed`, only the work counts that comes before any queue which may drop it.
    """
    rates = rates or [offered_rate(model, source) for source in model.sources]
    seconds: defaultdict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    loads: defaultdict[str, float] = defaultdict(float)
    uses: defaultdict[str, set[str]] = defaultdict(set)
    for source, rate in zip(model.sources, rates, strict=True):
        per_worker: defaultdict[str, float] = defaultdict(float)
        for visit, kept, skipped in _flows(model, source, unshed=unshed):
            stage = model.stages[visit.stage]
            key = f"stage:{stage.name}"
            for share, steps in ((kept, len(visit.steps)), (skipped, visit.skipped_steps)):
                for (resource, width), item_ns in _item_times(model, visit, steps).items():
                    busy = rate * share * item_ns / 1e9
                    if resource == _WORKER:
                        per_worker[key] += busy
                    elif resource == _SESSION:
                        loads[f"session:{source.name}"] += busy / source.settings.count
                        uses[f"session:{source.name}"] |= _decoders(model, visit)
                    else:
                        seconds[resource][width] += busy
                        uses[key].add(resource)
        _add_workers(model, source, per_worker, loads)
    for engine, (_, units) in model.machine.engines.items():
        loads[engine] = _engine_load(seconds[engine], units)
    if model.machine.memory_bytes:
        loads[MEMORY] = sum(model.fixed_bytes.values()) / model.machine.memory_bytes
    return Demand(model, dict(loads), dict(uses))


def offered_rate(model: Model, source: SourceModel) -> float:
    """For a closed loop, the rate that it would have if no frame ever waited."""
    settings = source.settings
    return settings.pattern.offered_rate(
        settings, source.times_ns, lambda: unloaded_ns(model, source)
    )


def unloaded_ns(model: Model, source: SourceModel) -> float:
    """The mean time through a source's longest branch, for a frame that is alone."""
    total_ns = 0.0
    for share, entry in source.entries:
        onward: dict[Visit, float] = {}
        for visit in reversed(reached_from(entry)):
            own_ns = _batch(model, visit, len(visit.steps), 1)[0].now_ns if visit.steps else 0
            onward[visit] = own_ns + max((onward[following] for following in visit.next), default=0)
        total_ns += share * onward[entry]
    return total_ns


def items_a_frame(model: Model, source: SourceModel) -> float:
    return sum(kept + skipped for _, kept, skipped in _flows(model, source))


_Times = dict[tuple[str, int], float]
"""By resource, and by how many of its units are held at once."""

_WORKER, _SESSION = "\0worker", "\0session"


def _engine_load(seconds: dict[int, float], units: int) -> float:
    """`seconds` is by the packets' number of units. Wide ones may leave units that none can use."""
    by_units = sum(busy * width for width, busy in seconds.items()) / units
    by_slots = (
        sum(busy for other, busy in seconds.items() if other >= width) / (units // width)
        for width in seconds
    )
    return max([by_units, *by_slots])


def _add_workers(
    model: Model, source: SourceModel, busy: dict[str, float], loads: dict[str, float]
) -> None:
    for stage in model.stages:
        key = f"stage:{stage.name}"
        if key in busy and stage.settings.workers is None:
            loads[key] = max(loads[key], busy[key] / source.settings.count)
        elif key in busy:
            loads[key] += busy[key] / stage.workers


def _flows(
    model: Model, source: SourceModel, *, unshed: bool = False
) -> Iterator[tuple[Visit, float, float]]:
    """For each frame of the source, how many items each visit keeps and how many it skips."""
    for share, entry in source.entries:
        items: defaultdict[Visit, float] = defaultdict(float, {entry: share})
        frames: defaultdict[Visit, float] = defaultdict(float, {entry: share})
        for visit in reached_from(entry):
            kept, every, objects = items[visit], 1, 1.0
            if visit is not entry:
                settings = model.stages[visit.stage].settings
                # A part that is dropped on any branch keeps its frame from the join.
                suspects = model.stages if settings.join else [model.stages[visit.stage]]
                if unshed and any(stage.sheds for stage in suspects):
                    frames[visit] = items[visit] = 0
                arriving = frames[visit] if settings.join else items[visit]
                every, objects = settings.every, _mean_objects(settings.fan_out)
                kept = arriving / every
                yield visit, kept, arriving - kept
            for following in visit.next:
                items[following] += kept * objects
                frames[following] = max(frames[following], frames[visit] / every)


def _mean_objects(fan_out: FanOut | None) -> float:
    if fan_out is None or fan_out.crowd is None:
        return 1 if fan_out is None else fan_out.mean
    crowd = fan_out.crowd
    return fan_out.mean + (crowd.mean - fan_out.mean) * crowd.lasts / crowd.every


def _item_times(model: Model, visit: Visit, steps: int) -> _Times:
    """The least time that an item takes of each resource, over the sizes that a batch can have."""
    settings = model.stages[visit.stage].settings
    sizes = {settings.batch.max}
    for step in model.steps_of(visit)[:steps]:
        if isinstance(step, Timed):
            sizes.add(min(range(1, settings.batch.max + 1), key=lambda n: step.means_ns[n] / n))
    least: _Times = {}
    for size in sizes:
        batch, times = _batch(model, visit, steps, size)
        pipelined = settings.in_flight > 1
        times[_WORKER, 1] = max(batch.host_ns, batch.stream_ns) if pipelined else batch.now_ns
        for resource, time_ns in times.items():
            least[resource] = min(time_ns / size, least.get(resource, time_ns))
    return least


def _batch(model: Model, visit: Visit, steps: int, size: int) -> tuple[Unloaded, _Times]:
    """A batch with mean costs, and the time that it takes of each engine."""
    run, batch = model.run, Unloaded(model.stages[visit.stage].settings.graph)
    times: _Times = defaultdict(float)
    for step in model.steps_of(visit)[:steps]:
        if isinstance(step, Timed) and step.engine is None:
            unloaded.compute(run, batch, step.means_ns[size])
        elif isinstance(step, Timed):
            unloaded.task(run, batch, step.means_ns[size], 1)
            times[str(step.engine), step.units] += step.means_ns[size]
        else:
            shares = [(call.share, packet) for call in step for packet in call.plan.packets]
            engine_ns = sum(share * packet.duration_ns for share, packet in shares)
            for _ in range(size):
                unloaded.task(run, batch, engine_ns, sum(share for share, _ in shares))
            for share, packet in shares:
                times[packet.engine, packet.units] += size * share * packet.duration_ns
            if step[0].session:
                times[_SESSION, 1] += size * engine_ns
    if model.stages[visit.stage].settings.in_flight > 1:
        unloaded.record(run, batch)
    unloaded.synchronize(run, batch)
    for engine, (kind, _) in model.machine.engines.items():
        if kind == "host" and batch.host_ns:
            times[engine, 1] += batch.host_ns
    return batch, times


def _decoders(model: Model, visit: Visit) -> set[str]:
    steps = model.steps_of(visit)
    calls = (call for step in steps if not isinstance(step, Timed) for call in step)
    return {call.plan.engine for call in calls if call.session}
