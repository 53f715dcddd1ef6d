"""What was lately decoded, by the JSON that it came from."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

V = TypeVar("V")

_MOST_BYTES = 16 << 20
_all: list["Recent[Any]"] = []


class Recent(Generic[V]):
    """A value goes once the cache has aged twice without it being asked for. If threads race, work is done twice."""

    def __init__(self) -> None:
        self._newer: dict[bytes, V] = {}
        self._older: dict[bytes, V] = {}
        self._bytes = 0
        _all.append(self)

    def recall(self, text: bytes, decode: Callable[[bytes], V]) -> V:
        if (value := self._newer.get(text)) is None:
            value = self._older.pop(text, None) or decode(text)
            self._bytes += len(text)
            self._newer[text] = value
            if self._bytes > _MOST_BYTES:
                self.age()
        return value

    def age(self) -> None:
        self._older, self._newer, self._bytes = self._newer, {}, 0


def age_all() -> None:
    for each in _all:
        each.age()
