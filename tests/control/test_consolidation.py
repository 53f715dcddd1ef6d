"""Replacing nodes by cheaper ones, from the launch to the last drain."""

import random

import pytest
from msgspec.structs import replace

from tests.builders import GPU, HOUR, budget, group, pod
from tests.control.worlds import WEB, intercept, marked, pending, record, running, sizes, world_of
from trimtab.model.commands import Evict, MarkNode


def oversized(*more, **settings):
    world = world_of(
        group("big", "g5.12xlarge", price=5), group("small", "g5.xlarge", price=1), *more, consolidate=True, **settings
    )
    return running(world, "big", 1, (pod("job", {GPU: 1}, labels=WEB), 1))


def test_the_drain_waits_until_the_replacement_has_its_devices():
    world, waited = oversized(), []
    world.cloud.plugin_delay = 300
    world.on_tick = lambda: waited.extend(pending(world))
    world.run(HOUR)
    assert (sizes(world), len(world.cluster.evicted), waited) == ({"small": 1}, 1, [])


@pytest.mark.parametrize("every", [7, 45])
def test_restarts_half_way_buy_nothing_twice_and_finish_the_job(every):
    world = oversized()
    while len(world.cloud.launched) < 2:
        world.run(10)
    for _ in range(300 // every):
        world.restart()
        world.run(every)
    assert (sizes(world), world.cloud.launched, marked(world)) == ({"small": 1}, ["big-1", "small-1"], [])


def test_a_replacement_that_fails_to_launch_evicts_nothing_and_buys_nothing_dearer():
    world = oversized(group("dear", "g5.2xlarge", price=6))
    world.cloud.sold_out = {"small"}
    world.run(3 * HOUR)
    assert (sizes(world), world.cloud.launched, world.cluster.evicted) == ({"big": 1}, ["big-1"], [])


def test_a_pod_that_asks_not_to_be_disrupted_at_the_last_moment_stays():
    world = oversized()

    def annotate(command, carry_out):
        for each in list(world.cluster.pods_on(command.node)):
            world.cluster.put(replace(each, do_not_disrupt=True))
        return carry_out(command)

    intercept(world, MarkNode, annotate)
    world.run(2 * HOUR)
    assert (sizes(world), world.cluster.evicted, marked(world)) == ({"big": 1}, [], [])


def test_replicas_under_one_budget_move_one_at_a_time():
    groups = group("old", "m5.xlarge", price=0.2), group("new", "m5.2xlarge", price=0.4)
    world = world_of(*groups, consolidate=True, max_drain_parallelism=10)
    running(world, "old", 3, (pod("web", {"cpu": 2.5}, labels=WEB), 3)).cluster.protect(budget("web", 1, **WEB))
    evictions = record(world, Evict)
    world.run(HOUR)
    assert (sizes(world), len({at for at, _ in evictions}), len(evictions)) == ({"new": 1}, 3, 3)


def wasteful(seed):
    dice, kinds = random.Random(seed), ("m5.xlarge", "c5.2xlarge", "r5.xlarge", "m5.2xlarge", "m5.4xlarge")
    world = world_of(*(group(kind) for kind in kinds), group("dear", "r5.2xlarge"), consolidate=True, scan_interval=900)
    sizes = ({"cpu": dice.choice([0.5, 1, 2, 3]), "memory": f"{dice.choice([1, 2, 6])}Gi"} for _ in range(5))
    return running(world, "dear", 5, *((pod(f"w{n}", each), dice.randint(2, 4)) for n, each in enumerate(sizes)))


@pytest.mark.parametrize("seed", range(2))
def test_a_steady_workload_gets_cheaper_settles_and_sees_no_eviction_for_a_week(seed):
    world = wasteful(seed)
    before = world.cloud.hourly_cost
    world.run(12 * HOUR)
    settled = len(world.cluster.evicted), len(world.cloud.launched)
    assert world.cloud.hourly_cost < 0.8 * before
    world.run((7 if seed == 0 else 1) * 24 * HOUR)
    assert (len(world.cluster.evicted), len(world.cloud.launched), pending(world)) == (*settled, [])


def test_savings_that_never_come_true_are_given_up():
    world = oversized()
    evict = world.cluster.evict

    def pin_to_big(key, uid, grace):
        """The replica comes back wanting what only the large node has, and then lets go of that."""
        evict(key, uid, grace)
        world.cluster.deploy(pod("job", {GPU: 1}, nodeSelector={"node.kubernetes.io/instance-type": "g5.12xlarge"}), 1)

    def unpin():
        for each in [each for each in world.cluster.pods.values() if each.node and each.shape.constraints.selector]:
            world.cluster.put(replace(each, shape=pod("job", {GPU: 1}).shape))

    world.cluster.evict, world.on_tick = pin_to_big, unpin
    world.run(6 * HOUR)
    world.restart()
    world.run(2 * HOUR)
    assert len(world.cluster.evicted) == 3
