"""Which of the labels that follow from a machine its nodes will really get.

A label can be derived, but only some tool puts it on a node, and a node bought for a label that never comes is wasted.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache

import numpy as np
from msgspec import Struct

from trimtab.accelerators.equipment import Equipment, equipment
from trimtab.model.frozen import FrozenMap, Labels
from trimtab.model.group import Machine, NodeGroup
from trimtab.model.lesson import Lesson, Shelf
from trimtab.model.node import Node, Possible
from trimtab.model.policy import Policy
from trimtab.state.snapshot import Snapshot

ALL = "all"
_NOTHING = Equipment()


class _Telling(Struct, frozen=True):
    """The column of some of a node's labels."""

    keys: frozenset[str]

    def __call__(self, node: Node) -> frozenset[tuple[str, str]]:
        return frozenset((key, node.labels[key]) for key in self.keys.intersection(node.labels))


class Families:
    def __init__(self, snapshot: Snapshot, groups: Mapping[str, NodeGroup], shelf: Shelf, policy: Policy) -> None:
        lessons = {(name, kind): lesson for name, own in shelf.items() for kind, lesson in own.items()}
        self._vendors = vendors = snapshot.vendors
        keys = vendors.late_labels | vendors.strategy_labels
        column = snapshot.nodes.coded(_Telling(keys))
        values = list(column.codes)
        shown = {pair for code in np.flatnonzero(np.bincount(column.data)) for pair in values[code]}
        shown |= {(key, each.labels[key]) for each in lessons.values() for key in keys.intersection(each.labels)}
        strategies = [(key, value) for key, value in shown if key in vendors.strategy_labels]
        self._settings = {key: value for key, value in strategies if sum(key == k for k, _ in strategies) == 1}

        # A vendor's tools label every node with its hardware, whoever launched it. Other labels come from how a
        # node is launched, so they count only where every group that could have shown them did.
        agreed: set[str] = set()
        refuted: set[str] = set()
        for (name, kind), lesson in lessons.items():
            for machine in (each for each in (groups[name].machines if name in groups else ()) if each.name == kind):
                derived = machine.likely_labels, self.equipment(groups[name], machine).labels
                borne_out, belied = _tested(*derived, groups[name].labels, lesson.labels)
                agreed, refuted = agreed | borne_out, refuted | belied
        self._boot_keys = {key for key in agreed - refuted if not vendors.comes_late(key)}
        # Any lesson remembers the tools, so they outlast a new revision of the only group that has the hardware.
        remembered = {family for lesson in lessons.values() for family in lesson.families}
        if remembered:
            remembered &= self._of(vendors.late_labels) - self._of(refuted)
        seen = self._of(key for key, _ in shown if key in vendors.late_labels)
        self.known = tuple(sorted({*policy.node_label_families, *seen, *remembered}))
        self._wanted = _selected_on(snapshot) if ALL in self.known else set()
        if self._wanted:  # A label that follows from no machine changes no template, so those can be kept.
            machines = [(group, machine) for group in groups.values() for machine in group.machines]
            self._wanted &= set().union(*(m.likely_labels | self.equipment(g, m).labels for g, m in machines))
        self._beyond_devices = bool(set(self.known) - {ALL} or self._boot_keys or self._wanted)
        self._assumed: set[str] = set()
        self.basis = object() if self._wanted else (vendors, self.known, self._boot_keys, self._settings)
        """Equal for two that supply the same. One that must note what it assumes is like no other."""

    def assumed(self) -> list[str]:
        """Of the labels supplied so far, those that a pending pod selects on and that nothing bears out."""
        return sorted(self._assumed)

    def equipment(self, group: NodeGroup, machine: Machine) -> Equipment:
        if not machine.devices:
            return _NOTHING
        settings = FrozenMap(self._settings | group.labels) if self._settings else group.labels
        return equipment(machine, self._vendors, settings, group.resources)

    def supply(self, group: NodeGroup, machine: Machine, lesson: Lesson | None) -> dict[str, Possible]:
        """The labels that a new node gets beyond those of its lesson."""
        if not (machine.devices or self._beyond_devices):
            return {}
        vendors = self._vendors
        if lesson:
            known = set(self.known) - set(lesson.families)
        else:
            known = {*self.known, *self._boot_keys, *self._of(vendors.late_labels.intersection(group.labels))}
        described, labels = self.equipment(group, machine).labels, dict[str, Possible]()
        for key, value in (machine.likely_labels | described).items():
            if lesson and key in lesson.labels:
                continue
            if key in known or key.partition("/")[0] in known:
                labels[key] = (value,)
            elif ALL in known and (key in described or key in self._wanted):
                labels[key] = (value,)
                self._assumed |= {key} & self._wanted - group.labels.keys()
            elif not lesson and vendors.comes_late(key):
                labels[key] = (value, None)  # No such node has been seen, so a pod can count on neither.
        return labels

    def _of(self, keys: Iterable[str]) -> set[str]:
        return set(map(self._vendors.family, keys))


@lru_cache(maxsize=1024)
def _tested(likely: Labels, described: Labels, declared: Labels, seen: Labels) -> tuple[frozenset[str], frozenset[str]]:
    """The derived labels that a lesson bears out, and those that it does not."""
    derived = {key: value for key, value in (likely | described).items() if key not in declared}
    agreed = frozenset(key for key, value in derived.items() if seen.get(key) == value)
    return agreed, frozenset(derived) - agreed


def _selected_on(snapshot: Snapshot) -> set[str]:
    constraints = {shape.constraints for shape in snapshot.pending}
    tested = {each.key for own in constraints for term in (own.selector, *own.affinity) for each in term}
    return tested | {term.key for own in constraints for term in own.terms}
