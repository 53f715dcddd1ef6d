"""The gangs that are forming or were let go, as the status ConfigMap holds them for the next process."""

from collections.abc import Mapping
from typing import Literal

import msgspec
from msgspec.structs import replace

from trimtab.kube.codec.nesting import decode_json
from trimtab.model.memory import Launch, Memory, Setback

KEY = "trimtab-gangs"
_MOST_BYTES = 200_000
"""A ConfigMap holds 1 MiB."""


class _Gangs(msgspec.Struct):
    version: Literal[1]
    launches: Mapping[str, Launch] = {}
    setbacks: Mapping[str, Setback] = {}


def read_gangs(data: Mapping[str, str], memory: Memory, faults: list[str]) -> Memory:
    try:
        gangs = decode_json(data[KEY], _Gangs) if KEY in data else _Gangs(1)
        bookings = (each for launch in gangs.launches.values() for each in launch.bookings)
        if not all(0 < n < 1 << 31 for each in bookings for n in (each.nodes, len(each.seats), *each.seats.values())):
            raise msgspec.DecodeError("a booking's count is out of range")
    except msgspec.DecodeError as error:
        faults.append(f"{KEY} in the status ConfigMap cannot be read ({error}); it will be replaced")
        return memory
    return replace(memory, launches=gangs.launches, setbacks=gangs.setbacks)


def write_gangs(data: dict[str, str], memory: Memory) -> None:
    text = msgspec.json.encode(_Gangs(1, memory.launches, memory.setbacks)).decode()
    data.pop(KEY, None)
    if (memory.launches or memory.setbacks) and len(text) <= _MOST_BYTES:
        data[KEY] = text
