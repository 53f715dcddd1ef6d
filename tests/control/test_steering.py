"""New nodes and the scheduler's own order: a sturdier purchase, or pods steered to their nodes."""

import random

import pytest
from msgspec.structs import asdict, replace

from tests.builders import GPU, TAG, bought, decide, group, pod, pods
from tests.control.worlds import failing, intercept, pending, sizes, world_of
from tests.flags.cases import policy
from trimtab.model.commands import ListGroups, Resize
from trimtab.model.controls import Controls, Pause
from trimtab.model.errors import Unreachable

COVERED = {"placement"}
HELD = {TAG + "taint/trimtab/steering": ":NoSchedule"}


def small_pods_first(flags):
    """The large node comes first, and the small pod is ahead in the queue."""
    groups = group("a-large", "g5.4xlarge", price=2, tags=HELD), group("b-small", "g5.xlarge", price=1, tags=HELD)
    world = world_of(*groups, **asdict(policy(flags)))

    def boot_small_slowly(command, carry_out):
        world.cloud.boot_delay = 62 if command.group == "b-small" else 60
        return carry_out(command)

    intercept(world, Resize, boot_small_slowly)
    world.cluster.deploy(pod("small", {GPU: 1, "cpu": 1}), 1)
    world.cluster.deploy(pod("large", {GPU: 1, "cpu": 12}), 1)
    return world


@pytest.mark.parametrize(("placement", "nodes"), [("tight", 3), ("steered", 2)])
def test_steering_keeps_a_small_pod_off_the_node_that_was_bought_for_a_large_one(placement, nodes):
    world = small_pods_first(f"--placement={placement}")
    world.run(300)
    assert (sum(sizes(world).values()), pending(world)) == (nodes, [])


def test_a_held_node_waits_for_its_devices_and_is_let_go_even_under_a_pause():
    world = small_pods_first("--placement=steered")
    world.run(70)
    assert [each.held for each in world.cluster.nodes.values()] == [True, True]
    world.cluster.put(Controls(pauses=(Pause("up"), Pause("down"))))
    world.run(40)
    assert ([each.held for each in world.cluster.nodes.values()], pending(world)) == ([False, False], [])


def test_by_default_a_packing_that_any_other_order_breaks_gives_way_to_one_that_holds():
    groups = [group("large", "g5.4xlarge", price=1.1, max_size=99), group("small", "g5.xlarge", price=1, max_size=99)]
    waiting = pods(10, {GPU: 1, "cpu": 1}, "small"), pods(10, {GPU: 1, "cpu": 12}, "large")
    assert bought(decide(groups, *waiting, placement="tight")) == {"large": 10, "small": 10}
    assert bought(decide(groups, *waiting)).get("small", 0) <= 3


def test_a_node_whose_plugin_waits_behind_the_taint_is_let_go_long_before_it_counts_as_broken():
    world = small_pods_first("--placement=steered")
    world.cloud.plugin_delay = float("inf")
    world.run(60 + 320)
    assert [each.held for each in world.cluster.nodes.values()] == [False, False]


@pytest.mark.parametrize("seed", range(4))
def test_a_steered_burst_needs_no_second_purchase_in_whatever_order_its_nodes_come(seed):
    dice = random.Random(seed)
    kinds = ("m5.xlarge", "c5.2xlarge", "r5.xlarge")
    world = world_of(*(group(kind, max_size=99, tags=HELD) for kind in kinds), placement="steered")
    resizes = []

    def boot_at_random(command, carry_out):
        resizes.append(world.clock.now)
        for size in range(command.expected, command.size):
            world.cloud.boot_delay = dice.uniform(40, 80)
            outcome = carry_out(Resize(command.group, size, size + 1))
        return replace(outcome, command=command)

    intercept(world, Resize, boot_at_random)
    for number in range(6):
        requests = {"cpu": f"{dice.randint(3, 30)}00m", "memory": f"{dice.randint(1, 9)}Gi"}
        world.cluster.deploy(pod(f"w{number}", requests), dice.randint(3, 9))
    world.run(200)
    assert (pending(world), max(resizes) - min(resizes) < 30) == ([], True)


def test_a_held_node_is_let_go_while_no_plan_can_be_made():
    world = world_of(group("cpu", "m5.xlarge", tags=HELD), placement="steered")
    world.cloud.boot_delay = 150
    world.cluster.deploy(pod("web"), 1)
    world.run(15)
    intercept(world, ListGroups, failing(Unreachable("the cloud is down")))
    world.run(180)
    assert ([each.held for each in world.cluster.nodes.values()], pending(world)) == ([False], [])
