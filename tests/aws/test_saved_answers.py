"""What the AWS CLI prints gives the groups that the live provider gives."""

import json

from msgspec.structs import replace

from tests.aws.groups import SPOT, create_asg, create_group, create_template, mixed
from tests.rig.aws import X86_IMAGE
from trimtab.cli.flags.parse import parse
from trimtab.cli.flags.tables import COMMANDS
from trimtab.cli.inputs.load import load_inputs


def test_groups_from_files_are_the_live_ones(aws, connect, tmp_path):
    disk = {"BlockDeviceMappings": [{"DeviceName": "/dev/sda1", "Ebs": {"VolumeSize": 300}}]}
    cards = {"NetworkInterfaces": [{"NetworkCardIndex": n, "InterfaceType": "efa"} for n in range(2)]}
    tags = {"k8s.io/cluster-autoscaler/node-template/label/cuda": "12.10"}
    create_group(aws, "fabric", "trn1.32xlarge", disk | cards, tags=tags, DesiredCapacity=1)
    create_group(aws, "spot", "g6f.large", SPOT)
    create_template(aws, {"InstanceType": "m5.large"})
    weights = [{"InstanceType": kind, "WeightedCapacity": n} for kind, n in (("m5.large", "2"), ("m5.xlarge", "4"))]
    create_asg(aws, "weighted", **mixed(*weights, OnDemandPercentageAboveBaseCapacity=50))
    aws.autoscaling.create_launch_configuration(
        LaunchConfigurationName="old", ImageId=X86_IMAGE, InstanceType="m5.large"
    )
    create_asg(aws, "old", LaunchConfigurationName="old")
    answers = [
        aws.autoscaling.describe_auto_scaling_groups(),
        aws.autoscaling.describe_launch_configurations(),
        aws.ec2.describe_images(ImageIds=[X86_IMAGE]),
        aws.ec2.describe_instance_types(InstanceTypes=["trn1.32xlarge", "g6f.large", "m5.large", "m5.xlarge"]),
        *(aws.ec2.describe_launch_template_versions(LaunchTemplateName=name) for name in ("fabric", "spot", "shared")),
    ]
    (tmp_path / "aws.json").write_text("\n".join(json.dumps(each, indent=4, default=str) for each in answers))

    filed = load_inputs(parse(COMMANDS["plan"], ["-f", str(tmp_path)])).store.cloud.groups

    live = {group.name: group for group in connect().list_groups().groups}
    assert len(live) == 4
    assert {group.name: replace(group, price=live[group.name].price) for group in filed} == live
