"""What might let a node go."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from trimtab.model.group import NodeGroup
from trimtab.model.headroom import Buffer
from trimtab.model.objects import Budget, Kind
from trimtab.model.plan import Plan
from trimtab.model.pod import Pod, Role
from trimtab.model.reasons import Reason, Why
from trimtab.report.explain.case import Case
from trimtab.report.explain.search import Change, Limit
from trimtab.report.explain.settings import flag, setting_changes
from trimtab.report.words import counted, some

COUNTING_DOWN = (Why.WAITING, Why.UNREADY_WAITING)
_EXCUSABLE = (Why.NOT_SAFE, Why.NO_CONTROLLER, Why.CUSTOM_CONTROLLER, Why.SYSTEM_POD, Why.LOCAL_STORAGE, Why.RETURNS)
_STUCK = (Why.NO_PLACE, Why.IMMOVABLE, Why.IN_GANG, Why.COMPLETING, Why.CONTROLLER_GONE, Why.HOLDS_DEVICES, Why.TIED)
"""In both, the first fact is the pod."""


def why_kept(plan: Plan, node: str) -> Reason | None:
    return next((each.reason for each in plan.kept if each.node == node), None)


@dataclass(frozen=True)
class Removing:
    """The question about a node that is kept."""

    name: str
    group: str
    counting: bool
    """Its timer runs already, so that is no news."""
    subject: str = "it"

    def outcome(self, case: Case) -> str:
        if due := next((each for each in case.plan.scale_down if each.node.key == self.name), None):
            moves = f", and {counted(len(due.moves), 'pod')} moved" if due.moves else ""
            return f"{self.subject} is then removed{moves}"
        reason = why_kept(case.plan, self.name)
        if reason and reason.why in COUNTING_DOWN and not self.counting:
            return f"{self.subject} is then unneeded, and due for removal in {reason.facts[0]}"
        return ""

    def changes(self, case: Case, scope: frozenset[str]) -> Iterator[Change]:
        name, reason = self.name, why_kept(case.plan, self.name)
        if reason is None:
            return
        yield from setting_changes(case, case.groups[self.group], reason)
        host = case.host(name)
        match reason.why, reason.facts:
            case Why.ANNOTATED, _:
                text = f"remove the scale-down-disabled annotation from {name}"
                yield Change("Annotate", text, 1, lambda case: case.with_host(name, scale_down_disabled=False))
            case Why.BUSY, (float(share), str(resource), _):
                yield _threshold(case.groups[self.group], share, on_devices="." in resource)
                if workloads := [pod for pod in host.sorted_pods() if pod.role is Role.WORKLOAD]:
                    yield self._end(workloads, 6)
            case why, (str(key), *_) if why in _EXCUSABLE:
                pods = self._with_siblings(case, key)
                text = f"annotate {_names(pods)} cluster-autoscaler.kubernetes.io/safe-to-evict=true"
                yield Change("Annotate", text, 2, self._editing(pods, lambda pod: replace(pod, safe_to_evict=True)))
            case why, (str(key), *_) if why in _STUCK:
                yield self._end(self._with_siblings(case, key), 4)
            case Why.BUDGET | Why.BUDGET_SPENT, (str(key), *_):
                allowed = next(each.allowed for each in case.snapshot.budgets if each.key == key)
                yield Limit(max(allowed, 0), lambda value: _budget(key, value)).lifted
                if allowed > 0:
                    yield flag("evict-in-turn", True)
            case Why.BUDGETS_OVERLAP, (_, _, str(key)):
                yield _delete("LoosenBudget", Budget, key, f"delete the budget {key}", 3)
            case Why.SPARE, (str(key),):
                yield _delete("DeleteBuffer", Buffer, key, f"delete the CapacityBuffer {key}", 4)
            case Why.FEW_REPLICAS, _:
                yield flag("min-replica-count", 0)

    def _with_siblings(self, case: Case, key: str) -> list[Pod]:
        pods = case.host(self.name).pods
        one = pods[key]
        if not one.owner:
            return [one]
        return [pod for _, pod in sorted(pods.items()) if (pod.namespace, pod.owner) == (one.namespace, one.owner)]

    def _end(self, pods: list[Pod], weight: float) -> Change:
        return Change("EndPods", f"let {_names(pods)} end", weight, self._editing(pods, lambda _: None))

    def _editing(self, pods: list[Pod], edit: Callable[[Pod], Pod | None]) -> Callable[[Case], Case]:
        keys = {pod.key for pod in pods}
        return lambda case: case.with_host(self.name, lambda pod: edit(pod) if pod.key in keys else pod)


def _names(pods: list[Pod]) -> str:
    return some([pod.key for pod in pods], 2)


def _threshold(group: NodeGroup, share: float, *, on_devices: bool) -> Change:
    name = "scale-down-gpu-utilization-threshold" if on_devices else "scale-down-utilization-threshold"
    field, value = name.replace("-", "_"), math.ceil(round(share * 100, 9)) / 100
    if field not in group.options:
        return flag(name, value, f"{value:g}")
    text = f"raise {group.name}'s own {name} to {value:g}"
    return Change("SetFlag", text, 2, lambda case: case.with_group(group.name, options={field: value}))


def _budget(key: str, allowed: int) -> Change:
    text = f"let the budget {key} allow {counted(allowed, 'disruption')}"
    return Change("LoosenBudget", text, 2, lambda c: c.with_object(Budget, key, lambda b: replace(b, allowed=allowed)))


def _delete(code: str, kind: Kind, key: str, text: str, weight: float) -> Change:
    return Change(code, text, weight, lambda case: case.with_object(kind, key, lambda _: None))
