"""--interruption-queue."""

import json
import threading

import pytest

from tests.aws.groups import only_group
from tests.aws.notices import ec2_event, maintenance, reclaim
from tests.builders import HOUR
from tests.rig.waiting import wait_for
from trimtab.cloud.aws import interruptions
from trimtab.cloud.aws.events import decode_notices
from trimtab.model.errors import TryLater
from trimtab.model.group import Interruption

ADVICE = "EC2 Instance Rebalance Recommendation"
JUNK = [
    "not JSON",
    "[]",
    json.dumps({"source": "aws.ec2", "detail-type": ADVICE, "detail": {"instance-id": 7}}),
    json.dumps(maintenance("i-1", 0, startTime="soon")),
    json.dumps(maintenance("i-1", 0, service="RDS")),
    json.dumps(ec2_event("EC2 Instance State-change Notification", "i-1", 0, state="running")),
]


@pytest.fixture(autouse=True)
def messages_come_back_at_once(monkeypatch):
    monkeypatch.setattr(interruptions, "_COMES_BACK", 0)


class Lease:
    held = True

    def require(self):
        if not self.held:
            raise TryLater("no Lease")


def told(provider):
    return {each.id: each.interruption for each in only_group(provider).instances if each.interruption}


@pytest.mark.parametrize("body", JUNK)
def test_junk_is_no_notice(body):
    assert decode_notices(body, 0) == []


def test_each_instance_gets_its_most_urgent_notice_and_junk_is_deleted(aws, connect, queue, clock):
    aws.create_group("cpu", "m5.large", desired=4)
    spot, old, risky, stopped = aws.instances("cpu")
    now, news = int(clock.now), threading.Event()
    queue.send(*JUNK[:2], ec2_event("EC2 Instance State-change Notification", stopped, now, state="stopped"))
    queue.send(reclaim(spot, now), maintenance(old, now + HOUR), *(ec2_event(ADVICE, i, now) for i in (spot, risky)))
    provider = connect(queue.flag, on_news=news.set)

    expected = {
        spot: Interruption("reclaim", now + 120),
        old: Interruption("maintenance", now + HOUR),
        risky: Interruption("advice"),
    }
    wait_for(lambda: told(provider) == expected and queue.length() == 4, "the notices")
    assert news.is_set()


def test_a_notice_outlives_the_leader_and_goes_with_its_instance(aws, connect, queue, clock):
    aws.create_group("cpu", "m5.large", desired=1)
    [spot], lease = aws.instances("cpu"), Lease()
    queue.send(reclaim(spot, clock.now), reclaim("i-of-another-cluster", clock.now))
    first = connect(queue.flag, before_write=lease.require)
    wait_for(lambda: told(first), "the first leader to hear")
    lease.held = False

    clock.now += HOUR
    second = connect(f"--interruption-queue={queue.url}")
    wait_for(lambda: told(second) and queue.length() == 1, "the next leader to hear")

    second.terminate("cpu", spot)
    second.list_groups()
    wait_for(lambda: not queue.length(), "an empty queue")


def test_maintenance_ends_when_it_is_called_off_or_long_past(aws, connect, queue, clock):
    aws.create_group("cpu", "m5.large", desired=2)
    cancelled, rebooted = aws.instances("cpu")
    queue.send(maintenance(cancelled, clock.now + HOUR), maintenance(rebooted, clock.now + HOUR))
    provider = connect(queue.flag)
    wait_for(lambda: len(told(provider)) == 2, "both notices")

    queue.send(maintenance(cancelled, clock.now + HOUR, statusCode="closed"))
    wait_for(lambda: list(told(provider)) == [rebooted], "one to be called off")
    clock.now += 26 * HOUR
    assert not told(provider)


def test_only_one_who_may_write_touches_the_queue(aws, front, connect, queue, clock):
    aws.create_group("cpu", "m5.large", desired=1)
    queue.send(reclaim(aws.instances("cpu")[0], clock.now))
    lease = Lease()
    lease.held = False
    provider = connect(queue.flag, before_write=lease.require)

    assert not (told(provider) or told(provider))
    assert not [call for call in front.calls if call.service == "sqs"]
    lease.held = True
    wait_for(lambda: told(provider), "the new leader to hear")


def test_a_queue_that_does_not_exist_is_reported_and_groups_are_still_listed(aws, connect):
    aws.create_group("cpu", "m5.large")
    provider = connect("--interruption-queue=typo")
    [odd] = wait_for(lambda: provider.list_groups().oddities, "a complaint")
    assert str(odd).startswith("interruption queue typo: there is no such queue; check --interruption-queue")
    assert only_group(provider)
