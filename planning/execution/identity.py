"""Digests of all that a result depends on: the model, and the code that runs it."""

import pickle
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from hashlib import sha256
from pathlib import Path

import topscv_sim
from topscv_sim import backends, common, formats, planning, profiling, scheduler
from topscv_sim.formats.schema import Section
from topscv_sim.planning.scenario.model import Model
from topscv_sim.planning.scenario.tables import Tables

_SCALARS = {bool, int, float, range, str, type(None)}


def build_on_disk() -> str:
    """The version and a digest of the source, which also tells an edited checkout apart."""
    digest = sha256()
    for package in (topscv_sim, backends, common, formats, planning, profiling, scheduler):
        folder = Path(str(package.__file__)).parent
        # Once installed, the others are inside the first, and in a checkout they are beside it.
        found = folder.glob("[!.]*.py" if package is topscv_sim else "**/[!.]*.py")
        files = {file.relative_to(folder).as_posix(): file for file in found}
        for name, file in sorted(files.items()):
            digest.update(name.encode() + b"\0" + file.read_bytes().replace(b"\r\n", b"\n"))
    return f"{topscv_sim.__version__}+{digest.hexdigest()[:16]}"


BUILD = build_on_disk()
"""Taken on import, because a process goes on running the code that it loaded."""


def digest_of(model: Model) -> str:
    """A model holds all that was read: the scenario, its settings, the profile and other files.

    So a change to any of them that could move a result changes this, and a comment does not.
    """
    return sha256(repr(_plain(model, {})).encode()).hexdigest()


def digest_of_tables(tables: Tables) -> str:
    """An outcome depends on nothing else of its model."""
    return sha256(repr(tables).encode()).hexdigest()


def _plain(value: object, seen: dict[int, int]) -> object:
    """Not a pickle of the whole, whose bytes vary with the order of sets and shared strings."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, tuple | list):
        return value if set(map(type, value)) <= _SCALARS else [_plain(v, seen) for v in value]
    if isinstance(value, Mapping):
        return {repr(key): _plain(item, seen) for key, item in value.items()}
    if isinstance(value, Section):
        return _plain(dict(value), seen), sorted(value.model_fields_set)
    if not is_dataclass(value):
        return pickle.dumps(value)
    if type(value).__eq__ is object.__eq__:  # A node of the graph, which many paths may reach.
        if id(value) in seen:
            return "node", seen[id(value)]
        seen[id(value)] = len(seen)
    return type(value).__name__, [_plain(getattr(value, f.name), seen) for f in fields(value)]
