"""Results that are kept from one snapshot to the next, so that a quiet loop does not work them out again."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Memo:
    def __init__(self, before: "Memo | None" = None) -> None:
        """Whatever a plan does not ask for is forgotten. A snapshot that nothing was asked of does not count."""
        self._before: dict[Hashable, tuple[object, Any]] = (before._kept or before._before) if before else {}
        self._kept: dict[Hashable, tuple[object, Any]] = {}

    def of(self, name: Hashable, inputs: object, make: Callable[[], T]) -> T:
        """`inputs` must hold all that `make` depends on, and never be changed."""
        last = self._kept.get(name) or self._before.get(name)
        result: T = last[1] if last and last[0] == inputs else make()
        self._kept[name] = inputs, result
        return result
