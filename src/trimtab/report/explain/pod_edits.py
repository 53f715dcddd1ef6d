"""The changes that a refusal of a waiting pod suggests: mostly to the pod, and sometimes to the nodes it is offered."""

import dataclasses
import difflib
import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from msgspec.structs import replace

from trimtab.model.frozen import FrozenMap
from trimtab.model.node import INSTANCE_TYPE, NEW_NODE, Node
from trimtab.model.pod import Pod, Shape
from trimtab.model.quantity import DISK, GIB, MEMORY, MIB, PODS, format_amount
from trimtab.model.reasons import Amount, Reason, Span, Why
from trimtab.model.selector import NAME_FIELD, Requirement, Selector
from trimtab.model.taint import Taint, Toleration
from trimtab.report.explain.case import Case
from trimtab.report.explain.search import Change
from trimtab.report.explain.settings import flag, wait

_RELAXED: dict[Why, tuple[str, dict[str, Any]]] = {
    Why.PORT: ("drop its host ports", {"ports": ()}),
    Why.REPELS: ("make its anti-affinity preferred", {"repels": (), "wards": ()}),
    Why.NOT_ATTRACTED: ("make its pod affinity preferred", {"attracted": ()}),
    Why.SKEW: ("let it spread with whenUnsatisfiable: ScheduleAnyway", {"spread": ()}),
    Why.NO_TOPOLOGY: ("make its spread and its pod affinity preferred", {"spread": (), "attracted": ()}),
}


class PodEdits:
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

        if less := _rounded_down(resource, offered):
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
        case, key = self._case, unmet.key
        node = self._templates[name]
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


def _rounded_down(resource: str, amount: int) -> int:
    """To what a person would write in a manifest."""
    if resource not in (MEMORY, DISK):
        return amount
    return amount - amount % (GIB if amount > 20 * GIB else MIB)


def _tolerating(key: str, effect: str, shape: Shape) -> Shape:
    tolerations = (*shape.constraints.tolerations, Toleration(key, "Exists", effect=effect))
    return replace(shape, constraints=replace(shape.constraints, tolerations=tolerations))


def _larger_disks(group: str, least: int) -> Change:
    size = math.ceil(least / GIB) * GIB
    text = f"give {group}'s nodes {format_amount(DISK, size)} of {DISK}"
    return Change("EnlargeDisks", text, 3, lambda case: case.with_group(group, resources={DISK: size}))


def _near(word: str, known: Iterable[str], least: float) -> list[tuple[str, float]]:
    """The nearest, if any is near. A name that only lacks its domain is."""

    def likeness(other: str) -> float:
        ratio = difflib.SequenceMatcher(None, word.lower(), other.lower()).ratio()
        return max(ratio, 0.8) if word == other.rpartition("/")[2] else ratio

    nearest = max(sorted(known), key=likeness, default=None)
    return [] if nearest is None or likeness(nearest) < least else [(nearest, likeness(nearest))]
