"""A drain does not go on blind, and a leader whose Lease has lapsed waits for it."""

import pytest

from tests.builders import pod
from tests.control.worlds import failing, intercept, marked, pending, record, sizes, underused
from trimtab.model.commands import Elected, Evict, Lapsed, Resize, WatchState
from trimtab.model.errors import TryLater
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
