"""A folder to start from: the example scenarios, and JSON Schemas for editors."""

import json
import os
from importlib import resources
from operator import methodcaller
from pathlib import Path

from topscv_sim.common.checks import brief
from topscv_sim.common.errors import ArgumentTypeError, FileError
from topscv_sim.formats.writing import write_atomically
from topscv_sim.planning.json_schema import profile_schema, scenario_schema


def init(folder: str | os.PathLike[str] = "scenarios") -> list[Path]:
    """Write the example scenarios and programs, and the two JSON Schemas, into `folder`.

    Returns the files. The schemas are refreshed. If an example is there with other content, that
    is a `FileError`, and nothing is written.
    """
    if not isinstance(folder, str | os.PathLike):
        raise ArgumentTypeError(f"init: takes the path of a folder, not {brief(folder)}")
    examples = {Path(folder, name): content for name, content in _examples().items()}
    schemas = {Path(folder, name): content for name, content in _schemas().items()}
    missing = {path: content for path, content in examples.items() if not os.path.lexists(path)}
    changed = [p for p, content in examples.items() if p not in missing and not _holds(p, content)]
    if changed:
        names = ", ".join(repr(str(path)) for path in changed)
        raise FileError(
            f"init: will not overwrite your changes to {names}; nothing was written. "
            "Give another folder, or move your work out of the way."
        )
    for path, content in (missing | schemas).items():
        write_atomically(path, methodcaller("write", content))
    return [*examples, *schemas]


def _examples() -> dict[str, bytes]:
    files = sorted(resources.files("topscv_sim.examples").iterdir(), key=lambda file: file.name)
    files = [file for file in files if file.is_file() and not file.name.startswith("_")]
    return {file.name: file.read_bytes() for file in files if file.name.endswith((".yaml", ".py"))}


def _schemas() -> dict[str, bytes]:
    schemas = {"scenario.schema.json": scenario_schema(), "profile.schema.json": profile_schema()}
    return {name: f"{json.dumps(schema, indent=2)}\n".encode() for name, schema in schemas.items()}


def _holds(path: Path, content: bytes) -> bool:
    try:
        return path.stat().st_size == len(content) and path.read_bytes() == content
    except OSError:
        return False
