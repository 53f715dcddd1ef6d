"""Reads that go back in time, and protection that outlives the process that set it."""

from contextlib import suppress

import pytest

from tests.aws.groups import NO_SPOT, edit_groups, only_group, protected
from tests.builders import ROOT
from trimtab.cloud.aws.own_writes import OwnWrites
from trimtab.cloud.aws.protection import NOTE
from trimtab.model.errors import Refused, TryLater, Unreachable
from trimtab.sim.cluster import SimCluster


def test_a_read_from_before_a_resize_is_neither_listed_nor_acted_on_for_a_minute(aws, connect, shortage, clock):
    aws.create_group("cpu", "m5.xlarge", desired=1)
    provider = connect()
    provider.resize("cpu", 1, 4)
    assert only_group(provider).size == 4

    shortage.desired["cpu"] = 1
    assert only_group(provider).size == 4
    with pytest.raises(TryLater, match="does not show the last change"):
        provider.resize("cpu", 1, 2)
    clock.now += 60
    assert only_group(provider).size == 1


@pytest.mark.parametrize("answered", [True, False])
def test_the_minute_runs_from_the_end_of_a_slow_call(clock, answered):
    writes, old = OwnWrites(lambda: clock.now), {"AutoScalingGroupName": "cpu", "DesiredCapacity": 1, "Instances": []}
    with suppress(Unreachable), writes.changing("cpu", 1, 4):
        clock.now += 30
        if not answered:
            raise Unreachable("timed out")
    clock.now += 59
    assert writes.is_stale(old)
    clock.now += 1
    assert not writes.is_stale(old)


def test_terminations_follow_one_another_down_to_the_minimum_though_no_read_shows_them(aws, front, connect):
    aws.create_group("cpu", "m5.xlarge", min_size=1, desired=3)
    first, second, last = aws.instances("cpu")
    before, provider = aws.group("cpu"), connect()
    edit_groups(front, lambda asg: asg.update(DesiredCapacity=3, Instances=before["Instances"]))

    for instance in (first, second, first):
        provider.terminate("cpu", instance)
    with pytest.raises(Refused, match="now at its minimum"):
        provider.terminate("cpu", last)
    assert aws.instances("cpu") == [last]


def test_the_next_process_lifts_the_protection_of_one_that_crashed(aws, connect, shortage, clock):
    aws.create_group("cpu", "m5.xlarge", desired=1)
    shortage.desired["cpu"], notebook = 2, SimCluster(clock)
    shortage.activity("cpu", "Failed", NO_SPOT)
    connect(notebook=notebook).resize("cpu", 2, 1)
    (busy,) = protected(aws)
    version_1 = (ROOT / "tests/fixtures/protected-v1.json").read_text().strip()
    assert notebook.read_note(NOTE) == version_1.replace("i-0123456789abcdef0", busy)

    successor = connect(notebook=notebook)
    successor.list_groups()
    assert protected(aws) == [busy]
    clock.now += 60
    successor.list_groups()
    assert (protected(aws), notebook.read_note(NOTE)) == ([], "")


@pytest.mark.parametrize("call", ["read_note", "write_note"])
def test_rejected_credentials_are_not_taken_for_having_no_note(aws, connect, shortage, clock, monkeypatch, call):
    def reject(*_):
        raise Refused("the API server rejected the credentials")

    aws.create_group("cpu", "m5.xlarge", desired=1)
    shortage.desired["cpu"], notebook = 2, SimCluster(clock)
    notebook.write_note(NOTE, '{"version":1,"groups":{"other":["i-1"]}}')
    provider = connect(notebook=notebook)
    with monkeypatch.context() as patch:
        patch.setattr(notebook, call, reject)
        provider.list_groups()
        with pytest.raises(Refused, match="rejected"):
            provider.resize("cpu", 2, 1)
    assert protected(aws) == []

    provider.resize("cpu", 2, 1)
    assert all(each in notebook.read_note(NOTE) for each in ("i-1", *aws.instances("cpu")))


@pytest.mark.parametrize(
    "text", ["{", '{"version": 2, "groups": {}}', '{"version": 1, "x": ' + "[" * 100_000], ids=["torn", "newer", "deep"]
)
def test_a_note_that_cannot_be_read_stops_no_listing(aws, connect, clock, text):
    aws.create_group("cpu", "m5.xlarge")
    notebook = SimCluster(clock)
    notebook.write_note(NOTE, text)
    assert only_group(connect(notebook=notebook)).name == "cpu"
