"""The quantity, semver and list functions that Kubernetes adds to CEL.

The library's Python binding has no custom types, so quantities and versions travel as tagged bytes.
No attribute can be bytes, each value has one spelling, and that makes `==` right.
"""

import math
import re
from collections.abc import Callable
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

from trimtab.model.errors import BadInput
from trimtab.model.quantity import parse_quantity

_BILLION = 10**9
_QUANTITY = b"quantity "
_VERSION = b"semver "
_NUMBER = r"(?:0|[1-9][0-9]{0,18})"
_PRERELEASE = rf"(?:{_NUMBER}|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
_SEMVER = re.compile(
    rf"({_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-{_PRERELEASE}(?:\.{_PRERELEASE})*)?)(?:\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?"
)


class Function(NamedTuple):
    name: str
    parameters: str
    """CEL types, a word each."""
    result: str
    run: Callable[..., Any]
    member: bool = True


def quantity(text: str) -> bytes:
    try:
        value = parse_quantity(text) if text == text.strip() else None
    except BadInput:
        value = None
    if value is None:
        raise ValueError(f"{text!r} is not a quantity")
    billionths = math.ceil(abs(value) * _BILLION)
    return _from_billionths(-billionths if value < 0 else billionths)


def semver(text: str, normalize: bool = False) -> bytes:
    if normalize:
        parts = [re.sub(r"^0+(?=[0-9])", "", part) for part in text.removeprefix("v").split(".", 2)]
        text = ".".join([*parts, "0", "0"][:3])
    if not (match := _SEMVER.fullmatch(text)):
        raise ValueError(f"{text!r} is not a semantic version")
    # Build metadata takes no part in any comparison.
    return _VERSION + match[1].encode()


def _from_billionths(amount: int) -> bytes:
    return _QUANTITY + str(amount).encode()


def _billionths(value: bytes | int) -> int:
    if isinstance(value, int):
        return value * _BILLION
    if not value.startswith(_QUANTITY):
        raise ValueError("a quantity was expected")
    return int(value.removeprefix(_QUANTITY))


def _precedence(value: bytes) -> tuple[Any, ...]:
    if not value.startswith(_VERSION):
        raise ValueError("a semantic version was expected")
    release, _, prerelease = value.removeprefix(_VERSION).decode().partition("-")
    words = [(0, int(word)) if word.isdigit() else (1, word) for word in prerelease.split(".")]
    return *map(int, release.split(".")), not prerelease, words


def _compare(left: bytes, right: bytes) -> int:
    key: Callable[[bytes], Any] = _billionths if left.startswith(_QUANTITY) else _precedence
    return int(key(left) > key(right)) - int(key(left) < key(right))


def _as_integer(value: bytes) -> int:
    whole, rest = divmod(_billionths(value), _BILLION)
    if rest or not -(1 << 63) <= whole < 1 << 63:
        raise ValueError("the quantity is not a 64-bit integer")
    return whole


def _succeeds(function: Callable[..., object]) -> Callable[..., bool]:
    def attempt(*arguments: object) -> bool:
        try:
            function(*arguments)
        except ValueError:
            return False
        return True

    return attempt


def _plain(items: list[Any]) -> list[Any]:
    """Quantities and versions have no order as list items, though the bytes that stand for them do."""
    if any(isinstance(item, bytes | bytearray) for item in items):
        raise ValueError("these list items have no order")
    return items


# Numbers are declared dyn, because Kubernetes lets an int be compared with a double and this type checker does not.
FUNCTIONS = (
    Function("quantity", "string", "bytes", quantity, member=False),
    Function("isQuantity", "string", "bool", _succeeds(quantity), member=False),
    Function("sign", "bytes", "dyn", lambda q: _compare(q, _from_billionths(0)), member=False),
    Function("isInteger", "bytes", "bool", _succeeds(_as_integer)),
    Function("asInteger", "bytes", "dyn", _as_integer),
    Function("asApproximateFloat", "bytes", "dyn", lambda q: float(Fraction(_billionths(q), _BILLION))),
    *(
        Function("add", f"bytes {other}", "bytes", lambda a, b: _from_billionths(_billionths(a) + _billionths(b)))
        for other in ("bytes", "int")
    ),
    *(
        Function("sub", f"bytes {other}", "bytes", lambda a, b: _from_billionths(_billionths(a) - _billionths(b)))
        for other in ("bytes", "int")
    ),
    *(Function("semver", given, "bytes", semver, member=False) for given in ("string", "string bool")),
    *(Function("isSemver", given, "bool", _succeeds(semver), member=False) for given in ("string", "string bool")),
    Function("major", "bytes", "dyn", lambda v: _precedence(v)[0]),
    Function("minor", "bytes", "dyn", lambda v: _precedence(v)[1]),
    Function("patch", "bytes", "dyn", lambda v: _precedence(v)[2]),
    Function("compareTo", "bytes bytes", "dyn", _compare),
    Function("isGreaterThan", "bytes bytes", "bool", lambda a, b: _compare(a, b) > 0),
    Function("isLessThan", "bytes bytes", "bool", lambda a, b: _compare(a, b) < 0),
    Function("isSorted", "list", "bool", lambda items: all(a <= b for a, b in pairwise(_plain(items)))),
    Function("sum", "list", "dyn", sum),
    Function("min", "list", "dyn", lambda items: min(_plain(items))),
    Function("max", "list", "dyn", lambda items: max(_plain(items))),
)
