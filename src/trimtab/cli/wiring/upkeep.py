"""Giving memory back, in a process that runs for months.

Each plan leaves reference cycles that hold large arrays. The collector counts objects and not bytes, so left to itself
it comes for them once in hours. And a cache that is bounded by count goes on filling with what has left the cluster.
"""

import gc
import time

from trimtab.control.controller import Step
from trimtab.fit.device_pools import gather
from trimtab.kube.codec.recent import age_all
from trimtab.model.frozen import forget_unused

_EVERY = 60
_PATIENCE = 60
"""How long it waits for a step with no commands, whose threads it would keep from the GIL. One may never come."""
_NEVER = 1 << 30


class Upkeep:
    """It runs on the stepping thread, so that a full collection falls between two steps and never within one."""

    def __init__(self) -> None:
        """What the process has made until now is there to stay, and need not be searched again."""
        gc.freeze()
        gc.set_threshold(*gc.get_threshold()[:2], _NEVER)
        self._due = time.monotonic() + _EVERY

    def after(self, step: Step) -> None:
        if time.monotonic() >= self._due + (_PATIENCE if step.commands else 0):
            age_all()
            forget_unused()
            gather.cache_clear()
            gc.collect()
            self._due = time.monotonic() + _EVERY
