"""The cloud's groups laid beside the cluster's nodes: who belongs where, and what is still to come.

A node is on its way when a group's size promises it and it is not yet usable. That is read from the cloud
and the cluster, never from memory, so a restart cannot forget it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter

import numpy as np

from trimtab.accelerators.vendors import Vendors, unknown_maker
from trimtab.model.group import LEFT_ALONE, NodeGroup, Oddity
from trimtab.model.lesson import Lesson, Lessons
from trimtab.model.memory import Memory
from trimtab.model.plan import GroupView, Health
from trimtab.model.policy import Policy
from trimtab.plan.nodes.arrivals import study
from trimtab.plan.nodes.families import Families
from trimtab.plan.nodes.health import too_many_unready
from trimtab.plan.nodes.members import Member, Roll, call_rolls
from trimtab.plan.nodes.offers import disproved, sources
from trimtab.plan.nodes.templates import build_template
from trimtab.state.host import Model
from trimtab.state.snapshot import Snapshot
from trimtab.state.table import Mask


@dataclass(slots=True)
class Pool:
    """A group and what has become of its promises."""

    group: NodeGroup
    roll: Roll
    lessons: Mapping[str, Lesson]
    """By instance type."""
    template: Model
    has_devices: bool
    overdue: list[str] = field(default_factory=list)
    unfilled_overdue: bool = False

    @property
    def members(self) -> Sequence[Member]:
        return self.roll.members

    @property
    def census(self) -> Counter[Health]:
        return self.roll.census

    @property
    def unregistered(self) -> list[str]:
        return self.roll.unregistered

    @property
    def unfilled(self) -> int:
        return self.roll.unfilled

    @property
    def unseen(self) -> int:
        """Nodes that are expected and have yet to register."""
        return len(self.unregistered) - len(self.overdue) + (0 if self.unfilled_overdue else self.unfilled)

    @property
    def starting(self) -> list[Member]:
        return [member for member in self.roll.unusual if member.health is Health.STARTING]

    @property
    def upcoming(self) -> int:
        return self.unseen + len(self.starting)

    @property
    def sources(self) -> Mapping[str, str]:
        """By resource name or label key of the template: tag, live node, learned, catalog or provider."""
        node, stated = self.template.node, sources(self.group, self.lessons)
        otherwise = "provider" if self.group.described else "catalog"
        return {key: stated.get(key, otherwise) for key in (*node.allocatable, *node.labels)}

    def most_devices(self, vendors: Vendors) -> int:
        """On a new node. A mixed group counts as its largest type."""
        listed = (sum(device.count for device in machine.devices) for machine in self.group.machines)
        return max(vendors.count(self.template.node.allocatable), *listed)

    def view(self, policy: Policy) -> GroupView:
        census = self.census
        return GroupView(
            group=self.group,
            template=self.template.node,
            nodes=census,
            upcoming=self.upcoming,
            unregistered=len(self.unregistered) - len(self.overdue),
            long_unregistered=len(self.overdue),
            healthy=not too_many_unready(census, policy),
            members=self.roll.names,
            drivers=tuple(sorted({each.driver for each in self.template.slices})),
        )


@dataclass(slots=True)
class Fleet:
    members: list[Member]
    """By row."""
    unusual: list[Member]
    """Those that any step but scale-down's search need look at: as a rule, few."""
    rolls: list[Roll]
    pools: list[Pool]
    """By name."""
    oddities: list[Oddity]
    lessons: Lessons
    assumed: list[str]
    """Labels that a pending pod selects on, and that new nodes are merely taken to get."""

    @property
    def usable(self) -> Mask:
        """By row."""
        usable = np.ones(len(self.members), np.bool_)
        usable[[member.row for member in self.unusual if not member.usable]] = False
        return usable


def survey(snapshot: Snapshot, memory: Memory, policy: Policy, now: float) -> Fleet:
    groups = {group.name: group for group in sorted(snapshot.cloud.groups, key=lambda group: group.name)}
    lessons, rolls = study(snapshot, call_rolls(snapshot, [*groups.values()], memory, policy, now), memory, policy, now)
    families = Families(snapshot, groups, lessons, policy)
    pools = [
        _pool(group, rolls[name], lessons.get(name, {}), families, snapshot, policy) for name, group in groups.items()
    ]
    every_roll = [*rolls.values()]
    members = snapshot.memo.of("members", every_roll, lambda: _by_row(roll.members for roll in every_roll))
    unusual = _by_row(roll.unusual for roll in every_roll)
    listed_since = now - 2 * policy.scan_interval - 2
    oddities = [*snapshot.cloud.oddities, *_node_oddities(unusual, listed_since), *_group_oddities(pools, snapshot)]
    stored = {(name, kind): lesson for name, own in lessons.items() for kind, lesson in own.items()}
    return Fleet(members, unusual, every_roll, pools, oddities, stored, families.assumed())


def _by_row(lists: Iterable[Sequence[Member]]) -> list[Member]:
    return sorted(chain.from_iterable(lists), key=attrgetter("row"))


def _pool(
    group: NodeGroup,
    roll: Roll,
    lessons: Mapping[str, Lesson],
    families: Families,
    snapshot: Snapshot,
    policy: Policy,
) -> Pool:
    template = snapshot.memo.of(
        ("template", group.name),
        (group, lessons, families.basis, snapshot.daemon_sets, policy),
        lambda: build_template(group, lessons, families, snapshot, policy),
    )
    template.zone_sizes = roll.zone_sizes
    has_devices = any(m.devices for m in group.machines) or snapshot.vendors.devices_in(template.node.allocatable)
    return Pool(group, roll, lessons, template, bool(has_devices))


def _node_oddities(members: list[Member], listed_since: float) -> list[Oddity]:
    found = []
    for member in members:
        node = member.host.node
        if node.fault:
            message = f"{node.fault}; it is neither used nor removed"
        elif member.twinned:
            message = "another Node has the same providerID, so neither is removed; delete the stale one"
        elif member.health is Health.NO_DEVICES:
            message = f"{member.trouble}, though its start-up time is over; check its device plugin"
        elif member.group or node.foreign or member.health is Health.LEAVING:
            continue
        elif not node.provider_id:
            message = "it has no providerID, so it is left alone"
        elif node.created < listed_since:  # A younger one may be missing from the last listing.
            message = LEFT_ALONE
        else:
            continue
        found.append(Oddity(f"node {node.key}", message))
    return found


def _group_oddities(pools: list[Pool], snapshot: Snapshot) -> Iterator[Oddity]:
    for pool in pools:
        group = pool.group
        makers = {d.manufacturer for m in group.machines for d in m.devices if not snapshot.vendors.maker(d)}
        for maker in sorted(makers):
            yield Oddity(f"group {group.name}", unknown_maker(maker))
        overruling = [lesson for lesson in pool.lessons.values() if lesson.overrules]
        if overruling and (wrong := sorted({key for lesson in overruling for key in disproved(group, lesson)})):
            yield Oddity(
                f"group {group.name}",
                f"its nodes came without the {', '.join(wrong)} that it declares, so trimtab goes by the nodes; "
                f"correct that, or correct the nodes and run `trimtab forget template {group.name}`",
            )
