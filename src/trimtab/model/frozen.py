"""Hashable maps and interning, so that alike pods share their parts and compare quickly."""

from collections.abc import Hashable, Iterable, Mapping
from functools import lru_cache
from typing import NoReturn, TypeVar, cast

V = TypeVar("V", bound=Hashable)


class FrozenMap(dict[str, V]):
    """A read-only dict that iterates in key order, so that nothing depends on how it was built."""

    __slots__ = ("_hash",)

    def __init__(self, items: Mapping[str, V] | Iterable[tuple[str, V]] = ()) -> None:
        super().__init__(sorted(dict(items).items()))
        self._hash = hash(tuple(self.items()))

    def __hash__(self) -> int:  # type: ignore[override]
        return self._hash

    def __reduce__(self) -> tuple[type, tuple[dict[str, V]]]:
        return FrozenMap, (dict(self),)

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("a FrozenMap cannot be changed")

    __setitem__ = __delitem__ = clear = pop = popitem = setdefault = update = _refuse


Labels = FrozenMap[str]
Resources = FrozenMap[int]
"""Amounts by resource name: thousandths for CPU, whole units for the rest."""

NO_LABELS: Labels = FrozenMap()
NO_RESOURCES: Resources = FrozenMap()


@lru_cache(maxsize=1 << 16, typed=True)
def _first_seen(value: Hashable) -> Hashable:
    return value


def intern(value: V) -> V:
    """One shared copy of equal values. It saves memory only: nothing may rely on identity."""
    return cast(V, _first_seen(value))


def forget_interned() -> None:
    _first_seen.cache_clear()
