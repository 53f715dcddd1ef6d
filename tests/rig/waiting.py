"""Waiting for something that other processes bring about."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Each raises if some part of the rig has broken, so that a wait ends with the cause and not a timeout.
alarms: list[Callable[[], None]] = []


def wait_for(predicate: Callable[[], T | None], what: str, timeout: float = 60) -> T:
    """Return the predicate's first truthy value, or fail naming `what`."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.02
    while not (value := predicate()):
        for alarm in alarms:
            alarm()
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {timeout:g} s for {what}; the last answer was {value!r}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return value
