"""A story, played out: its events, then calm, until all is at rest or an invariant breaks."""

import itertools
import random
from contextlib import suppress
from dataclasses import dataclass, field
from types import SimpleNamespace
from unittest.mock import patch

from tests.simulation.adapters import Leases
from tests.simulation.autoscaling import AutoScaling
from tests.simulation.cluster import Cluster
from tests.simulation.process import Process
from tests.simulation.referee import Referee, Violation
from tests.simulation.rest import loose_end
from tests.simulation.wire import Wire
from trimtab.kube import lease
from trimtab.model.policy import Policy
from trimtab.sim.clock import Clock
from trimtab.sim.world import EPOCH

UNMANAGED = "theirs"
"""A group of this name is not discovered."""
HURRIED = {
    "scan_interval": 60,
    "max_node_provision_time": 240,
    "max_node_startup_time": 240,
    "gang_hold_time": 240,
    "initial_node_group_backoff_duration": 60,
    "max_node_group_backoff_duration": 120,
    "node_group_backoff_reset_timeout": 600,
    "scale_down_delay_after_add": 120,
    "scale_down_delay_after_failure": 60,
    "scale_down_unneeded_time": 60,
    "scale_down_unready_time": 120,
    "unremovable_node_recheck_timeout": 60,
    "max_graceful_termination_sec": 30,
    "max_pod_eviction_time": 40,
}
"""Short waits and few scans, since a run costs what its plans cost."""
_QUIET, _PATIENCE = 370, 2 * 3600
_RESTART = 20
_SILENT = SimpleNamespace(info=lambda *_, **__: None, warning=lambda *_, **__: None)


@dataclass
class Story:
    groups: list
    """Each starts with as many nodes as its size says."""
    events: list
    """Each is (seconds, function, arguments...)."""
    settings: dict = field(default_factory=dict)
    crashes: tuple = ()
    """The first write has the crash points 1 and 2, before and after it."""
    seed: int = 0


class _AtRest(BaseException):
    pass


class Run:
    def __init__(self, story):
        self.story, self.dice, self.policy = story, random.Random(story.seed), Policy(**HURRIED | story.settings)
        self.clock = Clock(EPOCH - 3600)
        self.cluster, self.leases = Cluster(self.clock), Leases(self.clock)
        self.cloud = AutoScaling(self.clock, self.cluster, story.groups, self.dice)
        self.managed = [each.name for each in story.groups if each.name != UNMANAGED]
        self.trace = []
        self.skew = 0
        """How far ahead trimtab's wall clock is."""
        self._calm_at = self._looked_at = EPOCH
        self.referee, self.wire = Referee(self), Wire(self)
        self.process = None

    def play(self):
        """Returns the violation, if there is one."""
        for group in self.story.groups:
            self.cloud.start(group.name, group.size)
        self.clock.now = EPOCH
        for at, event, *arguments in self.story.events:
            self.later(at, event, *arguments)
        virtual = SimpleNamespace(monotonic=lambda: self.clock.now, time=self.wall)
        try:
            with patch.multiple(lease, time=virtual, log=_SILENT), suppress(_AtRest):
                for number in itertools.count(1):
                    self._live(f"process {number}")
        except Violation as violation:
            self.note("VIOLATION", violation)
            return violation
        return None

    def wall(self):
        return self.clock.now + self.skew

    def note(self, *words):
        self.trace.append((self.clock.now - EPOCH, words))

    def told(self):
        return "\n".join(f"{at:8.2f}  {' '.join(map(_word, words))}" for at, words in self.trace)

    def later(self, seconds, event, *arguments):
        def happen():
            self.note("*", event.__name__, *arguments)
            event(self, *arguments)
            self.cluster.unsettled = True

        self.upset(seconds)
        self.clock.after(seconds, happen)

    def upset(self, seconds=0):
        """Calm is no sooner than this."""
        self._calm_at = max(self._calm_at, self.clock.now + seconds)

    def tick(self):
        """Let the cluster's own controllers act. Returns what has changed."""
        self.cloud.remember()
        if self.cluster.changes or self.cluster.unsettled:
            self.cluster.reconcile()
            self.referee.look()
        changes, self.cluster.changes, self.cluster.unsettled = self.cluster.changes, [], False
        if self.clock.now >= max(self._calm_at, self._looked_at) + 60:
            self._looked_at = self.clock.now
            self._end_if_at_rest()
        return changes

    def _live(self, identity):
        self.tick()
        self.skew = 0
        self.process = Process(self, identity)
        self.note(identity, "starts")
        self.process.live()
        self.upset(_RESTART)
        end = self.clock.now + _RESTART
        while self.clock.now < end:
            self.tick()
            self.clock.advance(end)

    def _end_if_at_rest(self):
        now = self.clock.now
        quiet = now >= max(self._calm_at, self.wire.last_write) + _QUIET
        if quiet and not loose_end(self):
            raise _AtRest
        if now >= self._calm_at + _PATIENCE:
            raise loose_end(self) if quiet else Violation("writes cease", "it still writes, long after the last fault")


def _word(value):
    return getattr(value, "__name__", None) or str(value)
