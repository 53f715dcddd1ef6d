"""Resizes and terminations, and what must hold before each is sent."""

import pytest

from tests.aws.actions import LIST, RESIZE, TERMINATE
from tests.aws.groups import only_group
from trimtab.cloud.aws.denials import Denied
from trimtab.model.errors import NotFound, Refused, TryLater, Unreachable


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


def test_force_ends_an_instance_at_the_minimum_and_the_cloud_replaces_it(aws, connect):
    aws.create_group("cpu", "m5.large", min_size=1, desired=2)
    doomed, provider = aws.instances("cpu"), connect("--nodes=2:5:cpu")
    assert only_group(provider).floor == 1
    for instance in doomed:
        provider.terminate("cpu", instance, force=True)
        assert aws.desired("cpu") == 2
    assert not set(doomed) & set(aws.instances("cpu"))
