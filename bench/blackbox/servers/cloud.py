"""As much of AWS as an autoscaler with Cluster Autoscaler's permissions needs to buy nodes. moto is too slow for this.

An instance is in service as soon as it is asked for, and none can be terminated.
"""

import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.blackbox.objects.item import CREATED
from bench.blackbox.objects.nodes import INSTANCE_TYPE, SIZE, Group, Node
from tests.rig.aws import DISCOVERY_TAG, X86_IMAGE
from tests.rig.environment import REGION
from tests.rig.front import Front
from tests.rig.kube import Json
from tests.rig.ports import LOOPBACK, closed_port

_TEMPLATE = {"LaunchTemplateId": "lt-0123456789abcdef0", "LaunchTemplateName": "nodes"}
_LAUNCH = {"ImageId": X86_IMAGE, "InstanceType": INSTANCE_TYPE}
_TYPE = {
    "InstanceType": INSTANCE_TYPE,
    "Hypervisor": "nitro",
    "ProcessorInfo": {"SupportedArchitectures": ["x86_64"], "Manufacturer": "Intel"},
    "VCpuInfo": {"DefaultVCpus": SIZE.cores},
    "MemoryInfo": {"SizeInMiB": 32768},
    "EbsInfo": {"EbsOptimizedInfo": {"MaximumBandwidthInMbps": 4750}},
    "NetworkInfo": {
        "MaximumNetworkInterfaces": 4,
        "Ipv4AddressesPerInterface": 15,
        "NetworkCards": [{"NetworkCardIndex": 0, "MaximumNetworkInterfaces": 4, "BaselineBandwidthInGbps": 2.5}],
    },
}
_FIXED = {
    "DescribeImages": {"Images": [{"ImageId": X86_IMAGE, "Architecture": "x86_64"}]},
    "DescribeInstanceTypes": {"InstanceTypes": [_TYPE]},
    "DescribeLaunchTemplateVersions": {
        "LaunchTemplateVersions": [_TEMPLATE | {"VersionNumber": 1, "LaunchTemplateData": _LAUNCH}]
    },
    "DescribeScalingActivities": {"Activities": []},
}
_DENIED = ("DescribeCapacityReservations", "GetProducts", "TerminateInstanceInAutoScalingGroup")


class Cloud:
    def __init__(self, front: Front, groups: Iterable[Group], nodes: Iterable[Node]) -> None:
        self.url = front.url
        self._groups = {group.name: group for group in groups}
        self._sizes = Counter(node.group.name for node in nodes)
        self._totals = [(self._sizes.total(), time.monotonic())]
        self._lock = threading.Lock()
        for action, reply in _FIXED.items():
            front.answer(action, reply)
        front.answer("DescribeAutoScalingGroups", self._describe)
        front.answer("SetDesiredCapacity", self._resize)
        front.deny(*_DENIED)

    @property
    def instances(self) -> int:
        return self._totals[-1][0]

    def reached(self, instances: int) -> float | None:
        """The monotonic time of the call that first made them so many."""
        return next((at for total, at in self._totals if total >= instances), None)

    def write_config(self, path: Path) -> Path:
        """For --cloud-config. Cluster Autoscaler's releases on the first AWS SDK for Go ignore AWS_ENDPOINT_URL."""
        section = '[ServiceOverride "{0}"]\nService={0}\nRegion={1}\nURL={2}\nSigningRegion={1}\n'
        path.write_text("".join(section.format(name, REGION, self.url) for name in ("autoscaling", "ec2", "eks")))
        return path

    def _resize(self, arguments: Json) -> Json:
        with self._lock:
            self._sizes[arguments["AutoScalingGroupName"]] = int(arguments["DesiredCapacity"])
            self._totals.append((self._sizes.total(), time.monotonic()))
        return {}

    def _describe(self, arguments: Json) -> Json:
        """Every group has the tag that is searched for, so filters are not read."""
        names = [name for key, name in arguments.items() if key.startswith("AutoScalingGroupNames.")]
        groups = [group for name, group in self._groups.items() if name in names or not names]
        start = int(arguments.get("NextToken", 0))
        end = start + int(arguments.get("MaxRecords", 50))
        more = {"NextToken": str(end)} if end < len(groups) else {}
        return {"AutoScalingGroups": [_described(each, self._sizes[each.name]) for each in groups[start:end]], **more}


@contextmanager
def stand_in(groups: Iterable[Group], nodes: Iterable[Node]) -> Iterator[Cloud]:
    with Front(f"http://{LOOPBACK}:{closed_port()}") as front:
        yield Cloud(front, groups, nodes)


def _described(group: Group, size: int) -> Json:
    template = _TEMPLATE | {"Version": "1"}
    instance = {
        "InstanceType": INSTANCE_TYPE,
        "AvailabilityZone": group.zone,
        "LifecycleState": "InService",
        "HealthStatus": "Healthy",
        "LaunchTemplate": template,
        "ProtectedFromScaleIn": False,
    }
    return {
        "AutoScalingGroupName": group.name,
        "LaunchTemplate": template,
        "MinSize": 0,
        "MaxSize": group.max_size,
        "DesiredCapacity": size,
        "AvailabilityZones": [group.zone],
        "CreatedTime": CREATED,
        "Instances": [{"InstanceId": group.instance(number)} | instance for number in range(size)],
        "Tags": [{"Key": key, "Value": value} for key, value in ({DISCOVERY_TAG: "true"} | group.tags).items()],
    }
