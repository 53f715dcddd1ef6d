"""Failures that recur must not turn into purchases or evictions without end."""

from msgspec.structs import replace

from tests.builders import GPU, HOUR, SAFE_TO_EVICT, TAG, group, pod
from tests.control.worlds import failing, intercept, pending, underused, world_of
from trimtab.model.commands import Evict, Resize, Terminate
from trimtab.model.errors import Refused, TryLater
from trimtab.model.frozen import FrozenMap
from trimtab.model.node import Node


def spoil(world, prefix, change):
    """Every node of a group is changed as it is written."""
    put = world.cluster.put
    world.cluster.put = lambda new: put(change(new) if isinstance(new, Node) and new.key.startswith(prefix) else new)


def cheap_and_dear(kind="m5.xlarge", **fields):
    return world_of(group("cheap", kind, price=1, **fields), group("dear", kind, price=2, **fields))


def test_nodes_that_never_turn_ready_are_removed_and_another_group_is_tried():
    world = cheap_and_dear()
    spoil(world, "cheap", lambda each: replace(each, ready=False))
    world.cluster.deploy(pod("p"), 1)
    world.run(3 * HOUR)
    assert (world.cloud.launched, list(world.cluster.nodes)) == (["cheap-1", "cheap-2", "dear-1"], ["dear-1"])


def test_a_node_that_proves_too_small_is_never_bought_again_for_that_pod():
    world = world_of(group("c6g.large"))
    spoil(world, "", lambda each: replace(each, allocatable=FrozenMap(each.allocatable | {"memory": 1 << 30})))
    world.cluster.deploy(pod("p", {"memory": "2Gi"}), 1)
    world.run(6 * HOUR)
    assert (world.cloud.launched, world.cloud.terminated) == (["c6g.large-1"], ["c6g.large-1"])


def test_a_wrong_tag_is_noticed_even_if_other_pods_use_the_node():
    world = world_of(group("g", "m5.xlarge", tags={f"{TAG}label/team": "ml"}))
    spoil(world, "", lambda each: replace(each, labels=FrozenMap(each.labels | {"team": "web"})))
    world.cluster.deploy(pod("choosy", nodeSelector={"team": "ml"}), 1)
    world.cluster.deploy(pod("easy"), 1)
    world.run(HOUR)
    assert world.cloud.launched == ["g-1"]


def test_a_vendors_label_that_comes_after_the_devices_is_waited_for():
    product = {f"{GPU}.product": "A10G"}
    world = cheap_and_dear("g5.xlarge", labels=FrozenMap(product))
    labelled_at = world.clock.now + 200

    def unlabelled(each):
        labels = {key: value for key, value in each.labels.items() if key not in product}
        return replace(each, labels=FrozenMap(labels | (product if world.clock.now >= labelled_at else {})))

    spoil(world, "", unlabelled)
    world.cluster.deploy(pod("p", {GPU: 1}, nodeSelector=product), 1)
    world.run(200)
    world.cluster.put(world.cluster.nodes["cheap-1"])
    world.run(30)
    assert (world.cloud.launched, pending(world)) == (["cheap-1"], [])


def test_a_group_with_no_capacity_times_out_though_pods_keep_coming():
    world = cheap_and_dear()
    cloud, resize = world.cloud, world.cloud.resize

    def never_launch(name, expected, size):
        return (
            cloud.groups.update({name: replace(cloud.groups[name], size=size)})
            if name == "cheap"
            else resize(name, expected, size)
        )

    cloud.resize = never_launch
    for replicas in (1, 2):
        world.cluster.deploy(pod("p", {"cpu": 3}), replicas)
        world.run(550)
    assert (pending(world), cloud.groups["cheap"].size) == ([], 0)


def test_a_group_that_keeps_saying_later_is_passed_over():
    world, later = cheap_and_dear(), failing(TryLater("an activity is in progress"))
    intercept(world, Resize, lambda c, go: later(c, go) if c.group == "cheap" else go(c))
    world.cluster.deploy(pod("p"), 1)
    world.run(300)
    assert (world.cloud.launched, pending(world)) == (["dear-1"], [])


def test_a_refused_termination_stops_further_drains():
    world = underused(3)
    intercept(world, Terminate, failing(Refused("denied")))
    world.run(2 * HOUR)
    assert len(world.cluster.evicted) == 1


def test_an_instance_that_cannot_be_terminated_does_not_hold_up_other_groups():
    world, denied, tries = (
        world_of(group("stuck", "m5.xlarge", members=["i"]), group("cpu", "m5.xlarge")),
        failing(Refused("denied")),
        [],
    )
    intercept(world, Terminate, lambda c, go: tries.append(c) or denied(c, go) if c.group == "stuck" else go(c))
    world.run(1000)
    world.cloud.resize("cpu", 0, 1)
    world.run(HOUR)
    assert (world.cloud.terminated, len(tries)) == (["cpu-1"], 4)


def test_a_pod_that_would_come_straight_back_is_not_evicted():
    world = underused(1)
    world.cluster.put(pod("everywhere", on="cpu-1", tolerations=[{"operator": "Exists"}]))
    world.run(HOUR)
    assert world.cluster.evicted == []


def test_a_drain_that_failed_halfway_is_not_soon_repeated():
    world, tries = underused(1), []
    world.cluster.put(pod("guarded", on="cpu-1", annotations={SAFE_TO_EVICT: "true"}))
    denied = failing(Refused("a webhook says no"))
    intercept(world, Evict, lambda c, go: tries.append(c) or denied(c, go) if c.pod == "ns/guarded" else go(c))
    world.cluster.put(pod("first", on="cpu-1"))
    world.run(2 * HOUR)
    assert len(tries) == 1
