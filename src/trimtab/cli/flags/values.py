"""The types of flag value, spelled as Go spells them."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from trimtab.model.duration import format_duration, parse_duration
from trimtab.model.errors import BadInput
from trimtab.model.policy import Band, Bounds, Portion
from trimtab.model.profile import Profile
from trimtab.model.window import parse_window

EXPANDERS = ("cheapest", "grpc", "least-waste", "least-nodes", "most-pods", "price", "priority", "random")
_SEVERITIES = ("info", "warning", "error", "fatal")


@dataclass(frozen=True)
class Type:
    name: str
    """The placeholder that help shows. Empty for a switch, which takes no value."""
    parse: Callable[[str], Any]
    show: Callable[[Any], str] = str
    repeats: bool = False
    """Each use of the flag adds one value to a list."""
    joins: bool = False
    """Each value is itself a list, and a repeat adds to it."""


def _boolean(text: str) -> bool:
    if text in ("1", "t", "T", "true", "True", "TRUE"):
        return True
    if text in ("0", "f", "F", "false", "False", "FALSE"):
        return False
    raise BadInput("write true or false")


def whole(least: float = -math.inf) -> Type:
    fix = "write a whole number" if least == -math.inf else f"write a whole number, {least} or more"

    def parse(text: str) -> int:
        if not re.fullmatch(r"[+-]?[0-9]{1,18}", text) or int(text) < least:
            raise BadInput(fix)
        return int(text)

    return Type("N", parse)


def _number(name: str, least: float, most: float) -> Type:
    def parse(text: str) -> float:
        if not (re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?", text) and least <= float(text) <= most):
            raise BadInput(f"write a number from {least} to {most}")
        return float(text)

    return Type(name, parse, "{:g}".format)


def _matching(name: str, pattern: str, fix: str) -> Type:
    def parse(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise BadInput(fix)
        return text

    return Type(name, parse)


def _bounds(name: str, kind: str, *, repeats: bool = False) -> Type:
    """`kind` is a pattern for what comes before the numbers, with one group."""

    def parse(text: str) -> Bounds:
        match = re.fullmatch(kind + r"([0-9]{1,18}):([0-9]{1,18})", text)
        if not match or int(match[2]) > int(match[3]):
            raise BadInput(f"write {name} in whole numbers, with MIN no more than MAX")
        return Bounds(int(match[2]), int(match[3]), match[1])

    return Type(name, parse, lambda value: f"{value.least}:{value.most}" if value else "", repeats)


def _bands(text: str) -> tuple[Band, ...]:
    matches = [re.fullmatch(r"(-?[0-9]{1,10}):([0-9]{1,9})", each) for each in _names(text)]
    bands = {int(match[1]): int(match[2]) for match in matches if match}
    if len(bands) < len(matches):
        raise BadInput("write PRIORITY:SECONDS pairs, each priority once, like 0:60,10000:600")
    return tuple(Band(*each) for each in sorted(bands.items()))


def _portion(text: str) -> Portion:
    if not re.fullmatch(r"[0-9]{1,9}|(100|[0-9]{1,2})%", text):
        raise BadInput("write a number of nodes, or a share of them like 10%")
    return Portion(int(text.removesuffix("%")), percent=text.endswith("%"))


def _discounts(text: str) -> tuple[tuple[str, float], ...]:
    pairs = [each.rpartition("=") for each in _names(text)]
    return tuple((pattern or "*", PERCENT.parse(percent.removesuffix("%"))) for pattern, _, percent in pairs)


def _names(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(","))))


def _profile(path: str) -> Profile:
    from trimtab.files.scheduler_config import read_profile  # YAML is slow to import.

    return read_profile(path) if path else Profile()


def _period(text: str) -> float:
    if (seconds := parse_duration(text)) < 0.001:
        raise BadInput("write a duration above zero, like 10s")
    return seconds


def one_of(*choices: str) -> Type:
    def parse(text: str) -> str:
        if text not in choices:
            raise BadInput(f"use {' or '.join(choices)}")
        return text

    return Type("|".join(choices), parse)


def _expanders(text: str) -> tuple[str, ...]:
    chain = tuple(name.strip() for name in text.split(","))
    if unknown := [name for name in chain if name not in EXPANDERS]:
        raise BadInput(f"there is no expander {unknown[0]!r}; use {', '.join(EXPANDERS)}")
    if final := [name for name in chain[:-1] if name in ("cheapest", "random")]:
        raise BadInput(f"{final[0]} leaves no tie for another to break; put it last")
    return chain


def _address(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:\[(.+)\]|([^:]*)):([0-9]{1,5})", text)
    if not match or int(match[3]) > 65535:
        raise BadInput("write HOST:PORT or :PORT")
    return match[1] or match[2], int(match[3])


def _severity(text: str) -> str:
    name = dict(zip("0123", _SEVERITIES, strict=True)).get(text, text.lower())
    if name not in _SEVERITIES:
        raise BadInput("use info, warning, error, fatal or 0 to 3")
    return name


def _unshown(_: object) -> str:
    """For a type whose default is to have none."""
    return ""


BOOLEAN = Type("", _boolean, lambda value: str(value).lower())
DURATION = Type("DURATION", parse_duration, format_duration)
PERIOD = Type("DURATION", _period, format_duration)
EXPIRY = Type("DURATION", _period, _unshown)
THRESHOLD = _number("0..2", 0, 2)
RATIO = _number("N", 0, 1000)
PERCENT = _number("0..100", 0, 100)
RATE = _number("N", 0.01, 1_000_000)
BOUNDS = _bounds("MIN:MAX", "()")
KIND_BOUNDS = _bounds("TYPE:MIN:MAX", "([^:]+):", repeats=True)
BANDS = Type("PRIORITY:SECONDS,...", _bands, _unshown)
DISCOUNTS = Type("[PATTERN=]PERCENT,...", _discounts, _unshown, joins=True)
PORTION = Type("N|N%", _portion, lambda value: f"{value.amount}%" if value.percent else str(value.amount))
WINDOWS = Type("WINDOW,...", lambda text: tuple(map(parse_window, _names(text))), _unshown, joins=True)
PROFILE = Type("FILE", _profile, _unshown)
TEXT = Type("TEXT", str)
NAMES = Type("NAME,...", _names, ",".join, joins=True)
FILE = Type("FILE", str)
EXPANDER_CHAIN = Type("NAME,...", _expanders, ",".join)
ADDRESS = Type("HOST:PORT", _address, lambda value: f"{value[0]}:{value[1]}")
NAMESPACE = _matching("NAME", r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", "write a namespace's name, like kube-system")
NAME = _matching("NAME", r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?", "write a name of lower-case letters, digits, - and .")
URL = _matching("URL", r"(https?://[^\s/]\S*)?", "write a URL, like http://localhost:8001")
HEADER = _matching("TEXT", r"[ -~]*", "use printable ASCII only")
SEVERITY = Type("LEVEL", _severity)


def repeated(name: str) -> Type:
    return Type(name, _matching(name, r"(?s).+", f"write a {name}").parse, ",".join, repeats=True)
