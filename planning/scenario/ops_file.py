"""The schema of a stage's `ops`: those that only scenarios have, and the registered ones."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainValidator,
    WithJsonSchema,
    create_model,
    model_validator,
)

from topscv_sim.backends.hardware.cost import DtypeName, FormatName
from topscv_sim.backends.hardware.figure import Marked, Text, UnitCount
from topscv_sim.backends.registry import OPS, TENSOR_OPS
from topscv_sim.common.checks import brief
from topscv_sim.formats.quantities import Bytes, Duration, Percent, Share, Size
from topscv_sim.formats.schema import JsonSchema, Section, Written, either, keyword

MAX_BATCH = 4096


def _number(value: object) -> float:
    """An int stays one, because the tensor ops tell the two kinds apart."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError(f"should be a number, not {brief(value)}")
    return value


BatchSize = Annotated[int, Field(ge=1, le=MAX_BATCH)]
Number = Annotated[int | float, PlainValidator(_number), WithJsonSchema({"type": "number"})]
BatchTimes = Annotated[
    dict[BatchSize, Duration],
    Written(lambda table: table | {"propertyNames": {"pattern": "^[1-9][0-9]*$"}}),
]


class TimedOp(Marked):
    """Runs once for a batch, for `time + per_item x size` on average, or for what `table` says."""

    name: Text | None = None
    time: Duration = 0
    per_item: Duration = 0
    table: BatchTimes | None = None
    distribution: Literal["constant", "exponential", "uniform", "lognormal"] = "constant"
    spread: Percent | None = None

    @property
    def from_profile(self) -> bool:
        return False

    @model_validator(mode="after")
    def _formula_or_table(self) -> Self:
        formula = bool(self.model_fields_set & {"time", "per_item"})
        if formula == bool(self.table) and not self.from_profile:
            raise ValueError("give its cost as time and per_item, or else as a table by batch size")
        if (self.spread is not None) != (self.distribution in ("uniform", "lognormal")):
            raise ValueError("uniform and lognormal need a spread, as in 20%; the others take none")
        if self.distribution == "uniform" and (self.spread or 0) > 1:
            raise ValueError("a uniform spread is at most 100%")
        return self


class WorkOp(TimedOp):
    engine: Text
    units: UnitCount = 1


class InferOp(TimedOp):
    """With a name and no time, its cost is the profile's for that variant of `infer`."""

    sips: UnitCount | None = None
    memory: Bytes = 0
    precision: DtypeName | None = None

    @property
    def from_profile(self) -> bool:
        return bool(self.name) and not self.model_fields_set & {"time", "per_item", "table"}

    @model_validator(mode="after")
    def _sips_with_a_time(self) -> Self:
        if self.sips is None and not self.from_profile:
            raise ValueError("sips is missing: say how many SIPs its time is for")
        if self.from_profile and self.model_fields_set & {"standing", "source"}:
            raise ValueError("standing and source describe a time or a table, and it has neither")
        if self.precision and not self.from_profile:
            raise ValueError("precision picks among a profile's costs, but this has its own time")
        return self


class RegisteredOp(Section):
    """Its subclasses list arguments. Each op's definition says which of them it takes."""

    name: Text | None = None
    backend: Annotated[
        dict[str, Share] | None,
        BeforeValidator(lambda value: {value: "100%"} if isinstance(value, str) else value),
        Written(lambda shares: either({"type": "string"}, shares)),
    ] = None

    @model_validator(mode="after")
    def _shares_add_up(self) -> Self:
        if self.backend is not None and abs((total := sum(self.backend.values())) - 1) > 0.011:
            raise ValueError(f"the shares of backend add up to {total:.0%}, not 100%")
        return self

    def arguments(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True, exclude={"name", "backend"})


class CardOp(RegisteredOp):
    usual_key = "size"

    size: Size | None = None
    format: FormatName | None = None
    dtype: DtypeName | None = None
    shape: list[int] | None = None
    layout: str | None = None
    bytes: Bytes | None = None
    pinned: bool | None = None
    session_memory: Bytes | None = None
    interpolation: str | None = None
    mode: str | None = None
    value: float | list[float] | None = None
    box: list[int] | None = None
    borders: list[int] | None = None
    matrix: list[list[float]] | None = None
    mean: float | list[float] | None = None
    std: float | list[float] | None = None
    scale: float | None = None


class TensorOp(RegisteredOp):
    threshold: Number | None = None
    value: Number | None = None
    other: Number | None = None
    dtype: DtypeName | None = None
    size: list[int] | None = None
    align_corners: bool | None = None
    scales: list[float] | None = None
    shape: list[int] | None = None
    start: Number | None = None
    stop: Number | None = None
    step: Number | None = None


class AddedOp(RegisteredOp):
    """An op that is not ours. Whether the device has it is seen when the stage is planned."""

    op: Text
    given: dict[str, Any]

    @classmethod
    def of(cls, op: object, keys: object) -> dict[str, Any]:
        if not isinstance(keys, Mapping):
            raise ValueError(f"expected keys under {brief(op)}, not {brief(keys)}")
        common = {key: keys[key] for key in RegisteredOp.model_fields if key in keys}
        return {
            "op": op,
            "given": {str(k): v for k, v in keys.items() if k not in common},
            **common,
        }

    def arguments(self) -> dict[str, Any]:
        return dict(self.given)


class _OneOp(Section):
    """Written as the op's name, or as a mapping from its name to its arguments."""

    @classmethod
    def expand(cls, data: Any) -> Any:
        if isinstance(data, str):
            data = {data: None}
        if not isinstance(data, Mapping) or len(data) != 1:
            raise ValueError(
                "an op is a name, or a name with its arguments under it, as in "
                f"`resize: {{size: 640x640}}`, not {brief(data)}"
            )
        ((name, arguments),) = data.items()
        name = keyword(name, _KINDS)
        arguments = {} if arguments is None else arguments
        if str(name).partition(":")[0] in _KINDS:
            return {name: arguments}
        return {_ADDED: AddedOp.of(name, arguments)}

    @classmethod
    def written(cls, schema: JsonSchema) -> JsonSchema:
        bare = [name for name, kind in _KINDS.items() if issubclass(kind, RegisteredOp)]
        del schema["properties"][_ADDED]
        return either({"enum": bare}, schema | {"minProperties": 1, "maxProperties": 1})

    @property
    def only(self) -> tuple[str, TimedOp | RegisteredOp]:
        (field,) = self.model_fields_set
        entry = getattr(self, field)
        return entry.op if isinstance(entry, AddedOp) else field.removeprefix("op_"), entry


_KINDS: dict[str, Any] = {
    **{name: CardOp for name in OPS if name != "decode_video"},
    **{op.name: TensorOp for op in TENSOR_OPS},
    "infer": InferOp,
    "host": TimedOp,
    "work": WorkOp,
}
OP_NAMES = tuple(_KINDS)
_ADDED = "an added op"

# The fields have a prefix because pydantic keeps some names, such as `copy`, for itself.
if TYPE_CHECKING:
    OpEntry = _OneOp
else:
    OpEntry = create_model(
        "OpEntry",
        __base__=_OneOp,
        **{f"op_{name}": (kind | None, Field(None, alias=name)) for name, kind in _KINDS.items()},
        added=(AddedOp | None, Field(None, alias=_ADDED)),
    )
