"""Placing many pods at once must be something that the scheduler could have done one pod at a time, and what is
bought for them must not be bought again."""

import random
from collections import Counter

import numpy as np
import pytest
from msgspec.structs import replace

from tests.builders import HOSTNAME, ZONE, apart, bought, decision, group, node, pods, spread, store_of, together
from trimtab.fit.trial import Trial


def workload(dice, name, others):
    own, other = {"app": name}, {"app": dice.choice(others)}
    key = dice.choice([HOSTNAME, ZONE])
    details = dice.choice(
        [
            {},
            {"affinity": apart(key, **own)},
            {"affinity": apart(HOSTNAME, **other)},
            {"affinity": together(ZONE, **dice.choice([own, other]))},
            {
                "topologySpreadConstraints": spread(
                    key, dice.randint(1, 2), {"minDomains": dice.choice([1, 1, 3])}, **own
                )
            },
            {"topologySpreadConstraints": spread(ZONE, **own) + spread(HOSTNAME, 2, **own)},
            {"topologySpreadConstraints": spread(ZONE, **own), "affinity": apart(**own)},
        ]
    )
    return pods(dice.randint(1, 9), {"cpu": dice.choice([0.3, 1, 2.5])}, name, labels=own, **details)


def scene(seed):
    dice, names = random.Random(seed), list("wxyz")
    nodes = [node(f"n{number}", zone=dice.choice("abc")) for number in range(dice.randint(0, 6))]
    return nodes, [workload(dice, name, names) for name in names[: dice.randint(1, 4)]]


def can_be_bound_singly(trial, shape, wanted):
    for row in [row for row, count in wanted.items() if count]:
        with trial.what_if():
            if trial.place(shape, 1, np.array([row])).total and can_be_bound_singly(
                trial, shape, wanted - Counter([row])
            ):
                return True
    return not wanted


@pytest.mark.parametrize("seed", range(150))
def test_a_placement_can_be_made_pod_by_pod_and_leaves_no_room_unused(seed):
    nodes, workloads = scene(seed)
    snapshot = store_of(nodes, workloads).snapshot()
    trial, rows = Trial(snapshot, []), np.arange(len(nodes))
    for members in workloads:
        shape = snapshot.shape_of(members[0])
        with trial.what_if():
            wanted = Counter(dict(trial.place(shape, len(members), rows).pairs()))
        assert can_be_bound_singly(trial, shape, wanted)
        if trial.place(shape, len(members), rows).total < len(members):
            assert not trial.room(shape, rows).any()


@pytest.mark.parametrize("expander", ["cheapest", "least-waste"])
@pytest.mark.parametrize("seed", range(150))
def test_no_node_is_bought_empty_or_twice(seed, expander):
    nodes, workloads = scene(seed)
    groups = [group(f"{kind}-{zone}", kind, zones=zone) for kind in ("m5.xlarge", "m5.4xlarge") for zone in "abc"]
    settings = {"expander": (expander,), "balance_similar_node_groups": seed % 2 == 1}
    made = decision(groups, nodes, workloads, **settings)
    assert all(members for each in made.plan.scale_up for members in each.nodes)
    groups = [replace(each, size=bought(made.plan).get(each.name, 0)) for each in groups]
    for memory in (made.memory, replace(made.memory, promises={}), None):
        assert bought(decision(groups, nodes, workloads, memory=memory, **settings).plan) == {}
