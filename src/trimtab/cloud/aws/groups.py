"""From instance types, zones and tags to a node group, whether they came from AWS or from a file."""

import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from trimtab.cloud.aws.estimate import estimate
from trimtab.cloud.aws.instance_types import DEFAULT_DISK_GIB, InstanceType, machine
from trimtab.cloud.aws.labels import instance_labels, market_labels
from trimtab.cloud.aws.tags import read_tags
from trimtab.cloud.prices import PriceList
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import CapacityType, NodeGroup, Oddity
from trimtab.model.node import REGION, ZONE, Possible

_EBS_ZONE = "topology.ebs.csi.aws.com/zone"
_OWN_LABELS = (
    _EBS_ZONE,
    "alpha.eksctl.io/instance-id",
    "alpha.eksctl.io/nodegroup-name",
    "eks.amazonaws.com/nodegroup",
    "eks.amazonaws.com/sourceLaunchTemplateId",
    "eks.amazonaws.com/sourceLaunchTemplateVersion",
    "k8s.amazonaws.com/eniConfig",
    "lifecycle",
    "nodegroup-name",
    "topology.k8s.aws/zone-id",
)


def describe_group(
    name: str,
    types: Sequence[InstanceType],
    prices: PriceList,
    *,
    zones: Sequence[str] = (),
    capacity_type: CapacityType = "on-demand",
    tags: Mapping[str, str] | None = None,
    disk_gib: int = DEFAULT_DISK_GIB,
) -> tuple[NodeGroup, list[Oddity]]:
    """The group, empty, and what was wrong with its tags."""
    declared = read_tags(tags or {})
    by_name = {kind.name: kind for kind in types}
    zones = tuple(sorted(set(zones)))
    eks_managed = "eks:nodegroup-name" in (tags or {})
    group = NodeGroup(
        name=name,
        machines=tuple(
            replace(
                machine(kind, disk_gib, eks_managed=eks_managed),
                likely_labels=FrozenMap(instance_labels(kind) | market_labels(capacity_type)),
            )
            for kind in by_name.values()
        ),
        price=prices.price(list(by_name), zones, capacity_type, lambda each: estimate(by_name[each])),
        zones=zones,
        capacity_type=capacity_type,
        placement=FrozenMap(_placement(zones)),
        labels=FrozenMap(declared.labels),
        taints=tuple(declared.taints),
        resources=FrozenMap(declared.resources),
        own_labels=_OWN_LABELS,
        options=FrozenMap(declared.options),
    )
    return group, [Oddity(f"group {name}", problem) for problem in declared.problems]


def _placement(zones: tuple[str, ...]) -> dict[str, Possible]:
    if not zones:
        return {}
    region = re.match(r"[a-z]+(-[a-z]+)+-\d+", zones[0])
    return {ZONE: zones, _EBS_ZONE: zones} | ({REGION: (region.group(),)} if region else {})
