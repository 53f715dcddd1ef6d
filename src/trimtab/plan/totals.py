"""The cluster's totals that flags bound: nodes, cores, memory and each kind of accelerator. Then the quotas' caps.

They go by capacity, and count unmanaged nodes and those on their way. Arrays are indexed by total.
"""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from trimtab.fit.board import PLENTY, rows_of
from trimtab.model.frozen import FrozenMap, Resources
from trimtab.model.node import Node
from trimtab.model.plan import Health
from trimtab.model.policy import Bounds, Policy
from trimtab.model.quantity import CPU, MEMORY, MIB
from trimtab.model.reasons import Amount, Reason, Why
from trimtab.plan.headroom.quotas import Cap
from trimtab.plan.nodes.fleet import Fleet, Pool
from trimtab.plan.nodes.members import Member, Roll
from trimtab.state.snapshot import Snapshot
from trimtab.state.table import Ints


class Totals:
    def __init__(self, fleet: Fleet, snapshot: Snapshot, policy: Policy, caps: Sequence[Cap]) -> None:
        self._caps = caps
        self._fleet, self._vendors, self._kinds = fleet, snapshot.vendors, [each.kind for each in policy.gpu_total]
        self._totals = [
            ("--max-nodes-total", "nodes", Bounds(0, policy.max_nodes_total or PLENTY), 1),
            ("--cores-total", "cores", policy.cores_total, 1000),
            ("--memory-total", "GiB of memory", policy.memory_total, 1024),
            *(("--gpu-total", each.kind, each, 1) for each in policy.gpu_total),
        ]
        of_new = {pool.roll: self._of_new(pool) for pool in fleet.pools}
        self.of_new = np.column_stack([self._table([*of_new.values()]), *(rows_of(cap.of_new) for cap in caps)])
        """By group."""
        of_member = np.zeros((len(fleet.members), len(self._totals)), np.int64)
        for roll in (roll for roll in fleet.rolls if roll.members):
            count = partial(self._of_roll, roll, of_new.get(roll))
            of_member[roll.rows] = snapshot.memo.of(("totals", roll), (of_new.get(roll), self._kinds), count)
        self.of_member = np.column_stack([of_member, *(rows_of(cap.of_member) for cap in caps)])
        """By row."""
        unseen = np.array([len(pool.unregistered) + pool.unfilled for pool in fleet.pools], np.int64)
        self._used = self.of_member.sum(axis=0) + unseen @ self.of_new

    @property
    def capacity(self) -> Resources:
        return FrozenMap({CPU: int(self._used[1]), MEMORY: int(self._used[2]) * MIB})

    @property
    def room(self) -> Ints:
        most = [min(bounds.most * unit, 1 << 60) for *_, bounds, unit in self._totals]
        room: Ints = rows_of(most + [cap.most for cap in self._caps]) - self._used
        return room

    def exceeded(self, total: int) -> Reason:
        if total >= len(self._totals):
            cap = self._caps[total - len(self._totals)]
            return Why.OVER_QUOTA(f"CapacityQuota/{cap.quota}", cap.resource, Amount(cap.resource, cap.most))
        flag, what, bounds, _ = self._totals[total]
        return Why.OVER_TOTAL(flag, what, bounds.most) if total else Why.CLUSTER_AT_MAX(bounds.most)

    def objection(self, *members: Member) -> Reason | None:
        """Why the nodes must stay, given those that have been taken."""
        for total, (flag, what, bounds, unit) in enumerate(self._totals):
            own = sum(int(self.of_member[member.row, total]) for member in members) if bounds.least else 0
            if own and int(self._staying[total]) - own < bounds.least * unit:
                return Why.UNDER_TOTAL(flag, what, bounds.least)
        return None

    def take(self, member: Member) -> None:
        self._staying[:] -= self.of_member[member.row]

    @cached_property
    def _staying(self) -> Ints:
        leaving = [member.row for member in self._fleet.unusual if member.health is Health.LEAVING]
        staying: Ints = self.of_member.sum(axis=0) - self.of_member[leaving].sum(axis=0)
        return staying

    def _of_new(self, pool: Pool) -> list[int]:
        """A mixed group counts as its largest type."""
        machines, node = pool.group.machines, pool.template.node
        cpu, memory = (  # A provider may not know the capacity of a group that only a lesson describes.
            max(machine.capacity.get(name, 0) for machine in machines) or node.allocatable.get(name, 0)
            for name in (CPU, MEMORY)
        )
        if not self._kinds:
            return [1, cpu, memory // MIB]
        devices = pool.most_devices(self._vendors)
        return [1, cpu, memory // MIB, *(devices * (self._vendors.kind_of(node.labels) == k) for k in self._kinds)]

    def _of_roll(self, roll: Roll, of_new: list[int] | None) -> Ints:
        return self._table([self._of(member.host.node, of_new) for member in roll.members])

    def _of(self, node: Node, of_new: list[int] | None) -> list[int]:
        if node.labels.get("type") == "virtual-kubelet":
            return [1] + [0] * (len(self._totals) - 1)
        plain = [1, node.capacity.get(CPU, 0), node.capacity.get(MEMORY, 0) // MIB]
        if not self._kinds:
            return plain
        kind, devices = self._vendors.kind_of(node.labels), self._vendors.count(node.allocatable)
        if of_new and not (kind and devices):  # They may be yet to appear, or be published as slices.
            return plain + of_new[len(plain) :]
        return plain + [devices * (kind == each) for each in self._kinds]

    def _table(self, rows: list[list[int]]) -> Ints:
        return np.array(rows, np.int64).reshape(len(rows), len(self._totals))
