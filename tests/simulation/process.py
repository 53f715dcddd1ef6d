"""One life of trimtab, from its start to its crash or exit: `trimtab run` with seeded delays in place of threads."""

import math
from collections import defaultdict, deque

from tests.simulation.adapters import Aws, Kube
from tests.simulation.cluster import Watches
from tests.simulation.wire import Ended
from trimtab.accelerators.vendors import bundled_vendors
from trimtab.control.clock import SteadyClock
from trimtab.control.controller import Controller
from trimtab.control.execute import execute
from trimtab.kube.cel.evaluate import matches
from trimtab.kube.lease import Lease
from trimtab.model.commands import Evict, Outcome, ReleaseNode, Stopping
from trimtab.model.errors import CalledOff

LEASE_DURATION, LEASE_DEADLINE, _RETRY = 45, 40, 19
_GRACE = 15


class Process:
    def __init__(self, run, identity):
        self._run, self._clock, self.identity = run, run.clock, identity
        self._inbox, self._lanes, self._called_off = [], defaultdict(deque), []
        self._wake_at, self._exit_by, self._alive = self._clock.now, math.inf, True
        self.frozen_until = 0
        self._lease = Lease(
            run.leases, "ns", "lease", identity, duration=LEASE_DURATION, deadline=LEASE_DEADLINE, retry=_RETRY
        )
        self._now = SteadyClock(run.wall, lambda: run.clock.now)
        self._controller = Controller(run.policy, bundled_vendors(), matches)
        self._cluster = Kube(run.cluster, run.wire, self._lease.require)
        self._provider = Aws(run.cloud, run.managed, run.wire, self._lease.require, self._now, self._cluster)
        self.watches = Watches(self._clock, run.cluster, self.submit)

    def live(self):
        """The Lease's own loop drives everything else, through `wait`."""
        try:
            self._lease.run(self, self.submit, self.stop)
            self.wait(math.inf)
        except Ended:
            self._alive = False

    def submit(self, inputs):
        self._inbox += inputs

    def stop(self):
        self._run.note("stopping")
        self._exit_by = min(self._exit_by, self._clock.now + _GRACE)
        self.submit([Stopping()])

    def kill(self):
        self._alive = False

    def is_set(self):
        return False

    def wait(self, seconds):
        clock, end = self._clock, self._clock.now + seconds
        while clock.now < end or clock.now <= self.frozen_until:
            if not self._alive:
                raise Ended
            self.watches.carry(self._run.tick())
            if clock.now < self.frozen_until:
                clock.advance(self.frozen_until)
                continue
            if self._inbox or clock.now >= self._wake_at:
                self._step()
            if self._exit_by < math.inf and (clock.now >= self._exit_by or not any(self._lanes.values())):
                self._provider.close()
                self._lease.release()
                raise Ended
            clock.advance(min(self._wake_at, self._exit_by, max(end, clock.now + 0.1)))

    def _step(self):
        inputs, self._inbox, now = self._inbox, [], self._now()
        step = self._controller.step(inputs, now)
        self._wake_at = self._clock.now + max(step.wake_at - now, 0.001)
        self._run.referee.hear(step.notices)
        for command in step.commands:
            key = getattr(command, "node", None) or getattr(command, "group", type(command))
            lane = self._lanes[key]
            if isinstance(command, ReleaseNode):
                self._called_off += [each for each in lane if isinstance(each, Evict)]
            lane.append(command)
            if len(lane) == 1:
                self._later(self._serve, lane)

    def _serve(self, lane):
        if any(each is lane[0] for each in self._called_off):
            outcome = Outcome(lane[0], error=CalledOff())
        else:
            outcome = execute(lane[0], self._cluster, self._provider)
        self._later(self._answer, lane, outcome)

    def _answer(self, lane, outcome):
        self.submit([outcome])
        lane.popleft()
        if lane:
            self._later(self._serve, lane)

    def _later(self, action, *arguments):
        def act():
            if self._clock.now < self.frozen_until:
                self._clock.after(self.frozen_until - self._clock.now, act)
            elif self._alive:
                action(*arguments)

        self._clock.after(self._run.wire.latency(), act)
