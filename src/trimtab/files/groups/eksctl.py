"""eksctl's ClusterConfig, as the Auto Scaling groups that eksctl would make of it."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec.structs import replace

from trimtab.cloud.aws.asg import EKS_CLUSTER, EKS_GROUP, LaunchSource
from trimtab.cloud.aws.asg_group import describe_asg
from trimtab.cloud.aws.denials import degraded
from trimtab.cloud.aws.groups import EKSCTL_NAME, NAME_LABELS, region_of
from trimtab.cloud.aws.instance_types import InstanceType
from trimtab.cloud.aws.labels import EKS_MARKET
from trimtab.cloud.aws.launch import Image, LaunchSettings, ManagedGroup, boot_of
from trimtab.cloud.aws.recipes import Recipe
from trimtab.cloud.aws.tags import PREFIX
from trimtab.files.documents import Document
from trimtab.files.groups.context import Context, FoundGroup
from trimtab.files.groups.eksctl_wire import ClusterConfig, GroupConfig, InstanceSelector
from trimtab.files.groups.saved import SavedAnswers
from trimtab.model.errors import BadInput, Forbidden, Refused
from trimtab.model.group import NodeGroup, Oddity
from trimtab.model.node import REGION

_DEFAULT_TYPE, _DEFAULT_SIZE = "m5.large", 2
_MOST_TYPES = 40
"""That eksctl lets a selector match."""
_MIB = {"": 1024, "m": 1, "g": 1024, "t": 1024 * 1024}


def find_eksctl_groups(document: Document, saved: SavedAnswers, context: Context) -> Iterator[FoundGroup]:
    with document.blamed():
        cluster = document.parse(ClusterConfig)
    for key, managed in (("nodeGroups", False), ("managedNodeGroups", True)):
        for part in document.parts(key):
            with part.blamed():
                group = part.parse(GroupConfig)
            tags = _tags(cluster, group, managed)
            yield FoundGroup(part, group.name, tags, partial(_describe, cluster, group, managed, tags, saved, context))


def _tags(cluster: ClusterConfig, group: GroupConfig, managed: bool) -> dict[str, str]:
    """Labels and taints are among them, since the nodes will have them."""
    meta = cluster.metadata
    labels = {"alpha.eksctl.io/cluster-name": meta.name, EKSCTL_NAME: group.name, REGION: meta.region}
    labels = {key: value for key, value in labels.items() if value} | group.labels
    taints = group.taints
    if isinstance(taints, list):
        taints = {each.key: f"{each.value}:{each.effect}" for each in taints}
    tags = meta.tags | {f"{PREFIX}label/{key}": value for key, value in labels.items()}
    tags |= {f"{PREFIX}taint/{key}": value if ":" in value else f":{value}" for key, value in taints.items()}
    if managed or group.iam.with_addon_policies.auto_scaler:
        tags |= {"k8s.io/cluster-autoscaler/enabled": "true", f"k8s.io/cluster-autoscaler/{meta.name}": "owned"}
    if managed:
        tags |= {EKS_CLUSTER: meta.name, EKS_GROUP: group.name}
    return tags | group.tags


def _describe(
    cluster: ClusterConfig,
    group: GroupConfig,
    managed: bool,
    tags: dict[str, str],
    saved: SavedAnswers,
    context: Context,
) -> tuple[NodeGroup, list[Oddity]]:
    least, size, most = _sizes(group, managed)
    if group.max_size is None:
        context.assume("An eksctl group with no maxSize cannot grow past its first size, as eksctl has it.")
    recipe = _recipe(group, saved, context)
    shares = group.instances_distribution
    asg: dict[str, Any] = {
        "AutoScalingGroupName": group.name,
        "MinSize": least,
        "DesiredCapacity": size,
        "AvailabilityZones": _zones(cluster, group),
        "Tags": [{"Key": key, "Value": value} for key, value in tags.items()],
        "SuspendedProcesses": [{"ProcessName": name} for name in group.asg_suspend_processes],
        "MixedInstancesPolicy": {
            "InstancesDistribution": {
                "OnDemandBaseCapacity": shares.on_demand_base_capacity,
                "OnDemandPercentageAboveBaseCapacity": shares.on_demand_percentage_above_base_capacity,
            }
        },
    }
    bounds = context.discovery.bounds(group.name, least, most)
    described, oddities = describe_asg(asg, recipe, bounds, (), context.prices)
    members = [name for name, node in context.nodes.items() if group.name in map(node.labels.get, NAME_LABELS)]
    if members:  # The file says only how the group began.
        described = replace(described, size=len(members), instances=tuple(map(context.member, members)))
    return described, [*recipe.oddities, *oddities]


def _sizes(group: GroupConfig, managed: bool) -> tuple[int, int, int]:
    least = next(each for each in (group.min_size, group.desired_capacity, _DEFAULT_SIZE) if each is not None)
    size = least if group.desired_capacity is None else group.desired_capacity
    most = max(size, int(managed)) if group.max_size is None else group.max_size
    if not least <= size <= most:
        raise BadInput(
            f"group {group.name} has minSize {least}, desiredCapacity {size} and maxSize {most}, stated or by "
            "eksctl's defaults; set them in that order of size"
        )
    return least, size, most


def _zones(cluster: ClusterConfig, group: GroupConfig) -> list[str]:
    """Empty if eksctl is left to choose."""
    subnets = cluster.vpc.subnets.get("private" if group.private_networking else "public", {})
    zones = [each.az or name for name, each in subnets.items() if name in (group.subnets or subnets)]
    known = [zone for zone in zones if region_of(zone)]
    return group.availability_zones or known or ([] if group.subnets else cluster.availability_zones)


def _recipe(group: GroupConfig, saved: SavedAnswers, context: Context) -> Recipe:
    recipe = Recipe(managed=ManagedGroup({f"{PREFIX}label/{EKS_MARKET}": "SPOT" if group.spot else "ON_DEMAND"}))
    launch = LaunchSettings(max_pods=group.max_pods_per_node)
    names = _stated_types(group) or _selected(group.instance_selector, context)
    if template := group.launch_template:
        try:
            launch = saved.launch(LaunchSource(template.id, template.version, by_id=True))
        except Forbidden as error:
            if not names:
                raise
            recipe.oddities.append(degraded(group.name, error, "its disk and EFA are not read"))
    elif not names:
        context.assume(f"An eksctl group with no instance type is of {_DEFAULT_TYPE}, as eksctl has it.")
    recipe.types = [context.instance_type(name) for name in names or [launch.instance_type or _DEFAULT_TYPE]]
    if group.efa_enabled:
        if lacking := next((kind.name for kind in recipe.types if not kind.efa), ""):
            raise Refused(f"it sets efaEnabled, and {lacking} has no EFA; choose another type")
        launch = replace(launch, efa=min(kind.efa for kind in recipe.types))
    disk_gib = 0 if template else group.volume_size
    recipe.managed = replace(recipe.managed, ami_type=group.ami_family.upper(), disk_gib=disk_gib, spot=group.spot)
    recipe.boots = dict.fromkeys((kind.name for kind in recipe.types), boot_of(launch, Image(), recipe.managed))
    recipe.launches = [launch]
    return recipe


def _stated_types(group: GroupConfig) -> list[str]:
    single = [] if group.instance_type in ("", "mixed") else [group.instance_type]
    return group.instance_types or group.instances_distribution.instance_types or single


def _selected(selector: InstanceSelector, context: Context) -> list[str]:
    if selector == InstanceSelector():
        return []
    memory = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?(?:([mgt])i?b?)?", selector.memory.lower() or "0")
    if not memory:
        raise BadInput(f"{selector.memory!r} is not an amount of memory; write it like 4 or 4GiB")
    arch = "amd64" if selector.cpu_architecture == "x86_64" else selector.cpu_architecture

    def meets(kind: InstanceType) -> bool:
        neuron = sum(each.count for each in kind.devices if each.manufacturer == "AWS")
        gpus = sum(each.count for each in kind.devices if each.manufacturer in ("NVIDIA", "AMD", "Habana"))
        return (
            kind.arch == arch
            and selector.vcpus in (0, kind.vcpus)
            and float(memory[1]) * _MIB[memory[2] or ""] in (0, kind.memory_mib)
            and selector.gpus in (None, gpus)
            and selector.neuron_devices in (None, neuron)
        )

    names = [name for name, kind in context.catalog.items() if meets(kind)]
    if not 0 < len(names) <= _MOST_TYPES:
        raise Refused(f"its instanceSelector matches {len(names):,} types; change it to match 1 to {_MOST_TYPES}")
    context.assume("An instanceSelector picks every type in the catalog that meets it, whichever its zones offer.")
    return names
