"""The `Provider` for EC2 Auto Scaling."""

from typing import Any

from msgspec.structs import replace

from trimtab.cloud.aws import asg as codec
from trimtab.cloud.aws.asg import Json, Launch
from trimtab.cloud.aws.discovery import Discovery
from trimtab.cloud.aws.groups import describe_group
from trimtab.cloud.aws.lookups import Lookups
from trimtab.cloud.aws.session import Session
from trimtab.cloud.prices import PriceList
from trimtab.model.errors import Forbidden, NotFound, Refused, TryLater, Unreachable
from trimtab.model.group import Listing, NodeGroup, Oddity

_PAGE = 100


class AwsProvider:
    def __init__(self, session: Session, discovery: Discovery, lookups: Lookups, prices: PriceList) -> None:
        self._session, self._discovery, self._prices = session, discovery, prices
        self._lookups = lookups

    def list_groups(self) -> Listing:
        found = self._discover()
        groups = []
        oddities = [
            Oddity(
                f"group {name}",
                f"no Auto Scaling group in {self._session.region} has that name; check --nodes",
            )
            for name in sorted(self._discovery.named.keys() - found.keys())
        ]
        if not found and not oddities:
            tags = ", ".join(f"{key}={value}" if value else key for key, value in self._discovery.tags.items())
            message = f"no Auto Scaling group in {self._session.region} has the tags {tags}; check them and AWS_REGION"
            oddities.append(Oddity("discovery", message))
        for name, asg in sorted(found.items()):
            try:
                group, problems = self._group(asg)
            except (Refused, Unreachable, KeyError, ValueError) as error:
                # Leaving out a group that has nodes on their way would have them bought again elsewhere.
                if isinstance(error, Unreachable) and asg["DesiredCapacity"]:
                    raise
                oddities.append(Oddity(f"group {name}", f"skipped, because {error}"))
            else:
                groups.append(group)
                oddities += problems
        return Listing(tuple(groups), tuple(oddities))

    def resize(self, group: str, expected: int, size: int) -> None:
        # AWS has no conditional write, and picks its own victims if the size drops below the instances.
        asg = self._read(group)
        if asg["DesiredCapacity"] != expected:
            raise TryLater(f"group {group} was resized to {asg['DesiredCapacity']} meanwhile")
        if size < expected and size < sum(not instance.leaving for instance in codec.instances_of(asg)):
            raise TryLater(f"group {group} has launched more instances meanwhile")
        self._session.write(
            "autoscaling",
            "set_desired_capacity",
            AutoScalingGroupName=group,
            DesiredCapacity=size,
            HonorCooldown=False,
        )

    def terminate(self, group: str, instance: str, force: bool = False) -> None:
        asg = self._read(group)
        if not any(each.id == instance and not each.leaving for each in codec.instances_of(asg)):
            return
        if asg["DesiredCapacity"] <= (least := self._bounds(asg)[0]) and not force:
            raise Refused(f"group {group} is now at its minimum size, {least}")
        self._session.write(
            "autoscaling",
            "terminate_instance_in_auto_scaling_group",
            InstanceId=instance,
            ShouldDecrementDesiredCapacity=asg["DesiredCapacity"] > asg["MinSize"],
        )

    def _describe(self, **arguments: Any) -> list[Json]:
        return self._session.read(
            "autoscaling", "describe_auto_scaling_groups", "AutoScalingGroups", MaxRecords=_PAGE, **arguments
        )

    def _read(self, name: str) -> Json:
        try:
            found = self._describe(AutoScalingGroupNames=[name])
        except Unreachable as error:
            raise TryLater(str(error)) from error  # No write has been sent.
        if not found:
            raise NotFound(f"the Auto Scaling group {name} no longer exists")
        return found[0]

    def _discover(self) -> dict[str, Json]:
        found, names = [], sorted(self._discovery.named)
        if self._discovery.tags:
            filters = [
                {"Name": f"tag:{key}", "Values": [value]} if value else {"Name": "tag-key", "Values": [key]}
                for key, value in self._discovery.tags.items()
            ]
            found += self._describe(Filters=filters)
        for start in range(0, len(names), _PAGE):
            found += self._describe(AutoScalingGroupNames=names[start : start + _PAGE])
        by_name = {asg["AutoScalingGroupName"]: asg for asg in found}
        return {name: asg for name, asg in by_name.items() if self._discovery.matches(name, codec.tags_of(asg))}

    def _bounds(self, asg: Json) -> tuple[int, int]:
        return self._discovery.named.get(asg["AutoScalingGroupName"], (asg["MinSize"], asg["MaxSize"]))

    def _group(self, asg: Json) -> tuple[NodeGroup, list[Oddity]]:
        if asg.get("Status"):
            raise Refused("it is being deleted")
        names = codec.override_types(asg)
        try:
            launch = self._lookups.launch(asg)
        except Forbidden:
            # The smallest documented IAM policy has no EC2 action, which leaves the running instances to go by.
            launch = Launch()
            names = names or sorted({each["InstanceType"] for each in asg["Instances"] if "InstanceType" in each})
            if not names:
                raise
        if not (names or launch.instance_type):
            raise Refused("its launch template names no instance type; set one")
        group, problems = describe_group(
            asg["AutoScalingGroupName"],
            [self._lookups.instance_type(name) for name in names or [launch.instance_type]],
            self._prices,
            zones=asg["AvailabilityZones"],
            capacity_type="spot" if launch.spot or codec.is_all_spot(asg) else "on-demand",
            tags=codec.tags_of(asg),
            disk_gib=launch.disk_gib,
        )
        least, most = self._bounds(asg)
        size, instances = asg["DesiredCapacity"], codec.instances_of(asg, launch.revision)
        group = replace(group, floor=asg["MinSize"], revision=launch.revision)
        return replace(group, min_size=least, max_size=most, size=size, instances=instances), problems
