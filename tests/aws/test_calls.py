"""Writes and their preconditions, AWS's refusals, and where calls are sent."""

import itertools
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.aws.groups import create_asg, create_template, only_group, types_of
from tests.rig.aws import TEMPLATE_TAG
from tests.rig.front import Failure, Front
from tests.rig.ports import LOOPBACK
from trimtab.cloud.aws.denials import Denied
from trimtab.cloud.aws.session import Session
from trimtab.model.errors import BadInput, NotFound, Refused, TryLater, Unreachable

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
        (RESIZE, 403, "AccessDenied", Denied, "denied autoscaling:SetDesiredCapacity; allow it"),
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

    assert {(c.action, c.signing_region) for c in front.calls if c.service != "pricing"} == {(LIST, "us-east-1")}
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


def test_with_no_region_set_the_instances_own_is_used(monkeypatch):
    class Metadata(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"us-west-2-lax-1a")

        do_PUT = do_GET

    with HTTPServer((LOOPBACK, 0), Metadata) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        # Set first, so that the lookup can reach nothing but this stand-in.
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", f"http://{LOOPBACK}:{server.server_port}")
        for name in ("AWS_REGION", "AWS_DEFAULT_REGION"):
            monkeypatch.delenv(name)
        with pytest.raises(BadInput, match="no AWS region"):
            Session()
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "false")
        assert Session().region == "us-west-2"
        server.shutdown()


def test_force_ends_an_instance_at_the_minimum_and_the_cloud_replaces_it(aws, connect):
    aws.create_group("cpu", "m5.large", min_size=1, desired=2)
    doomed, provider = aws.instances("cpu"), connect("--nodes=2:5:cpu")
    assert only_group(provider).floor == 1
    for instance in doomed:
        provider.terminate("cpu", instance, force=True)
        assert aws.desired("cpu") == 2
    assert not set(doomed) & set(aws.instances("cpu"))


def test_every_call_is_reported_with_its_outcome(aws, front, connect):
    aws.create_group("cpu", "m5.large")
    calls = []
    provider = connect(on_call=lambda action, status, _: calls.append((action, status)))
    front.fail(RESIZE, 400, "Throttling")
    front.lose_reply(RESIZE)
    for error in (TryLater, Unreachable):
        with pytest.raises(error):
            provider.resize("cpu", 0, 1)
    assert calls == [(LIST, "success"), (RESIZE, "Throttling"), (LIST, "success"), (RESIZE, "error")]


def test_reads_slow_down_while_aws_throttles(front, connect, monkeypatch):
    monkeypatch.delenv("AWS_RETRY_MODE")
    connect().list_groups()
    assert "retry-mode#adaptive" in front.calls[0].user_agent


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


def test_a_role_that_cannot_be_assumed_is_not_blamed_on_its_permissions(front, connect, monkeypatch, tmp_path):
    profiles = tmp_path / "config"
    profiles.write_text(
        "[default]\nrole_arn=arn:aws:iam::123456789012:role/autoscaler\nsource_profile=own\n"
        "[profile own]\naws_access_key_id=testing\naws_secret_access_key=testing\n"
    )
    monkeypatch.setenv("AWS_CONFIG_FILE", str(profiles))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    front.reply("AssumeRole", "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>", 403)
    with pytest.raises(Refused, match=r"sts:AssumeRole .* trust policy"):
        connect().list_groups()


def test_replies_that_lack_a_field_cost_neither_the_listing_nor_a_group(aws, front, connect):
    aws.create_group("cpu", "m5.large", desired=1)
    aws.create_group("managed", "g5.xlarge", desired=1, tags={"eks:cluster-name": "a", "eks:nodegroup-name": "b"})
    front.answer("DescribeInstanceTypes", {"InstanceTypes": [{"InstanceType": "m5.large"}]})
    front.answer("DescribeNodegroup", {"nodegroup": {"taints": [{"key": "k", "effect": "INVENTED"}]}})
    front.answer("DescribeCapacityReservations", {"CapacityReservations": [{"CapacityReservationId": "cr-1"}]})

    listing = connect().list_groups()

    assert types_of(listing) == {"cpu": ["m5.large"], "managed": ["g5.xlarge"]}
    assert [odd.subject for odd in listing.oddities if "INVENTED" in odd.message] == ["group managed"]
