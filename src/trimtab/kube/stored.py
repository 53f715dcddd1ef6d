"""What one process leaves for the next, in the status ConfigMap."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec

from trimtab.model.errors import Refused
from trimtab.model.memory import Booking, Memory

STATE_KEY = "trimtab-state"
_MOST_BOOKINGS = 4000
"""A ConfigMap holds 1 MiB."""

_Count = Annotated[int, msgspec.Meta(gt=0, lt=1 << 31)]


class _StoredBooking(msgspec.Struct):
    group: str
    nodes: _Count
    seats: Annotated[dict[str, _Count], msgspec.Meta(min_length=1)]


class _State(msgspec.Struct):
    version: Literal[1]
    bookings: list[_StoredBooking] = []


def read_bookings(config_map: Mapping[str, Any]) -> tuple[Booking, ...]:
    text = (config_map.get("data") or {}).get(STATE_KEY)
    if text is None:
        return ()
    try:
        state = msgspec.json.decode(text, type=_State)
    except msgspec.DecodeError as error:
        raise Refused(f"{STATE_KEY} in the status ConfigMap cannot be read ({error}); it will be replaced") from error
    return tuple(Booking(each.group, each.nodes, each.seats) for each in state.bookings)


def write_state(config_map: dict[str, Any], memory: Memory) -> None:
    stored = [_StoredBooking(each.group, each.nodes, each.seats) for each in memory.bookings[:_MOST_BOOKINGS]]
    config_map["data"][STATE_KEY] = msgspec.json.encode(_State(1, stored)).decode()
