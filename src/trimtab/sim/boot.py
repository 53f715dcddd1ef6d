"""What a simulated group's instance turns out to be."""

from trimtab.accelerators.vendors import Vendors
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import NodeGroup
from trimtab.model.node import HOSTNAME, NEW_NODE, Node
from trimtab.model.taint import STEERING_TAINT


def booted(group: NodeGroup, vendors: Vendors, name: str = NEW_NODE) -> Node:
    """Once its device plugins are up."""
    machine = group.machines[0]
    offered = vendors.overlay(machine.allocatable | vendors.advertised(machine.devices), group.resources)
    place = {key: values[0] for key, values in group.placement.items() if values[0]}
    return Node(
        key=name,
        allocatable=FrozenMap(offered),
        capacity=machine.capacity,
        labels=FrozenMap(machine.labels | place | group.labels | {HOSTNAME: name}),
        taints=tuple(taint for taint in group.taints if taint.key != STEERING_TAINT),
        held=any(taint.key == STEERING_TAINT for taint in group.taints),
        uid=name,
        provider_id=f"sim://{name}",
    )
