"""Which pods may be evicted. Every doubt keeps the node."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from trimtab.model.node import Node
from trimtab.model.objects import Budget
from trimtab.model.pod import Constraints, Pod, Role
from trimtab.model.policy import Policy
from trimtab.model.reasons import Reason, Why
from trimtab.model.taint import CORDON_TAINT, REMOVAL_TAINT, Taint
from trimtab.model.workload import ReplicaSet, ReplicationController
from trimtab.plan.down.budgets import Coverage
from trimtab.state.owners import Owners

_REMOVAL, _CORDON = Taint(REMOVAL_TAINT, "NoSchedule"), Taint(CORDON_TAINT, "NoSchedule")
_BUILT_IN_CONTROLLERS = ("ReplicaSet", "ReplicationController", "StatefulSet", "Job")


def displaced(pods: Iterable[Pod], policy: Policy, now: float) -> list[Pod]:
    """The pods that need a new place if their node goes."""
    cutoff = policy.expendable_pods_priority_cutoff
    return [
        pod
        for pod in pods
        if pod.role is Role.WORKLOAD and pod.priority >= cutoff and not (pod.finished or pod.overstays(now))
    ]


def undisruptable(node: Node, pods: Iterable[Pod]) -> str:
    """The name of whatever has asked not to be moved for a mere saving."""
    if node.do_not_disrupt:
        return node.key
    return next((pod.key for pod in pods if pod.do_not_disrupt and not pod.finished), "")


class Evictions:
    """Judges pods, and keeps count of the disruptions that have been promised."""

    def __init__(self, budgets: Sequence[Budget], owners: Owners, policy: Policy, now: float) -> None:
        self._owners, self._policy, self._now = owners, policy, now
        self._covering = Coverage(budgets).of
        self._promised: Counter[str] = Counter()

    def blocker(self, pods: Sequence[Pod]) -> Reason | None:
        """Why these pods cannot all be evicted now, on top of those promised."""
        wanted: dict[str, int] = {}
        for pod in pods:
            budgets = self._covering(pod)
            if reason := self._protection(pod, has_budget=bool(budgets)):
                return reason
            if pod.deleted is not None or not budgets:
                continue
            # These hold even for a pod marked safe to evict, because the Eviction API would refuse it.
            if len(budgets) > 1:
                return Why.BUDGETS_OVERLAP(pod.key, budgets[0].key, budgets[1].key)
            budget = budgets[0]
            if budget.allowed < 1:
                return Why.BUDGET(budget.key, 0)
            wanted[budget.key] = 1 if self._policy.evict_in_turn else wanted.get(budget.key, 0) + 1
            if (total := wanted[budget.key] + self._promised[budget.key]) > budget.allowed:
                allowed = f"{budget.allowed} disruption{'s' * (budget.allowed > 1)}"
                return Why.BUDGET_SPENT(budget.key, allowed, total)
        return None

    def orphan(self, pods: Sequence[Pod]) -> Reason | None:
        """The first pod that nothing would recreate, or that has too few siblings. No annotation excuses that."""
        if not self._policy.skip_nodes_with_custom_controller_pods:
            return None
        least, cutoff = self._policy.min_replica_count, self._policy.expendable_pods_priority_cutoff
        for pod in pods:
            if pod.owner is None or pod.deleted is not None or pod.priority < cutoff or pod.role is Role.MIRROR:
                continue
            owner = self._owners.of(pod)
            if owner is None and self._owners.has_lost(pod):
                return Why.CONTROLLER_GONE(pod.key, pod.owner.kind, pod.owner.name)
            if least and isinstance(owner, ReplicaSet | ReplicationController) and owner.replicas < least:
                return Why.FEW_REPLICAS(owner.key, least)
        return None

    def promise(self, pods: Iterable[Pod]) -> None:
        self._promised.update([b.key for pod in pods if pod.deleted is None for b in self._covering(pod)])

    def _protection(self, pod: Pod, *, has_budget: bool) -> Reason | None:
        policy = self._policy
        if pod.shape.constraints.unknown:
            return Why.IMMOVABLE(pod.key, pod.shape.constraints.unknown)
        if pod.deleted is None and (gang := self._owners.gangs.of(pod)):
            return Why.IN_GANG(pod.key, gang)
        if pod.safe_to_evict is not None:
            return None if pod.safe_to_evict else Why.NOT_SAFE(pod.key)
        if pod.owner is None:
            return Why.NO_CONTROLLER(pod.key)
        custom = pod.owner.custom or pod.owner.kind not in _BUILT_IN_CONTROLLERS
        if custom and policy.skip_nodes_with_custom_controller_pods:
            return Why.CUSTOM_CONTROLLER(pod.key, pod.owner.kind)
        young = self._now < pod.created + policy.blocking_system_pod_distruption_timeout
        if policy.skip_nodes_with_system_pods and young and pod.namespace == "kube-system" and not has_budget:
            return Why.SYSTEM_POD(pod.key)
        if policy.skip_nodes_with_local_storage and pod.local_volume:
            return Why.LOCAL_STORAGE(pod.key, pod.local_volume)
        return Why.RETURNS(pod.key) if _would_return(pod.shape.constraints) else None


@lru_cache(maxsize=1024)
def _would_return(constraints: Constraints) -> bool:
    return any(each.tolerates(_REMOVAL) and each.tolerates(_CORDON) for each in constraints.tolerations)
