"""A partial launch is held, then released, and tried elsewhere."""

import json

import pytest
from msgspec.structs import replace

from tests.builders import ROOT, TAG, flat, group, pod
from tests.control.worlds import intercept, pending, record, sizes, world_of
from tests.gangs.objects import HARD, VOLCANO, conditions, gang, p5, pod_group, request
from trimtab.kube.status_map import stored
from trimtab.kube.status_map.stored_gangs import KEY
from trimtab.model.commands import ListGroups, Outcome, Resize, UpdateStatuses
from trimtab.model.gang import ProvisioningRequest
from trimtab.model.memory import Booking, Launch, Setback

MINUTE = 60


def world_with(objects, *groups, stock=None, **settings):
    world = world_of(*groups, enable_provisioning_requests=True, **settings)
    world.cloud.stock = dict(stock or {})
    for each in flat(objects):
        world.cluster.put(each)
    return world


def run(world, minutes, *, restarts):
    for _ in range(minutes):
        world.run(MINUTE)
        if restarts:
            world.restart()


def instances(world):
    return {name: len(each.instances) for name, each in world.cloud.groups.items() if each.instances}


def test_an_atomic_request_over_the_maximum_buys_nothing_and_says_why():
    world = world_with(request(8), p5(max_size=6))
    world.run(5 * MINUTE)
    assert world.cloud.launched == []
    assert conditions(world) == {"Provisioned": (False, "CapacityIsNotFound")}
    (asked,) = world.cluster.others[ProvisioningRequest].values()
    assert asked.status.condition("Provisioned").message == (
        "ProvisioningRequest ns/train needs 8 pods placed together, and there is room for 6; "
        "p5: the group is at its maximum size, 6"
    )


@pytest.mark.parametrize("restarts", [False, True], ids=["one process", "a restart each minute"])
def test_five_nodes_of_eight_are_never_reported_provisioned_and_are_released(restarts):
    world = world_with(request(8), p5(), stock={"p5": 5})
    writes = record(world, UpdateStatuses)
    run(world, 14, restarts=restarts)
    assert (instances(world), world.cloud.terminated) == ({"p5": 5}, [])

    run(world, 3, restarts=restarts)
    assert (sizes(world), len(world.cloud.terminated)) == ({}, 5)
    told = [update.status.condition("Provisioned") for _, command in writes for update in command.updates]
    assert told
    assert not any(each.holds for each in told)


@pytest.mark.parametrize("restarts", [False, True], ids=["one process", "a restart each minute"])
def test_a_gang_is_bought_once_and_its_first_nodes_are_not_idle(restarts):
    hasty = {"scale_down_unneeded_time": 10, "scale_down_delay_after_add": 0}
    world = world_with(gang(8), p5(), stock={"p5": 5}, **hasty)
    run(world, 4, restarts=restarts)
    assert len(pending(world)) == 8

    world.cloud.stock.clear()
    run(world, 5, restarts=restarts)
    assert (pending(world), len(world.cloud.launched), world.cloud.terminated) == ([], 8, [])


def test_another_group_of_the_zone_makes_up_a_shortfall_at_once():
    groups = p5("a", 30, capacity_type="spot"), p5("also-a", 60), p5("b", 50, zones="b")
    world = world_with(gang(8, spec=HARD), *groups, stock={"a": 5})
    world.run(3 * MINUTE)
    assert (pending(world), sizes(world)) == ([], {"a": 5, "also-a": 3})


def test_a_zone_that_launches_nothing_is_left_at_once():
    world = world_with(gang(8, spec=HARD), p5("a", 30), p5("b", zones="b"), stock={"a": 0})
    world.run(3 * MINUTE)
    assert (pending(world), sizes(world)) == ([], {"b": 8})


@pytest.mark.parametrize("restarts", [False, True], ids=["one process", "a restart each minute"])
def test_each_zone_gets_its_turn_though_the_cheapest_is_open_again(restarts):
    groups = p5("a", 30), p5("b", 40, zones="b"), p5("c", 50, zones="c")
    world = world_with(gang(8, spec=HARD), *groups, stock={"a": 5, "b": 5})
    run(world, 14, restarts=restarts)
    assert instances(world) == {"a": 5}

    run(world, 15, restarts=restarts)
    assert instances(world) == {"b": 5}

    world.cloud.stock["a"] = 5
    run(world, 5, restarts=restarts)
    assert (pending(world), sizes(world)) == ([], {"c": 8})


def test_the_only_group_is_tried_again_after_a_pause():
    world = world_with(gang(8), p5(), stock={"p5": 5})
    world.run(16 * MINUTE)
    world.cloud.stock.clear()
    world.run(3 * MINUTE)
    assert sizes(world) == {}

    world.run(30 * MINUTE)
    assert (pending(world), sizes(world)) == ([], {"p5": 8})


def test_a_tag_sets_the_hold_and_launches_that_hang_are_withdrawn():
    quick = p5("a", 30, tags={TAG + "autoscaling-options/gangholdtime": "4m"})
    world = world_with(gang(8, spec=HARD), quick, p5("b", zones="b"), stock={"a": 5})

    def without_failures(command, carry_out):
        listing = carry_out(command).result
        return Outcome(command, replace(listing, groups=tuple(replace(g, failure=None) for g in listing.groups)))

    intercept(world, ListGroups, without_failures)
    world.run(3 * MINUTE)
    assert sizes(world) == {"a": 8}

    world.run(4 * MINUTE)
    assert (pending(world), sizes(world)) == ([], {"b": 8})


def test_nodes_that_have_all_registered_get_their_start_up_time():
    world = world_with(gang(4), p5(), gang_hold_time=2 * MINUTE)
    world.cloud.plugin_delay = 6 * MINUTE
    world.run(8 * MINUTE)
    assert (pending(world), len(world.cloud.launched), world.cloud.terminated) == ([], 4, [])


def test_a_restart_with_nothing_stored_buys_nothing_twice():
    world = world_with(gang(8, spec=HARD), p5("a"), p5("b", zones="b"), write_status_configmap=False)
    resizes = record(world, Resize)
    run(world, 3, restarts=True)
    assert (pending(world), len(resizes)) == ([], 1)


def test_a_dry_run_writes_nothing():
    world = world_with([request(2), gang(2, name="tune")], p5(), dry_run=True, gang_hold_time=MINUTE)
    world.run(2 * MINUTE)
    assert (sizes(world), conditions(world), world.cluster.status) == ({}, {}, {"data": {}})
    assert not world.controller.memory.setbacks


STORED = (ROOT / "tests/fixtures/gangs-v1.json").read_text()


def test_the_stored_form_is_read_and_written_unchanged():
    memory, faults = stored.read_state({KEY: STORED})
    booking = Booking("b", 8, {"0123456789ab": 1})
    assert memory.launches == {"PodGroup ns/train": Launch(1000, 1900, "us-east-1b", {"b": 8}, (booking,))}
    assert (memory.setbacks, faults) == ({"PodGroup ns/train": Setback(1000, 100, ("a",), ("a",))}, [])

    written = {"data": {}}
    stored.write_state(written, memory)
    assert json.loads(written["data"][KEY]) == json.loads(STORED)


@pytest.mark.parametrize("damaged", ["{", '{"version": 2}', STORED.replace('ab": 1', 'ab": 0')], ids=range(3))
def test_a_damaged_one_is_reported_and_left_out(damaged):
    memory, (fault,) = stored.read_state({KEY: damaged})
    assert (memory.launches, fault.startswith(KEY)) == ({}, True)


def test_a_gang_that_the_schedulers_order_keeps_from_binding_gets_the_node_that_it_lacks():
    world = world_of(group("cpu", "m5.2xlarge"), scan_interval=MINUTE)
    world.cluster.put(pod_group(3))
    for name, replicas, cores in (("small", 2, 3), ("large", 1, 7)):
        world.cluster.deploy(pod(name, {"cpu": cores}, annotations={VOLCANO: "train"}), replicas)
    world.run(14 * MINUTE)
    assert (sizes(world), len(pending(world))) == ({"cpu": 2}, 3)
    world.run(5 * MINUTE)
    assert (len(world.cloud.launched), pending(world)) == (3, [])
