"""Node groups for a provider that knows no instance types, and only says what a new node will look like."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from typing import cast, get_args

from msgspec.structs import replace

from trimtab.accelerators.vendors import Vendors
from trimtab.cloud.aws.estimate import estimate_machine
from trimtab.cloud.prices import PriceList
from trimtab.model.errors import BadInput
from trimtab.model.frozen import NO_LABELS, NO_RESOURCES, FrozenMap, Resources
from trimtab.model.group import Device, Machine, NodeGroup, Price
from trimtab.model.node import ARCH, HOSTNAME, INSTANCE_TYPE, OS, ZONE
from trimtab.model.quantity import CPU, MEMORY, PODS
from trimtab.model.taint import Effect, Taint

_UNPRICED = Price(1, estimated=True)
"""Stands for a node of unknown size, which must not look free."""
_MAX_PODS = 110
MOST_DEVICES = 1024
"""More are not whole devices, and the planner would describe each one."""


def describe_template(
    name: str,
    capacity: Resources = NO_RESOURCES,
    allocatable: Resources = NO_RESOURCES,
    labels: Mapping[str, str] = NO_LABELS,
    taints: Iterable[Taint] = (),
    hourly: float | None = None,
) -> NodeGroup:
    """The group, empty. Its resources are a guess that its nodes correct; its labels and taints are declared."""
    platform = FrozenMap({key: labels.get(key, usual) for key, usual in ((ARCH, "amd64"), (OS, "linux"))})
    declared = FrozenMap({key: value for key, value in labels.items() if key not in (HOSTNAME, *platform)})
    capacity = FrozenMap({CPU: 0, MEMORY: 0, PODS: _MAX_PODS} | allocatable | capacity)
    machine = Machine(labels.get(INSTANCE_TYPE) or name, capacity, FrozenMap(capacity | allocatable), platform)
    taints = tuple(sorted(set(taints)))
    return NodeGroup(
        name=name,
        machines=(machine,),
        price=_UNPRICED if hourly is None else Price(hourly),
        zones=(labels[ZONE],) if labels.get(ZONE) else (),
        labels=declared,
        taints=taints,
        revision=hashlib.blake2b(repr((machine, declared, taints)).encode(), digest_size=6).hexdigest(),
    )


def parse_taint(text: str) -> Taint:
    match = re.fullmatch(r"([\w./-]+)(?:=([\w.-]*))?:(\w+)", text.strip(), re.ASCII)
    if not match or match[3] not in get_args(Effect):
        raise BadInput(f"{text!r} is not a taint; write it like dedicated=ml:NoSchedule")
    return Taint(match[1], cast(Effect, match[3]), match[2] or "")


def complete_group(group: NodeGroup, vendors: Vendors, prices: PriceList) -> NodeGroup:
    """With what trimtab knows and the provider does not: which resources are accelerators, and the user's prices."""
    [machine] = group.machines
    owned = {name: machine.allocatable[name] for name in vendors.devices_in(machine.allocatable)}
    devices = _devices(owned, vendors)
    plain = FrozenMap({name: amount for name, amount in machine.allocatable.items() if name not in owned})
    machine = replace(machine, allocatable=plain, devices=devices)
    # Partitions and aliases do not follow from whole devices, so they are taken at their word.
    declared = {} if owned == vendors.advertised(devices) else owned

    def estimate(_: str) -> float:
        if not machine.capacity[CPU]:
            return _UNPRICED.hourly
        count = sum(each.count for each in devices) or sum(len(each.devices) for each in machine.slices)
        if owned and not count:  # Partitions or shares are of one device at least.
            count = 1
        return estimate_machine(replace(machine, name="", devices=(Device("", "", count),) if count else ()))

    quoted = {} if group.price.estimated else {"": group.price.hourly}
    price = prices.price([machine.name.lower()], group.zones, group.capacity_type, estimate, lambda *_: quoted)
    return replace(group, machines=(machine,), resources=FrozenMap(declared | group.resources), price=price)


def _devices(owned: Mapping[str, int], vendors: Vendors) -> tuple[Device, ...]:
    found = []
    for name, count in owned.items():
        vendor = vendors.owner(name) if count <= MOST_DEVICES else None
        if vendor and vendor.manufacturers and vendor.advertises.get(name) == "device":
            cores = sum(owned.get(each, 0) for each, unit in vendor.advertises.items() if unit == "core")
            found.append(Device(vendor.manufacturers[0], "", count, cores // count))
    return tuple(found)
