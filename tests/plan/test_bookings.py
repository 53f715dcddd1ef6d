"""Nodes arrive one by one, and each takes exactly the pods that it was bought for."""

import random

import pytest
from msgspec.structs import replace

from tests.builders import bought, decision, group, node, pod
from trimtab.model.group import Instance


@pytest.mark.parametrize("seed", range(15))
def test_nothing_more_is_bought_while_a_tight_purchase_arrives(seed):
    dice = random.Random(seed)
    sizes = [{"cpu": f"{dice.randint(4, 22)}00m", "memory": f"{dice.randint(1, 8)}Gi"} for _ in range(10)]
    asks = {f"ns/p{number}": dice.choices(sizes, range(10, 0, -1))[0] for number in range(30)}
    pods, nodes = {key: pod(key, ask) for key, ask in asks.items()}, []
    made = decision([group("m5.xlarge")], list(pods.values()), placement="tight")
    (purchase,) = made.plan.scale_up
    for keys in dice.sample(purchase.nodes, len(purchase.nodes)):
        nodes.append(node(name := f"n{len(nodes)}"))
        pods |= {key: pod(key, asks[key], on=name) for key in keys}
        instances = tuple(Instance(each.key, each.provider_id) for each in nodes)
        grown = replace(purchase.group, size=len(purchase.nodes), instances=instances)
        made = decision([grown], nodes, list(pods.values()), memory=made.memory, placement="tight")
        assert bought(made.plan) == {}
