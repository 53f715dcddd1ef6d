"""Whether the autoscaler keeps its Lease and answers its probe while it is busy."""

import itertools
import math
import time
from datetime import datetime

from bench.blackbox.autoscaler import Autoscaler
from tests.rig.kube import Kube
from tests.rig.rig import LEASE


class Deadlines:
    def __init__(self, autoscaler: Autoscaler, kube: Kube) -> None:
        self._autoscaler, self._kube = autoscaler, kube
        self._renewals: list[float] = []
        self._looked_at = 0.0
        self._answers: list[float] = []

    def probe(self) -> None:
        """Failures count from its first good answer on."""
        seconds = self._autoscaler.health_seconds()
        if seconds is not None or self._answers:
            self._answers.append(math.inf if seconds is None else seconds)

    def read_lease(self) -> None:
        """Call it more often than the Lease is renewed."""
        began = time.time()
        if renewed := (self._kube.find(LEASE) or {}).get("spec", {}).get("renewTime"):
            self._renewals.append(datetime.fromisoformat(renewed).timestamp())
            self._looked_at = began

    @property
    def slowest_answer(self) -> float:
        return max(self._answers, default=math.inf)

    @property
    def longest_gap(self) -> float:
        """Between renewals, or since the last."""
        times = [*self._renewals, self._looked_at]
        return max((later - earlier for earlier, later in itertools.pairwise(times)), default=math.inf)
