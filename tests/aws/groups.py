"""Groups that the rig has no short way to make, and what AWS does to them and moto does not."""

import json
from collections import defaultdict
from datetime import UTC, datetime

from tests.builders import bought, decide
from tests.rig.aws import DISCOVERY_TAG, X86_IMAGE

NO_SPOT = (
    "Could not launch Spot Instances. InsufficientInstanceCapacity - There is no Spot capacity available that matches "
    "your request. Launching EC2 instance failed."
)
SPOT = {"InstanceMarketOptions": {"MarketType": "spot"}}
TO_FILL = "an instance was started in response to a difference between desired and actual capacity"


def create_asg(aws, name, zones="ba", tags=None, **settings):
    defaults = {"MinSize": 0, "MaxSize": 5, "AvailabilityZones": [f"us-east-1{zone}" for zone in zones]}
    aws.autoscaling.create_auto_scaling_group(
        AutoScalingGroupName=name,
        Tags=[{"Key": key, "Value": value} for key, value in ({DISCOVERY_TAG: "true"} | (tags or {})).items()],
        **defaults | settings,
    )


def create_template(aws, *versions, name="shared"):
    first, *later = ({"ImageId": X86_IMAGE} | data for data in versions)
    aws.ec2.create_launch_template(LaunchTemplateName=name, LaunchTemplateData=first)
    for data in later:
        aws.ec2.create_launch_template_version(LaunchTemplateName=name, LaunchTemplateData=data)


def create_group(aws, name, kind, template, zones="a", **settings):
    """With more in its launch template than a type."""
    create_template(aws, {"InstanceType": kind} | template, name=name)
    create_asg(aws, name, zones, LaunchTemplate={"LaunchTemplateName": name, "Version": "1"}, **settings)


def mixed(*overrides, **distribution):
    template = {"LaunchTemplateSpecification": {"LaunchTemplateName": "shared", "Version": "1"}, "Overrides": overrides}
    return {"MixedInstancesPolicy": {"LaunchTemplate": template, "InstancesDistribution": distribution}}


def edit_groups(front, edit):
    front.amend("DescribeAutoScalingGroups", lambda reply: [edit(asg) for asg in reply["AutoScalingGroups"]])


def instance(name, state="InService", **fields):
    return {"InstanceId": name, "AvailabilityZone": "us-east-1a", "LifecycleState": state} | fields


def types_of(listing):
    return {group.name: [machine.name for machine in group.machines] for group in listing.groups}


def only_group(provider):
    [group] = provider.list_groups().groups
    return group


def protected(aws):
    return sorted(each["InstanceId"] for each in aws.group("cpu")["Instances"] if each["ProtectedFromScaleIn"])


def bought_for(provider, *pods):
    return bought(decide(provider.list_groups().groups, *pods))


class Shortage:
    """In the groups that are `dry`, an increase launches nothing, and leaves a failed activity if `fails_with`."""

    def __init__(self, front, clock):
        self.dry = set()
        self.fails_with = ""
        self.desired = {}
        self._activities = defaultdict(list)
        self._zones = {}
        self._clock = clock
        front.answer("SetDesiredCapacity", self._resize)
        front.answer("DescribeScalingActivities", self._describe)
        edit_groups(front, self._show_desired)

    def activity(self, group, status, message="", *, ago=0, cause=TO_FILL, does="Launching a new EC2 instance"):
        """Returns it, for the test to finish later."""
        activity = {
            "Description": does,
            "Cause": cause,
            "StartTime": datetime.fromtimestamp(self._clock.now - ago + 0.001, UTC),
            "StatusCode": status,
            "StatusMessage": message,
            "Details": json.dumps({"Availability Zone": self._zones.get(group)}),
        }
        self._activities[group].append(activity)
        return activity

    def _resize(self, call):
        group, desired = call["AutoScalingGroupName"], int(call["DesiredCapacity"])
        if group not in self.dry:
            self.desired.pop(group, None)
            return None
        if desired > self.desired.get(group, 0) and self.fails_with:
            self.activity(group, "Failed", self.fails_with)
        self.desired[group] = desired
        return {}

    def _show_desired(self, asg):
        self._zones[asg["AutoScalingGroupName"]] = asg["AvailabilityZones"][0]
        asg["DesiredCapacity"] = self.desired.get(asg["AutoScalingGroupName"], asg["DesiredCapacity"])

    def _describe(self, call):
        newest_first = sorted(self._activities[call["AutoScalingGroupName"]], key=lambda each: each["StartTime"])[::-1]
        return {"Activities": newest_first}
