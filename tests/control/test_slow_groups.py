"""A group whose provider hangs, or cannot say how it stands, costs no other group, and nothing is done twice."""

import pytest

from tests.builders import GPU, group, pod
from tests.control.worlds import failing, intercept, marked, pending, record, running, sizes, world_of
from trimtab.model.commands import CloudChanged, ListGroups, Outcome, Resize, Terminate
from trimtab.model.errors import Refused, Unreachable
from trimtab.model.group import Listing


def two_alike_and_a_gpu_group(**settings):
    cheap, dear = group("cheap", "m5.4xlarge", price=1), group("dear", "m5.4xlarge", price=2)
    return world_of(cheap, dear, group("gpu", "g5.xlarge"), **settings)


def hang(world, name, seconds):
    """Its resizes take effect, and are answered, only after that long."""

    def handler(command, carry_out):
        if command.group != name:
            return carry_out(command)
        world.clock.after(seconds, lambda: world.inbox.append(carry_out(command)))
        return CloudChanged()  # The simulator wants some answer at once.

    intercept(world, Resize, handler)


def lose_sight(world, name, seconds):
    """Listings repeat the group as it is now, as the guard does."""
    last, until = next(g for g in world.cloud.list_groups().groups if g.name == name), world.clock.now + seconds

    def handler(command, carry_out):
        outcome = carry_out(command)
        if world.clock.now >= until:
            return outcome
        groups = tuple(last if each.name == name else each for each in outcome.result.groups)
        return Outcome(command, Listing(groups, unread=((name, "it timed out"),)))

    intercept(world, ListGroups, handler)


def at_first(world, kind, action):
    todo = [action]
    intercept(world, kind, lambda command, carry_out: (todo and todo.pop()(), carry_out(command))[1])


@pytest.mark.parametrize("later", [0, 15], ids=["in the same plan", "in a later one"])
@pytest.mark.parametrize(("stuck", "other"), [("cheap", "gpu"), ("gpu", "cheap")])
def test_a_resize_that_hangs_holds_up_no_other_group_and_its_nodes_are_bought_once(stuck, other, later):
    world, pods = two_alike_and_a_gpu_group(), {"cheap": pod("web", {"cpu": 12}), "gpu": pod("model", {GPU: 1})}
    hang(world, stuck, 110)
    resizes = record(world, Resize)
    world.cluster.deploy(pods[stuck], 1)
    if later:
        world.run(later)
    world.cluster.deploy(pods[other], 1)
    world.run(25)
    assert sizes(world) == {other: 1}
    world.run(300)
    assert (sizes(world), pending(world), len(resizes)) == ({"cheap": 1, "gpu": 1}, [], 2)


def test_only_the_pods_that_a_hanging_resize_is_not_for_go_elsewhere():
    world = two_alike_and_a_gpu_group()
    hang(world, "cheap", 110)
    world.cluster.deploy(pod("web", {"cpu": 12}), 1)
    world.run(30)
    world.cluster.deploy(pod("api", {"cpu": 12}), 2)
    world.run(300)
    assert (sizes(world), pending(world)) == ({"cheap": 1, "dear": 2}, [])


def test_a_resize_with_no_answer_counts_for_as_long_as_its_group_cannot_be_read():
    world = two_alike_and_a_gpu_group()
    intercept(world, Resize, failing(Unreachable("timed out"), times=1, takes_effect=True))
    at_first(world, Resize, lambda: lose_sight(world, "cheap", 200))
    world.cloud.boot_delay = 300
    world.cluster.deploy(pod("web", {"cpu": 12}), 1)
    world.run(400)
    assert (sizes(world), pending(world)) == ({"cheap": 1}, [])


def test_pods_give_up_on_a_group_that_stays_unread_and_nothing_is_written_to_it():
    world = two_alike_and_a_gpu_group(max_node_provision_time=120)
    intercept(world, Resize, failing(Unreachable("timed out"), times=1))
    at_first(world, Resize, lambda: lose_sight(world, "cheap", 1000))
    resizes = record(world, Resize)
    world.cluster.deploy(pod("web", {"cpu": 12}), 1)
    world.run(300)
    assert ([each for _, each in resizes], pending(world)) == ([Resize("cheap", 0, 1), Resize("dear", 0, 1)], [])


def test_a_node_that_may_be_ending_takes_no_pods_while_its_group_cannot_be_read():
    world = running(two_alike_and_a_gpu_group(scale_down_unneeded_time=60), "cheap", 1)
    intercept(world, Terminate, failing(Unreachable("timed out")))
    at_first(world, Terminate, lambda: lose_sight(world, "cheap", 1000))
    world.run(300)
    assert marked(world) == ["cheap-1"]


def test_a_withdrawal_that_is_refused_is_tried_again_only_at_the_pace_of_the_scans():
    world = world_of(group("cpu", "m5.xlarge", size=1), max_node_provision_time=60)
    intercept(world, Resize, failing(Refused("not implemented")))
    resizes = record(world, Resize)
    world.run(160)
    assert 0 < len(resizes) <= 11
