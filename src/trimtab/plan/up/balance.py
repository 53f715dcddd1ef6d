"""Groups that differ only in where they are, and how to grow them evenly."""

import heapq
from collections.abc import Mapping, Sequence

from trimtab.model.node import HOSTNAME, OLDER_LABELS, REGION, ZONE
from trimtab.model.policy import Policy
from trimtab.model.quantity import MEMORY
from trimtab.plan.nodes.fleet import Pool

_IGNORED = {
    HOSTNAME,
    ZONE,
    REGION,
    OLDER_LABELS[ZONE],
    OLDER_LABELS[REGION],
    "beta.kubernetes.io/fluentd-ds-ready",
    "kops.k8s.io/instancegroup",
}


def _within(ratio: float, a: int, b: int) -> bool:
    return abs(a - b) <= ratio * max(a, b)


def similar(a: Pool, b: Pool, policy: Policy) -> bool:
    """Where only one of the two has a node to learn from, the other's template lacks the labels and small
    resources that nodes pick up. So only what both state is compared, or an empty zone would never grow.
    """
    first, second = a.template, b.template
    if policy.balancing_label:
        stated = first.node.labels
        return all(key in stated and stated[key] == second.node.labels.get(key) for key in policy.balancing_label)
    capacities = [pool.group.machines[0].capacity for pool in (a, b)]
    if a.has_devices != b.has_devices or not all(
        _within(policy.memory_difference_ratio if name == MEMORY else 0, amount, capacities[1].get(name, 0))
        for name, amount in capacities[0].items()
    ):
        return False
    ignored = _IGNORED.union(a.group.own_labels, b.group.own_labels, policy.balancing_ignore_label)
    labels = first.node.labels.keys() & second.node.labels.keys() | a.group.labels.keys() | b.group.labels.keys()
    if any(first.node.labels.get(key) != second.node.labels.get(key) for key in labels - ignored):
        return False
    if bool(a.members) != bool(b.members):
        return a.group.machines == b.group.machines and a.group.resources == b.group.resources
    return all(
        _within(
            policy.max_allocatable_difference_ratio,
            first.node.allocatable.get(name, 0),
            second.node.allocatable.get(name, 0),
        )
        and _within(policy.max_free_difference_ratio, first.free(name), second.free(name))
        for name in first.node.allocatable.keys() | second.node.allocatable.keys()
    )


class Peers:
    def __init__(self, pools: Sequence[Pool], policy: Policy) -> None:
        self._pools, self._policy = pools, policy
        self._known: dict[int, list[int]] = {}

    def of(self, group: int) -> list[int]:
        """Itself, and the groups like it."""
        if group not in self._known:
            pool, others = self._pools[group], enumerate(self._pools)
            self._known[group] = [i for i, other in others if other is pool or similar(pool, other, self._policy)]
        return self._known[group]


def share_out(nodes: int, sizes: Mapping[int, int], headroom: Mapping[int, int]) -> list[int]:
    """The group of each new node: always the smallest that can still grow."""
    heap = sorted((size, group, headroom[group]) for group, size in sizes.items() if headroom[group])
    chosen: list[int] = []
    while heap and len(chosen) < nodes:
        size, group, room = heapq.heappop(heap)
        chosen.append(group)
        if room > 1:
            heapq.heappush(heap, (size + 1, group, room - 1))
    return chosen
