"""A limit on the CPU time of a selector, which the library can neither count nor interrupt.

The API server's own cost limit is no guard: it passes a loop around one large pattern, which would run for half an
hour on each device. An honest selector uses a twentieth of its allowance, so the clock decides nothing else.
"""

import math
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_ALLOWANCE = 0.005
"""Seconds for each device, on average."""
_CUT_OFF = 0.1
_MOST_DEBT = 0.25
"""More than two evaluations that were cut off, since the garbage collector may have been to blame for one."""

_deadline = ContextVar("deadline", default=math.inf)


def check_time() -> bool:
    """Called from within the library. Once it raises, each remaining step of the evaluation fails at once."""
    if time.thread_time() > _deadline.get():
        raise ValueError("out of time")
    return False


class Meter:
    def __init__(self) -> None:
        self._debt = 0.0

    def run(self, evaluate: Callable[[], T]) -> T | None:
        """None if this selector is too costly, as it will be from then on."""
        while self._debt <= _MOST_DEBT:
            began = time.thread_time()
            _deadline.set(began + _CUT_OFF)
            result = evaluate()
            spent = time.thread_time() - began
            self._debt = max(self._debt + min(spent, _CUT_OFF) - _ALLOWANCE, 0)
            if spent < _CUT_OFF:
                return result
        return None
