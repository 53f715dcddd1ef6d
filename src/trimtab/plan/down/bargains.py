"""The nodes likeliest to have a cheaper replacement, by room and price alone. A draft has the last word."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from trimtab.model.plan import hourly_cost
from trimtab.plan.down.evacuation import Evacuation
from trimtab.plan.nodes.fleet import Pool

MOST_AT_ONCE = 10
_SINGLES = 3


def promising(nodes: Sequence[Evacuation], pools: Sequence[Pool]) -> list[list[Evacuation]]:
    """Sets of nodes to try: the most wasteful together, and those that one cheaper node would hold."""
    needs = [sum((Counter(pod.shape.demand) for pod in each.pods), Counter[str]()) for each in nodes]
    names = sorted({name for need in needs for name in need})
    growable = [pool for pool in pools if pool.group.size < pool.group.max_size]
    if not (nodes and growable):
        return [[each] for each in nodes[:_SINGLES]]
    supply = np.array([[max(pool.template.free(name), 1e-9) for name in names] for pool in growable])
    price = np.array([hourly_cost(pool.group, 1) for pool in growable])
    shared, alone = [], []
    for each, need in zip(nodes, needs, strict=True):
        share, paid = (np.array([need[name] for name in names]) / supply).max(axis=1), -hourly_cost(each.group, -1)
        shared.append(paid - (price * share)[share < MOST_AT_ONCE].min(initial=paid))
        alone.append(paid - price[share <= 1].min(initial=paid))
    wasteful = [nodes[index] for index in np.argsort(-np.array(shared), kind="stable") if shared[index] > 0]
    oversized = [nodes[index] for index in np.argsort(-np.array(alone), kind="stable") if alone[index] > 0]
    sizes = sorted({min(size, len(wasteful)) for size in (MOST_AT_ONCE, 4, 2)} - {0, 1}, reverse=True)
    singles = {each.member.row: [each] for each in (*oversized[:_SINGLES], *wasteful[:1])}
    return [*(wasteful[:size] for size in sizes), *singles.values()]
