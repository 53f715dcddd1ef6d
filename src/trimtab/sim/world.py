"""The real controller, wired to the in-memory cluster and cloud in place of the runtime's threads."""

from collections.abc import Callable, Iterable

from trimtab.accelerators.vendors import Vendors, bundled_vendors
from trimtab.control.controller import Controller
from trimtab.control.execute import execute
from trimtab.kube.cel.evaluate import matches
from trimtab.model.commands import Command, Elected, Input, Outcome, WatchState
from trimtab.model.group import NodeGroup
from trimtab.model.notices import Notice
from trimtab.model.objects import KINDS
from trimtab.model.policy import Policy
from trimtab.sim.clock import Clock
from trimtab.sim.cloud import SimCloud
from trimtab.sim.cluster import SimCluster

EPOCH = 1_800_000_000.0


class World:
    def __init__(self, groups: Iterable[NodeGroup], policy: Policy, vendors: Vendors | None = None) -> None:
        self.policy, self.vendors = policy, vendors or bundled_vendors()
        self.clock = Clock(EPOCH)
        self.cluster = SimCluster(self.clock)
        self.cloud = SimCloud(self.clock, self.cluster, groups, self.vendors)
        self.on_notice: Callable[[Notice], None] = lambda _: None
        self.on_tick: Callable[[], None] = lambda: None
        self.spent = 0.0
        self.restart()

    def restart(self) -> None:
        """Replace the controller, as after a crash: its memory and its unanswered commands are lost."""
        self.controller = Controller(self.policy, self.vendors, matches)
        self.cluster.changes.clear()
        self.inbox: list[Input] = [
            *self.cluster.listing(),
            *(WatchState(kind, True) for kind in KINDS),
            Elected(),
        ]

    def execute(self, command: Command) -> Outcome:
        return execute(command, self.cluster, self.cloud)

    def run(self, seconds: float) -> None:
        end = self.clock.now + seconds
        while True:
            self.cluster.reconcile()
            self.on_tick()
            inputs = [*self.inbox, *self.cluster.changes]
            self.cluster.changes.clear()
            step = self.controller.step(inputs, self.clock.now)
            for notice in step.notices:
                self.on_notice(notice)
            self.inbox = [self.execute(command) for command in step.commands]
            if self.inbox:
                continue
            if self.clock.now >= end:
                return
            before, rate = self.clock.now, self.cloud.hourly_cost
            self.clock.advance(min(step.wake_at, end))
            self.spent += rate * (self.clock.now - before) / 3600
