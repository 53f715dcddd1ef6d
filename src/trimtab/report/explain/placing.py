"""What might get a waiting pod a node."""

import dataclasses
import difflib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from msgspec.structs import replace

from trimtab.model.frozen import FrozenMap
from trimtab.model.group import NodeGroup
from trimtab.model.node import INSTANCE_TYPE, NEW_NODE, Node
from trimtab.model.plan import Plan, Unplaced
from trimtab.model.pod import Pod, Shape
from trimtab.model.quantity import DISK, GIB, MEMORY, MIB, PODS, format_amount
from trimtab.model.reasons import Amount, Reason, Span, Why
from trimtab.model.selector import NAME_FIELD, Requirement, Selector
from trimtab.model.taint import Taint, Toleration
from trimtab.report.explain.case import Case
from trimtab.report.explain.market import Market, new_groups
from trimtab.report.explain.search import Change
from trimtab.report.explain.settings import flag, setting_changes, wait
from trimtab.report.words import per_hour, some

_RELAXED: dict[Why, tuple[str, dict[str, Any]]] = {
    Why.PORT: ("drop its host ports", {"ports": ()}),
    Why.REPELS: ("make its anti-affinity preferred", {"repels": (), "wards": ()}),
    Why.NOT_ATTRACTED: ("make its pod affinity preferred", {"attracted": ()}),
    Why.SKEW: ("let it spread with whenUnsatisfiable: ScheduleAnyway", {"spread": ()}),
    Why.NO_TOPOLOGY: ("make its spread and its pod affinity preferred", {"spread": (), "attracted": ()}),
}


def refused(plan: Plan, pod: str) -> Unplaced | None:
    return next((each for each in plan.unplaced if pod in each.pods), None)


def new_node(group: NodeGroup) -> str:
    price = "already paid for" if group.reserved > group.size else f"at {price_of(group)}"
    return f"a new node in {group.name}, {price}"


def price_of(group: NodeGroup) -> str:
    return per_hour(group.price.hourly, estimated=group.price.estimated)


def placement(plan: Plan, pod: str) -> tuple[str, str, str]:
    """A verdict's code and words, and the group. All are empty if the pod has no place."""
    for purchase in plan.scale_up:
        if any(pod in pods for pods in purchase.nodes):
            return "ScaleUp", f"gets {new_node(purchase.group)}", purchase.group.name
    for seat in plan.seated:
        if pod in seat.pods and seat.upcoming:
            return "Upcoming", f"waits for {seat.node or 'a node'} of {seat.group}, which is on its way", seat.group
        if pod in seat.pods:
            return "FitsExisting", f"fits on {seat.node}", ""
    return "", "", ""


@dataclasses.dataclass(frozen=True)
class Placing:
    """The question about a pod that has no place."""

    key: str
    market: Market | None = None
    named: bool = False
    """A change to the pod says which pod."""

    def outcome(self, case: Case) -> str:
        words = placement(case.plan, self.key)[1]
        return words and f"it then {words}"

    def changes(self, case: Case, scope: frozenset[str]) -> Iterator[Change]:
        unplaced, pod = refused(case.plan, self.key), case.pod(self.key)
        if not (unplaced and pod):
            return
        edits = _Edits(case, pod, unplaced.pods, f"{some(unplaced.pods, 1)}: " if self.named else "")
        for name, reason in unplaced.reasons:
            if not name:
                yield from edits.for_any_group(reason)
            elif not scope or name in scope:
                changes = *edits.for_group(name, reason), *setting_changes(case, case.groups[name], reason)
                yield from (dataclasses.replace(each, scope=frozenset([name])) for each in changes)
        if self.market and not scope and any(name or reason.why is Why.NO_GROUPS for name, reason in unplaced.reasons):
            yield from new_groups(case, case.snapshot.shape_of(pod), self.market)


class _Edits:
    """An edit is made to all the pods that wait alike, as one to their workload would be."""

    def __init__(self, case: Case, pod: Pod, alike: Iterable[str], prefix: str) -> None:
        self._case, self._pod, self._alike, self._prefix = case, pod, alike, prefix
        self._templates = {view.group.name: view.template for view in case.plan.groups}

    def for_any_group(self, reason: Reason) -> Iterator[Change]:
        match reason.why, reason.facts:
            case Why.TOO_YOUNG, (Span(delay),):
                yield wait(self._pod.created + delay - self._case.now)
            case Why.EXPENDABLE, (int(least),):
                yield self._edit("RaisePriority", f"give it priority {least}", 2, lambda s: replace(s, priority=least))

    def for_group(self, name: str, reason: Reason) -> Iterator[Change]:
        match reason.why, reason.facts:
            case Why.TAINT, (Taint(key, effect),):
                yield self._edit("Tolerate", f"tolerate {key}", 2, partial(_tolerating, key, effect))
            case Why.SHORTFALL, (Amount(resource, wanted), _, Amount(_, offered)) if resource != PODS:
                if resource == DISK:
                    yield _larger_disks(name, self._templates[name].allocatable.get(DISK, 0) + wanted - offered)
                yield from self._requests(self._templates[name], resource, wanted, offered)
            case Why.SELECTOR | Why.AFFINITY, (Requirement() as unmet, _):
                yield from self._selections(name, unmet)
            case why, _ if why in _RELAXED:
                yield self._constrain("Relax", _RELAXED[why][0], 4, **_RELAXED[why][1])

    def _requests(self, node: Node, resource: str, wanted: int, offered: int) -> Iterator[Change]:
        def asking(name: str, amount: int) -> Callable[[Shape], Shape]:
            def edit(shape: Shape) -> Shape:
                others = {key: each for key, each in shape.demand.items() if key != resource}
                own = min(shape.demand.get(resource, 0), amount)
                return replace(shape, demand=FrozenMap(others | {name: own})) if own else shape

            return edit

        step = 1 if resource not in (MEMORY, DISK) else GIB if offered > 20 * GIB else MIB
        if less := offered - offered % step:
            text = f"ask for {format_amount(resource, less)} {resource}, not {format_amount(resource, wanted)}"
            yield self._edit("AskForLess", text, 3 + 4 * (1 - less / wanted), asking(resource, less))
        elif not any(resource in each.allocatable for each in self._templates.values()):
            others = node.allocatable.keys() - self._pod.shape.demand.keys()
            owner = self._case.snapshot.vendors.owner
            for meant, likeness in _near(resource, others, 0.55):
                # Another vendor's device is a larger change than a slip of the keyboard.
                weight = (5 if owner(resource) else 2) - likeness
                yield self._edit("DidYouMean", f"did you mean {meant}?", weight, asking(meant, wanted))

    def _selections(self, name: str, unmet: Requirement) -> Iterator[Change]:
        case, node, key = self._case, self._templates[name], unmet.key
        values = node.possible(key)
        yield self._select("DropSelector", f"drop its requirement {unmet}", 5, unmet)
        if None in values and any(map(unmet.allows, filter(None, values))):
            families = (*case.policy.node_label_families, case.snapshot.vendors.family(key))
            note = f"only if some tool does put {key} on new nodes"
            yield dataclasses.replace(flag("node-label-families", families, ",".join(families)), note=note)
        elif values == (None,) and key != NAME_FIELD:
            for meant, likeness in _near(key, node.labels, 0.8):
                if (other := replace(unmet, key=meant)).allows(node.labels[meant]):
                    yield self._select("DidYouMean", f"did you mean {other}?", 2 - likeness, unmet, other)
            derived = case.snapshot.vendors.comes_late(key) or "/instance-" in key or "zone" in key
            if unmet.operator == "In" and unmet.values and not derived:
                labels = {key: unmet.values[0]}
                text = f"label {name}'s nodes {key}={unmet.values[0]}"
                yield Change("LabelGroup", text, 3.5, lambda case: case.with_group(name, labels=labels))
        elif unmet.operator == "In" and (has := node.labels.get(key, NEW_NODE)) != NEW_NODE:
            other = Requirement(key, "In", (has,))
            for _, likeness in _near(has, unmet.values, 0.75):
                if key == INSTANCE_TYPE or "zone" in key:  # These are all spelt much alike.
                    yield self._select("SelectOther", f"select {other}", 5 - likeness, unmet, other)
                else:
                    yield self._select("DidYouMean", f"did you mean {other}?", 2 - likeness, unmet, other)

    def _select(self, code: str, text: str, weight: float, old: Requirement, *new: Requirement) -> Change:
        def swapped(selector: Selector) -> Selector:
            return tuple(test for each in selector for test in (new if each == old else (each,)))

        def edit(shape: Shape) -> Shape:
            own = shape.constraints
            own = replace(own, selector=swapped(own.selector), affinity=tuple(map(swapped, own.affinity)))
            return replace(shape, constraints=own)

        return self._edit(code, text, weight, edit)

    def _constrain(self, code: str, text: str, weight: float, **fields: Any) -> Change:
        return self._edit(code, text, weight, lambda s: replace(s, constraints=replace(s.constraints, **fields)))

    def _edit(self, code: str, text: str, weight: float, edit: Callable[[Shape], Shape]) -> Change:
        return Change(code, self._prefix + text, weight, lambda case: case.with_waiting(self._alike, edit))


def _tolerating(key: str, effect: str, shape: Shape) -> Shape:
    tolerations = (*shape.constraints.tolerations, Toleration(key, "Exists", effect=effect))
    return replace(shape, constraints=replace(shape.constraints, tolerations=tolerations))


def _larger_disks(group: str, least: int) -> Change:
    size = -(-least // GIB) * GIB
    text = f"give {group}'s nodes {format_amount(DISK, size)} of {DISK}"
    return Change("EnlargeDisks", text, 3, lambda case: case.with_group(group, resources={DISK: size}))


def _near(word: str, known: Iterable[str], least: float) -> list[tuple[str, float]]:
    """The nearest, if any is near. A name that only lacks its domain is."""

    def likeness(other: str) -> float:
        ratio = difflib.SequenceMatcher(None, word.lower(), other.lower()).ratio()
        return max(ratio, 0.8 * (word == other.rpartition("/")[2]))

    return [
        (each, likeness(each)) for each in sorted(known, key=lambda k: (-likeness(k), k))[:1] if likeness(each) >= least
    ]
