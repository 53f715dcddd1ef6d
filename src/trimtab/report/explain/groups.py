"""Why a group grows, shrinks or does neither, and what its next node will be like."""

from collections.abc import Iterator
from dataclasses import dataclass

from trimtab.model.plan import Plan
from trimtab.model.reasons import Why
from trimtab.plan.nodes.fleet import Pool
from trimtab.report import Json
from trimtab.report.explain.case import Case
from trimtab.report.explain.document import explanation
from trimtab.report.explain.folding import Cause, cause_of, fold
from trimtab.report.explain.placing import Placing
from trimtab.report.explain.pods import closed_groups
from trimtab.report.explain.removing import COUNTING_DOWN, Removing
from trimtab.report.explain.search import Change, Fix, Search
from trimtab.report.explain.settings import setting_changes
from trimtab.report.explain.template import price_of, sourced, template_of
from trimtab.report.words import counted, folded, per_hour, some

_MOST_BATCHES = 20


def explain_group(case: Case, pool: Pool) -> Json:
    name, plan = pool.group.name, case.plan
    members = {member.name for member in pool.members}
    closed, added = closed_groups(case).get(name), _added(plan, name)
    going = [each.node.key for each in plan.scale_down if each.group.name == name]
    refusals = [
        (each.pods, sourced(pool, why)) for each in plan.unplaced for group, why in each.reasons if group == name
    ]
    kept = [each for each in plan.kept if each.node in members]

    fixes = Search(case, _Growing(name, added, for_pods=True)).fixes(2) if refusals else []
    if closed and not fixes:
        fixes = Search(case, _Growing(name, added, for_pods=False)).fixes(1)
    if kept and not (added or going or fixes):
        fixes = _shrinking(case, pool)
    if added:
        verdict, message = "Growing", f"grows by {_purchase(plan, name)}"
    elif going:
        verdict, message = "Shrinking", f"loses {some(going)}"
    elif closed:
        verdict, message = "Blocked", "cannot grow"
    else:
        verdict, message = "Steady", "stays as it is"
    return explanation(
        verdict,
        message,
        because=[cause_of(closed)] if closed and verdict == "Blocked" else [],
        facts=[*_facts(case, pool), f"It cannot grow further: {closed}." if closed and verdict != "Blocked" else ""],
        rejected=[
            *fold("pod", ((pod, [cause]) for pods, cause in refusals for pod in pods)),
            *fold("node", ((each.node, [Cause(each.reason)]) for each in kept)),
        ],
        template=template_of(pool),
        fixes=fixes,
    )


@dataclass(frozen=True)
class _Growing:
    """Would it grow for the pods that wait, or else could it if any did?"""

    name: str
    added: int
    for_pods: bool

    def outcome(self, case: Case) -> str:
        if _added(case.plan, self.name) > self.added:
            return f"it then grows by {_purchase(case.plan, self.name)}"
        return "" if self.for_pods or self.name in closed_groups(case) else "it can then grow, once a pod needs it to"

    def changes(self, case: Case, scope: frozenset[str]) -> Iterator[Change]:
        if self.for_pods:
            for each in sorted(case.plan.unplaced, key=lambda each: -len(each.pods))[:_MOST_BATCHES]:
                yield from Placing(each.pods[0], named=True).changes(case, frozenset([self.name]))
        elif reason := closed_groups(case).get(self.name):
            yield from setting_changes(case, case.groups[self.name], reason)


def _shrinking(case: Case, pool: Pool) -> list[Fix]:
    """For the node that is nearest to going."""
    reasons = {each.node: each.reason.why for each in case.plan.kept}
    name = min(
        (member for member in pool.members if member.name in reasons),
        key=lambda member: (reasons[member.name] is Why.BUSY, member.host.workloads),
    ).name
    return Search(case, Removing(name, pool.group.name, reasons[name] in COUNTING_DOWN, name)).fixes(1)


def _added(plan: Plan, name: str) -> int:
    return sum(len(each.nodes) for each in plan.scale_up if each.group.name == name)


def _purchase(plan: Plan, name: str) -> str:
    each = next(each for each in plan.scale_up if each.group.name == name)
    cost = per_hour(each.hourly_cost, estimated=each.group.price.estimated)
    pods = folded(each.pods, 2) or "its minimum"
    return f"{counted(len(each.nodes), 'node')}, at {cost}, for {pods}"


def _facts(case: Case, pool: Pool) -> Iterator[str]:
    group = pool.group
    types = some([each.name for each in group.machines])
    where = f" in {some(group.zones)}" if group.zones else ""
    yield f"It launches {group.capacity_type} {types}{where}, at {price_of(group)}."
    counts = [f"{count:,} {health.value}" for health, count in pool.census.items()]
    if pool.unseen > 0:
        counts.append(f"{pool.unseen:,} on the way")
    nodes = f": {', '.join(counts)}" if counts else ""
    yield f"Its size is {group.size:,}, between {group.min_size:,} and {group.max_size:,}{nodes}."
    for each in case.plan.oddities:
        if each.subject == f"group {group.name}":
            yield f"Warning: {each.message}."
