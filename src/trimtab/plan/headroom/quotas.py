"""CapacityQuotas, as further totals: one for each resource that a quota limits, over the nodes that it selects."""

from collections.abc import Iterator
from dataclasses import dataclass

from trimtab.accelerators.vendors import Vendors
from trimtab.model.custom import Condition, Status, StatusUpdate
from trimtab.model.group import Oddity
from trimtab.model.headroom import CapacityQuota
from trimtab.model.node import Node
from trimtab.model.plan import Health
from trimtab.model.policy import Policy
from trimtab.model.quantity import format_amount
from trimtab.model.selector import selects
from trimtab.plan.nodes.fleet import Fleet, Pool
from trimtab.plan.nodes.members import Member
from trimtab.state.snapshot import Snapshot

_NODES = "nodes"
_VALID = "cluster-autoscaler.kubernetes.io/valid"


@dataclass(frozen=True, slots=True)
class Cap:
    quota: str
    resource: str
    most: int
    of_new: list[int]
    """What a new node counts for, by group."""
    of_member: list[int]
    """By row."""


def quotas_of(snapshot: Snapshot, fleet: Fleet, policy: Policy) -> "Quotas":
    """They depend on no pod, so the last plan's usually hold."""
    pools = [(pool.group, pool.template) for pool in fleet.pools]
    inputs = dict(snapshot.all(CapacityQuota)), fleet.members, pools, snapshot.vendors, policy
    return snapshot.memo.of("quotas", inputs, lambda: Quotas(snapshot, fleet, policy))


class Quotas:
    def __init__(self, snapshot: Snapshot, fleet: Fleet, policy: Policy) -> None:
        self._fleet, self._vendors = fleet, snapshot.vendors
        self.caps: list[Cap] = []
        self.statuses: list[StatusUpdate] = []
        self.oddities: list[Oddity] = []
        for key, quota in sorted(snapshot.all(CapacityQuota).items()):
            if trouble := quota.fault if policy.capacity_quotas_enabled else "--capacity-quotas-enabled is false":
                self.oddities.append(Oddity(f"CapacityQuota {key}", f"it caps nothing, because {trouble}"))
            else:
                self.caps += self._caps(quota)
            if policy.capacity_quotas_enabled:
                self.statuses.append(StatusUpdate(quota, self._status(quota)))

    def _caps(self, quota: CapacityQuota) -> Iterator[Cap]:
        """A group counts if its new node may turn out to be selected, and so does a node that is still starting."""
        pools = self._fleet.pools
        open_to = [all(any(map(t.allows, p.template.node.possible(t.key))) for t in quota.selector) for p in pools]
        starting = {m.row for pool, is_open in zip(pools, open_to, strict=True) if is_open for m in pool.starting}
        selected = [member.row in starting or _covers(quota, member.host.node) for member in self._fleet.members]
        for resource, most in quota.limits.items():
            promised = {pool.group.name: _of_new(pool, resource, self._vendors) for pool in pools}
            of_new = [amount * is_open for amount, is_open in zip(promised.values(), open_to, strict=True)]
            of_member = [self._of(m, resource, promised) if selected[m.row] else 0 for m in self._fleet.members]
            yield Cap(quota.key, resource, most, of_new, of_member)

    def _of(self, member: Member, resource: str, promised: dict[str, int]) -> int:
        """Devices may be yet to appear, or be published as slices."""
        own = _of_node(member.host.node, resource, self._vendors)
        if member.group and (not own or member.health is Health.STARTING):
            return max(own, promised[member.group.name])
        return own

    def _status(self, quota: CapacityQuota) -> Status:
        if quota.fault:
            failures = (_VALID, "ValidationFailed"), ("Reconciled", "ReconciliationFailed")
            conditions = [Condition(name, False, reason, quota.fault) for name, reason in failures]
            return Status(conditions, {"observedGeneration": quota.generation, "used": None})
        nodes = [member.host.node for member in self._fleet.members if _covers(quota, member.host.node)]
        used = {n: format_amount(n, sum(_of_node(node, n, self._vendors) for node in nodes)) for n in quota.limits}
        conditions = [
            Condition(_VALID, True, "ValidationSucceeded", "it is enforced"),
            Condition("Reconciled", True, "ReconciliationSucceeded", "its usage is up to date"),
        ]
        return Status(conditions, {"observedGeneration": quota.generation, "used": {"resources": used}})


def _covers(quota: CapacityQuota, node: Node) -> bool:
    return selects(quota.selector, node.labels) and node.labels.get("type") != "virtual-kubelet"


def _of_node(node: Node, resource: str, vendors: Vendors) -> int:
    if resource == _NODES:
        return 1
    return vendors.count(node.capacity) if resource == vendors.kind_of(node.labels) else node.capacity.get(resource, 0)


def _of_new(pool: Pool, resource: str, vendors: Vendors) -> int:
    """A mixed group counts as its largest type."""
    node, machines = pool.template.node, pool.group.machines
    if resource == _NODES:
        return 1
    if resource == vendors.kind_of(node.labels):
        return pool.most_devices(vendors)
    offers = [node.allocatable, *(m.capacity for m in machines), *(vendors.advertised(m.devices) for m in machines)]
    return max(each.get(resource, 0) for each in offers)
