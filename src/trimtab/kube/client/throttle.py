"""A limit on the rate of requests, shared by threads."""

import math
import threading
import time


class Throttle:
    def __init__(self, per_second: float, burst: int) -> None:
        self._gap, self._credit = 1 / per_second, (burst - 1) / per_second
        self._next = -math.inf
        self._lock = threading.Lock()

    def book(self, now: float) -> float:
        """Take the next turn. Returns how long it is until then."""
        with self._lock:
            turn = max(self._next, now - self._credit)
            self._next = turn + self._gap
        return max(turn - now, 0)

    def wait(self) -> None:
        time.sleep(self.book(time.monotonic()))
