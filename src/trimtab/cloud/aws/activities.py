"""Reading a group's scaling activities, which say in prose what has become of its launches."""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from trimtab.cloud.aws.asg import Json
from trimtab.model.group import CapacityType, LaunchFailure, NodeGroup, Offering

READ_LAG = 60
"""How long a group's listing may trail its activities."""
_ROUND = 10
"""The launches of one attempt start within this many seconds of each other."""

_QUOTAS = ("VcpuLimitExceeded", "MaxSpotInstanceCountExceeded")
_SHORTAGES = ("InsufficientInstanceCapacity", "UnfulfillableCapacity", "SpotMaxPriceTooLow", "Unsupported")
_CODES = {
    "do not have sufficient": "InsufficientInstanceCapacity",
    "no Spot capacity available": "InsufficientInstanceCapacity",
    "Unable to fulfill capacity": "UnfulfillableCapacity",
    "lower than the minimum required Spot": "SpotMaxPriceTooLow",
    "than your current vCPU limit": "VcpuLimitExceeded",
    "Max spot instance count exceeded": "MaxSpotInstanceCountExceeded",
    "not enough free addresses": "InsufficientFreeAddressesInSubnet",
    "reservation does not have sufficient": "ReservationCapacityExceeded",
    "is not supported in your requested Availability Zone": "Unsupported",
    "does not exist": "InvalidFleetConfiguration",
    "Client error on launch": "ClientError",
}
"""An activity has no code of its own, and its message only sometimes starts with one."""


class Activity(NamedTuple):
    started: float
    status: str
    launch: bool
    """Into the group, and not into its warm pool."""
    instance: str
    cause: str
    message: str
    zone: str

    @property
    def failed(self) -> bool:
        return self.status in ("Failed", "Cancelled")

    @property
    def running(self) -> bool:
        return not (self.failed or self.status == "Successful")

    @property
    def refreshes(self) -> bool:
        return "instance refresh" in self.cause


def decode_activity(activity: Json) -> Activity:
    description, zone = activity.get("Description", ""), ""
    with suppress(ValueError, KeyError, TypeError):
        zone = json.loads(activity["Details"])["Availability Zone"]
    instance = re.search(r"\bi-[0-9a-f]+", description)
    return Activity(
        started=activity["StartTime"].timestamp(),
        status=activity["StatusCode"],
        launch=description.startswith("Launching") and "into warm pool" not in description.lower(),
        instance=instance[0] if instance else "",
        cause=activity.get("Cause", "").lower(),
        message=activity.get("StatusMessage", ""),
        zone=zone,
    )


def launch_under_way(activities: Sequence[Activity], asg: Json, now: float) -> bool:
    """Is an instance coming that the group does not show yet? One that it shows, held by a hook, fills no gap."""
    listed = {each["InstanceId"] for each in asg.get("Instances", ())}
    return any(
        each.launch
        and each.instance not in listed
        and (each.running or (not each.failed and now < each.started + READ_LAG))
        for each in activities
    )


def last_failure(activities: Sequence[Activity], since: float) -> Activity | None:
    """Of the latest attempt to fill the group. AWS also launches to rebalance, which leaves no gap."""
    fills = [each for each in activities if each.launch and each.started >= since]
    fills = [each for each in fills if "balanc" not in each.cause]
    latest = max((each.started for each in fills), default=0)
    failed = [each for each in fills if each.failed and each.started >= latest - _ROUND]
    return max(failed, key=lambda each: each.started, default=None)


def launch_failure(activity: Activity, group: NodeGroup, region_zones: Collection[str]) -> LaunchFailure:
    """With what else would fail for the same cause: a quota holds in every zone, and a shortage only in its own."""
    message = activity.message.removesuffix("Launching EC2 instance failed.").strip() or "AWS gave no reason"
    stated = re.match(r"Could not launch [\w-]+ Instances\. ([\w.]+) - ", message)
    code = stated[1] if stated else next((_CODES[text] for text in _CODES if text in message), "LaunchFailed")
    # The message goes on to name the zones that do have capacity.
    named_zone = re.search(r"Availability Zone[a-z ]* \(([a-z0-9-]+)\)", message)
    zone = named_zone[1] if named_zone else activity.zone
    if code in _QUOTAS:
        zones = region_zones
    elif code in _SHORTAGES:
        zones = [zone] if zone else group.zones
    else:
        return LaunchFailure(code, message)
    types = [machine.name for machine in group.machines]
    words = re.findall(r"[\w-]+\.[\w-]+", message)
    named_types = [name for name in types if name in words]
    market: CapacityType = "spot" if "spot" in message.lower() else group.capacity_type
    short_of = (Offering(name, each, market) for name in named_types or types for each in zones)
    return LaunchFailure(code, message, tuple(sorted(short_of)))
