"""What must hold for any purchase, checked by plain arithmetic that shares nothing with the planner."""

import math
import random
from collections import Counter

import pytest
from msgspec.structs import replace

from tests.builders import GPU, bought, decide, decision, group, pods

KINDS = ["m5.large", "m5.xlarge", "m5.4xlarge", "r5.2xlarge", "c5.2xlarge", "g5.xlarge", "g5.12xlarge", "g4dn.2xlarge"]


def burst(seed, max_size=1000):
    dice = random.Random(seed)
    groups = [group(kind, max_size=max_size) for kind in dice.sample(KINDS, dice.randint(2, len(KINDS)))]
    groups = [replace(g, price=replace(g.price, hourly=g.price.hourly * dice.uniform(0.7, 1.4))) for g in groups]
    workloads = [
        pods(
            dice.choice([1, 2, 5, 23]),
            {"cpu": f"{dice.randint(1, 40)}00m", "memory": f"{dice.randint(1, 20)}Gi", GPU: dice.choice([0, 0, 1, 2])},
            name=f"w{number}",
        )
        for number in range(dice.randint(1, 7))
    ]
    return groups, workloads


@pytest.mark.parametrize("expander", ["cheapest", "least-waste"])
@pytest.mark.parametrize("seed", range(40))
def test_every_pod_is_accounted_for_and_no_node_or_limit_overflows(seed, expander):
    groups, workloads = burst(seed, max_size=6)
    decided = decide(groups, workloads, expander=(expander,), max_nodes_total=15, balance_similar_node_groups=True)
    by_key = {each.key: each for workload in workloads for each in workload}
    offers = {view.group.name: view.template.allocatable for view in decided.groups}
    named = [key for each in decided.unplaced for key in each.pods]
    for purchase in decided.scale_up:
        for keys in purchase.nodes:
            used = sum((Counter(by_key[key].shape.demand) for key in keys), Counter())
            assert keys
            assert all(amount <= offers[purchase.group.name].get(name, 0) for name, amount in used.items())
            named += keys
    assert sorted(named) == sorted(by_key)
    assert max(bought(decided).values(), default=0) <= 6
    assert sum(bought(decided).values()) <= 15


@pytest.mark.parametrize("seed", range(100))
def test_the_cost_lies_between_the_bound_and_one_type_for_each_shape(seed):
    groups, workloads = burst(seed)
    decided = decide(groups, workloads, placement="tight")
    baseline = 0
    for workload in workloads:
        demand, costs = workload[0].shape.demand, {}
        for view in decided.groups:
            if each := min(view.template.allocatable.get(name, 0) // amount for name, amount in demand.items()):
                spare_gpu = GPU in view.template.allocatable and GPU not in demand
                costs.setdefault(spare_gpu, []).append(math.ceil(len(workload) / each) * view.group.price.hourly)
        baseline += min(costs[min(costs)]) if costs else 0
    cost = sum(each.hourly_cost for each in decided.scale_up)
    assert decided.lower_bound - 1e-9 <= cost <= baseline + 1e-3


@pytest.mark.parametrize("expander", ["cheapest", "least-waste"])
@pytest.mark.parametrize("seed", range(60))
def test_what_was_bought_is_never_bought_again(seed, expander):
    groups, workloads = burst(seed)
    memory = None
    for arrived in range(1, len(workloads) + 1):
        made = decision(groups, workloads[:arrived], memory=memory, expander=(expander,))
        groups = [replace(each, size=each.size + bought(made.plan).get(each.name, 0)) for each in groups]
        again = decision(groups, workloads[:arrived], memory=made.memory, expander=(expander,))
        assert bought(again.plan) == {}
        memory = again.memory


@pytest.mark.parametrize("seed", range(100))
def test_nor_after_a_restart_with_nothing_saved(seed):
    groups, workloads = burst(seed)
    first = bought(decide(groups, workloads))
    assert bought(decide([replace(each, size=first.get(each.name, 0)) for each in groups], workloads)) == {}
