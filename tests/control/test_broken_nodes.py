"""Nodes whose accelerators have vanished."""

import pytest
from msgspec.structs import replace

from tests.builders import GPU, HOUR, SAFE_TO_EVICT, budget, group, node, pod
from tests.control.worlds import WEB, change_group, pending, running, world_of
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Oddity

COVERED = {"max-broken-node-drains"}


def broken(nodes, replicas=None, annotations=None, **settings):
    world = world_of(group("g", "g5.xlarge"), **settings)
    running(
        world,
        "g",
        nodes,
        (
            pod("train", {GPU: 1}, labels=WEB, annotations=annotations),
            nodes if replicas is None else replicas,
        ),
    )
    world.run(HOUR if replicas is None else 1)
    for each in list(world.cluster.nodes.values()):
        world.cluster.put(replace(each, allocatable=FrozenMap(each.allocatable | {GPU: 0})))
    return world


def test_it_is_reported_and_left_to_its_pods_and_goes_once_they_have():
    world, said = broken(1), []
    world.cluster.put(node("spare", "g5.xlarge"))
    world.on_notice = lambda notice: said.append(str(notice)) if isinstance(notice, Oddity) else None
    world.run(3 * HOUR)
    assert (world.cluster.evicted, len(world.cloud.launched)) == ([], 1)
    assert [f"it advertises no {GPU}" in each for each in said if "g-1" in each] == [True]
    world.cluster.deploy(pod("train"), 0)
    world.run(700)
    assert world.cloud.terminated == ["g-1"]


@pytest.mark.parametrize(("plugin_delay", "most"), [(45, 1), (float("inf"), 2)])
def test_an_empty_one_is_replaced_even_at_the_minimum_but_not_over_and_over(plugin_delay, most):
    world = broken(1, replicas=0)
    change_group(world, "g", min_size=1)
    world.cloud.plugin_delay = plugin_delay
    world.run(8 * HOUR)
    assert (world.cloud.terminated[0], len(world.cloud.terminated), len(world.cluster.nodes)) == ("g-1", most, 1)


def test_an_opted_in_drain_waits_for_a_working_replacement():
    world, waited = broken(1, max_broken_node_drains=1), []
    world.on_tick = lambda: waited.extend(pending(world))
    world.run(100)
    assert (world.cloud.launched, world.cluster.evicted) == (["g-1", "g-2"], [])
    world.run(60)
    assert (world.cloud.terminated, waited) == (["g-1"], [])


@pytest.mark.parametrize("blocker", ["annotation", "budget", "flag"])
def test_an_opted_in_drain_obeys_the_blockers_and_buys_nothing_in_vain(blocker):
    annotations = {SAFE_TO_EVICT: "false"} if blocker == "annotation" else None
    world = broken(1, annotations=annotations, max_broken_node_drains=1, scale_down_enabled=blocker != "flag")
    if blocker == "budget":
        world.cluster.protect(budget("web", 0, **WEB))
    world.run(HOUR)
    assert (world.cloud.launched, world.cluster.evicted) == (["g-1"], [])


def test_the_cap_holds_for_a_day_and_over_restarts():
    world = broken(6, max_broken_node_drains=2, scan_interval=60)
    for _ in range(4):
        world.run(5 * HOUR)
        world.restart()
    assert (len(world.cloud.terminated), len(world.cloud.launched)) == (2, 8)
    world.run(5 * HOUR)
    assert len(world.cloud.terminated) == 4


def test_a_bad_driver_that_breaks_new_nodes_too_evicts_nothing():
    world = broken(6, max_broken_node_drains=2, scan_interval=60)
    world.cloud.plugin_delay = float("inf")
    world.run(12 * HOUR)
    assert world.cluster.evicted == []
    assert len(world.cloud.launched) <= 6 + 2 * 4
