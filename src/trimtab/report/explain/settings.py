"""Changes for the operator to make: to a flag, a group's bounds, a quota or a pause; or none, but to wait."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from trimtab.model.duration import format_duration
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import NodeGroup
from trimtab.model.headroom import CapacityQuota
from trimtab.model.plan import Plan
from trimtab.model.policy import Bounds
from trimtab.model.quantity import CPU, GIB, LARGEST, MEMORY, format_amount
from trimtab.model.reasons import Amount, Reason, Span, Why
from trimtab.report.explain.case import Case
from trimtab.report.explain.search import Change, Limit


def flag(name: str, value: Any, shown: object = None, weight: float = 2.5) -> Change:
    spelt = f"--{name}={str(value).lower() if shown is None else shown}"
    return Change("SetFlag", f"set {spelt}", weight, lambda case: case.with_policy(**{name.replace("-", "_"): value}))


def wait(seconds: float, otherwise: str = "") -> Change:
    return Change("Wait", f"wait {format_duration(seconds)}{otherwise}", 0.5, lambda case: case.later(seconds))


def setting_changes(case: Case, group: NodeGroup, reason: Reason) -> Iterator[Change]:
    """For a refusal to grow or to shrink that is no pod's doing."""
    name = group.name
    match reason.why, reason.facts:
        case Why.GROUP_AT_MAX, _:
            yield _maximum(group).lifted
        case Why.GROUP_AT_MIN, _ if (least := min(group.min_size, group.size) - 1) >= 0:
            text = f"lower {name}'s minimum to {least}"
            yield Change("LowerMinimum", text, 1, lambda case: case.with_group(name, min_size=least))
        case Why.CLUSTER_AT_MAX, (int(most),):
            yield Limit(most, lambda value: flag("max-nodes-total", value)).lifted
        case Why.OVER_TOTAL, (str(total), str(kind), int(most)):
            yield Limit(most, lambda value: _total(case, total, kind, most=value)).lifted
        case Why.UNDER_TOTAL, (str(total), str(kind), _):
            yield _total(case, total, kind, least=0)
        case Why.OVER_QUOTA, (str(quota), _, Amount() as most):
            yield _quota(quota, most).lifted
        case Why.NEXT_LOOP, (int(most),):
            yield Limit(most, lambda value: flag("max-nodes-per-scaleup", value)).lifted
        case Why.BACKED_OFF | Why.SHORTAGE, ((Span(left), _) | (_, Span(left))):
            yield wait(left, f", or run `trimtab forget backoff {name}`")
        case Why.WAITING | Why.UNREADY_WAITING | Why.COOLDOWN, (Span(left), *_):
            yield wait(left)
        case Why.PAUSED, (direction, _):
            yield _resume(case, name, direction)
        case Why.CLUSTER_UNHEALTHY | Why.GROUP_UNHEALTHY, (unready, _):
            yield flag("ok-total-unready-count", unready, weight=5)
        case Why.NO_READY_NODE, _:
            yield flag("scale-up-from-zero", True)
        case Why.SCALE_DOWN_OFF, _:
            yield flag("scale-down-enabled", True)
        case Why.UNREADY_OFF, _:
            yield flag("scale-down-unready-enabled", True)


def _maximum(group: NodeGroup) -> Limit:
    name, hourly = group.name, group.price.hourly

    def raised(most: int) -> Change:
        weight = 1 + hourly / (hourly + 100)  # The cheapest group first.
        text = f"raise {name}'s maximum to {most}"
        return Change("RaiseMaximum", text, weight, lambda case: case.with_group(name, max_size=most))

    def used(plan: Plan) -> int:
        return group.size + sum(len(each.nodes) for each in plan.scale_up if each.group.name == name)

    return Limit(group.max_size, raised, used)


def _total(case: Case, total: str, kind: str, **bound: Any) -> Change:
    name = total.removeprefix("--")
    old: Bounds | tuple[Bounds, ...] = getattr(case.policy, name.replace("-", "_"))
    if isinstance(old, Bounds):
        new = old._replace(**bound)
        return flag(name, new, f"{new.least}:{new.most}")
    new = next(each for each in old if each.kind == kind)._replace(**bound)

    def apply(case: Case) -> Case:
        return case.with_policy(gpu_total=tuple(new if each.kind == kind else each for each in case.policy.gpu_total))

    return Change("SetFlag", f"set {total}={kind}:{new.least}:{new.most}", 2.5, apply)


def _quota(title: str, most: Amount) -> Limit:
    key, resource = title.partition("/")[2], most.resource
    unit = {CPU: 1000, MEMORY: GIB}.get(resource, 1)

    def raised(units: int) -> Change:
        def edit(quota: CapacityQuota) -> CapacityQuota:
            return replace(quota, limits=FrozenMap(quota.limits | {resource: min(units * unit, LARGEST)}))

        text = f"raise {title} to {format_amount(resource, units * unit)} {resource}"
        return Change("RaiseQuota", text, 2, lambda case: case.with_object(CapacityQuota, key, edit))

    return Limit(most.value // unit, raised)


def _resume(case: Case, group: str, direction: object) -> Change:
    pauses = [each for each in case.plan.pauses if each.direction == direction]
    whose = "" if any(not each.group for each in pauses) else group
    ended = [each for each in pauses if whose in ("", each.group)]

    def apply(case: Case) -> Case:
        controls = case.snapshot.controls
        left = tuple(each for each in controls.pauses if each not in ended)
        return case.with_snapshot(controls=replace(controls, pauses=left))

    command = f"trimtab resume --direction={direction} {whose}".rstrip()
    return Change("Resume", f"run `{command}`", 1, apply)
