"""Speed must not change answers: every shortcut gives what the long way gives."""

import dataclasses

import numpy as np
import pytest
from msgspec.structs import replace

from tests.builders import HOSTNAME, NOW, bought, decide, group, kept, node, pod, pods, removed, store_of
from tests.headroom.objects import BUFFERS, buffer
from tests.plan.random_cluster import RandomCluster
from trimtab.fit.trial import Trial
from trimtab.model.memory import Memory, Phase, Removal
from trimtab.model.plan import Move
from trimtab.model.pod import Pod
from trimtab.model.policy import Policy
from trimtab.plan.down import destinations
from trimtab.plan.headroom.spare import Spare
from trimtab.plan.planner import plan
from trimtab.plan.up.backlog import gather


def draining(decided, now):
    return {
        each.instance: Removal(each.group.name, each.instance, each.node.key, "", (), Phase.EVICTING, now)
        for each in decided.scale_down[:1]
    }


@pytest.mark.parametrize("seed", range(30))
def test_what_is_kept_from_earlier_plans_changes_no_plan(seed):
    cluster, memory = RandomCluster(seed), Memory(timers_run_out=seed % 2 == 0)
    for _ in range(20):
        decided = plan(cluster.store.snapshot(), memory, cluster.policy, cluster.now)
        assert decided == plan(cluster.rebuilt().snapshot(), memory, cluster.policy, cluster.now)
        removals = draining(decided.plan, cluster.now) if cluster.dice.random() < 0.2 else {}
        memory = replace(decided.memory, removals=removals)
        cluster.change()


@pytest.mark.parametrize("seed", range(120))
def test_pods_are_moved_to_where_a_search_of_every_node_would_put_them(seed, monkeypatch):
    cluster = RandomCluster(seed)

    def planned():
        return plan(cluster.store.snapshot(), Memory(timers_run_out=True), cluster.policy, cluster.now)

    monkeypatch.setattr(destinations, "_BY_HAND", (1, 2, 48)[seed % 3])
    quickly = planned()
    monkeypatch.setattr(destinations.Destinations, "_next", lambda *_: None)
    monkeypatch.setattr(Spare, "_may_have_moved", lambda _: True)
    assert quickly == planned()


def test_room_that_a_failed_removal_gave_back_is_found_again():
    nodes, small = [node("full"), node("a"), node("b")], {"cpu": 0.55}
    running = [
        pod("resident", {"cpu": 2.5}, on="full"),
        pods(3, small, on="a"),
        pod("stuck", {"cpu": 0.1}, on="a", nodeSelector={HOSTNAME: "a"}),
        pod("small-b", small, on="b"),
        pod("daemon", {"cpu": 1.3}, on="b", owner="DaemonSet"),
    ]
    decided = decide([group("m5.xlarge", members=["full", "a", "b"])], nodes, running)
    assert kept(decided)["a"] == "NoPlaceToMovePods"
    assert [each.moves for each in decided.scale_down] == [[Move("ns/small-b", "full")]]


@pytest.mark.parametrize("seed", range(60))
def test_a_trial_that_was_rolled_back_answers_as_a_new_one(seed):
    cluster = RandomCluster(seed)
    snapshot, dice = cluster.store.snapshot(), cluster.dice
    rows, shapes = np.arange(len(snapshot.nodes.hosts)), [*map(snapshot.shape_of, snapshot.all(Pod).values())]
    used = Trial(snapshot, [])
    with used.what_if():
        for row in dice.sample(rows.tolist(), len(rows) // 2):
            used.remove_node(row)
        for shape in shapes:
            used.place(shape, 1, rows[used.present])
    for shape in set(shapes):
        assert used.room(shape, rows).tolist() == Trial(snapshot, []).room(shape, rows).tolist()


def test_a_node_stays_if_the_buffers_would_be_seated_in_a_worse_order_without_it():
    """With fewer nodes to choose from, the large pod goes first, and takes the one node that holds both small ones."""
    sizes = {"a": ("2", "4Gi"), "b": ("2", "2Gi"), "c": ("2", "1Gi")}
    nodes = [node(name, offers={"cpu": cpu, "memory": memory}) for name, (cpu, memory) in sizes.items()]
    buffers = buffer(2, {"cpu": 1, "memory": "2Gi"}, "small") + buffer(1, {"cpu": 2, "memory": "1Gi"}, "large")
    assert removed(decide([group("m5.xlarge", members=["c"])], nodes, buffers, **BUFFERS)) == []
    assert bought(decide([group("m5.xlarge")], nodes[:2], buffers, **BUFFERS)) == {"m5.xlarge": 1}


def test_a_snapshot_whose_pending_pods_are_swapped_is_planned_for_those():
    other, store = pod("other", {"cpu": 1}), store_of(pods(3))
    swapped = dataclasses.replace(store.snapshot(), pending={other.shape: {other.key: other}})
    assert [batch.queue for batch in gather(swapped, (), Memory(), Policy(), NOW).batches] == [["ns/other"]]
