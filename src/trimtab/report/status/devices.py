"""Accelerators in use and idle, by model.

This reads the live store from a request's thread. So it only copies a dict or looks up a key, each of which is atomic.
"""

from collections import defaultdict
from dataclasses import dataclass

from trimtab.fit.device_pools import usage
from trimtab.model.dra import DeviceClaim, DeviceSlice
from trimtab.model.group import NodeGroup
from trimtab.model.node import Node
from trimtab.model.plan import Plan
from trimtab.plan.nodes.health import machine_of
from trimtab.state.devices import Devices
from trimtab.state.store import Store


@dataclass
class Tally:
    """In whole devices, so that a partition counts for its share of one."""

    used: float = 0
    idle: float = 0
    absent: float = 0
    """On nodes that are unready, or do not advertise them."""
    idle_cost: float = 0
    """The idle and absent devices' share of what their nodes cost."""

    @property
    def total(self) -> float:
        return self.used + self.idle + self.absent

    def add(self, count: float, share: float | None, hourly: float) -> None:
        """One node's devices. `share` is how much of them is in use, and None if they cannot be used."""
        used = min(share or 0, 1)
        if share is None:
            self.absent += count
        else:
            self.used += count * used
            self.idle += count * (1 - used)
        self.idle_cost += (1 - used) * hourly


def tally_devices(store: Store, plan: Plan) -> dict[str, Tally]:
    """The models whose idleness costs most come first."""
    vendors = store.vendors
    groups = {name: view.group for view in plan.groups for name in view.members}
    claimed = Devices(store.all(DeviceClaim).copy(), {}, store.all(DeviceSlice).copy(), {}, lambda *_: False)
    tallies: dict[str, Tally] = defaultdict(Tally)
    for node in store.all(Node).copy().values():
        host, group = store.host(node.key), groups.get(node.key)
        slices = [each for each in claimed.by_node.get(node.key, ()) if vendors.driver_owner(each.driver)]
        by_requests = vendors.usage(node.allocatable, host.requested if host else {})
        by_claims = usage(slices, claimed.in_use)
        share, resource = max(filter(None, (by_requests, by_claims)), default=(None, ""))
        model, count = _hardware(node, group)
        if share is not None and not count:  # No instance type tells of them, so go by what the node advertises.
            model = vendors.kind_of(node.labels) or resource
            count = vendors.count(node.allocatable) or sum(len(each.devices) for each in slices)
        if count:
            tallies[model].add(count, share if node.ready else None, group.price.hourly if group else 0)
    return dict(sorted(tallies.items(), key=lambda each: (-each[1].idle_cost, each[0])))


def _hardware(node: Node, group: NodeGroup | None) -> tuple[str, float]:
    """The model and number of the devices that its instance type has."""
    machines = (each for each in group.machines if each.name == machine_of(node, group)) if group else ()
    devices = next((each.devices for each in machines), ())
    names = dict.fromkeys(f"{each.manufacturer} {each.model}".strip() for each in devices)
    return ", ".join(names), sum(each.count * each.share for each in devices)
