"""Writes and their preconditions, AWS's refusals, and where calls are sent."""

import pytest

from tests.rig.front import Front
from trimtab.model.errors import BadInput, Forbidden, NotFound, Refused, TryLater, Unreachable

LIST = "DescribeAutoScalingGroups"
RESIZE = "SetDesiredCapacity"
TERMINATE = "TerminateInstanceInAutoScalingGroup"
TEMPLATES = "DescribeLaunchTemplateVersions"


def test_a_resize_needs_the_size_that_was_planned_on(aws, connect):
    aws.create_group("cpu", "m5.large", desired=1)
    provider = connect()

    provider.resize("cpu", 1, 3)
    with pytest.raises(TryLater, match="resized to 3 meanwhile"):
        provider.resize("cpu", 1, 2)
    with pytest.raises(NotFound):
        provider.resize("gone", 0, 1)

    assert aws.sizes() == {"cpu": 3}


def test_a_resize_never_lets_aws_pick_a_victim(aws, connect):
    aws.create_group("cpu", "m5.large", desired=3)
    with pytest.raises(TryLater, match="launched more"):
        connect().resize("cpu", 3, 2)
    assert len(aws.instances("cpu")) == 3


def test_a_termination_takes_that_instance_once_and_respects_the_minimum(aws, connect):
    aws.create_group("cpu", "m5.large", desired=3)
    aws.create_group("other", "m5.large", desired=1)
    first, middle, last = aws.instances("cpu")
    provider = connect("--nodes=2:5:cpu")

    for instance in (middle, middle, *aws.instances("other")):
        provider.terminate("cpu", instance)
    with pytest.raises(Refused, match="minimum size, 2"):
        provider.terminate("cpu", first)

    assert (aws.sizes(), aws.instances("cpu")) == ({"cpu": 2, "other": 1}, [first, last])


def test_nothing_is_written_without_the_lease(aws, connect):
    def lapsed():
        raise TryLater("no Lease")

    aws.create_group("cpu", "m5.large", desired=1)
    provider = connect(before_write=lapsed)
    with pytest.raises(TryLater):
        provider.resize("cpu", 1, 2)
    with pytest.raises(TryLater):
        provider.terminate("cpu", aws.instances("cpu")[0])
    assert aws.sizes() == {"cpu": 1}


def test_reads_are_retried_and_writes_never_are(aws, front, connect, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "5")
    aws.create_group("cpu", "m5.large", desired=2)
    provider = connect()
    front.fail(LIST, 400, "Throttling")
    front.fail(RESIZE, 400, "Throttling")
    front.lose_reply(RESIZE)
    front.lose_reply(TERMINATE)

    with pytest.raises(TryLater, match=RESIZE):
        provider.resize("cpu", 2, 3)
    with pytest.raises(Unreachable):
        provider.resize("cpu", 2, 3)
    with pytest.raises(Unreachable):
        provider.terminate("cpu", aws.instances("cpu")[0])

    assert (front.count(RESIZE), front.count(TERMINATE), aws.desired("cpu")) == (2, 1, 2)


@pytest.mark.parametrize(
    ("action", "status", "code", "kind", "words"),
    [
        (RESIZE, 400, "ScalingActivityInProgress", TryLater, "too busy"),
        (RESIZE, 500, "ResourceContention", TryLater, "too busy"),
        (RESIZE, 403, "AccessDenied", Forbidden, "denied autoscaling:SetDesiredCapacity; allow it"),
        (RESIZE, 403, "ExpiredToken", Refused, "rejected the credentials"),
        (RESIZE, 400, "ValidationError", Refused, "AWS's own words"),
        (RESIZE, 503, "ServiceUnavailable", Unreachable, "on AWS's side"),
        # The read that comes first: no write was sent, so nothing is in doubt.
        (LIST, 503, "ServiceUnavailable", TryLater, "on AWS's side"),
    ],
)
def test_an_error_says_whether_the_write_may_have_happened(aws, front, connect, action, status, code, kind, words):
    aws.create_group("cpu", "m5.large")
    front.fail(action, status, code, "AWS's own words")
    with pytest.raises(kind, match=words) as raised:
        connect().resize("cpu", 0, 1)
    assert raised.type is kind


@pytest.mark.parametrize("page", ["<html><body>Sign in to continue</body></html>", "Sign in to continue", ""])
def test_a_reply_that_is_not_from_aws_never_reads_as_no_groups(front, connect, page):
    front.reply(LIST, page)
    with pytest.raises(Unreachable, match="AWS_ENDPOINT_URL"):
        connect().list_groups()


@pytest.mark.parametrize(("code", "kind"), [("RequestLimitExceeded", TryLater), ("Unavailable", Unreachable)])
def test_a_group_with_nodes_is_not_dropped_because_ec2_gave_no_answer(aws, front, connect, code, kind):
    aws.create_group("cpu", "m5.large", desired=1)
    provider = connect()
    front.fail(TEMPLATES, 503, code)
    with pytest.raises(kind):
        provider.list_groups()
    assert len(provider.list_groups().groups) == 1


def test_without_ec2_permissions_running_instances_and_the_catalog_stand_in(aws, front, connect):
    aws.create_group("running", "g5.xlarge", desired=1)
    aws.create_group("empty", "g5.xlarge")
    for action in (TEMPLATES, "DescribeInstanceTypes"):
        front.fail(action, 403, "UnauthorizedOperation", times=9)

    listing = connect().list_groups()

    assert [(group.name, group.machines[0].devices[0].model) for group in listing.groups] == [("running", "A10G")]
    [odd] = listing.oddities
    assert "group empty: skipped, because AWS denied ec2:DescribeLaunchTemplateVersions" in str(odd)


def override(service, url, region="us-east-1", name="one"):
    return (
        f'[ServiceOverride "{name}"]\n  Service={service}\n  Region={region}\n  URL={url}\n  SigningRegion=us-west-2\n'
    )


def test_cloud_config_redirects_one_service_in_its_own_region(aws, front, connect, tmp_path):
    aws.create_group("cpu", "m5.large")
    config = tmp_path / "cloud.conf"
    with Front(aws.url) as private:
        elsewhere = override("autoscaling", private.url, "eu-west-1", name="two")
        config.write_text("[Global]\n" + override("ec2", private.url) + elsewhere)
        connect(f"--cloud-config={config}").list_groups()

    assert {(call.action, call.signing_region) for call in front.calls} == {(LIST, "us-east-1")}
    assert (private.calls[0].action, private.calls[0].signing_region) == (TEMPLATES, "us-west-2")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Service=ec2", "not an INI file"),
        (override("ec2", ""), "has no URL"),
        (override("ec2", "http://127.0.0.1") + override("ec2", "http://127.0.0.1", name="two"), "overridden twice"),
    ],
    ids=["no section", "no URL", "twice"],
)
def test_a_broken_cloud_config_is_bad_input(connect, tmp_path, text, words):
    (tmp_path / "cloud.conf").write_text(text)
    with pytest.raises(BadInput, match=words):
        connect(f"--cloud-config={tmp_path / 'cloud.conf'}")


def test_aws_region_beats_the_sdks_own_variable(front, connect, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    connect().list_groups()
    assert [call.signing_region for call in front.calls] == ["eu-west-1"]
