"""The mock of AWS: moto's server in a child process, and short ways to set up and read its groups."""

import json
import re
import socket
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import boto3
import httpx2
from botocore.config import Config

from tests.rig import tools
from tests.rig.environment import REGION, isolated
from tests.rig.ports import LOOPBACK, NO_TLS, free_port
from tests.rig.processes import Child

DISCOVERY_TAG = "k8s.io/cluster-autoscaler/enabled"
TEMPLATE_TAG = "k8s.io/cluster-autoscaler/node-template"
# Linux images that moto starts with.
X86_IMAGE = "ami-076f415166b04f5fe"
ARM_IMAGE = "ami-0e9271c829888680e"
_GRAVITON = re.compile(r"[a-z]+\d+g")


class Aws:
    """A context manager."""

    def __init__(self, directory: Path) -> None:
        tools.require(tools.OLD_MOTO)
        self._port = free_port()
        self.url = f"http://{LOOPBACK}:{self._port}"
        self._log_file = directory / "moto.log"
        self._session = boto3.Session("testing", "testing", region_name=REGION)
        self.autoscaling = self.client("autoscaling")
        self.ec2 = self.client("ec2")

    def __enter__(self) -> Self:
        self.server = Child([sys.executable, "-m", "tests.rig.moto_server", str(self._port)], self._log_file)
        try:
            self.server.wait_until(self._is_listening)
        except BaseException:
            self.server.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.server.kill()

    def client(self, service: str, **credentials: str) -> Any:
        # moto answers a bad request with a 500, which retries would only make slow.
        config = Config(retries={"total_max_attempts": 1})
        return self._session.client(service, endpoint_url=self.url, config=config, **credentials)

    def environment(self, **overrides: str | Path | None) -> dict[str, str]:
        """The isolated environment, with this server as AWS."""
        return isolated(**{"AWS_ENDPOINT_URL": self.url} | overrides)

    def create_user(self, actions: Iterable[str]) -> dict[str, str]:
        """The variables of a user who may do only that. moto can enforce no resource ARN and no condition."""
        iam, user = self.client("iam"), {"UserName": "autoscaler"}
        statement = {"Effect": "Allow", "Action": sorted(actions), "Resource": "*"}
        iam.create_user(**user)
        iam.put_user_policy(
            **user, PolicyName="only", PolicyDocument=json.dumps({"Version": "2012-10-17", "Statement": [statement]})
        )
        key = iam.create_access_key(**user)["AccessKey"]
        return {"AWS_ACCESS_KEY_ID": key["AccessKeyId"], "AWS_SECRET_ACCESS_KEY": key["SecretAccessKey"]}

    def create_group(
        self,
        name: str,
        instance_type: str,
        *,
        min_size: int = 0,
        max_size: int = 20,
        desired: int = 0,
        zone: str = "us-east-1a",
        tags: Mapping[str, str] | None = None,
        discovery: bool = True,
    ) -> None:
        """Create a launch template and a one-zone Auto Scaling group, both called `name`."""
        image = ARM_IMAGE if _GRAVITON.match(instance_type) else X86_IMAGE
        template = self.ec2.create_launch_template(
            LaunchTemplateName=name, LaunchTemplateData={"ImageId": image, "InstanceType": instance_type}
        )["LaunchTemplate"]
        all_tags = ({DISCOVERY_TAG: "true"} if discovery else {}) | dict(tags or {})
        self.autoscaling.create_auto_scaling_group(
            AutoScalingGroupName=name,
            LaunchTemplate={"LaunchTemplateId": template["LaunchTemplateId"], "Version": "1"},
            MinSize=min_size,
            MaxSize=max_size,
            DesiredCapacity=desired,
            AvailabilityZones=[zone],
            Tags=[{"Key": key, "Value": value, "PropagateAtLaunch": True} for key, value in all_tags.items()],
        )

    def group(self, name: str) -> dict[str, Any]:
        found = self.autoscaling.describe_auto_scaling_groups(AutoScalingGroupNames=[name])
        assert found["AutoScalingGroups"], f"There is no Auto Scaling group called {name!r}"
        return found["AutoScalingGroups"][0]

    def desired(self, name: str) -> int:
        return self.group(name)["DesiredCapacity"]

    def sizes(self) -> dict[str, int]:
        """The desired capacity of each group that is not empty."""
        groups = self.autoscaling.describe_auto_scaling_groups(MaxRecords=100)["AutoScalingGroups"]
        return {each["AutoScalingGroupName"]: each["DesiredCapacity"] for each in groups if each["DesiredCapacity"]}

    def instances(self, name: str) -> list[str]:
        """The ids of the group's instances, oldest first."""
        return [instance["InstanceId"] for instance in self.group(name)["Instances"]]

    def running_instances(self) -> list[dict[str, Any]]:
        """EC2's description of each running instance, in a group or not."""
        running = [{"Name": "instance-state-name", "Values": ["running"]}]
        pages = self.ec2.get_paginator("describe_instances").paginate(Filters=running)
        return list(pages.search("Reservations[].Instances[]"))

    def resize(self, name: str, desired: int) -> None:
        self.autoscaling.set_desired_capacity(AutoScalingGroupName=name, DesiredCapacity=desired)

    def reset(self) -> None:
        """Forget every group, template and instance."""
        httpx2.post(f"{self.url}/moto-api/reset", trust_env=False, timeout=60, verify=NO_TLS).raise_for_status()

    def _is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self._port)) == 0
