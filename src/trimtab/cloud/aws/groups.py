"""From instance types, zones and tags to a node group, whether they came from AWS or from a file."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, get_args

from msgspec.structs import replace

from trimtab.cloud.aws.estimate import estimate_machine
from trimtab.cloud.aws.instance_types import Boot, InstanceType, machine
from trimtab.cloud.aws.labels import instance_labels, market_labels
from trimtab.cloud.aws.tags import read_tags
from trimtab.cloud.prices import PriceList
from trimtab.model.frozen import NO_LABELS, NO_RESOURCES, FrozenMap, Labels, Resources
from trimtab.model.group import CapacityType, Machine, NodeGroup, Oddity
from trimtab.model.node import REGION, ZONE, Possible

EKSCTL_NAME, EKS_NAME = "alpha.eksctl.io/nodegroup-name", "eks.amazonaws.com/nodegroup"
NAME_LABELS = (EKSCTL_NAME, EKS_NAME)
"""The labels that hold the name of a node's group."""

_EBS_ZONE = "topology.ebs.csi.aws.com/zone"
_OWN_LABELS = (
    _EBS_ZONE,
    "alpha.eksctl.io/instance-id",
    *NAME_LABELS,
    "eks.amazonaws.com/sourceLaunchTemplateId",
    "eks.amazonaws.com/sourceLaunchTemplateVersion",
    "k8s.amazonaws.com/eniConfig",
    "lifecycle",
    "nodegroup-name",
    "topology.k8s.aws/zone-id",
)
_MARKETS = {each: FrozenMap(market_labels(each)) for each in get_args(CapacityType)}


def describe_group(
    name: str,
    types: Sequence[InstanceType],
    prices: PriceList,
    *,
    zones: Sequence[str] = (),
    capacity_type: CapacityType = "on-demand",
    tags: Mapping[str, str] | None = None,
    disk_gib: int = Boot().disk_gib,
    resources: Resources = NO_RESOURCES,
    boots: Mapping[str, Boot] = FrozenMap(),
    market: Mapping[str, str] | None = None,
) -> tuple[NodeGroup, list[Oddity]]:
    """The group, empty, and what was wrong with its tags.

    `resources` beat the tags. `boots` is by instance type. `market` replaces the labels that tell the capacity type."""
    declared = read_tags(tags or {})
    zones = tuple(sorted(set(zones)))
    eks_managed = "nodegroup-name" in declared.from_eks
    resources = FrozenMap(declared.resources | resources) if declared.resources else resources
    hugepages = sum(amount for key, amount in resources.items() if key.startswith("hugepages-"))
    likely = _MARKETS[capacity_type] if market is None else FrozenMap(market)
    machines = {}
    for kind in types:
        boot = replace(boots.get(kind.name, Boot(disk_gib)), hugepages=hugepages, eks_managed=eks_managed)
        machines[kind.name] = _machine(kind, boot, likely)
    placement = {key: (value,) for key, value in declared.from_eks.items()} | _placement(zones)
    group = NodeGroup(
        name=name,
        machines=tuple(machines.values()),
        price=prices.price(list(machines), zones, capacity_type, lambda each: estimate_machine(machines[each])),
        zones=zones,
        capacity_type=capacity_type,
        placement=_frozen(placement),
        labels=_frozen(declared.labels),
        taints=tuple(declared.taints),
        resources=resources,
        own_labels=_OWN_LABELS,
        options=_frozen(declared.options),
    )
    return group, [Oddity(f"group {name}", problem) for problem in declared.problems]


def _frozen(items: Mapping[str, Any]) -> FrozenMap[Any]:
    """A catalog makes thousands of groups, and in most of them this is empty."""
    return FrozenMap(items) if items else NO_LABELS


@lru_cache(maxsize=8192)
def _machine(kind: InstanceType, boot: Boot, market: Labels) -> Machine:
    return replace(machine(kind, boot), likely_labels=FrozenMap(instance_labels(kind) | market))


def names_of(group: NodeGroup) -> set[str]:
    """Its own, and the one in the ClusterConfig that made it, which CloudFormation and EKS add to."""
    stack = re.fullmatch(r"eksctl-.+?-nodegroup-(.+)-NodeGroup-\w+", group.name)
    return {
        group.name,
        *(group.labels[key] for key in NAME_LABELS if key in group.labels),
        *(stack.groups() if stack else ()),
    }


def region_of(zone: str) -> str:
    """A Local Zone's name has more after the region than one letter."""
    region = re.match(r"[a-z]+(-[a-z]+)+-\d+", zone)
    return region[0] if region else ""


def _placement(zones: tuple[str, ...]) -> dict[str, Possible]:
    if not zones:
        return {}
    region = region_of(zones[0])
    return {ZONE: zones, _EBS_ZONE: zones} | ({REGION: (region,)} if region else {})
