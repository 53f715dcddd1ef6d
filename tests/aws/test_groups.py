"""Which groups are found, and what is read from them."""

import pytest

from tests.rig.aws import DISCOVERY_TAG, TEMPLATE_TAG, X86_IMAGE
from trimtab.model.errors import BadInput, TryLater
from trimtab.model.quantity import DISK, GIB
from trimtab.model.taint import Taint

DISCOVER = "--node-group-auto-discovery=asg:tag="


def create_asg(aws, name, **launch):
    aws.autoscaling.create_auto_scaling_group(
        AutoScalingGroupName=name,
        MinSize=0,
        MaxSize=5,
        AvailabilityZones=["us-east-1b", "us-east-1a"],
        Tags=[{"Key": DISCOVERY_TAG, "Value": "true", "PropagateAtLaunch": True}],
        **launch,
    )


def create_template(aws, *versions):
    first, *later = ({"ImageId": X86_IMAGE} | data for data in versions)
    aws.ec2.create_launch_template(LaunchTemplateName="shared", LaunchTemplateData=first)
    for data in later:
        aws.ec2.create_launch_template_version(LaunchTemplateName="shared", LaunchTemplateData=data)


def mixed(*overrides, **distribution):
    template = {"LaunchTemplateSpecification": {"LaunchTemplateName": "shared", "Version": "1"}, "Overrides": overrides}
    return {"MixedInstancesPolicy": {"LaunchTemplate": template, "InstancesDistribution": distribution}}


def types_of(listing):
    return {group.name: [machine.name for machine in group.machines] for group in listing.groups}


def test_a_group_must_have_every_tag_of_every_rule(aws, connect):
    for name, tags in {
        "both": {"enabled": "yes", "cluster": "prod"},
        "any-value": {"enabled": "", "cluster": "prod"},
        "other-cluster": {"enabled": "yes", "cluster": "test"},
        "one-tag": {"cluster": "prod"},
    }.items():
        aws.create_group(name, "m5.large", tags=tags, discovery=False)

    def found(*rules):
        return list(types_of(connect(*(DISCOVER + rule for rule in rules)).list_groups()))

    assert found("enabled,cluster=prod") == found("enabled=", "cluster=prod") == ["any-value", "both"]
    assert found("enabled,cluster") == ["any-value", "both", "other-cluster"]


def test_named_groups_are_added_and_their_bounds_win(aws, connect):
    aws.create_group("tagged", "m5.large", max_size=20)
    aws.create_group("team:named", "m5.large", desired=2, discovery=False)
    aws.create_group("neither", "m5.large", discovery=False)

    listing = connect(DISCOVER + DISCOVERY_TAG, "--nodes=1:3:team:named", "--nodes=0:1:typo").list_groups()

    assert [(g.name, g.min_size, g.size, g.max_size) for g in listing.groups] == [
        ("tagged", 0, 0, 20),
        ("team:named", 1, 2, 3),
    ]
    provider_ids = [instance.provider_id for instance in listing.groups[1].instances]
    assert provider_ids == [f"aws:///us-east-1a/{each}" for each in aws.instances("team:named")]
    assert [odd.subject for odd in listing.oddities] == ["group typo"]


def test_tags_that_match_nothing_are_pointed_out(connect):
    [odd] = connect(DISCOVER + "enabled,cluster=prod").list_groups().oddities
    assert "us-east-1 has the tags enabled, cluster=prod" in odd.message


@pytest.mark.parametrize("flag", ["--nodes=3:1:a", "--nodes=a", DISCOVER, "--node-group-auto-discovery=mig:a"])
def test_a_malformed_rule_is_bad_input(connect, flag):
    with pytest.raises(BadInput, match="write"):
        connect(flag)


def test_a_listing_has_every_page_or_fails(aws, front, connect):
    create_template(aws, {"InstanceType": "m5.large"})
    names = [f"group-{number:03}" for number in range(105)]
    for name in names:
        create_asg(aws, name, LaunchTemplate={"LaunchTemplateName": "shared", "Version": "1"})
    provider = connect()

    assert list(types_of(provider.list_groups())) == names
    assert len(front.calls) == 4, "two pages, one template and one instance type"
    assert list(types_of(connect(*(f"--nodes=0:1:{name}" for name in names)).list_groups())) == names

    front.let_through("DescribeAutoScalingGroups")
    front.fail("DescribeAutoScalingGroups", 400, "Throttling")
    with pytest.raises(TryLater):
        provider.list_groups()


def test_each_group_gets_its_own_version_of_a_template(aws, connect):
    create_template(aws, *({"InstanceType": name} for name in ("m5.large", "m5.xlarge", "m5.2xlarge")))
    aws.ec2.modify_launch_template(LaunchTemplateName="shared", DefaultVersion="2")
    for name, version in {"numbered": "1", "default": "$Default", "latest": "$Latest"}.items():
        create_asg(aws, name, LaunchTemplate={"LaunchTemplateName": "shared", "Version": version})

    assert types_of(connect().list_groups()) == {
        "numbered": ["m5.large"],
        "default": ["m5.xlarge"],
        "latest": ["m5.2xlarge"],
    }


def test_a_template_or_a_launch_configuration_gives_the_disk_and_the_market(aws, connect):
    common = {
        "InstanceType": "g5.xlarge",
        "BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 200}}],
    }
    create_template(aws, common | {"InstanceMarketOptions": {"MarketType": "spot"}})
    create_asg(aws, "template", LaunchTemplate={"LaunchTemplateName": "shared", "Version": "1"})
    aws.autoscaling.create_launch_configuration(
        LaunchConfigurationName="old", ImageId=X86_IMAGE, SpotPrice="0.5", **common
    )
    create_asg(aws, "configuration", LaunchConfigurationName="old")

    listing = connect().list_groups()

    assert types_of(listing) == {"configuration": ["g5.xlarge"], "template": ["g5.xlarge"]}
    for group in listing.groups:
        assert (group.capacity_type, group.zones) == ("spot", ("us-east-1a", "us-east-1b"))
        assert 170 * GIB < group.machines[0].allocatable[DISK] < 180 * GIB


def test_overrides_replace_the_templates_type_and_weights_are_refused(aws, connect):
    create_template(aws, {"InstanceType": "t3.nano"})
    large, small = {"InstanceType": "m5.4xlarge"}, {"InstanceType": "m5.xlarge"}
    create_asg(aws, "mixed", **mixed(large, small, OnDemandPercentageAboveBaseCapacity=50))
    create_asg(aws, "spot", **mixed(small, OnDemandPercentageAboveBaseCapacity=0))
    create_asg(aws, "weighted", **mixed(large | {"WeightedCapacity": "4"}, small | {"WeightedCapacity": "1"}))

    listing = connect().list_groups()

    assert types_of(listing) == {"mixed": ["m5.4xlarge", "m5.xlarge"], "spot": ["m5.xlarge"]}
    assert [group.capacity_type for group in listing.groups] == ["on-demand", "spot"]
    assert [str(odd) for odd in listing.oddities] == [
        "group weighted: skipped, because its size counts weighted units, not nodes; remove the weights"
    ]


def test_a_group_whose_template_is_gone_is_skipped(aws, front, connect):
    aws.create_group("broken", "m5.large")
    aws.create_group("sound", "m5.large")
    front.fail("DescribeLaunchTemplateVersions", 400, "InvalidLaunchTemplateId.NotFound", "It does not exist.")

    listing = connect().list_groups()

    assert list(types_of(listing)) == ["sound"]
    assert [odd.subject for odd in listing.oddities] == ["group broken"]


def test_good_tags_count_and_bad_ones_are_named(aws, connect):
    tags = {
        "label/example.com/team": "ml",
        "taint/dedicated": "ml:NoSchedule",
        "taint/bare": ":NoExecute",
        "resources/nvidia.com/gpu": "4",
        "resources/hugepages-2Mi": "10Gi",
        "taint/no-effect": "ml",
        "resources/example.com/widget": "plenty",
    }
    eks = {"eks:nodegroup-name": "gpu"}
    aws.create_group("gpu", "g4dn.2xlarge", tags={f"{TEMPLATE_TAG}/{key}": tags[key] for key in tags} | eks)

    listing = connect().list_groups()

    [group] = listing.groups
    assert group.labels == {"example.com/team": "ml", "nodegroup-name": "gpu"}
    assert group.taints == (Taint("bare", "NoExecute"), Taint("dedicated", "NoSchedule", "ml"))
    assert group.resources == {"nvidia.com/gpu": 4, "hugepages-2Mi": 10 * GIB}
    widget, taint = (odd.message for odd in listing.oddities)
    assert "resources/example.com/widget is ignored" in widget
    assert "taint/no-effect is ignored" in taint


def test_a_group_costs_what_its_dearest_type_does_in_its_dearest_zone(aws, connect, tmp_path):
    prices = tmp_path / "prices.csv"
    prices.write_text(
        "instance_type,usd_per_hour,zone,capacity_type\n"
        "m5.xlarge,0.192,,\n"
        "m5.4xlarge,0.768,,\n"
        "m5.xlarge,0.06,us-east-1a,spot\n"
        "m5.xlarge,0.08,us-east-1b,spot\n"
    )
    create_template(aws, {"InstanceType": "t3.nano"})
    large, small = {"InstanceType": "m5.4xlarge"}, {"InstanceType": "m5.xlarge"}
    create_asg(aws, "mixed", **mixed(small, large, OnDemandPercentageAboveBaseCapacity=100))
    create_asg(aws, "spot", **mixed(small, OnDemandPercentageAboveBaseCapacity=0))
    aws.create_group("unlisted", "g6e.xlarge")

    found = {g.name: (g.price.hourly, g.price.estimated) for g in connect(f"--prices={prices}").list_groups().groups}

    assert found == {"mixed": (0.768, False), "spot": (0.08, False), "unlisted": (pytest.approx(1.861, rel=0.2), True)}
