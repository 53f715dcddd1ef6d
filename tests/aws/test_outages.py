"""What a listing comes to while AWS throttles, denies or garbles its calls."""

import itertools
from contextlib import suppress

import pytest

from tests.aws.actions import LIST, TEMPLATES
from tests.aws.groups import create_asg, create_template, only_group, types_of
from tests.rig.aws import TEMPLATE_TAG
from tests.rig.front import Failure
from trimtab.model.errors import TryLater, Unreachable


@pytest.mark.parametrize("page", ["<html><body>Sign in to continue</body></html>", "Sign in to continue", ""])
def test_a_reply_that_is_not_from_aws_never_reads_as_no_groups(front, connect, page):
    front.reply(LIST, page)
    with pytest.raises(Unreachable, match="AWS_ENDPOINT_URL"):
        connect().list_groups()


@pytest.mark.parametrize(("code", "kind"), [("RequestLimitExceeded", TryLater), ("Unavailable", Unreachable)])
def test_a_group_with_nodes_is_not_dropped_because_ec2_gave_no_answer(aws, front, connect, clock, code, kind):
    aws.create_group("cpu", "m5.large", desired=1)
    provider = connect()
    front.fail(TEMPLATES, 503, code)
    with pytest.raises(kind):
        provider.list_groups()
    clock.now += 60
    assert len(provider.list_groups().groups) == 1


def test_without_ec2_permissions_running_instances_and_the_catalog_stand_in(aws, front, connect):
    aws.create_group("running", "g5.xlarge", desired=1)
    aws.create_group("empty", "g5.xlarge")
    for action in (TEMPLATES, "DescribeInstanceTypes"):
        front.fail(action, 403, "UnauthorizedOperation", times=9)

    listing = connect().list_groups()

    assert [(group.name, group.machines[0].devices[0].model) for group in listing.groups] == [("running", "A10G")]
    skipped, denied = map(str, listing.oddities)
    assert "group empty: skipped, because AWS denied ec2:DescribeLaunchTemplateVersions" in skipped
    assert denied.startswith("permissions: AWS denied ec2:DescribeLaunchTemplateVersions")


def test_an_empty_group_without_ec2_permissions_goes_by_its_past_or_its_tag(aws, front, connect):
    aws.create_group("emptied", "g5.xlarge", desired=1)
    aws.create_group("tagged", "m5.large", tags={f"{TEMPLATE_TAG}/label/node.kubernetes.io/instance-type": "m5.large"})
    front.deny(TEMPLATES, "DescribeInstanceTypes")
    provider = connect()
    provider.list_groups()
    aws.resize("emptied", 0)

    listing = provider.list_groups()

    assert types_of(listing) == {"emptied": ["g5.xlarge"], "tagged": ["m5.large"]}
    assert not any(group.cannot_grow for group in listing.groups)


def test_a_group_whose_new_template_cannot_be_read_yet_stays_but_is_not_grown(aws, front, connect, clock):
    create_template(aws, {"InstanceType": "m5.large"}, {"InstanceType": "m5.xlarge"})
    create_asg(aws, "cpu", LaunchTemplate={"LaunchTemplateName": "shared", "Version": "1"})
    provider = connect()
    before = only_group(provider)
    newer = {"LaunchTemplateName": "shared", "Version": "2"}
    aws.autoscaling.update_auto_scaling_group(AutoScalingGroupName="cpu", LaunchTemplate=newer)
    front.fail(TEMPLATES, 503, "RequestLimitExceeded")

    during, after = only_group(provider), only_group(provider)

    assert (during.revision, "too busy" in during.cannot_grow) == (before.revision, True)
    assert (after.machines[0].name, after.cannot_grow) == ("m5.xlarge", "")


def test_two_hundred_groups_cost_two_calls_and_none_goes_missing_while_half_are_throttled(front, connect, clock):
    names, throttled = [f"group-{number:03}" for number in range(200)], itertools.repeat(False)

    def page(call):
        start = int(call.get("NextToken", 0))
        common = {"MinSize": 0, "MaxSize": 9, "DesiredCapacity": 0, "AvailabilityZones": ["us-east-1a"]}
        groups = [
            common
            | {"AutoScalingGroupName": name, "LaunchTemplate": {"LaunchTemplateId": name}, "Tags": [{"Key": "k"}]}
            for name in names[start : start + int(call["MaxRecords"])]
        ]
        return {"AutoScalingGroups": groups} | ({} if start else {"NextToken": "100"})

    def templates(call):
        common = {"VersionNumber": 1, "LaunchTemplateData": {"InstanceType": "m5.large"}}
        asked = [call["LaunchTemplateId"]] if "LaunchTemplateId" in call else names
        return {"LaunchTemplateVersions": [common | {"LaunchTemplateId": name} for name in asked]}

    front.answer(LIST, lambda call: Failure(400, "Throttling") if next(throttled) else page(call))
    front.answer(TEMPLATES, templates)
    provider = connect("--node-group-auto-discovery=asg:tag=k")
    first = provider.list_groups()
    assert (list(types_of(first)), front.count(TEMPLATES)) == (names, 1)
    front.calls.clear()
    assert provider.list_groups() == first
    assert [call.action for call in front.calls] == [LIST, LIST]

    throttled, listings = itertools.cycle([True, False, True, False, False, True]), []
    front.answer(TEMPLATES, Failure(503, "RequestLimitExceeded"))
    for _ in range(10):
        clock.now += 30
        with suppress(TryLater):
            listings.append(provider.list_groups())
    assert 0 < len(listings) < 10
    assert all(listing == first for listing in listings)
    assert front.count(TEMPLATES) < 10 * len(listings), "and not one for each group"


def test_replies_that_lack_a_field_cost_neither_the_listing_nor_a_group(aws, front, connect):
    aws.create_group("cpu", "m5.large", desired=1)
    aws.create_group("managed", "g5.xlarge", desired=1, tags={"eks:cluster-name": "a", "eks:nodegroup-name": "b"})
    front.answer("DescribeInstanceTypes", {"InstanceTypes": [{"InstanceType": "m5.large"}]})
    front.answer("DescribeNodegroup", {"nodegroup": {"taints": [{"key": "k", "effect": "INVENTED"}]}})
    front.answer("DescribeCapacityReservations", {"CapacityReservations": [{"CapacityReservationId": "cr-1"}]})

    listing = connect().list_groups()

    assert types_of(listing) == {"cpu": ["m5.large"], "managed": ["g5.xlarge"]}
    assert [odd.subject for odd in listing.oddities if "INVENTED" in odd.message] == ["group managed"]
