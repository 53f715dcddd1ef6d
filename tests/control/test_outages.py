"""A drain does not go on blind, and a leader whose Lease has lapsed waits for it."""

import pytest
from msgspec.structs import replace

from tests.builders import pod
from tests.control.worlds import failing, intercept, marked, pending, record, sizes, underused
from trimtab.model.commands import Elected, Evict, Lapsed, ReadNode, Resize, Terminate, WatchState
from trimtab.model.errors import TryLater
from trimtab.model.memory import Phase
from trimtab.model.node import Node

OUTAGES = {
    "a watch is down": (WatchState(Node, live=False, problem="no answer"), WatchState(Node, live=True)),
    "the Lease has lapsed": (Lapsed(), Elected()),
}


@pytest.mark.parametrize(("begins", "ends"), OUTAGES.values(), ids=list(OUTAGES))
def test_nothing_is_evicted_or_bought_while(begins, ends):
    world = underused(1)
    intercept(world, Evict, failing(TryLater("the budget is spent"), times=1))
    evictions, resizes = record(world, Evict), record(world, Resize)
    while not evictions:
        world.run(5)

    world.inbox.append(begins)
    world.run(40)
    assert len(evictions) == 1
    world.inbox.append(ends)
    world.run(120)
    assert (len(evictions), sizes(world), marked(world)) == (2, {}, [])

    world.inbox.append(begins)
    world.cluster.deploy(pod("more", {"cpu": 3}), 6)
    world.run(120)
    assert not resizes
    world.inbox.append(ends)
    world.run(120)
    assert not pending(world)


@pytest.mark.parametrize(("begins", "ends"), OUTAGES.values(), ids=list(OUTAGES))
@pytest.mark.parametrize(("read", "evicted"), [(1, 0), (2, 1)], ids=["first read", "last read"])
def test_a_removal_waits_if_the_outage_begins_during_its(read, evicted, begins, ends):
    world = underused(1)
    reads = record(world, ReadNode)

    def break_meanwhile(command, carry_out):
        outcome = carry_out(command)
        if len(reads) == read:
            world.controller.step([begins], world.clock.now)
        return outcome

    intercept(world, ReadNode, break_meanwhile)
    world.run(800)
    assert (len(world.cluster.evicted), world.cloud.terminated) == (evicted, [])
    world.inbox.append(ends)
    world.run(120)
    assert (len(world.cluster.evicted), world.cloud.terminated) == (1, ["cpu-1"])


@pytest.mark.parametrize(("begins", "ends"), OUTAGES.values(), ids=list(OUTAGES))
@pytest.mark.parametrize("phase", [Phase.HELD, Phase.BATCHED])
def test_a_drained_node_whose_wait_ends_in_an_outage_stays(phase, begins, ends):
    world = underused(1, node_deletion_batcher_interval=60)
    world.cluster.put(replace(world.cluster.nodes["cpu-1"], deletion_delayed=True))
    while not any(each.phase is phase for each in world.controller.memory.removals.values()):
        world.run(5)

    commands = record(world, ReadNode | Terminate)
    world.inbox.append(begins)
    world.run(300)
    assert not commands
    world.inbox.append(ends)
    world.run(120)
    assert world.cloud.terminated == ["cpu-1"]
