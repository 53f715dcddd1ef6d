"""The cloud's groups laid beside the cluster's nodes: who belongs where, and what is still to come.

A node is on its way when a group's size promises it and it is not yet usable. That is read from the cloud
and the cluster, never from memory, so a restart cannot forget it.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from trimtab.accelerators.vendors import Vendors, unknown_maker
from trimtab.model.group import LEFT_ALONE, Instance, NodeGroup, Oddity
from trimtab.model.lesson import Lesson, Lessons
from trimtab.model.memory import Memory
from trimtab.model.node import ZONE, Node
from trimtab.model.plan import GroupView, Health
from trimtab.model.policy import Policy
from trimtab.plan.nodes.arrivals import study
from trimtab.plan.nodes.families import Families
from trimtab.plan.nodes.health import Expectation, too_many_unready
from trimtab.plan.nodes.offers import disproved, sources
from trimtab.plan.nodes.templates import build_template
from trimtab.state.host import Host, Model
from trimtab.state.snapshot import Snapshot


@dataclass(slots=True)
class Member:
    """A node of the cluster, managed or not."""

    row: int
    host: Host
    health: Health
    trouble: str = ""
    group: NodeGroup | None = None
    listed: Instance | None = None
    """What the cloud says of it."""
    twinned: bool = False
    """Another Node names the same instance, so this one's pods may not be all that runs on it."""

    @property
    def instance(self) -> str:
        return self.listed.id if self.listed else ""

    @property
    def name(self) -> str:
        return self.host.node.key

    @property
    def usable(self) -> bool:
        return self.health in (Health.READY, Health.NO_DEVICES)


@dataclass(slots=True)
class Pool:
    """A group and what has become of its promises."""

    group: NodeGroup
    members: list[Member]
    lessons: Mapping[str, Lesson]
    """By instance type."""
    template: Model
    has_devices: bool
    unregistered: list[str]
    unfilled: int
    """Counted in the group's size, but not launched."""
    overdue: list[str] = field(default_factory=list)
    unfilled_overdue: bool = False

    @property
    def unseen(self) -> int:
        """Nodes that are expected and have yet to register."""
        return len(self.unregistered) - len(self.overdue) + (0 if self.unfilled_overdue else self.unfilled)

    @property
    def starting(self) -> list[Member]:
        return [member for member in self.members if member.health is Health.STARTING]

    @property
    def upcoming(self) -> int:
        return self.unseen + len(self.starting)

    @property
    def census(self) -> Counter[Health]:
        return Counter(member.health for member in self.members) if self.members else Counter()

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
            members=[member.name for member in self.members],
            drivers=tuple(sorted({each.driver for each in self.template.slices})),
        )


@dataclass(slots=True)
class Fleet:
    members: list[Member]
    """By row."""
    pools: list[Pool]
    """By name."""
    oddities: list[Oddity]
    lessons: Lessons
    assumed: list[str]
    """Labels that a pending pod selects on, and that new nodes are merely taken to get."""


def survey(snapshot: Snapshot, memory: Memory, policy: Policy, now: float) -> Fleet:
    groups = {group.name: group for group in sorted(snapshot.cloud.groups, key=lambda group: group.name)}
    members = _members(snapshot, groups.values(), memory, policy, now)
    by_group: dict[str, list[Member]] = defaultdict(list)
    for member in members:
        if member.group:
            by_group[member.group.name].append(member)
    ready = {
        name: [(each.host, each.listed) for each in own if each.health is Health.READY]
        for name, own in by_group.items()
    }
    lessons, waits = study(snapshot, groups, ready, memory, policy, now)
    for row, trouble in ((snapshot.nodes.rows[node], trouble) for node, trouble in waits.items()):
        members[row].health, members[row].trouble = Health.STARTING, trouble
    families = Families(snapshot, groups, lessons, policy)
    pools = [
        _pool(group, by_group[name], lessons.get(name, {}), families, snapshot, policy)
        for name, group in groups.items()
    ]
    listed_since = now - 2 * policy.scan_interval - 2
    oddities = [*snapshot.cloud.oddities, *_node_oddities(members, listed_since), *_group_oddities(pools, snapshot)]
    stored = {(name, kind): lesson for name, own in lessons.items() for kind, lesson in own.items()}
    return Fleet(members, pools, oddities, stored, families.assumed())


def _members(
    snapshot: Snapshot, groups: Collection[NodeGroup], memory: Memory, policy: Policy, now: float
) -> list[Member]:
    owners: dict[str, tuple[NodeGroup, Instance]] = {
        instance.provider_id: (group, instance) for group in groups for instance in group.instances
    }
    expectations = {group.name: Expectation(group, snapshot, policy, now) for group in groups if group.instances}
    unmanaged = Expectation(None, snapshot, policy, now)
    claims = Counter(host.node.provider_id for host in snapshot.nodes.hosts)
    members = []
    for row, host in enumerate(snapshot.nodes.hosts):
        node = host.node
        group, instance = owners.get(node.provider_id, (None, None))
        if node.fault:
            health, trouble = Health.UNREADY, node.fault
        elif node.deleted or _leaving(node, instance, memory, policy):
            health, trouble = Health.LEAVING, ""
        else:
            health, trouble = (expectations[group.name] if group else unmanaged).judge(node)
        members.append(
            Member(row, host, health, trouble, group, instance, twinned=bool(instance) and claims[node.provider_id] > 1)
        )
    return members


def _leaving(node: Node, instance: Instance | None, memory: Memory, policy: Policy) -> bool:
    # A Node outlives its instance. And in a dry run, the taint is the live autoscaler's.
    marked = node.marked_for_removal and (instance is None or policy.dry_run)
    return marked or bool(instance and (instance.leaving or instance.id in memory.removals))


def _pool(
    group: NodeGroup,
    members: list[Member],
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
    staying = [m.host.node.labels.get(ZONE, "") for m in members if m.health is not Health.LEAVING]
    template.zone_sizes = Counter(staying) if staying else {}
    registered = {member.instance for member in members}
    live = [instance.id for instance in group.instances if not instance.leaving]
    return Pool(
        group=group,
        members=members,
        lessons=lessons,
        template=template,
        has_devices=any(machine.devices for machine in group.machines)
        or bool(snapshot.vendors.devices_in(template.node.allocatable)),
        unregistered=sorted(instance for instance in live if instance not in registered),
        unfilled=max(group.size - len(live), 0),
    )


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
