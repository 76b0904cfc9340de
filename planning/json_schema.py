"""JSON Schemas of the two kinds of file, for editors. They come from the models that read them.

They check keys and the shape of values. Rules that span several keys are left to the reader.
"""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from topscv_sim.backends.profiles.loader import shipped_names
from topscv_sim.backends.profiles.profile_file import ProfileFile
from topscv_sim.formats.schema import FORMAT, FileSection, JsonSchema, either
from topscv_sim.planning.scenario.scenario_file import ScenarioFile

# Later drafts are not fully read by editors.
_DRAFT = "http://json-schema.org/draft-07/schema#"


def profile_schema() -> JsonSchema:
    return _file_schema(ProfileFile, "A topscv-sim device profile")


def scenario_schema() -> JsonSchema:
    schema, profile = _file_schema(ScenarioFile, "A topscv-sim scenario"), profile_schema()
    schema["$defs"] |= profile["$defs"]
    # A profile that is written in place may leave out `format`.
    in_place = {key: profile[key] for key in ("type", "properties", "additionalProperties")}
    named = {"type": "string", "examples": shipped_names()}
    schema["properties"]["device"] |= either(named, in_place)
    return schema


def _file_schema(model: type[FileSection], title: str) -> JsonSchema:
    schema = model.model_json_schema(schema_generator=_Generator)
    schema["properties"]["format"] = {"const": FORMAT}
    return {"$schema": _DRAFT, "title": title, **schema}


class _Generator(GenerateJsonSchema):
    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchema:
        mapping = super().model_schema(schema)
        mapping.pop("title", None)
        written: JsonSchema = schema["cls"].written(mapping)
        return written

    def tuple_schema(self, schema: core_schema.TupleSchema) -> JsonSchema:
        array = super().tuple_schema(schema)
        array["items"] = array.pop("prefixItems")  # its name in draft 7
        return array

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
