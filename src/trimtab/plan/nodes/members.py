"""Which group each node belongs to, and how it is doing.

Nodes change far less often than pods. So a group's roll is kept from plan to plan, for as long as all that it was made
from is the same.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

from msgspec import Struct

from trimtab.fit.board import rows_of
from trimtab.model.group import Instance, NodeGroup
from trimtab.model.memory import Memory
from trimtab.model.node import ZONE, Node
from trimtab.model.plan import Health
from trimtab.model.policy import Policy
from trimtab.plan.nodes.health import Expectation
from trimtab.state.host import Host
from trimtab.state.snapshot import Snapshot


class Member(Struct, frozen=True, eq=False):
    """A node of the cluster, managed or not."""

    row: int
    name: str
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
    def usable(self) -> bool:
        return self.health in (Health.READY, Health.NO_DEVICES)

    @property
    def unusual(self) -> bool:
        """Is it anything but a sound node of a managed group, with no mark of ours and no notice from the cloud?"""
        node = self.host.node
        marked = node.held or node.foreign or node.marked_for_removal or node.candidate_taint
        plain = self.health is Health.READY and self.listed and not self.listed.interruption
        return bool(marked or self.twinned or not plain)


class Roll:
    """The nodes of one group, or those of none, and what follows from the nodes alone."""

    def __init__(self, group: NodeGroup | None, members: Sequence[Member], policy: Policy) -> None:
        self.group, self.members = group, members
        self.rows, self.names = rows_of([each.row for each in members]), [each.name for each in members]
        self.unusual = [each for each in members if each.unusual]
        self.census = Counter(each.health for each in members)
        self.ready = [each for each in members if each.health is Health.READY]
        self.typical = [each.host for each in self.ready if is_typical(each.host.node, each.listed, policy)]
        staying = (each.host.node for each in members if each.health is not Health.LEAVING)
        self.zone_sizes = Counter(node.labels.get(ZONE, "") for node in staying)
        live = [instance.id for instance in group.instances if not instance.leaving] if group else []
        self.unregistered = sorted(set(live).difference(each.instance for each in members))
        self.unfilled = max(group.size - len(live), 0) if group else 0
        """Counted in the group's size, but not launched."""


def is_typical(node: Node, instance: Instance | None, policy: Policy) -> bool:
    """Is a ready node one like those that its group launches now, and staying?"""
    going = node.marked_for_removal or (instance and (instance.outdated or instance.interruption))
    return not going and (policy.scale_from_unschedulable or not node.cordoned)


class _Entry(NamedTuple):
    row: int
    listed: Instance | None
    twinned: bool


def call_rolls(
    snapshot: Snapshot, groups: Sequence[NodeGroup], memory: Memory, policy: Policy, now: float
) -> dict[str | None, Roll]:
    """By the group's name. The nodes of no group are under None."""
    ids = [host.node.provider_id for host in snapshot.nodes.hosts]
    entries = snapshot.memo.of("entries", (groups, ids), partial(_sort_out, groups, ids))
    rolls = {}
    for group in (*groups, None):
        name = group.name if group else None
        own = entries.get(name, [])
        hosts = [snapshot.nodes.hosts[each.row] for each in own]
        born = now - policy.for_group(group).max_node_startup_time
        young = [host for host in hosts if host.node.created > born]
        going = (
            [each.row for each in own if each.listed and each.listed.id in memory.removals] if memory.removals else []
        )
        inputs = group, own, snapshot.hardware(hosts), young, going, policy
        rolls[name] = snapshot.memo.of(("roll", name), inputs, partial(_roll, group, own, going, snapshot, policy, now))
    return rolls


def _sort_out(groups: Sequence[NodeGroup], provider_ids: Sequence[str]) -> dict[str | None, list[_Entry]]:
    owners = {instance.provider_id: (group.name, instance) for group in groups for instance in group.instances}
    claims = Counter(provider_ids)
    entries: dict[str | None, list[_Entry]] = defaultdict(list)
    for row, provider_id in enumerate(provider_ids):
        name, instance = owners.get(provider_id, (None, None))
        entries[name].append(_Entry(row, instance, twinned=instance is not None and claims[provider_id] > 1))
    return entries


def _roll(
    group: NodeGroup | None,
    entries: Sequence[_Entry],
    being_removed: Collection[int],
    snapshot: Snapshot,
    policy: Policy,
    now: float,
) -> Roll:
    if not entries:
        return Roll(group, [], policy)
    members, expectation = [], Expectation(group, snapshot, policy, now)
    for row, listed, twinned in entries:
        host = snapshot.nodes.hosts[row]
        if host.node.fault:
            health, trouble = Health.UNREADY, host.node.fault
        elif row in being_removed or _is_leaving(host.node, listed, policy):
            health, trouble = Health.LEAVING, ""
        else:
            health, trouble = expectation.judge(host.node)
        members.append(Member(row, host.node.key, host, health, trouble, group, listed, twinned))
    return Roll(group, members, policy)


def _is_leaving(node: Node, listed: Instance | None, policy: Policy) -> bool:
    # A Node outlives its instance. And in a dry run, the taint is the live autoscaler's.
    marked = node.marked_for_removal and (listed is None or policy.dry_run)
    return node.deleted or marked or bool(listed and listed.leaving)
