"""The controller, with buffers and quotas, in the simulator."""

import random

import pytest
from msgspec.structs import replace

from tests.builders import GPU, HOUR, TAG, group, pod
from tests.control.worlds import pending, record, running, sizes, world_of
from tests.headroom.objects import BUFFERS, QUOTAS, WHOLE, buffer, quota
from trimtab.model.commands import Resize, UpdateStatuses
from trimtab.model.headroom import Buffer, CapacityQuota

CPU, GPUS = group("cpu", "m5.xlarge"), group("gpu", "g5.xlarge")


def world_with(*groups, **settings):
    return world_of(*groups, scan_interval=60, **BUFFERS | QUOTAS | settings)


def put(world, *objects):
    for each in objects:
        world.cluster.put(each)


def test_room_is_kept_warm_bought_again_when_taken_and_let_go_with_its_buffer():
    world = world_with(GPUS)
    put(world, *buffer(2, {GPU: 1}))
    world.run(HOUR)
    world.restart()
    world.run(HOUR)
    assert len(world.cloud.launched) == 2

    world.cluster.deploy(pod("train", {GPU: 1}), 1)
    world.run(1)
    assert not pending(world)
    world.run(HOUR)
    assert (sizes(world), world.cloud.terminated) == ({"gpu": 3}, [])

    world.cluster.drop(Buffer, "ns/spare")
    world.run(HOUR)
    assert sizes(world) == {"gpu": 1}


def thinly_spread(**settings):
    """Six nodes with one small pod each, and a buffer that needs an empty one."""
    world = running(world_with(CPU, **settings), "cpu", 6, (pod("web", {"cpu": 1}), 6))
    put(world, *buffer(1))
    world.run(4 * HOUR)
    return world


def test_drained_pods_are_steered_clear_of_the_room():
    world = thinly_spread()
    assert (sizes(world), len(world.cloud.launched)) == ({"cpu": 3}, 7)
    assert not any(each.taints for each in world.cluster.nodes.values())


def test_without_soft_taints_no_drain_begins_that_would_spoil_the_room():
    world = thinly_spread(max_bulk_soft_taint_count=0)
    assert (len(world.cloud.launched), world.cluster.evicted) == (7, [])


@pytest.mark.parametrize("limit", ["flag", "quota"])
def test_room_gives_way_to_a_real_pod_that_waits_on_a_limit(limit):
    world = world_with(CPU, GPUS, max_nodes_total=4 * (limit == "flag"))
    put(world, *buffer(4), *[quota({"nodes": 4})] * (limit == "quota"))
    world.run(HOUR)
    world.cluster.deploy(pod("train", {GPU: 1, "cpu": 2}), 1)
    world.run(HOUR)
    assert (sizes(world), pending(world), len(world.cloud.launched)) == ({"cpu": 3, "gpu": 1}, [], 5)


def test_a_group_whose_nodes_never_take_the_spare_pods_is_not_bought_from_for_ever():
    world = world_with(group("cpu", "m5.xlarge", tags={TAG + "label/disk": "fast"}))
    boot = world.cloud._boot
    world.cloud._boot = lambda of, name: boot(replace(of, labels={}), name)
    put(world, *buffer(1, nodeSelector={"disk": "fast"}))
    world.run(2 * HOUR)
    assert len(world.cloud.launched) == 1


@pytest.mark.parametrize("seed", range(2))
def test_a_steady_workload_with_several_buffers_settles(seed):
    dice = random.Random(seed)
    world = world_with(*(group(kind) for kind in ("m5.xlarge", "c5.2xlarge", "r5.xlarge")))

    def requests():
        return {"cpu": dice.choice([0.3, 1, 1.7, 3]), "memory": f"{dice.choice([1, 3, 7, 12])}Gi"}

    apps = [pod(name, requests()) for name in "abc"]
    put(world, *(each for name in "xyz" for each in buffer(dice.randint(1, 5), requests(), name)))
    for most, hours in ((12, 0.2), (4, 2)):
        for app in apps:
            world.cluster.deploy(app, dice.randint(most // 2, most))
        world.run(hours * HOUR)
    resizes, gone = record(world, Resize), len(world.cloud.terminated)
    world.run(HOUR)
    assert (resizes, len(world.cloud.terminated), pending(world)) == ([], gone, [])


def test_a_status_is_written_when_it_changes_and_keeps_its_transition_time():
    world = world_with(CPU)
    put(world, quota({"nodes": 5}), *buffer(1))
    began, writes = world.clock.now, record(world, UpdateStatuses)
    world.run(HOUR)
    status = world.cluster.others[CapacityQuota]["cap"].status
    assert (len(writes), status.fields["used"]) == (2, {"resources": {"nodes": "1"}})
    assert status.conditions[0].since < began + 5


def test_a_dry_run_writes_no_status():
    world = world_with(CPU, dry_run=True)
    put(world, quota({"nodes": 5}), *buffer(1, WHOLE))
    writes = record(world, UpdateStatuses)
    world.run(120)
    assert (writes, sizes(world)) == ([], {})
