"""Node selectors, node affinity and label selectors are all lists of one thing: a test on a label."""

import re
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

Operator = Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]

NAME_FIELD = "field:metadata.name"
"""The key of a test on a node's name. No label can be spelled this way."""


def whole_number(text: str | None) -> int | None:
    """The 64-bit integer that Go would read, if any."""
    if text is None or not re.fullmatch(r"[+-]?[0-9]{1,63}", text):
        return None
    return int(text) if -(1 << 63) <= int(text) < 1 << 63 else None


class Requirement(Struct, frozen=True, cache_hash=True):
    key: str
    operator: Operator
    values: tuple[str, ...] = ()

    def allows(self, value: str | None) -> bool:
        """`value` is None where the label is absent."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        have = whole_number(value)
        bound = whole_number(self.values[0]) if len(self.values) == 1 else None
        if have is None or bound is None:
            return False
        return have > bound if self.operator == "Gt" else have < bound

    def __str__(self) -> str:
        key = self.key.removeprefix("field:")
        if self.operator == "In" and len(self.values) == 1:
            return f"{key}={self.values[0]}"
        return f"{key} {self.operator}" + (f" ({', '.join(self.values)})" if self.values else "")


Selector = tuple[Requirement, ...]
"""All must hold, so an empty one selects everything."""

NOTHING: Selector = (Requirement("", "In"),)


def equal_to(labels: Mapping[str, str]) -> Selector:
    return tuple(Requirement(key, "In", (value,)) for key, value in sorted(labels.items()))


def selects(selector: Selector, labels: Mapping[str, str]) -> bool:
    return all(requirement.allows(labels.get(requirement.key)) for requirement in selector)


Anchor = tuple[str, str] | None
"""A label by which to index a selector, or None for one that requires no particular label."""


def anchors(selector: Selector) -> set[Anchor]:
    """Whatever the selector selects has exactly one of these."""
    for test in selector:
        if test.operator == "In":
            return {(test.key, value) for value in test.values}
    return {None}
