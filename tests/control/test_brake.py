"""Pauses, requests to forget, the priority ConfigMap and dry runs, as the running controller meets them."""

import pytest

from tests.builders import GPU, HOUR, group, pod
from tests.control.worlds import failing, intercept, marked, pending, record, running, sizes, underused, world_of
from trimtab.model.commands import Evict, ListGroups, LoadState, Resize, SaveStatus, WatchState
from trimtab.model.controls import Controls, Pause, Priorities, Reset
from trimtab.model.errors import Forbidden, Refused, TryLater, Unreachable
from trimtab.model.group import Oddity
from trimtab.model.notices import Failed, Forgot, Planned
from trimtab.model.pod import Pod


def pause(world, *pauses):
    world.cluster.put(Controls(pauses=pauses))


def notices(world, kind):
    seen = []
    world.on_notice = lambda notice: seen.append(notice) if isinstance(notice, kind) else None
    return seen


@pytest.mark.parametrize(
    ("paused", "bought"),
    [
        (Pause("up"), {}),
        (Pause("up", "m5.large"), {"m5.xlarge": 1}),
        (Pause("up", "m5.xlarge"), {"m5.large": 1}),
        (Pause("down"), {"m5.large": 1}),
    ],
)
def test_a_pause_holds_only_its_own_group_and_direction(paused, bought):
    world = world_of(group("m5.large"), group("m5.xlarge"))
    pause(world, paused)
    world.cluster.deploy(pod("p"), 1)
    world.run(30)
    assert sizes(world) == bought


def test_a_pause_survives_a_restart_and_ends_by_itself():
    world = world_of(group("m5.large"))
    pause(world, Pause("up", until=world.clock.now + HOUR, reason="audit"))
    world.cluster.deploy(pod("p"), 1)
    world.run(60)
    world.restart()
    plans = notices(world, Planned)
    world.run(HOUR - 70)
    assert sizes(world) == {}
    assert str(plans[0].plan.unplaced[0].reasons[0][1]) == "scale-up is paused for another 59m: audit"
    world.run(20)
    assert sizes(world) == {"m5.large": 1}


def test_a_pause_calls_off_a_drain_at_once_and_clears_the_soft_taints():
    world = underused(node_delete_delay_after_taint=300)
    world.run(620)
    assert marked(world) == ["cpu-1"]
    assert world.cluster.nodes["cpu-2"].candidate_taint

    pause(world, Pause("down"))
    world.run(0)
    assert [each.taints for each in world.cluster.nodes.values() if each.taints or each.cordoned] == []
    world.run(HOUR)
    assert (world.cluster.evicted, world.cloud.terminated) == ([], [])

    pause(world)
    world.run(HOUR)
    assert world.cloud.terminated == ["cpu-1", "cpu-2"]


@pytest.mark.parametrize("outage", [WatchState(Pod, live=False), None])
def test_a_pause_stops_a_drain_even_while_no_plan_can_be_made(outage):
    world = underused(nodes=1)
    intercept(world, Evict, failing(TryLater("not yet"), times=8))
    world.run(620)
    if outage:
        world.inbox.append(outage)
    else:
        intercept(world, ListGroups, failing(Unreachable("down")))
    world.run(62)
    pause(world, Pause("down", "cpu"))
    world.run(HOUR)
    assert (world.cluster.evicted, world.cloud.terminated, marked(world)) == ([], [], [])


def test_a_pause_drops_a_resize_that_waits_for_its_turn():
    world = world_of(group("m5.large"), group("g5.xlarge"))

    def pause_meanwhile(command, carry_out):
        pause(world, Pause("up"))
        return carry_out(command)

    intercept(world, Resize, pause_meanwhile)
    world.cluster.deploy(pod("web", {"cpu": 1.5}), 1)
    world.cluster.deploy(pod("train", {GPU: 1, "cpu": 3}), 1)
    world.run(60)
    assert sizes(world) == {"m5.large": 1}


def test_a_pause_spares_even_instances_that_never_joined():
    world = world_of(group("m5.large"))
    world.cloud.boot_delay = float("inf")
    pause(world, Pause("down"))
    world.cloud.resize("m5.large", 0, 1)
    world.run(HOUR)
    assert world.cloud.terminated == []


def test_a_backoff_is_forgotten_once_for_each_request():
    world = world_of(group("m5.large"))
    intercept(world, Resize, failing(Refused("no"), times=2))
    tries, forgotten = record(world, Resize), notices(world, Forgot)
    world.cluster.deploy(pod("p"), 1)
    world.run(60)
    assert len(tries) == 1

    world.cluster.put(Controls(resets=(Reset("a", "backoff", "another"), Reset("b", "backoff", "m5.large"))))
    world.run(60)
    assert len(tries) == 2
    world.restart()
    world.run(60)
    assert [each.reset.id for each in forgotten] == ["a", "b"]


def test_forgetting_a_shortage_lets_its_group_be_tried_again():
    world = world_of(group("m5.large"))
    world.cloud.sold_out = {"m5.large"}
    world.cluster.deploy(pod("p"), 1)
    world.run(60)
    world.cloud.sold_out = set()
    world.cluster.put(Controls(resets=(Reset("a", "backoff", "m5.large"),)))
    world.run(1)
    assert sizes(world) == {"m5.large": 1}


def test_the_last_good_priorities_stay_in_force_even_over_a_restart():
    world = world_of(group("m5.large"), group("m5.xlarge"), expander=("priority", "cheapest"))
    oddities = notices(world, Oddity)
    world.cluster.put(Priorities("map", ((10, ("xlarge",)),)))
    world.run(20)
    world.cluster.put(Priorities("map", fault="line 1 is wrong"))
    world.run(20)
    assert [each.message for each in oddities] == ["line 1 is wrong; its last good version stays in force"]
    world.restart()
    world.cluster.deploy(pod("p"), 1)
    world.run(20)
    assert sizes(world) == {"m5.xlarge": 1}


def test_a_dry_run_plans_and_only_reads():
    world = running(world_of(group("m5.large"), group("g5.xlarge"), dry_run=True), "m5.large", 1)
    commands, plans = record(world, object), notices(world, Planned)
    world.restart()
    world.run(HOUR)
    assert [each.node.key for each in plans[-1].plan.scale_down] == ["m5.large-1"]
    world.cluster.deploy(pod("p", {GPU: 1}), 1)
    world.run(60)
    assert [each.group.name for each in plans[-1].plan.scale_up] == ["g5.xlarge"]
    assert {type(command) for _, command in commands} == {ListGroups, LoadState}


def test_a_dry_run_cools_down_after_the_live_autoscalers_purchase():
    world = running(world_of(group("m5.large"), group("m5.xlarge"), dry_run=True), "m5.large", 1)
    plans = notices(world, Planned)
    world.run(HOUR)
    world.cloud.resize("m5.xlarge", 0, 1)
    world.run(20)
    assert (plans[-1].plan.cooling_down, plans[-1].plan.scale_down) == (True, [])


@pytest.mark.parametrize("error", [Unreachable("timeout"), Refused("the credentials were rejected")])
def test_stored_state_is_not_overwritten_while_it_cannot_be_read(error):
    world = world_of(group("m5.large"))
    intercept(world, LoadState, failing(error, times=3))
    saves = record(world, SaveStatus)
    world.cluster.deploy(pod("p"), 1)
    world.run(25)
    assert (saves, sizes(world)) == ([], {})
    world.run(100)
    assert pending(world) == []


def test_without_permission_to_store_it_says_so_once_and_goes_on():
    world = world_of(group("m5.large"))
    intercept(world, LoadState | SaveStatus, failing(Forbidden("configmaps is forbidden")))
    said = notices(world, Oddity | Failed)
    world.cluster.deploy(pod("p"), 1)
    world.run(600)
    assert pending(world) == []
    assert ["kept in memory only" in each.message for each in said] == [True]
