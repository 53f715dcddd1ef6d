"""The types of flag value, spelled as Go spells them."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from trimtab.model.duration import format_duration, parse_duration
from trimtab.model.errors import BadInput

EXPANDERS = ("cheapest", "least-waste", "least-nodes", "most-pods", "price", "random")


@dataclass(frozen=True)
class Type:
    name: str
    parse: Callable[[str], Any]
    show: Callable[[Any], str] = str
    repeats: bool = False


def _boolean(text: str) -> bool:
    if text in ("1", "t", "T", "true", "True", "TRUE"):
        return True
    if text in ("0", "f", "F", "false", "False", "FALSE"):
        return False
    raise BadInput("write true or false")


def whole(least: float = -math.inf) -> Type:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[+-]?[0-9]{1,18}", text) or int(text) < least:
            raise BadInput("write a whole number" + (f", {least} or more" if least > -math.inf else ""))
        return int(text)

    return Type("N", parse)


def _share(text: str) -> float:
    if not re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?", text) or float(text) > 1:
        raise BadInput("write a number from 0 to 1")
    return float(text)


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
    return chain


def _address(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:\[(.+)\]|([^:]*)):([0-9]{1,5})", text)
    if not match or int(match[3]) > 65535:
        raise BadInput("write HOST:PORT or :PORT")
    return match[1] or match[2], int(match[3])


def _namespace(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", text):
        raise BadInput("write a namespace's name, like kube-system")
    return text


_SEVERITIES = {"info": 20, "warning": 30, "error": 40, "fatal": 50}


def _severity(text: str) -> str:
    name = dict(zip("0123", _SEVERITIES, strict=True)).get(text, text.lower())
    if name not in _SEVERITIES:
        raise BadInput("use info, warning, error, fatal or 0 to 3")
    return name


def log_level(severity: str) -> int:
    return _SEVERITIES[severity]


BOOLEAN = Type("", _boolean, lambda value: str(value).lower())
DURATION = Type("DURATION", parse_duration, format_duration)
PERIOD = Type("DURATION", _period, format_duration)
SHARE = Type("0..1", _share)
FILE = Type("FILE", str)
CHAIN = Type("NAME,...", _expanders, ",".join)
ADDRESS = Type("HOST:PORT", _address, lambda value: f"{value[0]}:{value[1]}")
NAMESPACE = Type("NAME", _namespace)
SEVERITY = Type("LEVEL", _severity)


def repeated(name: str) -> Type:
    return Type(name, str, ",".join, repeats=True)
