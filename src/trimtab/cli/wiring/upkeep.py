"""Giving memory back, in a process that runs for months.

Each plan leaves reference cycles that hold large arrays. The collector counts objects and not bytes, so left to itself
it comes for them once in hours. And a cache that is bounded by count goes on filling with what has left the cluster.
"""

import gc
import threading

from trimtab.fit.device_pools import gather
from trimtab.kube.recent import age_all
from trimtab.model.frozen import forget_unused

_EVERY = 60


def keep_tidy(stop: threading.Event) -> None:
    while not stop.wait(_EVERY):
        age_all()
        forget_unused()
        gather.cache_clear()
        gc.collect()
