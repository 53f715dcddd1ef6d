"""Durations in Go's spelling, which is what existing flags, tags and annotations hold."""

import re

from trimtab.model.errors import BadInput

_UNITS = {"ns": 1e-9, "us": 1e-6, "\u00b5s": 1e-6, "\u03bcs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_LONGEST = 100
_PART = re.compile(rf"([0-9]{{1,19}}(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_UNITS)})")


def parse_duration(text: str) -> float:
    """Seconds."""
    body = text.removeprefix("+")
    if body != "0" and (not 0 < len(body) <= _LONGEST or _PART.sub("", body)):
        raise BadInput(f"{text!r} is not a duration of zero or more; write it like 30s, 10m or 1h30m")
    return float(sum(float(number) * _UNITS[unit] for number, unit in _PART.findall(body)))


def format_duration(seconds: float) -> str:
    if 0 < seconds < 1:
        return f"{seconds * 1000:g}ms"
    minutes, rest = divmod(round(seconds), 60)
    parts = zip((*divmod(minutes, 60), rest), "hms", strict=True)
    return "".join(f"{count}{unit}" for count, unit in parts if count) or "0s"
