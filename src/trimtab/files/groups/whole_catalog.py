"""With no groups given, each instance type stands as one. These are groups yet to be made, so each is set up as the
pending pods ask: disk, EFA, hugepages, partitions, zone, market and system."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from trimtab.accelerators.vendors import Vendors
from trimtab.cloud.aws.catalog import Catalog
from trimtab.cloud.aws.estimate import traits
from trimtab.cloud.aws.groups import NAME_LABELS, describe_group
from trimtab.cloud.aws.instance_types import EFA, Boot, InstanceType, machine
from trimtab.cloud.aws.labels import market_labels
from trimtab.cloud.aws.tags import PREFIX
from trimtab.cloud.prices import PriceList
from trimtab.model.frozen import NO_RESOURCES, FrozenMap, Resources
from trimtab.model.group import NodeGroup
from trimtab.model.node import ARCH, OLDER_LABELS, OS, ZONE
from trimtab.model.pod import Shape
from trimtab.model.quantity import CPU, DISK, GIB, MEMORY

_MOST_DISK_GIB = 16_384
_MOST_SETUPS = 8


class _Setup(NamedTuple):
    """What costs other pods something, and so makes a group of its own."""

    page_sizes: tuple[str, ...] = ()
    partition: str = ""
    zone: str = ""
    spot: bool = False
    windows: bool = False

    def __str__(self) -> str:
        parts = [*self.page_sizes, self.partition, self.zone]
        if self.spot:
            parts.append("spot")
        if self.windows:
            parts.append("windows")
        return "".join(f"+{each.rpartition('/')[2]}" for each in parts if each)


def catalog_groups(
    catalog: Catalog, prices: PriceList, vendors: Vendors, pending: Mapping[Shape, int], assume: Callable[[str], None]
) -> tuple[NodeGroup, ...]:
    boot = Boot(_disk_gib(pending))
    if boot != Boot():
        assume("New nodes get a disk large enough for their pods. Disks are not priced.")
    if efa := any(EFA in shape.demand for shape in pending):
        assume("New nodes get every EFA interface that their type allows. Set those in the launch template.")
    kinds = [kind for kind in catalog.values() if kind.runs_linux]
    partitions = _partitions(kinds, vendors, {name for shape in pending for name in shape.demand})
    setups = defaultdict[_Setup, Counter[Resources]](Counter)
    for shape, count in pending.items():
        setups[_setup(shape, partitions)][shape.demand] += count
    if len(setups) > _MOST_SETUPS:
        assume(f"Only {_MOST_SETUPS} set-ups of each type were open, and the pods ask for more. Give node groups.")
    # A pod that spreads over groups, or keeps to one, needs each group to have a name label.
    named = {term.key for shape in pending for term in shape.constraints.terms}.intersection(NAME_LABELS)

    groups = []
    for setup in sorted(setups)[:_MOST_SETUPS] or [_Setup()]:
        # The types that can be set up so, each with the labels that partition it.
        able = partitions.get(setup.partition) or {k.name: {} for k in kinds if not setup.windows or k.arch == "amd64"}
        if setup.page_sizes:
            assume(f"New nodes set aside the {' and '.join(setup.page_sizes)} that their pods ask for.")
        if setup.partition:
            labels = " and ".join(f"{key}={value}" for key, value in next(iter(able.values())).items())
            assume(f"Nodes for {setup.partition} are partitioned by the labels {labels}.")
        suffix = str(setup) if len(setups) > 1 else ""
        own = replace(boot, windows=setup.windows)
        for kind in (catalog[each] for each in able):
            name = kind.name + suffix
            group, _ = describe_group(
                name,
                [kind],
                prices,
                zones=[setup.zone] if setup.zone else (),
                capacity_type="spot" if setup.spot else "on-demand",
                tags={f"{PREFIX}label/{k}": v for k, v in (able[kind.name] | dict.fromkeys(named, name)).items()},
                resources=_hugepages(kind, setup, setups[setup]) if setup.page_sizes else NO_RESOURCES,
                boots={kind.name: replace(own, efa=kind.efa) if efa else own},
            )
            groups.append(replace(group, max_size=1_000_000))
    return tuple(groups)


def caveats(kind: InstanceType) -> Iterator[str]:
    """What a manifest does not say, and the cheapest type may get wrong."""
    if kind.arch != "amd64":
        yield f"The images run on {kind.name}, which is {kind.arch}. If not, select {ARCH}: amd64."
    if "burstable" in traits(machine(kind)):
        yield f"{kind.name} is burstable, so pods that keep its CPUs busy will cost more or be slowed."


def needs_setup(shape: Shape) -> bool:
    return _setup(shape, ()) != _Setup()


def _disk_gib(pending: Mapping[Shape, int]) -> int:
    """Enough for all of them on one node. The file system and the kubelet keep some of a disk."""
    asked = sum(shape.demand.get(DISK, 0) * count for shape, count in pending.items())
    return min(max(math.ceil(asked / GIB / 0.89) + 2, Boot().disk_gib), _MOST_DISK_GIB)


def _setup(shape: Shape, partitions: Container[str]) -> _Setup:
    own = shape.constraints
    tests = (each for term in (*own.affinity[:1], own.selector) for each in term)
    asked = {each.key: each.values for each in tests if each.operator == "In" and each.values}
    return _Setup(
        page_sizes=tuple(name for name in shape.demand if name.startswith("hugepages-")),
        partition=next((name for name in shape.demand if name in partitions), ""),
        zone=min(asked.get(ZONE) or asked.get(OLDER_LABELS[ZONE], ("",))),
        spot=any(asked.get(key) == (value,) for key, value in market_labels("spot").items()),
        windows=asked.get(OS) == ("windows",),
    )


def _partitions(
    kinds: Iterable[InstanceType], vendors: Vendors, wanted: Container[str]
) -> dict[str, dict[str, dict[str, str]]]:
    """For each resource that is a partition, the types that can offer it, with the labels that make them."""
    found = defaultdict[str, dict[str, dict[str, str]]](dict)
    for kind, device in [(each, device) for each in kinds for device in each.devices]:
        if (vendor := vendors.maker(device)) and (parts := vendor.partitions):
            strategy = {parts.strategy_label: "mixed"} if parts.strategy_label else {}
            for profile in (profile for row in vendor.describing(device) for profile in row.profiles):
                if (resource := parts.resource_of(profile)) in wanted:
                    found[resource][kind.name] = {parts.label: parts.prefix + profile} | strategy
    return found


def _hugepages(kind: InstanceType, setup: _Setup, demands: Mapping[Resources, int]) -> Resources:
    """Enough for as many of the largest pod as the type's memory and cores could hold."""
    most = {name: max(each.get(name, 0) for each in demands) for name in (CPU, MEMORY, *setup.page_sizes)}
    offered = machine(kind).allocatable
    memory = most[MEMORY] + sum(most[name] for name in setup.page_sizes)
    pods = min(sum(demands.values()), offered[MEMORY] // memory, offered[CPU] // max(most[CPU], 1))
    return FrozenMap({name: most[name] * max(pods, 1) for name in setup.page_sizes})
