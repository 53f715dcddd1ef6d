"""A provider that raises, hangs or talks nonsense, before the real controller."""

import math
import sys
import threading

import pytest
from msgspec.structs import replace

from tests.builders import GPU, group, pod
from tests.control.worlds import running, sizes, world_of
from tests.rig.waiting import wait_for
from trimtab.cloud.guard import Guard
from trimtab.control.execute import execute
from trimtab.model.errors import Refused, TryLater, Unreachable
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Instance, Listing, Price
from trimtab.model.protocols import read_only


class Flaky:
    """The simulated cloud, with each listing passed through `spoil`."""

    def __init__(self, cloud):
        self.spoil = lambda listing: listing
        self.list_groups = lambda: self.spoil(cloud.list_groups())
        self.resize, self.terminate = cloud.resize, cloud.terminate


def guarded(*groups):
    world = world_of(*groups, scale_down_unneeded_time=120, scale_down_delay_after_add=0)
    flaky = Flaky(world.cloud)
    guard = Guard("flaky", lambda _: flaky, lambda: None)
    world.execute = lambda command: execute(command, world.cluster, guard)
    return world, flaky, guard


def first_with(**fields):
    return lambda listing: Listing((replace(listing.groups[0], **fields), *listing.groups[1:]))


def first_unread(listing):
    return Listing(listing.groups[1:], unread=((listing.groups[0].name, "it timed out"),))


OF_ONE_GROUP = {
    "a negative size": first_with(size=-1),
    "a size in words": first_with(size="two"),
    "a vast size": first_with(size=2**31 - 1),
    "bounds upside down": first_with(min_size=30),
    "a price that is no number": first_with(price=Price(math.nan)),
    "no machines": first_with(machines=()),
    "a negative resource": first_with(resources=FrozenMap({"cpu": -1})),
    "a label that is no text": first_with(labels=FrozenMap({"a": 1})),
    "instances that are mere names": first_with(instances=("cpu-1",)),
    "an instance with no provider id": first_with(instances=(Instance("cpu-1", ""),)),
    "an instance twice": first_with(instances=(Instance("cpu-1", "a"), Instance("cpu-1", "b"))),
    "the group twice": lambda listing: Listing((*listing.groups, listing.groups[0])),
    "it could not be read": first_unread,
    "the same, said in a dict": lambda listing: Listing(listing.groups[1:], unread={"cpu": "it timed out"}),
}


@pytest.mark.parametrize("spoil", OF_ONE_GROUP.values(), ids=list(OF_ONE_GROUP))
def test_a_group_that_makes_no_sense_is_held_as_it_last_was(spoil):
    _, flaky, guard = guarded(group("cpu", "m5.xlarge", members=["cpu-1"]), group("gpu", "g5.xlarge"))
    before, other = guard.list_groups().groups
    flaky.spoil = spoil
    listing = guard.list_groups()
    [(name, why)], [oddity] = listing.unread, listing.oddities
    assert listing.groups == (other, replace(before, cannot_shrink=why))
    assert (name, str(oddity)) == ("cpu", f"group cpu: left as it is, because {why}")


def test_a_group_that_has_not_changed_is_the_same_object_as_before():
    _, flaky, guard = guarded(group("cpu", "m5.xlarge"), group("gpu", "g5.xlarge"))
    _, gpu = guard.list_groups().groups
    flaky.spoil = lambda listing: first_with(size=1)(Listing(tuple(map(replace, listing.groups))))
    resized, same = guard.list_groups().groups
    assert resized.size == 1
    assert same is gpu


def test_a_held_group_keeps_its_idle_node_while_the_others_scale():
    world, flaky, _ = guarded(group("cpu", "m5.xlarge"), group("gpu", "g5.xlarge"))
    running(world, "cpu", 1)
    flaky.spoil = first_unread
    world.cluster.deploy(pod("model", {GPU: 1}), 1)
    world.run(300)
    assert sizes(world) == {"cpu": 1, "gpu": 1}

    flaky.spoil = lambda listing: listing
    world.run(200)
    assert sizes(world) == {"gpu": 1}


def test_nodes_on_their_way_in_an_unread_group_are_not_bought_again_elsewhere():
    world, flaky, _ = guarded(group("cheap", "m5.xlarge", price=1), group("dear", "m5.xlarge", price=2))
    world.run(1)
    flaky.spoil = lambda listing: first_unread(listing) if listing.groups[0].size else listing
    world.cluster.deploy(pod("web", {"cpu": 3}), 1)
    world.run(300)
    assert sizes(world) == {"cheap": 1}


OF_THE_LISTING = {
    "an exception": lambda _: 1 / 0,
    "an exit": lambda _: sys.exit(),
    "None": lambda _: None,
    "a list": lambda _: [],
    "groups that can be gone through only once": lambda listing: Listing(iter(listing.groups)),
    "unread groups, not by keyword": lambda _: Listing((), (("cpu", "it timed out"),)),
    "a stranger among the groups": lambda listing: Listing((*listing.groups, {"name": "x"})),
    "a group with no name": first_with(name=""),
}


@pytest.mark.parametrize("spoil", OF_THE_LISTING.values(), ids=list(OF_THE_LISTING))
def test_a_failed_listing_is_never_no_groups_and_nothing_is_deleted(spoil):
    world, flaky, guard = guarded(group("cpu", "m5.xlarge"))
    running(world, "cpu", 1)
    flaky.spoil = spoil
    with pytest.raises(Unreachable, match="the flaky provider failed in a listing"):
        guard.list_groups()
    world.run(200)
    assert (sizes(world), [each.name for each in world.controller.store.cloud.groups]) == ({"cpu": 1}, ["cpu"])


def test_nothing_is_written_to_a_held_group_nor_by_a_command_that_only_reads():
    world, flaky, guard = guarded(group("cpu", "m5.xlarge"))
    with pytest.raises(Refused, match="changes nothing"):
        Guard("flaky", lambda _: flaky, read_only).resize("cpu", 0, 1)
    flaky.spoil = first_unread
    guard.list_groups()
    with pytest.raises(TryLater, match="it timed out"):
        guard.resize("cpu", 0, 1)
    assert sizes(world) == {}


def test_a_write_that_hangs_bars_only_its_group_and_is_never_sent_late():
    wake, threads, written = threading.Event(), [], []

    class Hanging:
        def __init__(self, before_write):
            self.before_write = before_write

        def resize(self, name, expected, size):
            if name == "stuck":
                threads.append(threading.current_thread())
                wake.wait()
            self.before_write()
            written.append((name, size))

    guard = Guard("slow", Hanging, lambda: None)
    guard.patience = 0.05
    with pytest.raises(Unreachable, match="the slow provider took over"):
        guard.resize("stuck", 0, 1)
    guard.patience = 60
    with pytest.raises(TryLater, match="still busy"):
        guard.resize("stuck", 0, 2)
    guard.resize("other", 0, 3)
    wake.set()
    wait_for(lambda: threads and not threads[0].is_alive(), "the call to end")
    guard.resize("stuck", 0, 4)
    guard.close()  # It has no such method.
    assert written == [("other", 3), ("stuck", 4)]
