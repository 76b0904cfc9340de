"""Plans and costs a stage's ops for one shape of frame, by the strategy that the API uses."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from topscv_sim.backends.hardware.cost import Cost, Workload, batch_cost, best_cost
from topscv_sim.backends.hardware.hardware import Hardware
from topscv_sim.backends.op import Op, Problem
from topscv_sim.backends.ops.decode_video import session_bytes
from topscv_sim.backends.ops.infer import check_batch, precision_of
from topscv_sim.backends.ops.tensors import tensor_input, tensor_spec
from topscv_sim.backends.registry import OPS, ops_of
from topscv_sim.backends.specs import (
    FileSpec,
    ImageSpec,
    ScalarSpec,
    Spec,
    TensorSpec,
    VideoSpec,
    format_named,
)
from topscv_sim.backends.strategy import Executable, select
from topscv_sim.common.checks import suggestion
from topscv_sim.common.errors import ArgumentError, BackendError
from topscv_sim.formats.schema import keyword
from topscv_sim.planning.scenario.model import Call, CostUse, Timed
from topscv_sim.planning.scenario.ops_file import OP_NAMES, InferOp, RegisteredOp, TimedOp, WorkOp
from topscv_sim.planning.scenario.scenario_file import Stage


class Held(NamedTuple):
    """A frame's data at some point, and which side of the link it is on."""

    spec: Spec | None
    on_card: bool = False


class Planned(NamedTuple):
    calls: tuple[Call, ...]
    result: Held
    session_bytes: int


class StepPlanner:
    """Notes in `costs` each figure that it uses, and stretches those named in `factors`."""

    def __init__(self, hardware: Hardware, factors: Mapping[str, float]) -> None:
        self.costs: dict[str, CostUse] = {}
        self._hardware = hardware
        self._factors = factors

    def factor(self, cost: str, standing: str, source: str, caution: str | None = None) -> float:
        if cost not in self.costs or (standing == "assumed" and not self.costs[cost].caution):
            self.costs[cost] = CostUse(standing, source or "no source given", caution)
        return self._factors.get(cost, 1.0)

    def timed(self, op: str, entry: TimedOp, stage: Stage, cost_name: str) -> Timed:
        """A network is costed as `nn.infer` costs it, by the same `Cost` on the same units."""
        engine, units = self._place(entry, stage)
        name, precision = entry.name or op, None
        if isinstance(entry, InferOp) and entry.from_profile and engine is not None:
            precision = precision_of(None, entry.precision)
            cost = _network_cost(self._hardware, engine, name, precision)
            cost_name = f"costs.{engine}.infer ({name})"
            units = entry.sips or min(cost.units, self._hardware.engines[engine].units.value)
        else:
            formula = {size: entry.time + entry.per_item * size for size in (1, stage.batch.max)}
            cost = batch_cost(entry.table or formula, units, entry.standing, entry.source)
            check_batch(cost, stage.batch.max, "batch.max")
        if isinstance(entry, InferOp):
            units = min(units, stage.sip_limit or units)
        batches = [Workload(0, 0, 0, max(n, 1), precision) for n in range(stage.batch.max + 1)]
        formed = batches[-1:] if stage.batch.timeout is None else batches
        caution = cost.caution_for(formed[-1]) or cost.caution_for(formed[0])
        assumed = any(cost.standing_for(batch, units) == "assumed" for batch in formed)
        standing = "assumed" if assumed else cost.standing
        factor = self.factor(cost_name, standing, cost.source, caution)
        means_ns = tuple(cost.mean_ns(batch, units) * factor for batch in batches)
        distribution, spread = entry.distribution, entry.spread or 0
        if cost.jitter and "distribution" not in entry.model_fields_set:
            distribution, spread = "lognormal", cost.jitter
        return Timed(name, op, engine, units, means_ns, distribution, spread, standing)

    def calls(self, name: str, entry: RegisteredOp, stage: Stage, held: Held) -> Planned:
        arguments = entry.arguments()
        video = name == "decode" and isinstance(held.spec, VideoSpec)
        op = self._op("decode_video" if video else name, name)
        session = arguments.pop("session_memory", None) if video else 0
        on_host = self._on_host(entry)
        source = _source(name, arguments, held, on_host) if op.inputs else None
        problem = _define(op, _inputs(op, source, arguments), arguments)
        shares = self._shares(op, problem, entry.backend, stage.sip_limit)
        stays = name == "download"
        output_bytes = 0 if stays or on_host else sum(spec.nbytes for spec in problem.outputs)
        calls = tuple(
            Call(entry.name or name, share, ready.plan, ready.main, output_bytes, video)
            for ready, share in shares
        )
        if isinstance(source, VideoSpec) and session is None:
            session = session_bytes(source)
        return Planned(calls, held if stays else Held(problem.output, not on_host), session)

    def stretched(self, calls: tuple[Call, ...]) -> tuple[Call, ...]:
        """Planned calls, with their costs noted and any factors put on them."""
        return tuple(map(self._stretched, calls))

    def _stretched(self, call: Call) -> Call:
        packets = list(call.plan.packets)
        for place, packet in enumerate(packets):
            cost = f"costs.{packet.engine}.{packet.name.partition('.')[0]}"
            if (factor := self.factor(cost, packet.standing, packet.source, packet.caution)) != 1:
                packets[place] = replace(packet, duration_ns=round(packet.duration_ns * factor))
                call = replace(call, plan=replace(call.plan, packets=tuple(packets)))
        return call

    def _op(self, name: str, as_written: str) -> Op:
        known = [*OP_NAMES, *self._hardware.added_ops]
        if as_written not in known:
            raise ArgumentError(f"unknown op. {suggestion(as_written, dict.fromkeys(known))}")
        return ops_of(self._hardware)[name]

    def _on_host(self, entry: RegisteredOp) -> bool:
        hosts = self._hardware.engines_of("host")
        sides = {backend in hosts or backend.lower() == "host" for backend in entry.backend or ()}
        if len(sides) > 1:
            raise ArgumentError(
                "the host cannot share an op with the card, as the frame is on one side of the link"
            )
        return True in sides

    def _place(self, entry: TimedOp, stage: Stage) -> tuple[str | None, int]:
        hardware = self._hardware
        if isinstance(entry, WorkOp):
            engine, units = keyword(entry.engine, hardware.engines), entry.units
        elif isinstance(entry, InferOp):
            engine, units = next(iter(hardware.engines_of("sip")), "sip"), entry.sips or 1
        else:
            return None, 1
        if engine not in hardware.engines:
            advice = suggestion(engine, hardware.engines)
            raise BackendError(f"{hardware.name} has no engine {engine!r}. {advice}")
        spec = hardware.engines[engine]
        if units > spec.units.value:
            raise ArgumentError(f"needs {units} units, but {engine} has {spec.units.value}")
        if isinstance(entry, WorkOp) and spec.kind == "sip" and units > (stage.sip_limit or units):
            raise ArgumentError(f"needs {units} SIPs, but sip_limit is {stage.sip_limit}")
        return engine, units

    def _shares(
        self, op: Op, problem: Problem, backends: Mapping[str, float] | None, sip_limit: int | None
    ) -> list[tuple[Executable, float]]:
        """A backend that cannot take this input leaves its share to those that can."""
        if backends is None:
            return [(select(op, problem, self._hardware, None, sip_limit), 1.0)]
        able, refusals = [], []
        for backend, share in backends.items():
            try:
                able.append((select(op, problem, self._hardware, backend, sip_limit), share))
            except BackendError as refusal:
                kind = getattr(self._hardware.engines.get(backend), "kind", backend)
                if kind not in (candidate.engine_kind for candidate in op.candidates):
                    raise
                refusals.append(refusal)
        if not able:
            raise refusals[0]
        total = sum(share for _, share in able)
        return [(ready, share / total) for ready, share in able if share] or [(able[0][0], 1.0)]


def _network_cost(hardware: Hardware, engine: str, name: str, precision: str | None) -> Cost:
    costs = hardware.costs[engine].get("infer", ())
    cost = best_cost(costs, None, None, name, precision)
    if cost is None:
        named = [cost.variant for cost in costs if cost.variant and not (cost.format or cost.dtype)]
        raise ArgumentError(
            f"give its cost as time and per_item, or as a table by batch size: {hardware.name} has "
            f"none for a network named {name!r}. {suggestion(name, named) if named else ''}".strip()
        )
    by_size = cost.per_pixel or cost.per_input_pixel or cost.per_output_pixel or cost.per_byte
    if by_size or (cost.table and cost.table.by != "items"):
        raise ArgumentError(
            f"in a scenario a network's cost goes by the batch alone, but costs.{engine}.infer "
            f"for {name!r} is {cost.formula()}"
        )
    return cost


def _source(name: str, arguments: dict[str, Any], held: Held, on_host: bool) -> Spec:
    """What the op reads. A transfer may name its own data, whose keys leave `arguments`."""
    if name in ("upload", "download") and "bytes" in arguments:
        return TensorSpec((arguments.pop("bytes"),), "uint8")
    if name == "upload" and "shape" in arguments:
        shape, layout = arguments.pop("shape"), arguments.pop("layout", None)
        return tensor_spec(shape, arguments.pop("dtype", "float32"), layout)
    if name == "upload" and "size" in arguments:
        format = format_named(arguments.pop("format", "rgb_packed"))
        width, height = arguments.pop("size")
        return ImageSpec(width, height, format, arguments.pop("dtype", "uint8"))
    if held.spec is None:
        raise ArgumentError("the frame has no data yet; give its source an input:")
    encoded = isinstance(held.spec, FileSpec | VideoSpec)
    if name == "decode" and not encoded:
        raise ArgumentError(f"the frame is {held.spec}, which needs no decoding")
    if name != "decode" and encoded:
        raise ArgumentError(f"the frame is still a {held.spec}; put decode before this")
    if name == "upload" and held.on_card:
        raise ArgumentError("the frame is on the card already; to send more, give size: or bytes:")
    if on_host and held.on_card:
        raise ArgumentError(
            "the frame is on the card, so the host cannot read it; run this before upload"
        )
    if name not in ("decode", "upload") and not held.on_card and not on_host:
        raise ArgumentError("the frame is on the host; put upload before this")
    return held.spec


def _inputs(op: Op, frame: Spec | None, arguments: dict[str, Any]) -> list[Spec]:
    """The frame stands for every input, as for an earlier frame, but for a scalar `other`."""
    if frame is None:
        return []
    inputs = [frame] * op.inputs
    if op.name == "where":
        inputs[0] = TensorSpec(tensor_input(frame).shape, "bool")
    if op.name in OPS and op.inputs > 1 and "other" in arguments:
        inputs[-1] = ScalarSpec(arguments.pop("other"))
    return inputs


def _define(op: Op, inputs: list[Spec], arguments: dict[str, Any]) -> Problem:
    # Where nothing says, a crop or a warp reads a part of the frame as large as its output.
    if op.name == "crop" and "size" in arguments:
        arguments.setdefault("box", (0, 0, *arguments.pop("size")))
    if op.name.startswith("warp_"):
        arguments.setdefault("matrix", np.eye(2 if op.name == "warp_affine" else 3, 3))
    parameters = list(inspect.signature(op.define).parameters.values())[op.inputs :]
    known = [parameter.name for parameter in parameters]
    if unknown := [key for key in arguments if key not in known]:
        takes = ", ".join([*known, "backend", "name"])
        raise ArgumentError(
            f"{unknown[0]} does not apply to {inputs[0] if inputs else op.name}; it takes {takes}"
        )
    if missing := [p.name for p in parameters if p.default is p.empty and p.name not in arguments]:
        raise ArgumentError(f"{missing[0]} is missing")
    return op.define(*inputs, **arguments)
