"""Picks the candidate that runs a call, and keeps the reason why each other one does not."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from topscv_sim._errors import BackendError
from topscv_sim.backends import checks
from topscv_sim.backends.hardware.hardware import Hardware
from topscv_sim.backends.lowering import Lowered, NoCostError, lower
from topscv_sim.backends.op import Candidate, Kernel, Op, Problem, Rank
from topscv_sim.backends.plan import Plan, Waste


@dataclass(frozen=True)
class Executable:
    """A plan, and what launching it needs. The kernel runs with `plan.packets[main]`."""

    plan: Plan
    problem: Problem
    kernel: Kernel | None
    main: int


def select(
    op: Op, problem: Problem, hardware: Hardware, backend: str | None, sip_limit: int | None
) -> Executable:
    """`backend` is an engine's name or kind. Without it, the best candidate that is able wins."""
    op = problem.runs_as or op
    op = hardware.added_ops.get(op.name, op)
    _check_dtype(op, problem, hardware)
    chosen = _best(op, problem, hardware, backend, sip_limit)
    if (remedy := op.remedy(problem)) is None:
        return chosen
    try:
        other = _best(op, remedy.problem, hardware, None, sip_limit)
    except BackendError:
        return chosen
    packets, main = list(chosen.plan.packets), chosen.main
    duration_ns, other_ns = packets[main].duration_ns, other.plan.packets[other.main].duration_ns
    if other_ns < duration_ns:
        waste = Waste(remedy.kind, remedy.what, remedy.advice, 1 - other_ns / duration_ns)
        packets[main] = replace(packets[main], _waste=waste)
    return replace(chosen, plan=replace(chosen.plan, packets=tuple(packets)))


def _check_dtype(op: Op, problem: Problem, hardware: Hardware) -> None:
    allowed = hardware.dtypes.get(op.name)
    if allowed is None or (allowed.value and problem.dtype in (None, *allowed.value)):
        return
    if not allowed.value:
        raise BackendError(f"{hardware.name} does not have this op: dtypes.{op.name} is empty")
    raise BackendError(
        f"{hardware.name} runs it on {', '.join(allowed.value)} only, not on {problem.dtype}. "
        "Convert the input first."
    )


def _best(
    op: Op, problem: Problem, hardware: Hardware, backend: str | None, sip_limit: int | None
) -> Executable:
    wanted = None if backend is None else _engines_called(backend, hardware)
    refused: dict[str, str] = {}
    winner: tuple[Candidate, str, Lowered] | None = None
    for candidate, engine in _pairings(op, hardware, wanted or []):
        name = f"{op.name}.{engine or candidate.engine_kind}"
        if engine is None:
            refused[name] = f"{hardware.name} has no {candidate.engine_kind} engine"
        elif reason := candidate.refuse(problem):
            refused[name] = reason
        elif wanted is not None and engine not in wanted:
            refused[name] = f"it could, but backend={backend!r} was asked for"
        elif wanted is None and candidate.rank is Rank.ON_REQUEST:
            refused[name] = f"it runs only on request, with backend={engine!r}"
        else:
            try:
                lowered = lower(op, candidate, problem, hardware, engine, sip_limit)
            except NoCostError as error:
                refused[name] = str(error)
                continue
            if winner is None:
                winner = (candidate, engine, lowered)
            else:
                refused[name] = f"it could, but {op.name}.{winner[1]} is preferred"
    if winner is None:
        raise _refusal(op, problem, backend, wanted, refused)
    candidate, engine, (packets, main, workspace_bytes) = winner
    plan = Plan(op.name, f"{op.name}.{engine}", engine, packets, workspace_bytes, refused)
    return Executable(plan, problem, candidate.kernel or op.kernel, main)


def _refusal(
    op: Op, problem: Problem, backend: str | None, wanted: list[str] | None, refused: dict[str, str]
) -> BackendError:
    asked = [name for name in refused if wanted is None or name.partition(".")[2] in wanted]
    if not asked:
        others = " or ".join(name.partition(".")[2] for name in refused)
        return BackendError(f"backend {backend!r} cannot run {op.name}; use {others}")
    who = "no engine can" if backend is None else f"backend {backend!r} cannot"
    reasons = "; ".join(f"{name}: {refused[name]}" for name in asked)
    data = f"on {problem.input}" if problem.inputs else f"for {problem.output}"
    return BackendError(f"{who} run it {data} ({reasons})")


def _pairings(
    op: Op, hardware: Hardware, wanted: list[str]
) -> Iterator[tuple[Candidate, str | None]]:
    """Each candidate, best first, with each engine of its kind, or with None if there is none."""
    for candidate in sorted(op.candidates, key=lambda candidate: -candidate.rank):
        engines = hardware.engines_of(candidate.engine_kind)
        # Engines of one kind share out the ops by their costs, as DMA engines do the directions.
        costed = [e for e in engines if op.name in hardware.costs.get(e, {}) or [e] == wanted]
        if not engines:
            yield candidate, None
        for engine in costed or engines[:1]:
            yield candidate, engine


def _engines_called(backend: object, hardware: Hardware) -> list[str]:
    if isinstance(backend, str):
        if backend in hardware.engines:
            return [backend]
        if engines := hardware.engines_of(backend.lower()):
            return engines
    raise BackendError(
        f"{hardware.name} has no backend {checks.brief(backend)}. "
        f"{checks.suggestion(backend, hardware.engines)}"
    )
