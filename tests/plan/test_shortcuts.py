"""Speed must not change answers: every shortcut gives what the long way gives."""

import pytest
from msgspec.structs import replace

from tests.plan.random_cluster import RandomCluster
from trimtab.model.memory import Memory, Phase, Removal
from trimtab.plan.down import destinations
from trimtab.plan.headroom.spare import Spare
from trimtab.plan.planner import plan


def draining(decided, now):
    return {
        each.instance: Removal(each.group.name, each.instance, each.node.key, "", (), Phase.EVICTING, now)
        for each in decided.scale_down[:1]
    }


@pytest.mark.parametrize("seed", range(40))
def test_what_is_kept_from_earlier_plans_changes_no_plan(seed):
    cluster, memory = RandomCluster(seed), Memory(timers_run_out=seed % 2 == 0)
    for _ in range(20):
        kept, fresh = (
            plan(s.snapshot(), memory, cluster.policy, cluster.now) for s in (cluster.store, cluster.rebuilt())
        )
        assert kept == fresh
        memory = replace(kept.memory, removals=draining(kept.plan, cluster.now) if cluster.dice.random() < 0.2 else {})
        cluster.change()


@pytest.mark.parametrize("seed", range(200))
def test_pods_are_moved_to_where_a_search_of_every_node_would_put_them(seed, monkeypatch):
    cluster = RandomCluster(seed)

    def decide():
        return plan(cluster.store.snapshot(), Memory(timers_run_out=True), cluster.policy, cluster.now)

    monkeypatch.setattr(destinations, "_BY_HAND", (1, 2, 48)[seed % 3])
    quickly = decide()
    monkeypatch.setattr(destinations.Destinations, "_next", lambda *_: None)
    monkeypatch.setattr(Spare, "_may_have_moved", lambda _: True)
    assert quickly == decide()
