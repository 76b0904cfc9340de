"""An event's fields, checked. Profilers write numbers as text here and there."""

from decimal import Decimal
from sys import intern
from typing import Any

from topscv_sim.common.checks import brief
from topscv_sim.common.errors import ArgumentError
from topscv_sim.planning.replay.events import Event

_MAX_US = 4 * 10**15  # The year 2096. The difference of two such times fits 64 bits, in ns.
_MAX_ID = 1 << 63
_NUMBERS = (int, Decimal)


def extent(event: Event) -> tuple[int, int]:
    """Its start and its duration, in ns."""
    start_ns = _time_ns(event, "ts")
    duration_ns = 0 if event.get("ph") == "i" else _time_ns(event, "dur")
    if duration_ns < 0:
        raise ArgumentError(f"{_mention(event)} lasts {event['dur']} us, which is negative")
    return start_ns, duration_ns


def arguments(event: Event) -> dict[str, Any]:
    args = event.get("args")
    return args if isinstance(args, dict) else {}


def whole(value: object) -> int | None:
    """An id or a size. None if it is missing, or is the -1 that stands for unknown."""
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 20:
        value = int(value)
    if isinstance(value, _NUMBERS) and 0 <= value < _MAX_ID:
        return int(value)
    return None


def text(value: object) -> str:
    """A trace repeats a few long names very often, so each is kept once."""
    return intern(str(value))


def label(value: object) -> str:
    """The id of a device, stream or thread, which a tool may have rewritten as `7.0`."""
    number = whole(value) if isinstance(value, Decimal) else None
    return text(value if number is None else number)


def _time_ns(event: Event, key: str) -> int:
    value = event.get(key)
    try:
        number = Decimal(value) if isinstance(value, str) else value
        if isinstance(number, _NUMBERS) and -_MAX_US < number < _MAX_US:
            return round(number * 1000)
    except ArithmeticError:
        pass
    found = "none" if value is None else brief(str(value))
    raise ArgumentError(
        f"{_mention(event)} needs a time in microseconds as {key!r}, but has {found}"
    )


def _mention(event: Event) -> str:
    return f"the event {brief(event.get('name'))}"
