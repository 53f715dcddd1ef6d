"""Reading one entry of DescribeAutoScalingGroups, and the launch settings that it points to."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from trimtab.cloud.aws.instance_types import DEFAULT_DISK_GIB
from trimtab.model.errors import Refused
from trimtab.model.group import Instance

Json = Mapping[str, Any]


@dataclass(frozen=True)
class Launch:
    """From a launch template version or a launch configuration."""

    instance_type: str = ""
    disk_gib: int = DEFAULT_DISK_GIB
    spot: bool = False
    revision: str = ""


def decode_launch(data: Json, revision: str) -> Launch:
    disks = {
        each.get("DeviceName"): each.get("Ebs", {}).get("VolumeSize") for each in data.get("BlockDeviceMappings", ())
    }
    root = disks.get("/dev/xvda") or disks.get("/dev/sda1") or DEFAULT_DISK_GIB
    return Launch(
        revision=revision,
        instance_type=data.get("InstanceType", ""),
        # A root disk this small is Bottlerocket's, which keeps pods on the second.
        disk_gib=(disks.get("/dev/xvdb") or DEFAULT_DISK_GIB) if root <= 4 else root,
        spot=data.get("InstanceMarketOptions", {}).get("MarketType") == "spot" or bool(data.get("SpotPrice")),
    )


def tags_of(asg: Json) -> dict[str, str]:
    return {tag["Key"]: tag.get("Value", "") for tag in asg.get("Tags", ())}


def instances_of(asg: Json, revision: str = "") -> tuple[Instance, ...]:
    return tuple(
        Instance(
            id=each["InstanceId"],
            provider_id=f"aws:///{each['AvailabilityZone']}/{each['InstanceId']}",
            leaving=not each["LifecycleState"].startswith(("Pending", "InService", "ReplacingRoot", "RootVolume")),
            outdated=bool(revision) and _origin(each) not in ("", revision),
        )
        for each in asg.get("Instances", ())
    )


def _origin(instance: Json) -> str:
    template = instance.get("LaunchTemplate", {})
    if template.get("Version", "").isdigit():
        return f"{template.get('LaunchTemplateId')}:{template['Version']}"
    return str(instance.get("LaunchConfigurationName", ""))


def template_of(asg: Json) -> Json | None:
    mixed = asg.get("MixedInstancesPolicy", {}).get("LaunchTemplate", {})
    template: Json | None = mixed.get("LaunchTemplateSpecification") or asg.get("LaunchTemplate")
    return template


def override_types(asg: Json) -> list[str]:
    overrides = asg.get("MixedInstancesPolicy", {}).get("LaunchTemplate", {}).get("Overrides", ())
    weighted = any(each.get("WeightedCapacity", "1") != "1" for each in overrides)
    if weighted or asg.get("DesiredCapacityType", "units") != "units":
        raise Refused("its size counts weighted units, not nodes; remove the weights")
    if any("InstanceType" not in each for each in overrides):
        raise Refused("it chooses instance types by their attributes; list the types instead")
    return [each["InstanceType"] for each in overrides]


def is_all_spot(asg: Json) -> bool:
    share = asg.get("MixedInstancesPolicy", {}).get("InstancesDistribution", {})
    return share.get("OnDemandPercentageAboveBaseCapacity", 100) == 0 and not share.get("OnDemandBaseCapacity")
