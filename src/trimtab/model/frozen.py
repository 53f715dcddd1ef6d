"""Hashable maps and interning, so that alike pods share their parts and compare quickly."""

import sys
from collections.abc import Hashable, Iterable, Mapping
from typing import NoReturn, TypeVar, cast

V = TypeVar("V", bound=Hashable)


class FrozenMap(dict[str, V]):
    """A read-only dict that iterates in key order, so that nothing depends on how it was built."""

    __slots__ = ("_hash",)

    def __init__(self, items: Mapping[str, V] | Iterable[tuple[str, V]] = ()) -> None:
        pairs = tuple(sorted(dict(items).items()))
        super().__init__(pairs)
        self._hash = hash(pairs)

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


_interned: dict[Hashable, Hashable] = {}


def intern(value: V) -> V:
    """One shared copy of equal values. It saves memory only: nothing may rely on identity."""
    return cast(V, _interned.setdefault(value, value))


def forget_unused() -> None:
    """Drop the interned values that nothing else holds. Tuples cannot be held weakly, so references are counted.

    To drop them all would leave each pod of a slowly changing workload with copies of its own."""
    intern(object())  # Nothing else holds this one, so it shows how many references are the table's and ours.
    values = list(_interned)
    counts = [sys.getrefcount(each) for each in values]
    unused = min(counts)
    for value, count in zip(values, counts, strict=True):
        if count == unused:
            del _interned[value]
