"""Kubernetes quantities as integers, rounded up as the scheduler rounds them."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache

from trimtab.model.errors import BadInput
from trimtab.model.frozen import FrozenMap, Resources

CPU = "cpu"
MEMORY = "memory"
PODS = "pods"
DISK = "ephemeral-storage"
MIB = 1 << 20
GIB = 1 << 30

LARGEST = 1 << 55
"""Amounts stop here (32 PiB), which leaves 64-bit arrays room to add them."""

Quantity = str | int | float

_BINARY = {f"{letter}i": 1 << (10 * power) for power, letter in enumerate("KMGTPE", 1)}
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_SPELLING = re.compile(
    r"([+-]?(?:\d{1,64}\.?\d{0,64}|\.\d{1,64}))(?:[eE]([+-]?\d{1,3})|([KMGTPE]i|[numkMGTPE]?))", re.ASCII
)


def parse_quantity(text: Quantity) -> Fraction:
    match = _SPELLING.fullmatch(str(text).strip())
    if not match:
        raise BadInput(f"{text!r} is not a quantity; write it like 500m, 2 or 16Gi")
    number, exponent, suffix = match.groups()
    if suffix in _BINARY:
        return Fraction(number) * _BINARY[suffix]
    return Fraction(number) * Fraction(10) ** (int(exponent) if exponent else _DECIMAL[suffix])


@lru_cache(maxsize=4096)
def parse_thousandths(resource: str, text: Quantity) -> int:
    value = parse_quantity(text)
    if value < 0:
        raise BadInput(f"{resource} is {text}; it cannot be negative")
    return math.ceil(value * 1000)


def parse_amount(resource: str, text: Quantity) -> int:
    thousandths = parse_thousandths(resource, text)
    return min(thousandths if resource == CPU else -(-thousandths // 1000), LARGEST)


def parse_resources(quantities: Mapping[str, Quantity]) -> Resources:
    return FrozenMap({name: parse_amount(name, text) for name, text in quantities.items()})


def format_amount(resource: str, amount: int) -> str:
    if resource == CPU:
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    if amount and (resource in (MEMORY, DISK) or resource.startswith("hugepages-")):
        decimal = {"G": 10**9, "M": 10**6} if amount % MIB else {}  # 6G is also 5859375Ki, which nobody wrote.
        for suffix, unit in (*decimal.items(), *reversed(_BINARY.items())):
            if amount % unit == 0:
                return f"{amount // unit}{suffix}"
    return str(amount)
