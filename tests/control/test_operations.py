"""Situations that go wrong for people who run autoscalers."""

import pytest
from msgspec.structs import replace

from tests.builders import HOUR, budget, daemon_set, group, node, pod
from tests.control.worlds import WEB, failing, intercept, marked, pending, record, running, sizes, underused, world_of
from trimtab.model.commands import Resize, Stopping, Terminate
from trimtab.model.errors import Refused, TryLater
from trimtab.model.taint import CANDIDATE_TAINT, REMOVAL_TAINT, Taint

COVERED = {"evict-in-turn"}
ONE_A_NODE = {"cpu": 3}


def taints(world):
    return {name: [taint.key for taint in each.taints] for name, each in world.cluster.nodes.items() if each.taints}


def test_nodes_that_never_join_are_ended_by_id_and_the_healthy_ones_survive_every_round():
    world = running(world_of(group("g", "m5.xlarge")), "g", 5, (pod("web", ONE_A_NODE), 5))
    healthy, resizes = list(world.cloud.launched), record(world, Resize)
    world.cloud.boot_delay = float("inf")
    world.cluster.deploy(pod("web", ONE_A_NODE), 8)

    world.run(890)
    assert (sizes(world), world.cloud.terminated) == ({"g": 8}, [])
    world.run(30)
    assert (sizes(world), world.cloud.terminated) == ({"g": 5}, ["g-6", "g-7", "g-8"])
    world.run(270)
    assert sizes(world) == {"g": 5}, "the group is backed off"

    world.run(3 * HOUR)
    assert len(world.cloud.terminated) >= 12
    assert (list(world.cluster.nodes), world.cluster.evicted) == (healthy, [])
    assert {(each.expected, each.size) for _, each in resizes} == {(5, 8)}


@pytest.mark.parametrize("growth_fails", [False, True])
def test_an_idle_gpu_node_goes_on_time_while_another_group_keeps_growing(growth_fails):
    world = world_of(group("gpu", "g4dn.xlarge"), group("cpu", "m5.large"), scale_down_delay_type_local=True)
    world.cluster.add_daemon_set(
        daemon_set("agent", {"cpu": 2.4}, nodeSelector={"node.kubernetes.io/instance-type": "g4dn.xlarge"})
    )
    world.cloud.sold_out = {"cpu"} if growth_fails else set()
    began, ended = world.clock.now, record(world, Terminate)
    running(world, "gpu", 1)
    for replicas in range(1, 5):
        world.cluster.deploy(pod("web", {"cpu": 1.8}), replicas)
        world.run(300)
    [(at, command)] = ended
    unneeded_at = began + world.cloud.boot_delay + world.cloud.plugin_delay
    assert command.instance == "gpu-1"
    assert 600 <= at - unneeded_at <= 600 + 10 + 5


def test_nothing_is_moved_bought_or_removed_while_no_pod_has_anywhere_to_go():
    world = running(
        world_of(group("g", "m6a.2xlarge")), "g", 4, (pod("big", {"cpu": 6}), 3), (pod("small", {"cpu": 3}), 1)
    )
    world.run(6 * HOUR)
    assert (len(world.cloud.launched), world.cloud.terminated, world.cluster.evicted, taints(world)) == (4, [], [], {})


def test_stale_taints_go_in_the_first_loop_even_as_the_group_grows_and_a_persons_cordon_stays():
    world = running(world_of(group("g", "m5.xlarge")), "g", 2, (pod("web", ONE_A_NODE), 2))
    hard, soft = world.cluster.nodes.values()
    world.cluster.put(replace(hard, taints=(Taint(REMOVAL_TAINT, "NoSchedule", "1"),), cordoned=True))
    world.cluster.put(replace(soft, taints=(Taint(CANDIDATE_TAINT, "PreferNoSchedule", "1"),)))
    world.cluster.deploy(pod("web", ONE_A_NODE), 3)
    world.restart()

    world.run(0.5)

    assert (taints(world), marked(world), sizes(world)) == ({}, ["g-1"], {"g": 3})


def test_a_failed_termination_leaves_no_taint_on_a_node_that_is_needed_again():
    world = running(world_of(group("g", "m5.xlarge")), "g", 1)
    intercept(world, Terminate, failing(Refused("denied")))
    world.run(620)
    assert marked(world) == []
    world.cluster.deploy(pod("web", ONE_A_NODE), 2)
    world.run(80)
    assert (taints(world), pending(world), sizes(world)) == ({}, [], {"g": 2})


def test_stopping_in_mid_drain_leaves_no_taint_of_either_kind():
    world = underused(nodes=3, node_delete_delay_after_taint=300)
    world.run(620)
    assert taints(world) == {
        "cpu-1": [CANDIDATE_TAINT, REMOVAL_TAINT],
        "cpu-2": [CANDIDATE_TAINT],
        "cpu-3": [CANDIDATE_TAINT],
    }
    world.inbox.append(Stopping())
    world.run(0)
    assert (taints(world), marked(world)) == ({}, [])


def test_stopping_while_a_termination_is_throttled_leaves_no_taint():
    world = running(world_of(group("g", "m5.xlarge")), "g", 1)
    throttled = failing(TryLater("throttled"))

    def stop_meanwhile(command, carry_out):
        world.controller.step([Stopping()], world.clock.now)
        return throttled(command, carry_out)

    intercept(world, Terminate, stop_meanwhile)
    world.run(620)
    assert (taints(world), marked(world), world.cloud.terminated) == ({}, [], [])


def test_a_slow_drain_holds_up_no_purchase():
    world = underused(nodes=1, node_delete_delay_after_taint=HOUR)
    world.run(620)
    world.cluster.deploy(pod("batch", ONE_A_NODE), 6)
    world.run(80)
    assert (marked(world), pending(world)) == (["cpu-1"], [])


@pytest.mark.parametrize(("in_turn", "ended"), [(False, []), (True, ["g-1"])])
def test_two_replicas_under_a_budget_of_one_are_drained_in_turn_only_if_asked(in_turn, ended):
    world = running(world_of(group("g", "m5.xlarge"), evict_in_turn=in_turn), "g", 1, (pod("web", labels=WEB), 2))
    world.cluster.protect(budget("web", 1, **WEB))
    world.cluster.put(node("roomy"))
    world.run(700)
    assert (world.cloud.terminated, len(world.cluster.evicted)) == (ended, 2 * len(ended))
