"""A plan as the public JSON document. The text report is made from the same one, so the two cannot differ."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from functools import cache

from trimtab.model.memory import Replacement
from trimtab.model.node import HOSTNAME
from trimtab.model.plan import GroupView, Plan
from trimtab.model.quantity import format_amount
from trimtab.model.reasons import Amount, Reason, Why
from trimtab.model.selector import Requirement
from trimtab.report import Json

ROUTINE = (Why.BUSY.code, Why.UNMANAGED.code)
"""The least surprising reasons to keep a node, which reports list last."""


def plan_document(
    plan: Plan, assumptions: Sequence[str], seconds: Mapping[str, float], *, whole_catalog: bool = False
) -> Json:
    added = sum(each.hourly_cost for each in plan.scale_up)
    unplaced = []
    for each in plan.unplaced:
        entries = _nearest(each.reasons) if whole_catalog else [_refusal(*entry) for entry in each.reasons]
        unplaced += [{"pod": pod, "reasons": entries} for pod in each.pods]
    seats = sorted((pod, seat.upcoming, seat.node, seat.group) for seat in plan.seated for pod in seat.pods)
    return {
        "version": 1,
        "pendingPods": plan.pending,
        "scaleUp": [
            {
                "group": each.group.name,
                "add": len(each.nodes),
                "hourlyCost": _dollars(each.hourly_cost),
                "nodes": [{"pods": list(pods)} for pods in each.nodes],
            }
            for each in plan.scale_up
        ],
        "fitExisting": [_seat(*each) for each in seats],
        "unplaced": unplaced,
        "scaleDown": [
            {
                "node": each.node.key,
                "group": each.group.name,
                "moves": [{"pod": m.pod, "to": m.to} for m in each.moves],
            }
            for each in plan.scale_down
        ],
        "replace": [_replacement(plan.replacement)] if plan.replacement else [],
        "kept": [{"node": each.node, **_reason(each.reason)} for each in plan.kept],
        "cost": {
            "added": _dollars(added),
            "lowerBound": _dollars(min(plan.lower_bound, added)),
            "removed": _dollars(plan.hourly_saving),
            "estimated": plan.estimated,
        },
        "groups": [_group(view) for view in plan.groups],
        "assumptions": list(dict.fromkeys(assumptions)),
        "warnings": [str(oddity) for oddity in plan.oddities],
        "seconds": {name: round(value, 4) for name, value in seconds.items()},
    }


def _dollars(amount: float) -> float:
    return round(float(amount), 6)


def _seat(pod: str, upcoming: bool, node: str, group: str) -> Json:
    seat = {"pod": pod, "node": node or f"upcoming:{group}"}
    return {**seat, "group": group, "upcoming": True} if upcoming else seat


def _replacement(replacement: Replacement) -> Json:
    return {"nodes": list(replacement.nodes), "add": replacement.added, "hourlySaving": _dollars(replacement.saving)}


def _reason(reason: Reason) -> Json:
    return {"reason": reason.why.code, "message": str(reason)}


def _refusal(group: str, reason: Reason) -> Json:
    return {"group": group, **_reason(reason)}


def _nearest(reasons: Sequence[tuple[str, Reason]]) -> list[Json]:
    """Of a thousand instance types that refuse for the same cause, the one that comes closest. The rarest cause is
    first, since the types that have it got furthest."""

    @cache
    def nearness(reason: Reason) -> float:
        match reason.facts:
            case (*_, Amount(_, offered)):
                return offered
            case Requirement(_, "In", values), str(instead) if "no such label" not in instead:
                return 1 + SequenceMatcher(None, " ".join(values)[:200], instead.rpartition(" ")[2]).ratio()
            case Requirement(_, "Gt" | "Lt" as operator, _), str(instead) if (had := instead.split()[-1]).isdecimal():
                return float(had) if operator == "Gt" else 1 / (1 + float(had))
        return 0

    by_cause = defaultdict(list)
    for group, reason in reasons:
        wanted = reason.facts[:2] if reason.why is Why.SHORTFALL else reason.facts[:1]  # The rest is what the type has.
        by_cause[reason.why, wanted].append((group, reason))
    causes = sorted(by_cause.values(), key=len)
    return [_refusal(*max(own, key=lambda entry: nearness(entry[1]))) | {"types": len(own)} for own in causes]


def _group(view: GroupView) -> Json:
    group = view.group
    return {
        "name": group.name,
        "instanceTypes": [machine.name for machine in group.machines],
        "zones": list(group.zones),
        "capacityType": group.capacity_type,
        "hourlyPrice": group.price.hourly,
        "priceEstimated": group.price.estimated,
        "size": group.size,
        "min": group.min_size,
        "max": group.max_size,
        "allocatable": {name: format_amount(name, amount) for name, amount in view.template.allocatable.items()},
        "labels": {key: value for key, value in view.template.labels.items() if key != HOSTNAME},
    }
