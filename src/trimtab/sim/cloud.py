"""A cloud in memory. Its nodes take time to boot, and more time to advertise their accelerators."""

import itertools
from collections.abc import Iterable

from msgspec.structs import replace

from trimtab.accelerators.vendors import Vendors
from trimtab.model.errors import NotFound, Refused, TryLater
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Instance, Interruption, LaunchFailure, Listing, NodeGroup, Offering
from trimtab.sim.boot import booted
from trimtab.sim.clock import Clock
from trimtab.sim.cluster import SimCluster


class SimCloud:
    def __init__(self, clock: Clock, cluster: SimCluster, groups: Iterable[NodeGroup], vendors: Vendors) -> None:
        self._clock, self._cluster, self._vendors = clock, cluster, vendors
        self.groups = {group.name: group for group in groups}
        self.boot_delay: float = 60
        self.plugin_delay: float = 45
        self.sold_out: set[str] = set()
        """Groups whose launches fail, a few seconds after they are asked for."""
        self.stock: dict[str, int] = {}
        """Groups that sell out after this many more launches."""
        self.launched: list[str] = []
        self.terminated: list[str] = []
        self._serials = {name: itertools.count(1) for name in self.groups}

    @property
    def hourly_cost(self) -> float:
        return sum(len(group.instances) * group.price.hourly for group in self.groups.values())

    def interrupt(self, instance: str, notice: Interruption) -> None:
        """Give notice, and take the instance at the deadline. Its group then launches another."""
        name, group = next((name, g) for name, g in self.groups.items() if any(i.id == instance for i in g.instances))
        noticed = tuple(replace(each, interruption=notice) if each.id == instance else each for each in group.instances)
        self.groups[name] = replace(group, instances=noticed)
        if notice.deadline is not None:
            self._clock.after(notice.deadline - self._clock.now, lambda: self.end(name, instance, shrink=False))

    def end(self, name: str, instance: str, *, shrink: bool) -> None:
        old = self.groups[name]
        rest = tuple(each for each in old.instances if each.id != instance)
        if rest != old.instances:
            self.groups[name] = replace(old, size=old.size - 1 if shrink else old.size, instances=rest)
            self.terminated.append(instance)
            self._clock.after(10, lambda: self._cluster.drop_node(instance))
            self._fill(name)

    def _fill(self, name: str) -> None:
        group = self.groups[name] = replace(self.groups[name], failure=None)
        for _ in range(group.size - len(group.instances)):
            if name in self.sold_out or self.stock.get(name) == 0:
                self._clock.after(3, lambda: self._fail(name))
                return
            if name in self.stock:
                self.stock[name] -= 1
            self._launch(name)

    def _fail(self, name: str) -> None:
        group = self.groups[name]
        if group.size > len(group.instances):
            wanted = tuple(Offering(m.name, zone, group.capacity_type) for m in group.machines for zone in group.zones)
            self.groups[name] = replace(group, failure=LaunchFailure("SoldOut", "there is no capacity", wanted))

    def _next_name(self, group: str) -> str:
        return f"{group}-{next(self._serials[group])}"

    def _launch(self, name: str) -> None:
        group, node = self.groups[name], self._next_name(name)
        self.groups[name] = replace(group, instances=(*group.instances, Instance(node, f"sim://{node}")))
        self.launched.append(node)
        self._clock.after(self.boot_delay, lambda: self._boot(group, node))

    def _boot(self, group: NodeGroup, name: str) -> None:
        if name in self.terminated:
            return
        whole, now = booted(group, self._vendors, name), self._clock.now
        bare = FrozenMap({r: n for r, n in whole.allocatable.items() if not self._vendors.owner(r)})
        self._cluster.put(replace(whole, allocatable=bare, created=now, ready_since=now))

        def advertise() -> None:
            if node := self._cluster.nodes.get(name):
                self._cluster.put(replace(node, allocatable=whole.allocatable))

        self._clock.after(self.plugin_delay, advertise)

    def _group(self, name: str) -> NodeGroup:
        if name not in self.groups:
            raise NotFound(f"there is no group {name}")
        return self.groups[name]

    # The Provider protocol.

    def list_groups(self) -> Listing:
        return Listing(tuple(self.groups.values()))

    def resize(self, group: str, expected: int, size: int) -> None:
        old = self._group(group)
        if old.size != expected or size < len(old.instances):
            raise TryLater(f"group {group} has changed")
        if size > old.max_size:
            raise Refused(f"{size} is above the maximum of group {group}")
        self.groups[group] = replace(old, size=size)
        self._fill(group)

    def terminate(self, group: str, instance: str, force: bool = False) -> None:
        old = self._group(group)
        if all(each.id != instance or each.leaving for each in old.instances):
            return
        if old.size <= old.min_size and not force:
            raise Refused(f"group {group} is at its minimum size")
        self.end(group, instance, shrink=old.size > old.min_size)

    def close(self) -> None:
        """It holds nothing."""
