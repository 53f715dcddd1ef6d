"""Reading one entry of DescribeAutoScalingGroups."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from trimtab.model.group import Instance

Json = Mapping[str, Any]
EKS_CLUSTER, EKS_GROUP = "eks:cluster-name", "eks:nodegroup-name"
"""The tags that EKS puts on the Auto Scaling group of a managed node group."""


class LaunchSource(NamedTuple):
    """A launch template's version or, with no version, a launch configuration."""

    name: str
    version: str = ""
    by_id: bool = False

    @property
    def floating(self) -> bool:
        """$Latest or $Default, which may come to mean another version."""
        return self.version.startswith("$")


def tags_of(asg: Json) -> dict[str, str]:
    return {tag["Key"]: tag.get("Value", "") for tag in asg.get("Tags", ())}


def _counts(instance: Json) -> bool:
    """Toward the desired capacity. Standby, warm, detaching and terminating instances do not."""
    return bool(instance["LifecycleState"].startswith(("Pending", "InService", "ReplacingRoot", "RootVolume")))


def live_instances(asg: Json) -> dict[str, Json]:
    return {each["InstanceId"]: each for each in asg.get("Instances", ()) if _counts(each)}


def instances_of(asg: Json, current: Collection[str] = (), warm: Iterable[Json] = ()) -> tuple[Instance, ...]:
    """`current` is the origins of a new instance, if they are known."""
    # The pool may have been read before one of its members moved into the group.
    by_id = {each["InstanceId"]: each for each in (*warm, *asg.get("Instances", ()))}
    return tuple(
        Instance(
            id=name,
            provider_id=f"aws:///{each['AvailabilityZone']}/{name}",
            leaving=not _counts(each),
            outdated=bool(current) and _origin(each) not in ("", *current),
        )
        for name, each in by_id.items()
    )


def _origin(instance: Json) -> str:
    """What it was launched from, as `LaunchSettings.origin` spells it. Empty if that cannot be told."""
    if template := instance.get("LaunchTemplate"):
        version = template.get("Version", "")
        return f"{template.get('LaunchTemplateId')}:{version}" if version.isdigit() else ""
    # An instance forgets the name of a launch configuration that has been deleted.
    return str(instance.get("LaunchConfigurationName") or "deleted")


def overrides_of(asg: Json) -> list[Json]:
    """What the group may launch. A group with no overrides has one that changes nothing."""
    return asg.get("MixedInstancesPolicy", {}).get("LaunchTemplate", {}).get("Overrides") or [{}]


def source_of(asg: Json, override: Json) -> LaunchSource:
    mixed = asg.get("MixedInstancesPolicy", {}).get("LaunchTemplate", {})
    key = "LaunchTemplateSpecification"
    template = override.get(key) or mixed.get(key) or asg.get("LaunchTemplate")
    if not template:
        return LaunchSource(asg.get("LaunchConfigurationName", ""))
    by_id = template.get("LaunchTemplateId")
    return LaunchSource(
        by_id or template.get("LaunchTemplateName", ""), template.get("Version") or "$Default", bool(by_id)
    )


def markets_of(asg: Json) -> set[str]:
    share = asg.get("MixedInstancesPolicy", {}).get("InstancesDistribution", {})
    percent = share.get("OnDemandPercentageAboveBaseCapacity", 100)
    markets = {"spot"} if percent < 100 else set()
    if percent or share.get("OnDemandBaseCapacity"):
        markets.add("on-demand")
    return markets


def suspended(asg: Json) -> set[str]:
    return {each["ProcessName"] for each in asg.get("SuspendedProcesses", ())}


def rebalances(asg: Json) -> bool:
    return len(asg["AvailabilityZones"]) > 1 and not suspended(asg) & {"AZRebalance", "Launch", "Terminate"}
