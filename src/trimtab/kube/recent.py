"""What was lately decoded, by the JSON that it came from."""

from collections.abc import Callable
from typing import Any, TypeVar

V = TypeVar("V")

_MOST_BYTES = 8 << 20
_all: list["Recent[Any]"] = []


class Recent(dict[bytes, V]):
    """It keeps what has been asked for since it last aged but one. Threads may race: at worst, work is done twice."""

    def __init__(self) -> None:
        self._older: dict[bytes, V] = {}
        self._bytes = 0
        _all.append(self)

    def add(self, key: bytes, decode: Callable[[], V]) -> V:
        """For a key that `get` did not find."""
        value = self._older.get(key) or decode()
        self._bytes += len(key)
        if self._bytes > _MOST_BYTES:
            self.age()
        self[key] = value
        return value

    def age(self) -> None:
        self._older, self._bytes = self.copy(), 0
        self.clear()


def age_all() -> None:
    for each in _all:
        each.age()
