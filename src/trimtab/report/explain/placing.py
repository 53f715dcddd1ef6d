"""Where a plan puts a waiting pod, and what might get it a node if it has none."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

from trimtab.model.group import NodeGroup
from trimtab.model.plan import Plan, Unplaced
from trimtab.model.reasons import Why
from trimtab.report.explain.case import Case
from trimtab.report.explain.market import Market, new_groups
from trimtab.report.explain.pod_edits import PodEdits
from trimtab.report.explain.search import Change
from trimtab.report.explain.settings import setting_changes
from trimtab.report.explain.template import price_of
from trimtab.report.words import some


def refused(plan: Plan, pod: str) -> Unplaced | None:
    return next((each for each in plan.unplaced if pod in each.pods), None)


def _new_node(group: NodeGroup) -> str:
    price = "already paid for" if group.reserved > group.size else f"at {price_of(group)}"
    return f"a new node in {group.name}, {price}"


class Placement(NamedTuple):
    verdict: str = ""
    words: str = ""
    group: str = ""


def placement(plan: Plan, pod: str) -> Placement:
    """Empty if the pod has no place."""
    for purchase in plan.scale_up:
        if any(pod in pods for pods in purchase.nodes):
            return Placement("ScaleUp", f"gets {_new_node(purchase.group)}", purchase.group.name)
    for seat in plan.seated:
        if pod not in seat.pods:
            continue
        if not seat.upcoming:
            return Placement("FitsExisting", f"fits on {seat.node}")
        words = f"waits for {seat.node or 'a node'} of {seat.group}, which is on its way"
        return Placement("Upcoming", words, seat.group)
    return Placement()


@dataclasses.dataclass(frozen=True)
class Placing:
    """The question about a pod that has no place."""

    key: str
    market: Market | None = None
    named: bool = False
    """A change to the pod says which pod."""

    def outcome(self, case: Case) -> str:
        words = placement(case.plan, self.key).words
        return f"it then {words}" if words else ""

    def changes(self, case: Case, scope: frozenset[str]) -> Iterator[Change]:
        unplaced, pod = refused(case.plan, self.key), case.pod(self.key)
        if not (unplaced and pod):
            return
        edits = PodEdits(case, pod, unplaced.pods, f"{some(unplaced.pods, 1)}: " if self.named else "")
        for name, reason in unplaced.reasons:
            if not name:
                yield from edits.for_any_group(reason)
            elif not scope or name in scope:
                changes = *edits.for_group(name, reason), *setting_changes(case, case.groups[name], reason)
                yield from (dataclasses.replace(each, scope=frozenset([name])) for each in changes)
        if self.market and not scope and any(name or reason.why is Why.NO_GROUPS for name, reason in unplaced.reasons):
            yield from new_groups(case, case.snapshot.shape_of(pod), self.market)
