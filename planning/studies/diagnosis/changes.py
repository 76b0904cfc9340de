"""A change to a scenario that an experiment tries, in the settings that `--set` takes."""

from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from topscv_sim.backends.hardware.cost import written_time
from topscv_sim.formats.schema import keyword
from topscv_sim.planning.scenario.loading import Scenario

DOUBLINGS = (2, 4, 8, 16, 32)


class Needs(IntEnum):
    """What a change costs the user, the least first."""

    SETTINGS = 0
    FASTER_OP = 1
    HARDWARE = 2

    @property
    def word(self) -> str:
        return self.name.lower().replace("_", "-")


class Lever(NamedTuple):
    """One thing that can be changed. `what` says it in a few words, and `where` in which place.

    `relieves` is the resource that it gives more of, as a `bottleneck` names it, if there is one.
    """

    what: str
    where: str
    relieves: str | None = None
    needs: Needs = Needs.SETTINGS


class Change(NamedTuple):
    """`further` are larger changes of the same lever, to be tried while they help."""

    lever: Lever
    settings: dict[str, Any]
    text: str
    further: tuple["Change", ...] = ()


Changes = tuple[Change, ...]


def ladder(
    lever: Lever,
    values: Iterable[Any],
    settings: Callable[[Any], dict[str, Any]],
    text: Callable[[Any], str],
) -> list[Change]:
    """The change to the first of `values`, which leads to the others. Empty if there are none."""
    rungs: Changes = ()
    for value in reversed(list(dict.fromkeys(values))):
        rungs = (Change(lever, settings(value), text(value), rungs), *rungs)
    return list(rungs[:1])


def round_time(ns: float) -> str:
    """To two figures."""
    return written_time(float(f"{ns:.2g}"))


def settings_of(changes: Sequence[Change]) -> dict[str, Any]:
    return {path: value for change in changes for path, value in change.settings.items()}


def taken_further(changes: Sequence[Change]) -> Changes:
    """Each on its next rung, if it has one."""
    return tuple(change.further[0] if change.further else change for change in changes)


def needs_of(changes: Sequence[Change]) -> Needs:
    return max(change.lever.needs for change in changes)


def op_path(scenario: Scenario, stage: str, position: int) -> str:
    """By the op's name, unless the stage has it twice."""
    names = [entry.op for entry in scenario.file.stages[stage].ops]
    place = f"{position}." * (names.count(names[position]) > 1)
    return f"stages.{stage}.ops.{place}{names[position]}"


def as_written(scenario: Scenario, section: str, name: str) -> dict[str, Any]:
    """A source or a stage as the file has it, but for the case of its keys."""
    data = {keyword(key, [section]): value for key, value in scenario.document.data.items()}
    own = {str(key): value for key, value in data[section].items()}[name]
    known = type(getattr(scenario.file, section)[name]).model_fields
    return {keyword(key, known): value for key, value in own.items()}
