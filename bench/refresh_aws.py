"""The CPU that a listing of AWS costs at full size. The replies are canned, and come from a process of their own.

python -m bench.refresh_aws [GROUPS INSTANCES]
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

from bench.measure import RUNS, Figure
from tests.rig.environment import isolate
from tests.rig.front import Front
from tests.rig.ports import LOOPBACK, closed_port
from trimtab.cli.flags.parse import parse
from trimtab.cli.flags.tables import COMMANDS
from trimtab.cli.wiring.cloud import connect_cloud
from trimtab.model.protocols import Provider

GROUPS, INSTANCES = 400, 5000
TITLE = f"The CPU for a listing of {INSTANCES:,} instances in {GROUPS} Auto Scaling groups"

_TYPES = [f"{family}.{size}" for family in ("m5", "c6i", "r6g", "g5") for size in ("xlarge", "2xlarge", "8xlarge")]
_TAG = "k8s.io/cluster-autoscaler/enabled"
_IMAGE = "ami-0123456789abcdef0"


def _group(number: int, size: int) -> dict:
    """With every field that AWS sends for a group of eksctl's."""
    name, zone = f"group-{number:05}", f"us-east-1{'abc'[number % 3]}"
    template = {"LaunchTemplateId": f"lt-{number:017x}", "LaunchTemplateName": name, "Version": "1"}
    labels = {f"k8s.io/cluster-autoscaler/node-template/label/example.com/{each}": name for each in range(6)}
    tags = {_TAG: "true", "Name": name} | labels | {f"example.com/cost-{each}": name for each in range(7)}
    instance = {
        "InstanceType": _TYPES[number % len(_TYPES)],
        "AvailabilityZone": zone,
        "LifecycleState": "InService",
        "HealthStatus": "Healthy",
        "LaunchTemplate": template,
        "ProtectedFromScaleIn": False,
    }
    return {
        "AutoScalingGroupName": name,
        "AutoScalingGroupARN": f"arn:aws:autoscaling:us-east-1:123456789012:autoScalingGroup:{number:036}:{name}",
        "LaunchTemplate": template | {"Version": "$Latest"},
        "MinSize": 0,
        "MaxSize": 1000,
        "DesiredCapacity": size,
        "DefaultCooldown": 300,
        "AvailabilityZones": [zone],
        "LoadBalancerNames": [],
        "TargetGroupARNs": [],
        "HealthCheckType": "EC2",
        "HealthCheckGracePeriod": 0,
        "Instances": [{"InstanceId": f"i-{number:09x}{each:08x}"} | instance for each in range(size)],
        "CreatedTime": "2025-01-01T00:00:00.000Z",
        "SuspendedProcesses": [],
        "VPCZoneIdentifier": "subnet-0123456789abcdef0",
        "EnabledMetrics": [],
        "Tags": [
            {"ResourceId": name, "ResourceType": "auto-scaling-group", "Key": k, "Value": v, "PropagateAtLaunch": True}
            for k, v in tags.items()
        ],
        "TerminationPolicies": ["Default"],
        "NewInstancesProtectedFromScaleIn": False,
        "ServiceLinkedRoleARN": "arn:aws:iam::123456789012:role/aws-service-role/AWSServiceRoleForAutoScaling",
    }


def serve(groups: int, instances: int) -> None:
    """Until stdin closes."""
    asgs = [_group(number, (instances + number) // groups) for number in range(groups)]
    versions = [
        {
            "LaunchTemplateId": asg["LaunchTemplate"]["LaunchTemplateId"],
            "VersionNumber": 1,
            "LaunchTemplateData": {"InstanceType": _TYPES[number % len(_TYPES)], "ImageId": _IMAGE},
        }
        for number, asg in enumerate(asgs)
    ]

    def page(call: dict) -> dict:
        start = int(call.get("NextToken", 0))
        end = start + int(call["MaxRecords"])
        return {"AutoScalingGroups": asgs[start:end]} | ({"NextToken": end} if end < groups else {})

    with Front(f"http://{LOOPBACK}:{closed_port()}") as front:
        front.answer("DescribeAutoScalingGroups", page)
        front.answer("DescribeLaunchTemplateVersions", {"LaunchTemplateVersions": versions})
        front.answer("DescribeImages", {"Images": [{"ImageId": _IMAGE}]})
        front.answer("DescribeCapacityReservations", {"CapacityReservations": []})
        front.deny("DescribeInstanceTypes", "GetProducts")
        print(front.url, flush=True)
        sys.stdin.read()


@contextmanager
def aws(groups: int, instances: int) -> Iterator[Provider]:
    command = [sys.executable, "-c", f"from bench.refresh_aws import serve; serve({groups}, {instances})"]
    root = Path(__file__).parent.parent
    with subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        os.environ["AWS_ENDPOINT_URL"] = server.stdout.readline().strip()
        yield connect_cloud(parse(COMMANDS["run"], [f"--node-group-auto-discovery=asg:tag={_TAG}"]))


def run(groups: int = GROUPS, instances: int = INSTANCES) -> list[Figure]:
    isolate()
    marks = [time.process_time()]
    with aws(groups, instances) as provider:
        for _ in range(1 + RUNS):
            listing = provider.list_groups()
            marks.append(time.process_time())
            assert sum(len(group.instances) for group in listing.groups) == instances, listing.oddities
    first, *later = (end - start for start, end in pairwise(marks))
    return [
        Figure("the first, with the start of the SDK", f"{first:.2f} s"),
        Figure("median of the next", f"{statistics.median(later):.3f} s"),
    ]


if __name__ == "__main__":
    for figure in run(*map(int, sys.argv[1:])):
        print(f"{figure.name}: {figure.measured}")
