"""What one process leaves for the next, in the status ConfigMap."""

from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec

from trimtab.kube.codec.nesting import decode_json
from trimtab.kube.codec.wire import Json
from trimtab.kube.status_map.lessons import decode_lessons, encode_lessons
from trimtab.kube.status_map.stored_gangs import read_gangs, write_gangs
from trimtab.model.controls import Tiers
from trimtab.model.errors import Refused
from trimtab.model.lesson import Lessons
from trimtab.model.memory import Booking, Memory, Replacement, Settling

STATE_KEY, LESSONS_KEY = "trimtab-state", "trimtab-templates"
_MOST_BOOKING_BYTES = 200_000
"""A ConfigMap holds 1 MiB."""

_Count = Annotated[int, msgspec.Meta(gt=0, lt=1 << 31)]


class _StoredBooking(msgspec.Struct):
    group: str
    nodes: _Count
    seats: Annotated[dict[str, _Count], msgspec.Meta(min_length=1)]


class _State(msgspec.Struct, rename="camel"):
    version: Literal[1]
    bookings: list[_StoredBooking] = []
    priorities: Tiers = ()
    resets_done: tuple[str, ...] = ()
    broken_drains: tuple[float, ...] = ()
    replacement: Replacement | None = None
    settling: Settling | None = None


def read_state(data: Mapping[str, str]) -> tuple[Memory, list[str]]:
    """As much as can be read, and what is wrong with the rest."""
    state, faults = _State(1), []
    try:
        if STATE_KEY in data:
            state = decode_json(data[STATE_KEY], _State)
    except msgspec.DecodeError as error:
        faults.append(f"{STATE_KEY} in the status ConfigMap cannot be read ({error}); it will be replaced")
    lessons: Lessons = {}
    try:
        if LESSONS_KEY in data:
            lessons = decode_lessons(data[LESSONS_KEY])
    except Refused as error:
        faults.append(str(error))
    memory = Memory(
        lessons=lessons,
        bookings=tuple(Booking(each.group, each.nodes, each.seats) for each in state.bookings),
        priorities=state.priorities,
        replacement=state.replacement,
        settling=state.settling,
        resets_done=state.resets_done,
        broken_drains=state.broken_drains,
    )
    return read_gangs(data, memory, faults), faults


def write_state(config_map: Json, memory: Memory) -> None:
    bookings = [_StoredBooking(each.group, each.nodes, each.seats) for each in memory.bookings]
    while len(msgspec.json.encode(bookings)) > _MOST_BOOKING_BYTES:
        bookings = bookings[: len(bookings) // 2]
    state = _State(
        1, bookings, memory.priorities, memory.resets_done, memory.broken_drains, memory.replacement, memory.settling
    )
    config_map["data"][STATE_KEY] = msgspec.json.encode(state).decode()
    config_map["data"][LESSONS_KEY] = encode_lessons(memory.lessons)
    write_gangs(config_map["data"], memory)


def write_note(config_map: Json, name: str, text: str) -> None:
    config_map["data"].pop(name, None)
    if text:
        config_map["data"][name] = text
