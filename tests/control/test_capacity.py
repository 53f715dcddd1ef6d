"""Scarce capacity: launches that fail, reservations, and instances that the cloud takes back."""

import pytest
from msgspec.structs import replace

from tests.builders import GPU, HOUR, SAFE_TO_EVICT, TAG, bought, budget, decide, group, kept, node, pod, pods, removed
from tests.control.worlds import (
    WEB,
    change_group,
    failing,
    intercept,
    marked,
    pending,
    record,
    running,
    sizes,
    world_of,
)
from trimtab.model.commands import Evict, ListGroups, MarkNode, Resize, Terminate
from trimtab.model.controls import Controls, Pause, Priorities
from trimtab.model.errors import Refused, TryLater
from trimtab.model.frozen import NO_RESOURCES
from trimtab.model.group import Interruption

COVERED = {"drain-on-rebalance-advice"}
ONE_A_NODE = {"cpu": 3}
PROTECTED = {SAFE_TO_EVICT: "false"}


def spot(name, kind="g5.xlarge", **fields):
    return group(name, kind, capacity_type="spot", **fields)


def purchases(resizes):
    return [(at, each.group) for at, each in resizes if each.size > each.expected]


def test_each_sold_out_spot_group_is_tried_once_and_left_within_a_scan():
    groups = [spot(f"spot-{zone}", zones=zone) for zone in "abc"]
    world = world_of(*groups, group("on-demand", "g5.xlarge"), expander=("priority",))
    world.cluster.put(Priorities("map", ((50, ("spot",)), (10, (".*",)))))
    world.cloud.sold_out = {each.name for each in groups}
    resizes = record(world, Resize)
    world.cluster.deploy(pod("p", {GPU: 1}), 1)
    world.run(HOUR)
    times, tried = zip(*purchases(resizes), strict=True)
    assert tried == ("spot-a", "spot-b", "spot-c", "on-demand")
    assert times[-1] - times[0] <= 3 * 10
    assert (sizes(world), world.cloud.launched, pending(world)) == ({"on-demand": 1}, ["on-demand-1"], [])


def test_a_shortage_rules_out_groups_that_could_launch_nothing_else():
    rivals = spot("twin", price=2), spot("other-zone", zones="ab", price=3)
    world = world_of(spot("first", price=1), *rivals)
    world.cloud.sold_out = {"first", "twin"}
    resizes = record(world, Resize)
    world.cluster.deploy(pod("p", {GPU: 1}), 1)
    world.run(60)
    assert [name for _, name in purchases(resizes)] == ["first", "other-zone"]


@pytest.mark.parametrize(("sold_out", "ends_with"), [(set(), {"spot": 10}), ({"spot"}, {"spot": 8, "other": 2})])
def test_replacements_for_reclaimed_nodes_are_counted_on_until_they_fail(sold_out, ends_with):
    world = world_of(spot("spot", "m5.xlarge", price=0.1), group("other", "m5.xlarge"))
    running(world, "spot", 10, (pod("web", ONE_A_NODE), 10))
    world.cloud.sold_out = sold_out
    for instance in ("spot-1", "spot-2"):
        world.cloud.end("spot", instance, shrink=False)
    world.run(120)
    assert (sizes(world), pending(world), world.cloud.terminated) == (ends_with, [], ["spot-1", "spot-2"])


def test_a_group_that_cannot_launch_is_not_counted_on():
    stuck = group("stuck", "m5.large", size=2, cannot_grow="its Launch process is suspended")
    assert bought(decide([stuck, group("m5.xlarge")], pod("p"))) == {"m5.xlarge": 1}


@pytest.mark.parametrize("expander", ["cheapest", "least-waste", "random"])
def test_a_reservation_is_filled_first_and_only_as_far_as_it_goes(expander):
    groups = [group("reserved", "g5.2xlarge", reserved=2, price=5), group("open", "g5.xlarge", price=1, max_size=3)]
    groups[0] = replace(groups[0], max_size=2) if expander == "random" else groups[0]
    decided = decide(groups, pods(5, {GPU: 1, "cpu": 3}), expander=(expander,))
    assert bought(decided) == {"reserved": 2, "open": 3}
    assert sum(each.hourly_cost for each in decided.scale_up) == 3 >= decided.lower_bound


def test_reserved_accelerators_are_not_spent_on_pods_that_need_none():
    assert bought(decide([group("g5.xlarge", reserved=2), group("m5.large")], pod("p"))) == {"m5.large": 1}


def test_a_reservation_does_not_take_the_last_node_from_a_pod_of_higher_priority():
    groups = [group("g5.xlarge", reserved=1), group("m5.4xlarge")]
    waiting = pod("low", {GPU: 1}), pod("high", {"cpu": 10}, priority=100)
    assert bought(decide(groups, *waiting, max_nodes_total=1)) == {"m5.4xlarge": 1}


def test_nodes_that_are_paid_for_anyway_go_last():
    groups = [
        group("a", "m5.xlarge", members=["paid"], reserved=1, price=9),
        group("b", "m5.xlarge", members=["rented"], price=1),
    ]
    decided = decide(groups, node("paid"), node("rented"), pod("p", on="paid"), pod("q", on="rented"))
    assert (removed(decided), decided.hourly_saving) == (["rented"], 1)


def test_a_group_that_is_being_refreshed_is_left_alone_and_then_loses_its_outdated_nodes_first():
    members = group("g", "m5.xlarge", members=["a", "b"], min_size=1)
    members = replace(members, instances=(members.instances[0], replace(members.instances[1], outdated=True)))
    assert set(kept(decide([replace(members, cannot_shrink="refresh")], node("a"), node("b"))).values()) == {
        "GroupUnavailable"
    }
    assert removed(decide([members], node("a"), node("b"))) == ["b"]


def test_a_group_that_the_cloud_rebalances_loses_nodes_from_its_fullest_zone_first():
    world = running(world_of(group("g", "m5.xlarge", zones="ab", rebalances=True)), "g", 5, (pod("web", ONE_A_NODE), 3))
    for name, zone in zip(list(world.cluster.nodes), "aabba", strict=True):
        old = world.cluster.nodes[name]
        world.cluster.put(replace(old, labels=type(old.labels)(old.labels | {"topology.kubernetes.io/zone": zone})))
    world.restart()
    steps = record(world, MarkNode | Terminate)
    world.run(700)
    assert [(type(each), getattr(each, "node", "") or each.instance) for _, each in steps] == [
        (MarkNode, "g-5"), (Terminate, "g-5"), (MarkNode, "g-4"), (Terminate, "g-4"),
    ]  # fmt: skip


def noticed(kind, within, annotations=None, **settings):
    """Two full nodes, of which the first has been given notice."""
    world = world_of(spot("g", "m5.xlarge"), **settings)
    running(world, "g", 2, (pod("web", ONE_A_NODE, labels=WEB, annotations=annotations), 2))
    world.cloud.interrupt("g-1", Interruption(kind, within and world.clock.now + within))
    return world


@pytest.mark.parametrize("annotations", [None, PROTECTED])
def test_a_reclaim_starts_the_replacement_and_the_drain_at_once(annotations):
    world = noticed("reclaim", 120, annotations, max_drain_parallelism=0)
    steps = record(world, Resize | Evict)
    world.run(100)
    assert sorted(type(each).__name__ for _, each in steps) == ["Evict", "Resize"]
    assert len({at for at, _ in steps}) == 1
    assert (pending(world), list(world.cluster.nodes)) == ([], ["g-2", "g-3"])
    world.run(HOUR)
    assert len(world.cloud.launched) == 3


def test_a_reclaim_still_goes_through_the_budget_and_keeps_trying():
    world = noticed("reclaim", 120)
    world.cluster.protect(budget("web", 0, **WEB))
    tries = record(world, Evict)
    world.run(119)
    assert (world.cluster.evicted, marked(world), sizes(world)) == ([], ["g-1"], {"g": 3})
    assert len(tries) >= 10
    world.run(HOUR)
    assert (pending(world), marked(world), sizes(world)) == ([], [], {"g": 2})


def test_a_pause_holds_even_an_interrupted_node():
    world = noticed("reclaim", 120)
    world.cluster.put(Controls(pauses=(Pause("down"),)))
    world.run(100)
    assert (world.cluster.evicted, marked(world)) == ([], [])


@pytest.mark.parametrize(("annotations", "minutes_before"), [(None, 26), (PROTECTED, 12)])
def test_maintenance_drains_near_its_deadline_and_a_protected_pod_last_of_all(annotations, minutes_before):
    world = noticed("maintenance", 3 * HOUR, annotations)
    deadline, evictions = world.clock.now + 3 * HOUR, record(world, Evict)
    world.run(3 * HOUR + 60)
    assert [round((deadline - at) / 60) for at, _ in evictions] == [minutes_before]
    assert (pending(world), len(world.cloud.launched)) == ([], 3)


@pytest.mark.parametrize(
    ("opted_in", "annotations", "ended"), [(False, None, []), (True, PROTECTED, []), (True, None, ["g-1"])]
)
def test_rebalance_advice_is_acted_on_only_if_asked_and_only_once_the_replacement_is_there(
    opted_in, annotations, ended
):
    world = noticed("advice", None, annotations, drain_on_rebalance_advice=opted_in)
    waited = []
    world.on_tick = lambda: waited.extend(pending(world))
    world.run(HOUR)
    assert (world.cloud.terminated, len(world.cloud.launched), waited) == (ended, 2 + len(ended), [])


def test_an_interrupted_node_at_the_minimum_is_replaced_by_the_cloud():
    world = noticed("reclaim", 120)
    change_group(world, "g", min_size=2, max_size=2)
    world.run(90)
    assert (world.cloud.terminated, pending(world), sizes(world)) == (["g-1"], [], {"g": 2})


def test_a_forced_drain_ends_with_its_notice():
    world = noticed("reclaim", None)
    world.cluster.protect(budget("web", 0, **WEB))
    world.run(60)
    change_group(world, "g", instances=tuple(replace(i, interruption=None) for i in world.cloud.groups["g"].instances))
    world.run(HOUR)
    assert (marked(world), world.cluster.evicted, world.cloud.terminated) == ([], [], ["g-3"])


def test_a_careful_drain_that_is_refused_waits_before_the_next_try():
    world = noticed("advice", None, drain_on_rebalance_advice=True)
    intercept(world, Evict, failing(Refused("a webhook says no")))
    tries = record(world, MarkNode)
    world.run(HOUR)
    assert 2 <= len(tries) <= HOUR / 180


def test_a_replacement_that_would_not_take_the_pod_is_not_bought_again():
    liar = group("liar", "m5.xlarge", price=0.01, tags={TAG + "resources/cpu": "8"})
    world = running(
        world_of(liar, spot("g", "m5.2xlarge", max_size=1), drain_on_rebalance_advice=True),
        "g",
        1,
        (pod("big", {"cpu": 6}), 1),
    )
    boot = world.cloud._boot
    world.cloud._boot = lambda listed, name: boot(replace(listed, resources=NO_RESOURCES), name)
    world.cloud.interrupt("g-1", Interruption("advice"))
    world.run(HOUR)
    assert world.cloud.launched == ["g-1", "liar-1"]


def test_a_termination_that_hides_a_resize_from_the_listings_holds_up_no_decision():
    world = noticed("reclaim", 120)
    intercept(
        world,
        Resize,
        lambda command, carry_out: (
            intercept(world, ListGroups, failing(TryLater("slow"), times=1)),
            carry_out(command),
        )[1],
    )
    world.run(25)
    assert (world.cloud.terminated, world.controller.memory.resizes) == (["g-1"], {})
