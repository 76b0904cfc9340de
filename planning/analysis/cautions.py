"""What a reader should know that the verdict does not say."""

from collections.abc import Iterator

from topscv_sim.planning.analysis.demand import lasting_load
from topscv_sim.planning.analysis.judging import Trial

_NEARLY_FULL = 0.95
_FRAMES_FOR_A_P99 = 300
_PHASE_DRAWS = 10


def cautions(trial: Trial) -> Iterator[str]:
    model = trial.model
    for name, use in model.costs.items():
        if use.caution:
            yield f"{name} is {use.caution}, so it counts as assumed."
    if any(source.settings.pattern.closed for source in model.sources):
        yield "Closed loop: clients wait for their answers, so latency hides any further demand."
    for index, stage in enumerate(model.stages):
        batch, counts = stage.settings.batch, [outcome.stages[index] for outcome in trial.outcomes]
        stuck = any(count.waiting and not count.batches for count in counts)
        if stuck and batch.max > 1 and batch.timeout is None:
            yield f"Frames are stuck in {stage.name}: no batch left it. Does it need a timeout?"
    if trial.carried.limits().get("host", 0) > 1:
        yield "Host threads are never preempted here, so an overloaded host looks too bad."
    if not trial.growth:
        yield from _on_settling(trial)
        yield from _on_sampling(trial)
        yield from _on_shared_goals(trial)


def _on_settling(trial: Trial) -> Iterator[str]:
    random = any(s.endless and s.settings.pattern.random for s in trial.model.sources)
    if loss := trial.trend.loss_to_come:
        yield (
            "The queues were still filling. Once they are full, latencies will be higher, and "
            f"about {loss:.1%} of the work will be lost."
        )
    elif trial.trend.unsettled:
        yield "A backlog was still rising at the end, so latencies may be too low. Run for longer."
    elif random and _NEARLY_FULL < lasting_load(trial.model) <= 1:
        yield "Random arrivals at over 95% load take very long to settle: latencies may be too low."


def _on_sampling(trial: Trial) -> Iterator[str]:
    completed, runs = sum(outcome.completed for outcome in trial.outcomes), len(trial.outcomes)
    if any(len(outcome.bin_frames) for outcome in trial.outcomes):
        yield "So long a run keeps a histogram: its percentiles may be up to 0.4% too high."
    if 0 < completed < _FRAMES_FOR_A_P99:
        yield f"Too few frames completed for a p99: {completed}. Run for longer."
    if trial.model.has_phases and not trial.model.is_random and runs < _PHASE_DRAWS:
        yield (
            f"Draws of the cameras' phases: only {runs}, which can miss a rare bad one. "
            "Use more and shorter replications, or try phase: in-step."
        )


def _on_shared_goals(trial: Trial) -> Iterator[str]:
    model = trial.model
    for shared in trial.checks:
        for index in shared.sources if shared.met and len(shared.sources) > 1 else ():
            own = trial.check((index,), shared.metric, shared.limit_ns)
            if own.missed is not None and not own.met:
                yield (
                    f"Taken alone, {model.sources[index].name} misses the {shared.metric} goal. "
                    "Give it a goal of its own to have it judged apart."
                )
