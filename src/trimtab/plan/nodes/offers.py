"""What a new node of one instance type in one group offers, and where each value came from.

The sources, best first: what the user declared; a lesson, from a live node or from one that has gone; the instance
type, erring small. A lesson comes first once a purchase on the strength of the declarations has not helped.
"""

from collections.abc import Mapping
from typing import NamedTuple

from trimtab.accelerators.vendors import Vendors
from trimtab.model.group import Machine, NodeGroup
from trimtab.model.lesson import Lesson
from trimtab.model.node import INSTANCE_TYPE, NEW_NODE, OLDER_LABELS, ZONE, Possible
from trimtab.plan.nodes.families import Families
from trimtab.plan.nodes.learning import is_zonal


class Offer(NamedTuple):
    allocatable: Mapping[str, int]
    labels: Mapping[str, Possible]


def offer_of(
    group: NodeGroup, machine: Machine, lessons: Mapping[str, Lesson], families: Families, vendors: Vendors
) -> Offer:
    own = lessons.get(machine.name)
    labels: dict[str, Possible] = {key: (value,) for key, value in machine.labels.items()}
    if own:
        allocatable = vendors.overlay(own.allocatable, group.resources)
        labels |= _learned_labels(own, group) | {key: labels[key] for key in labels.keys() & {INSTANCE_TYPE}}
    else:
        derived = machine.allocatable | families.equipment(group, machine).resources
        allocatable = vendors.overlay(derived, group.resources)
        if sibling := newest(lessons):
            # What a vendor's tools say of one node's hardware holds only for its own type.
            shared = _learned_labels(sibling, group).items()
            labels = {k: v for k, v in shared if not (vendors.comes_late(k) or k in OLDER_LABELS.values())} | labels
    labels |= families.supply(group, machine, own)
    labels |= group.placement
    declared: Mapping[str, str] = group.labels
    if own and own.overrules:
        allocatable = {name: min(had, group.resources.get(name, had)) for name, had in own.allocatable.items()}
        declared = {key: value for key, value in declared.items() if own.labels.get(key) == value}
    for key, value in declared.items():
        labels[key] = (value,)
    return Offer(allocatable, labels)


def newest(lessons: Mapping[str, Lesson]) -> Lesson | None:
    return max(lessons.values(), key=lambda each: (each.created, each.node)) if lessons else None


def disproved(group: NodeGroup, lesson: Lesson) -> list[str]:
    """The declared labels and resources that the lesson overrules."""
    labels = [key for key, value in group.labels.items() if lesson.labels.get(key) != value]
    resources = [name for name, amount in group.resources.items() if lesson.allocatable.get(name, 0) < amount]
    return [*labels, *resources] if lesson.overrules else []


def sources(group: NodeGroup, lessons: Mapping[str, Lesson]) -> dict[str, str]:
    """By resource name or label key. Whatever is not here came from the group's machines."""
    found: dict[str, str] = {}
    for lesson in lessons.values():
        source = "live node" if lesson.orphaned is None else "learned"
        found |= dict.fromkeys((*lesson.allocatable, *lesson.labels), source)
    overruled = {key for lesson in lessons.values() for key in disproved(group, lesson)}
    declared = "provider" if group.described else "tag"
    return found | {key: declared for key in (*group.resources, *group.labels) if key not in overruled}


def _learned_labels(lesson: Lesson, group: NodeGroup) -> dict[str, Possible]:
    labels: dict[str, Possible] = {key: (value,) for key, value in lesson.labels.items()}
    if len(zones := group.placement.get(ZONE, ())) > 1:
        zonal = [key for key in labels if is_zonal(key, lesson.labels)]
        labels |= {key: zones if lesson.labels[key] in zones else (NEW_NODE,) for key in zonal}
    return labels
