"""A number that says how far it can be trusted."""

from collections.abc import Mapping
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import BeforeValidator, Field, model_validator

from topscv_sim.formats.schema import JsonSchema, Section, Written, either

T = TypeVar("T")

MAX_UNITS = 4096

Standing = Literal["published", "measured", "assumed"]

UnitCount = Annotated[int, Field(strict=True, ge=1, le=MAX_UNITS)]
Text = Annotated[
    str,
    BeforeValidator(lambda value: str(value) if type(value) in (int, float) else value),
    Written(lambda _: {"type": ["string", "number"]}),
]


class Marked(Section):
    """What carries no mark is assumed. A better standing has to name its source."""

    standing: Standing = "assumed"
    source: Text = ""

    @model_validator(mode="after")
    def _has_source(self) -> Self:
        if self.standing != "assumed" and not self.source.strip():
            raise ValueError(f"a {self.standing} figure needs a source: that says where it is from")
        return self


class Figure(Marked, Generic[T]):
    """Written as a bare value, or as `{value: ..., standing: ..., source: ...}`."""

    value: T

    @classmethod
    def expand(cls, data: Any) -> Any:
        return data if isinstance(data, Mapping) else {"value": data}

    @classmethod
    def written(cls, schema: JsonSchema) -> JsonSchema:
        return either(schema["properties"]["value"], schema)
