"""Launches that fail, the withdrawal of what they left unfilled, and instance refreshes."""

from datetime import UTC, datetime

import pytest

from tests.aws.groups import NO_SPOT, SPOT, create_group, edit_groups, only_group, protected
from tests.builders import group
from tests.rig.front import Failure
from trimtab.cloud.aws.activities import decode_activity, launch_failure
from trimtab.model.errors import TryLater
from trimtab.model.group import Offering
from trimtab.sim.cluster import SimCluster

ACTIVITIES, PROTECT = "DescribeScalingActivities", "SetInstanceProtection"

MESSAGES = {
    "InsufficientInstanceCapacity": (
        "We currently do not have sufficient g5.xlarge capacity in the Availability Zone you requested (us-east-1b). "
        "You can currently get g5.xlarge capacity by choosing us-east-1a, us-east-1c.",
        {("g5.xlarge", "b", "on-demand")},
    ),
    "UnfulfillableCapacity": (
        "Could not launch Spot Instances. UnfulfillableCapacity - Unable to fulfill capacity due to your request.",
        {(name, zone, "spot") for name in ("g5.xlarge", "g6.xlarge") for zone in "ab"},
    ),
    "VcpuLimitExceeded": (
        "You have requested more vCPU capacity than your current vCPU limit of 0 allows for the instance bucket.",
        {(name, zone, "on-demand") for name in ("g5.xlarge", "g6.xlarge") for zone in "abc"},
    ),
    "Unsupported": (
        "Your requested instance type (g6.xlarge) is not supported in your requested Availability Zone (us-east-1a).",
        {("g6.xlarge", "a", "on-demand")},
    ),
    "InsufficientFreeAddressesInSubnet": ("There are not enough free addresses in subnet 'subnet-1'.", set()),
    "ReservationCapacityExceeded": ("The requested reservation does not have sufficient compatible capacity.", set()),
    "InvalidFleetConfiguration": ("The security group 'sg-1' does not exist in VPC 'vpc-1'.", set()),
    "LaunchFailed": ("Something that AWS has never said before.", set()),
}


@pytest.mark.parametrize("code", MESSAGES)
def test_a_message_gives_the_code_and_what_else_would_fail(code):
    message, short = MESSAGES[code]
    activity = {"StartTime": datetime.now(UTC), "StatusCode": "Failed", "Details": "not JSON"}
    failed = decode_activity(activity | {"StatusMessage": f"{message} Launching EC2 instance failed."})

    failure = launch_failure(failed, group("gpu", "g5.xlarge g6.xlarge", zones="ab"), [f"us-east-1{z}" for z in "abc"])

    assert (failure.code, failure.message) == (code, message)
    assert {(each.machine, each.zone[-1], each.capacity_type) for each in failure.short_of} == short


def test_a_failure_shows_in_the_next_listing_and_only_for_the_latest_increase(aws, front, connect, shortage, clock):
    create_group(aws, "spot", "g5.xlarge", SPOT)
    shortage.dry.add("spot")
    provider = connect()
    assert (only_group(provider).failure, front.count(ACTIVITIES)) == (None, 0)

    provider.resize("spot", 0, 1)
    shortage.activity("spot", "Failed", NO_SPOT)
    assert only_group(provider).failure.short_of == (Offering("g5.xlarge", "us-east-1a", "spot"),)
    assert only_group(connect()).failure, "a restart finds it too"

    clock.now += 5
    provider.resize("spot", 1, 2)
    assert only_group(provider).failure is None


def test_reclaimed_spot_is_counted_on_until_its_replacement_fails(aws, connect, shortage, clock):
    create_group(aws, "spot", "m5.xlarge", SPOT, DesiredCapacity=3)
    provider = connect()
    shortage.activity("spot", "Failed", NO_SPOT, ago=120)
    provider.list_groups()
    shortage.desired["spot"] = 5
    assert only_group(provider).failure is None, "the group has been full since that one"

    for _ in range(2):  # AWS keeps trying.
        clock.now += 60
        attempt = shortage.activity("spot", "InProgress")
        assert only_group(provider).failure is None
        attempt.update(StatusCode="Failed", StatusMessage=NO_SPOT)
        assert only_group(provider).failure

    clock.now += 60
    shortage.activity("spot", "Successful", does="Launching a new EC2 instance: i-0abc")
    assert only_group(provider).failure is None, "the listing has yet to show that instance"


def test_only_launches_that_would_fill_the_gap_matter(aws, front, connect, shortage):
    aws.create_group("cpu", "m5.xlarge", desired=1)
    shortage.desired["cpu"] = 2
    provider = connect()
    shortage.activity("cpu", "Failed", NO_SPOT, cause="an instance was launched to aid in balancing the group's zones")
    shortage.activity("cpu", "Failed", NO_SPOT, does="Launching a new EC2 instance into warm pool")
    assert only_group(provider).failure is None

    shortage.activity("cpu", "MidLifecycleAction", does=f"Launching a new EC2 instance: {aws.instances('cpu')[0]}")
    shortage.activity("cpu", "Failed", NO_SPOT)
    assert only_group(provider).failure, "an instance that a hook holds is already counted"
    front.fail(ACTIVITIES, 400, "Throttling")
    assert only_group(provider).failure


@pytest.fixture
def unfilled(aws, shortage):
    """Desired 10, with 6 running. A person has protected the last of them."""
    aws.create_group("cpu", "m5.xlarge", desired=6)
    busy = sorted(aws.instances("cpu"))
    aws.autoscaling.set_instance_protection(
        AutoScalingGroupName="cpu", InstanceIds=busy[-1:], ProtectedFromScaleIn=True
    )
    shortage.desired["cpu"] = 10
    shortage.activity("cpu", "Failed", NO_SPOT)
    return busy


def test_instances_that_start_during_a_withdrawal_cost_no_busy_node(aws, front, connect, shortage, clock, unfilled):
    def two_start_first(_):
        aws.resize("cpu", 8)
        shortage.desired.clear()

    front.answer("SetDesiredCapacity", two_start_first)
    provider = connect()

    provider.resize("cpu", 10, 6)
    provider.list_groups()
    assert sorted(aws.instances("cpu")) == protected(aws) == unfilled

    clock.now += 60
    shortage.desired["cpu"] = 5
    provider.list_groups()
    assert protected(aws) == unfilled, "AWS still has an instance to end"
    shortage.desired.clear()
    provider.list_groups()
    assert protected(aws) == unfilled[-1:]


@pytest.mark.parametrize(("lowered_by", "size"), [("trimtab", 6), ("a crashed process", 6), ("a person", 4)])
def test_protection_yields_only_to_a_size_that_someone_else_set(
    aws, front, connect, shortage, clock, unfilled, lowered_by, size
):
    """The instance that a person protects slips in, as the size is lowered to 5."""
    notebook, slipping = SimCluster(clock), [unfilled[-1]]

    def show(asg):
        launched = [each for each in asg["Instances"] if each["InstanceId"] not in slipping]
        asg.update(DesiredCapacity=shortage.desired["cpu"], Instances=launched)

    edit_groups(front, show)
    provider = connect(notebook=notebook)
    front.answer("SetDesiredCapacity", lambda call: shortage.desired.update(cpu=int(call["DesiredCapacity"])) or {})
    provider.resize("cpu", 10, 5)
    slipping.clear()
    if lowered_by == "a crashed process":
        provider = connect(notebook=notebook)
    if lowered_by == "a person":
        shortage.desired["cpu"] = 4

    for wait in (0, 299):
        clock.now += wait
        provider.list_groups()
        assert protected(aws) == unfilled
    clock.now += 2
    provider.list_groups()
    assert (shortage.desired["cpu"], protected(aws)) == (size, unfilled[-1:])


def test_a_read_from_before_our_protection_came_off_leaves_no_node_exposed(
    aws, front, connect, shortage, clock, unfilled
):
    provider = connect()
    provider.resize("cpu", 10, 6)
    before = aws.group("cpu")
    clock.now += 60
    provider.list_groups()
    assert protected(aws) == unfilled[-1:]

    edit_groups(front, lambda asg: asg.update(DesiredCapacity=8, Instances=before["Instances"]))
    provider.resize("cpu", 8, 6)
    assert protected(aws) == unfilled


def test_a_shutdown_leaves_no_protection_of_ours(aws, connect, unfilled):
    provider = connect()
    provider.resize("cpu", 10, 6)
    provider.close()
    assert protected(aws) == unfilled[-1:]


def test_nothing_is_withdrawn_while_a_launch_is_under_way_or_in_doubt(front, connect, shortage, unfilled):
    provider = connect()
    front.fail(ACTIVITIES, 503, "ServiceUnavailable")
    front.lose_reply(PROTECT)
    for _ in range(2):
        with pytest.raises(TryLater):
            provider.resize("cpu", 10, 6)
    shortage.activity("cpu", "WaitingForSpotInstanceId")
    with pytest.raises(TryLater, match="is launching"):
        provider.resize("cpu", 10, 6)
    assert not front.count("SetDesiredCapacity")


def test_without_protection_an_instance_that_slips_in_is_kept(aws, front, connect, shortage, unfilled):
    def aws_has_yet_to_choose(call):
        aws.resize("cpu", 8)
        shortage.desired["cpu"] = int(call["DesiredCapacity"])
        return {}

    front.answer("SetDesiredCapacity", aws_has_yet_to_choose)
    front.deny(PROTECT)
    provider = connect()

    provider.resize("cpu", 10, 6)

    listing = provider.list_groups()
    assert listing.groups[0].size == 8
    assert ["denied autoscaling:SetInstanceProtection" in odd.message for odd in listing.oddities] == [True]


REFRESH_ANSWERS = {"AWS says so": {"InstanceRefreshes": [{"Status": "Baking"}]}, "denied": Failure(403, "AccessDenied")}


@pytest.mark.parametrize("answer", REFRESH_ANSWERS)
def test_an_instance_refresh_holds_scale_down_until_it_ends(aws, front, connect, shortage, clock, answer):
    aws.create_group("cpu", "m5.xlarge", desired=2)
    front.answer("DescribeInstanceRefreshes", REFRESH_ANSWERS[answer])
    provider = connect()
    assert not only_group(provider).cannot_shrink

    cause = "an instance was taken out of service in response to an instance refresh"
    shortage.activity("cpu", "Successful", cause=cause, does="Terminating EC2 instance")
    replaced = {"InstanceId": aws.instances("cpu")[0], "ShouldDecrementDesiredCapacity": False}
    aws.autoscaling.terminate_instance_in_auto_scaling_group(**replaced)
    assert "instance refresh" in only_group(provider).cannot_shrink

    clock.now += 1801
    assert bool(only_group(provider).cannot_shrink) == (answer != "denied")
    front.answer("DescribeInstanceRefreshes", {"InstanceRefreshes": [{"Status": "Successful"}]})
    assert not only_group(provider).cannot_shrink
    assert front.count(ACTIVITIES) == 1
