"""Groups that differ only in where they are, and how to grow them evenly."""

import heapq
from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np

from trimtab.fit.board import rows_of
from trimtab.model.node import HOSTNAME, OLDER_LABELS, REGION, ZONE
from trimtab.model.policy import Policy
from trimtab.model.quantity import MEMORY
from trimtab.plan.nodes.fleet import Pool
from trimtab.plan.up.form import Form
from trimtab.plan.up.limits import Limits
from trimtab.state.table import Ints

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


class Balance:
    def __init__(self, form: Form, limits: Limits, policy: Policy) -> None:
        self._form, self._limits, self._policy = form, limits, policy
        self._peers: dict[int, list[int]] = {}

    def share(
        self, groups: Ints, seats: Mapping[int, int] | None, bought: Ints, headroom: Callable[[Ints], Ints]
    ) -> Ints:
        """Each new node goes to the smallest similar group that takes its seats. With none named, that group must do
        for every batch that the node's own would."""
        chosen: list[int] = []
        for group, nodes in Counter(groups.tolist()).items():
            so_far = bought + np.bincount(rows_of(chosen), minlength=len(bought))
            room, sizes = headroom(so_far), self._limits.sizes + so_far
            peers = [peer for peer in self._peers_of(group) if peer == group or self._stands_in(peer, group, seats)]
            chosen += _share_out(nodes, {p: sizes.item(p) for p in peers}, {p: room.item(p) for p in peers})
        return self._limits.trim(rows_of(chosen), bought)

    def _peers_of(self, group: int) -> list[int]:
        """Itself, and the groups like it."""
        if group not in self._peers:
            pool, others = self._form.pools[group], enumerate(self._form.pools)
            self._peers[group] = [i for i, other in others if other is pool or similar(pool, other, self._policy)]
        return self._peers[group]

    def _stands_in(self, peer: int, group: int, seats: Mapping[int, int] | None) -> bool:
        form = self._form
        if seats is None:
            return bool((form.fits[:, peer] >= form.fits[:, group]).all())
        batches, counts = rows_of(list(seats)), rows_of(list(seats.values()))
        allowed = (form.fits[batches, peer] >= counts).all()
        return bool(allowed and (counts @ form.demand[batches] <= form.supply[peer]).all())


def _share_out(nodes: int, sizes: Mapping[int, int], headroom: Mapping[int, int]) -> list[int]:
    """The group of each new node: always the smallest that can still grow."""
    heap = sorted((size, group, headroom[group]) for group, size in sizes.items() if headroom[group])
    chosen: list[int] = []
    while heap and len(chosen) < nodes:
        size, group, room = heapq.heappop(heap)
        chosen.append(group)
        if room > 1:
            heapq.heappush(heap, (size + 1, group, room - 1))
    return chosen
