"""Kubernetes timestamps."""

from datetime import UTC, datetime

from trimtab.model.errors import BadInput

_END_OF_9999 = 253_402_300_799


def parse_time(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise BadInput(f"{text!r} is not a time; write it like 2026-01-02T15:04:05Z") from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def format_time(at: float, pattern: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
    return datetime.fromtimestamp(min(max(at, 0), _END_OF_9999), UTC).strftime(pattern)
