"""The real controller on the in-memory cluster and cloud."""

from itertools import pairwise

import pytest
from msgspec.structs import replace

from tests.builders import GPU, HOUR, SAFE_TO_EVICT, budget, daemon_set, group, node, pod
from tests.control.worlds import WEB, failing, intercept, marked, pending, underused, world_of
from trimtab.model.commands import Evict, ListGroups, MarkNode, Outcome, Resize, Stopping, Terminate, WatchState
from trimtab.model.errors import Refused, TryLater, Unreachable
from trimtab.model.group import Listing, Oddity
from trimtab.model.notices import Holding
from trimtab.model.pod import Pod
from trimtab.sim.world import World


def test_a_slow_plugin_and_a_flap_cause_no_second_purchase():
    world = world_of(group("g5.xlarge"), group("g6e.xlarge"), scale_down_unneeded_time=60, scale_down_delay_after_add=0)
    world.cloud.plugin_delay = 300
    world.cluster.deploy(pod("p", {GPU: 1}), 1)
    world.run(100)
    for ready in (False, True):
        world.cluster.put(replace(world.cluster.nodes["g5.xlarge-1"], ready=ready))
        world.run(30)
    world.run(HOUR)
    assert (world.cloud.launched, world.cloud.terminated, pending(world)) == (["g5.xlarge-1"], [], [])


@pytest.mark.parametrize("max_size", [1, 20])
def test_a_node_whose_gpu_never_appears_is_replaced_after_its_start_up_time(max_size):
    world = world_of(group("g", "g5.xlarge", max_size=max_size))
    world.cloud.plugin_delay = float("inf")
    world.cluster.deploy(pod("p", {GPU: 1}), 1)
    world.run(60 + 890)
    assert (world.cloud.launched, world.cloud.terminated) == (["g-1"], [])
    world.cloud.plugin_delay = 10
    world.run(40)
    assert (world.cloud.launched, world.cloud.terminated) == (["g-1", "g-2"], ["g-1"])
    world.run(80)
    assert pending(world) == []


@pytest.mark.parametrize("saves_status", [True, False])
def test_restarts_while_nodes_boot_buy_nothing_twice(saves_status):
    world = world_of(group("g4dn.12xlarge"), write_status_configmap=saves_status)
    world.cluster.deploy(pod("p", {GPU: 1}), 6)
    for _ in range(30):
        world.run(5)
        world.restart()
    assert (len(world.cloud.launched), pending(world)) == (2, [])


def test_a_packing_that_first_fit_cannot_find_survives_a_restart():
    world = world_of(group("a-large", "m5.4xlarge", price=0.8), group("b-small", "m5.xlarge", price=0.1))
    world.cluster.deploy(pod("wide", {"cpu": 3.5}), 4)
    world.cluster.deploy(pod("deep", {"cpu": 3, "memory": "50Gi"}), 1)
    world.cluster.deploy(pod("tall", {"cpu": 12}), 1)
    world.run(5)
    launched, bookings = list(world.cloud.launched), world.controller.memory.bookings
    world.restart()
    world.run(30)
    assert (world.cloud.launched, world.controller.memory.bookings) == (launched, bookings)
    assert sum(each.nodes for each in bookings) == len(launched) > 1


def test_listings_that_trail_a_resize_cause_no_second_purchase():
    world = world_of(group("m5.xlarge"), group("m5.2xlarge"))
    stale, until, resizes = world.cloud.list_groups(), world.clock.now + 45, []
    intercept(world, ListGroups, lambda c, go: Outcome(c, stale) if world.clock.now < until else go(c))
    intercept(world, Resize, lambda c, go: resizes.append(c) or go(c))
    world.cluster.deploy(pod("p"), 1)
    world.run(120)
    assert (resizes, pending(world)) == ([Resize("m5.xlarge", 0, 1)], [])


@pytest.mark.parametrize(
    ("failure", "launched"),
    [
        (failing(Unreachable("timed out"), times=1, takes_effect=True), ["m5.xlarge-1"]),
        (failing(Unreachable("timed out"), times=1), ["m5.xlarge-1"]),
        (failing(TryLater("throttled"), times=3), ["m5.xlarge-1"]),
        (failing(Refused("denied"), times=1), ["m5.2xlarge-1"]),
    ],
    ids=["lost answer", "lost request", "throttled", "refused"],
)
def test_a_failed_resize_ends_with_exactly_one_node(failure, launched):
    world = world_of(group("m5.xlarge"), group("m5.2xlarge"))
    intercept(world, Resize, failure)
    world.cluster.deploy(pod("p"), 1)
    world.run(200)
    assert (world.cloud.launched, pending(world)) == (launched, [])


@pytest.mark.parametrize("error", [TryLater("throttled"), Unreachable("timed out")])
def test_a_group_is_backed_off_for_failures_that_go_on_and_not_for_two_far_apart(error):
    world = world_of(group("m5.xlarge"))
    intercept(world, Resize, failing(error))
    world.cluster.deploy(pod("p"), 1)
    world.run(15)
    world.cluster.deploy(pod("p"), 0)
    world.run(200)
    world.cluster.deploy(pod("p"), 1)
    world.run(150)
    assert not world.controller.memory.backoffs
    world.run(120)
    assert list(world.controller.memory.backoffs) == ["m5.xlarge"]


def test_a_refused_group_is_retried_after_ever_longer_pauses():
    world, tries = world_of(group("m5.xlarge")), []
    intercept(world, Resize, lambda c, _: tries.append(world.clock.now) or Outcome(c, error=Refused("denied")))
    world.cluster.deploy(pod("p"), 1)
    world.run(2 * HOUR)
    assert [round((b - a) / 60) for a, b in pairwise(tries)] == [5, 10, 20, 30, 30]


def test_an_instance_that_never_registers_is_terminated_and_another_group_tried():
    world = world_of(group("m5.xlarge"), group("m5.2xlarge"), max_node_provision_time=300)
    world.cloud.boot_delay = float("inf")
    world.cluster.deploy(pod("p"), 1)
    world.run(290)
    assert (world.cloud.launched, world.cloud.terminated) == (["m5.xlarge-1"], [])
    world.cloud.boot_delay = 60
    world.run(100)
    assert (world.cloud.terminated, list(world.cluster.nodes), pending(world)) == (
        ["m5.xlarge-1"],
        ["m5.2xlarge-1"],
        [],
    )


def test_an_unregistered_instance_stays_while_it_might_be_a_node_without_a_provider_id():
    world = world_of(group("m5.xlarge", members=["i"]))
    world.cluster.put(node("n", providerID=""))
    world.run(HOUR)
    assert world.cloud.terminated == []


def test_a_size_that_is_never_filled_is_withdrawn():
    world = world_of(group("m5.xlarge", size=3, min_size=1))
    world.cloud.resize = lambda name, _, size: world.cloud.groups.update(
        {name: replace(world.cloud.groups[name], size=size)}
    )
    world.run(890)
    assert world.cloud.groups["m5.xlarge"].size == 3
    world.run(HOUR)
    assert world.cloud.groups["m5.xlarge"].size == 1


@pytest.mark.parametrize("outage", ["watch", "cloud"])
def test_nothing_is_decided_on_what_is_known_to_be_stale(outage):
    world, down = world_of(group("m5.xlarge")), [False]
    intercept(
        world, ListGroups, lambda c, go: Outcome(c, error=TryLater("")) if down[0] and outage == "cloud" else go(c)
    )
    world.run(1)
    down[0] = True
    world.inbox.append(WatchState(Pod, live=outage != "watch", problem="down"))
    world.run(61)
    world.cluster.deploy(pod("p"), 1)
    world.run(300)
    assert world.cloud.launched == []
    down[0] = False
    world.inbox.append(WatchState(Pod, live=True))
    world.run(15)
    assert world.cloud.launched == ["m5.xlarge-1"]


def test_odd_things_are_reported_once_and_left_alone():
    world, notices = world_of(group("m5.large")), []
    odd_group = Oddity("group novel", "skipped")
    intercept(world, ListGroups, lambda c, go: Outcome(c, Listing(go(c).result.groups, (odd_group,))))
    world.on_notice = notices.append
    fargate_taint = [{"key": "eks.amazonaws.com/compute-type", "value": "fargate", "effect": "NoSchedule"}]
    world.cluster.put(node("fargate-1", providerID="aws:///us-east-1a/0a1b/fargate-1", taints=fargate_taint))
    world.cluster.put(node("anonymous", providerID="", unschedulable=True))
    world.cluster.deploy(pod("p"), 1)
    world.run(HOUR)
    subjects = [each.subject for each in notices if isinstance(each, Oddity)]
    assert subjects == ["group novel", "node anonymous", "node fargate-1"]
    assert (world.cloud.launched, world.cloud.terminated) == (["m5.large-1"], [])


def test_a_drain_moves_the_pods_before_the_instance_ends():
    world, left_behind = underused(), []
    intercept(world, Terminate, lambda c, go: left_behind.extend(world.cluster.pods_on(c.instance)) or go(c))
    world.run(700)
    assert (world.cloud.terminated, left_behind, len(world.cluster.evicted)) == (["cpu-1", "cpu-2"], [], 2)
    assert [each.node for each in world.cluster.pods.values()] == ["roomy", "roomy"]


@pytest.mark.parametrize("annotations", [{SAFE_TO_EVICT: "false"}, {}])
def test_a_pod_that_binds_just_before_the_taint_cancels_the_removal(annotations):
    world = world_of(group("cpu", "m5.2xlarge"))
    world.cloud.resize("cpu", 0, 1)

    def bind_unseen(command, carry_out):
        late = pod("late", on="cpu-1", annotations=annotations)
        world.cluster.pods[late.key] = late  # No watch event: only a fresh read can find it.
        return carry_out(command)

    intercept(world, MarkNode, bind_unseen)
    world.run(700)
    assert "ns/late" in world.cluster.pods
    assert (world.cluster.evicted, world.cloud.terminated, marked(world)) == ([], [], [])


@pytest.mark.parametrize(
    ("allowed", "parallelism", "most_at_once", "gone"), [(1, 10, 1, 3), (0, 10, 0, 0), (3, 10, 3, 3), (3, 1, 1, 3)]
)
def test_drains_at_once_are_bounded_by_budget_and_flag(allowed, parallelism, most_at_once, gone):
    world, at_once = underused(3, max_drain_parallelism=parallelism), []
    world.cluster.protect(budget("web", allowed, **WEB))
    world.on_tick = lambda: at_once.append(len(set(marked(world)) - set(world.cloud.terminated)))
    world.run(2 * HOUR)
    assert (max(at_once), len(world.cloud.terminated)) == (most_at_once, gone)


def test_removals_at_once_are_bounded():
    world, at_once = world_of(group("cpu", "m5.xlarge"), max_scale_down_parallelism=2), []
    world.cloud.resize("cpu", 0, 5)
    world.on_tick = lambda: at_once.append(len(set(marked(world)) - set(world.cloud.terminated)))
    world.run(800)
    assert (max(at_once), len(world.cloud.terminated)) == (2, 5)


def test_a_drain_is_called_off_if_its_destination_goes():
    world = underused(1)
    intercept(world, MarkNode, lambda c, go: world.cluster.drop_node("roomy") or go(c))
    world.run(700)
    assert (world.cluster.evicted, world.cloud.terminated, marked(world)) == ([], [], [])


@pytest.mark.parametrize(
    ("kind", "failure", "terminated"),
    [
        (MarkNode, failing(Unreachable("timed out"), takes_effect=True), []),
        (Evict, failing(TryLater("budget")), []),
        (Evict, failing(TryLater("budget"), times=3), ["cpu-1"]),
        (Evict, failing(Refused("webhook")), []),
        (Terminate, failing(Refused("denied")), []),
        (Terminate, failing(TryLater("throttled"), times=2), ["cpu-1"]),
        (Terminate, failing(Unreachable("timed out")), []),
        (Terminate, failing(Unreachable("timed out"), takes_effect=True), ["cpu-1"]),
    ],
)
def test_a_failing_removal_ends_or_leaves_the_node_as_it_was(kind, failure, terminated):
    world = underused(1)
    intercept(world, kind, failure)
    world.run(800)
    assert (world.cloud.terminated, marked(world), pending(world)) == (terminated, [], [])


def test_a_pod_that_will_not_stop_keeps_its_node():
    world = underused(1, max_graceful_termination_sec=20)
    graces = []
    intercept(world, Evict, lambda c, _: graces.append(c.grace) or Outcome(c))
    world.run(800)
    assert (graces, world.cloud.terminated, marked(world)) == ([20], [], [])


@pytest.mark.parametrize("cordon", [True, False])
@pytest.mark.parametrize("interrupt", [World.restart, lambda world: world.inbox.append(Stopping())])
def test_an_interrupted_removal_is_undone(interrupt, cordon):
    world = underused(1, node_delete_delay_after_taint=60, cordon_node_before_terminating=cordon)
    world.run(630)
    assert (marked(world), world.cluster.nodes["cpu-1"].cordoned) == (["cpu-1"], cordon)
    interrupt(world)
    world.run(5)
    assert (marked(world), world.cluster.evicted) == ([], [])


def test_a_fault_in_the_planner_is_reported_once_and_calls_off_removals(monkeypatch):
    world, notices = underused(1, node_delete_delay_after_taint=60), []
    world.run(630)
    assert marked(world) == ["cpu-1"]
    world.on_notice = notices.append
    monkeypatch.setattr("trimtab.control.controller.plan", lambda *_: 1 / 0)
    world.run(100)
    (holding,) = [each for each in notices if isinstance(each, Holding)]
    assert ("ZeroDivisionError" in holding.cause, marked(world), world.cluster.evicted) == (True, [], [])


def test_a_gpu_node_with_only_daemons_goes_once_it_has_been_unneeded_for_long_enough():
    world = world_of(group("gpu", "g4dn.xlarge"))
    world.cluster.add_daemon_set(daemon_set("agent", {"cpu": 2.4}))
    world.cloud.resize("gpu", 0, 1)
    world.run(105 + 590)
    assert (len(world.cluster.pods_on("gpu-1")), world.cloud.terminated) == (1, [])
    world.run(30)
    assert (world.cloud.terminated, world.cluster.evicted) == (["gpu-1"], [])
