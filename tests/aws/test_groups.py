"""Which groups are found, and what is read from them."""

import pytest

from tests.aws.groups import bought_for, create_asg, create_template, edit_groups, instance, mixed, only_group, types_of
from tests.builders import pod
from tests.rig.aws import DISCOVERY_TAG, TEMPLATE_TAG, X86_IMAGE
from tests.rig.front import Failure
from trimtab.model.errors import BadInput, TryLater
from trimtab.model.policy import Policy
from trimtab.model.quantity import DISK, GIB
from trimtab.model.taint import Taint

DISCOVER = "--node-group-auto-discovery=asg:tag="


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
    assert len(front.calls) == len({call.action for call in front.calls}) + 1, "two pages, and one of each other call"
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


def test_a_group_whose_template_is_gone_is_skipped_unless_it_has_nodes_to_remove(aws, front, connect):
    aws.create_group("broken", "m5.large")
    aws.create_group("sound", "m5.large")
    aws.create_group("running", "m5.large", desired=1)
    gone = {aws.group(name)["LaunchTemplate"]["LaunchTemplateId"] for name in ("broken", "running")}
    missing = Failure(400, "InvalidLaunchTemplateId.NotFound", "It does not exist.")
    front.answer("DescribeLaunchTemplateVersions", lambda call: missing if call["LaunchTemplateId"] in gone else None)

    listing = connect().list_groups()

    assert [(g.name, "not exist" in g.cannot_grow) for g in listing.groups] == [("running", True), ("sound", False)]
    assert [odd.subject for odd in listing.oddities] == ["group broken", "group running"]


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
    assert group.labels == {"example.com/team": "ml", "eks.amazonaws.com/nodegroup": "gpu"}
    assert group.placement["nodegroup-name"] == ("gpu",)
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


def test_option_tags_set_a_groups_own_policy_and_bad_ones_leave_the_flag(aws, connect):
    options = {
        "scaledownutilizationthreshold": "0.7",
        "scaledowngpuutilizationthreshold": "70%",
        "scaledownunneededtime": "1h30m",
        "scaledownunreadytime": "5",
        "ignoredaemonsetsutilization": "true",
        "maxnodeprovisiontime": "30m",
        "maxnodestartuptime": "20m",
        "scaledownuneededtime": "1m",
    }
    aws.create_group("cpu", "m5.large", tags={f"{TEMPLATE_TAG}/autoscaling-options/{k}": v for k, v in options.items()})

    listing = connect().list_groups()

    assert Policy().for_group(listing.groups[0]) == Policy(
        scale_down_utilization_threshold=0.7,
        scale_down_unneeded_time=5400,
        ignore_daemonsets_utilization=True,
        max_node_provision_time=1800,
        max_node_startup_time=1200,
    )
    share, typo, duration = (odd.message for odd in listing.oddities)
    assert ("from 0 to 2" in share, "not a duration" in duration) == (True, True)
    assert typo.endswith("did you mean scaledownunneededtime?")


@pytest.mark.parametrize("order", [1, -1], ids=["large first", "small first"])
def test_a_pod_counts_on_a_mixed_group_only_if_it_fits_every_type(aws, connect, order):
    create_template(aws, {"InstanceType": "m5.24xlarge"})
    create_asg(aws, "a", **mixed(*[{"InstanceType": "m5.4xlarge"}, {"InstanceType": "m5.xlarge"}][::order]))
    aws.create_group("b", "m5.4xlarge")
    assert bought_for(connect(), pod("big", {"cpu": 10})) == {"b": 1}


def test_only_a_group_of_one_market_is_likely_to_have_its_label(aws, connect):
    create_template(aws, {})
    for name, percent in {"blend": 50, "on-demand": 100, "spot": 0}.items():
        create_asg(aws, name, **mixed({"InstanceType": "m6gd.xlarge"}, OnDemandPercentageAboveBaseCapacity=percent))

    groups = connect().list_groups().groups

    likely = [group.machines[0].likely_labels for group in groups]
    assert [group.capacity_type for group in groups] == ["on-demand", "on-demand", "spot"]
    assert [labels.get("karpenter.sh/capacity-type") for labels in likely] == [None, "on-demand", "spot"]
    assert "eks.amazonaws.com/capacityType" not in likely[1], "only a managed group's nodes get it"
    facts = {"category": "m", "generation": "6", "family": "m6gd", "size": "xlarge", "cpu": "4", "local-nvme": "237"}
    assert {name: likely[0][f"karpenter.k8s.aws/instance-{name}"] for name in facts} == facts


def test_a_new_template_version_outdates_the_instances_and_changes_the_revision(aws, front, connect, clock):
    create_template(aws, {"InstanceType": "m5.large"})
    create_asg(aws, "cpu", LaunchTemplate={"LaunchTemplateName": "shared", "Version": "$Latest"}, DesiredCapacity=1)
    edit_groups(front, lambda asg: asg["Instances"][0]["LaunchTemplate"].update(Version="1"))
    provider = connect()
    before = only_group(provider)
    assert before.revision == only_group(connect()).revision, "a restart changes nothing"

    aws.ec2.create_launch_template_version(LaunchTemplateName="shared", LaunchTemplateData={"InstanceType": "m5.large"})
    clock.now += 120
    after = only_group(provider)

    assert (before.instances[0].outdated, after.instances[0].outdated) == (False, True)
    assert before.revision != after.revision


def test_suspended_processes_hold_a_group_and_rebalancing_is_warned_of(aws, connect):
    create_template(aws, {"InstanceType": "m5.large"})
    for name in ("AZRebalance", "HealthCheck", "Launch", "Terminate"):
        create_asg(aws, name, LaunchTemplate={"LaunchTemplateName": "shared"})
        aws.autoscaling.suspend_processes(AutoScalingGroupName=name, ScalingProcesses=[name])

    listing = connect().list_groups()

    assert [group.name for group in listing.groups if group.cannot_grow] == ["Launch"]
    assert [group.name for group in listing.groups if group.cannot_shrink] == ["Terminate"]
    assert [group.name for group in listing.groups if group.rebalances] == ["HealthCheck"]
    [warning] = map(str, listing.oddities)
    assert warning.startswith("group HealthCheck: it spans zones, so AWS may terminate its nodes undrained")


def test_warm_and_standby_instances_are_neither_capacity_nor_terminated(aws, front, connect):
    aws.create_group("cpu", "m5.large", desired=2)
    states = {"i-1": "Pending:Wait", "i-2": "InService", "i-3": "Standby", "i-4": "Terminating:Wait"}
    members = [instance(name, state) for name, state in states.items()]
    edit_groups(front, lambda asg: asg.update(Instances=members, WarmPoolConfiguration={"PoolState": "Running"}))
    warm = [instance("i-1", "Warmed:Running"), instance("i-5", "Warmed:Pending:Wait")]
    front.answer("DescribeWarmPool", {"Instances": warm})
    provider = connect()

    leaving = sorted(each.id for each in only_group(provider).instances if each.leaving)
    for name in leaving:
        provider.terminate("cpu", name, force=True)

    assert leaving == ["i-3", "i-4", "i-5"]
    assert not front.count("TerminateInstanceInAutoScalingGroup")


def test_the_instances_of_an_unchanged_group_are_not_outdated(aws, connect):
    create_template(aws, {"InstanceType": "m5.large"})
    create_asg(aws, "mixed", **mixed({"InstanceType": "m5.large"}), DesiredCapacity=1)
    aws.autoscaling.create_launch_configuration(
        LaunchConfigurationName="old", ImageId=X86_IMAGE, InstanceType="m5.large"
    )
    create_asg(aws, "old", LaunchConfigurationName="old", DesiredCapacity=1)
    assert [each.outdated for group in connect().list_groups().groups for each in group.instances] == [False, False]
