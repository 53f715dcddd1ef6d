"""Virtual time, which jumps to whatever is due next."""

import heapq
import itertools
import math
from collections.abc import Callable


class Clock:
    def __init__(self, now: float) -> None:
        self.now = now
        self._agenda: list[tuple[float, int, Callable[[], None]]] = []
        self._order = itertools.count()

    def after(self, seconds: float, action: Callable[[], None]) -> None:
        if seconds < math.inf:
            heapq.heappush(self._agenda, (self.now + seconds, next(self._order), action))

    def advance(self, limit: float) -> None:
        """Go to the next action, or to `limit` if that is sooner, and do all that is due."""
        self.now = max(self.now, min(limit, self._agenda[0][0] if self._agenda else math.inf))
        while self._agenda and self._agenda[0][0] <= self.now:
            heapq.heappop(self._agenda)[2]()
