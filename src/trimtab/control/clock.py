"""The time of day, without its jumps.

Decisions compare it with the times on pods and nodes, and measure waits by it. A step forward would end every wait at
once, a pod's grace period among them, and a step back would stop the loop for as long.
"""

import threading
import time
from collections.abc import Callable

_SLEW = 0.02
"""How much faster or slower it runs, to catch up with a system clock that has been set."""


class SteadyClock:
    def __init__(self, wall: Callable[[], float] = time.time, monotonic: Callable[[], float] = time.monotonic) -> None:
        self._wall, self._monotonic, self._lock = wall, monotonic, threading.Lock()
        self._read_at = monotonic()
        self._offset = wall() - self._read_at

    def __call__(self) -> float:
        with self._lock:
            now = self._monotonic()
            most, self._read_at = (now - self._read_at) * _SLEW, now
            self._offset += min(max(self._wall() - now - self._offset, -most), most)
            return now + self._offset
