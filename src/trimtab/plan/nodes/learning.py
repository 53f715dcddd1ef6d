"""What a group's nodes teach about the next one, and when that stops holding.

A wrong lesson can keep a group at zero, where no node comes to correct it. So only sound nodes teach, and only
what they have in common.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain

from msgspec.structs import replace

from trimtab.model.frozen import NO_RESOURCES, FrozenMap, Labels
from trimtab.model.group import NodeGroup
from trimtab.model.lesson import Lesson, Lessons, Shelf
from trimtab.model.node import HOSTNAME, NEW_NODE, ZONE, Node
from trimtab.model.policy import Policy
from trimtab.model.quantity import CPU, MEMORY
from trimtab.model.taint import Taint
from trimtab.plan.nodes.health import is_passing, machine_of
from trimtab.state.host import Host
from trimtab.state.snapshot import Snapshot

SETTLE_TIME = 60
"""Labels and taints keep changing for a while after Ready."""
_JURY = 3
"""The newest few nodes are enough to outvote one's accident."""
_OWN_ENDINGS = ("instance-id", "timestamp")
STAND_IN = "stand-in"
"""The revision of a lesson that holds only while its node is there and no better one is."""


def declarations(group: NodeGroup) -> str:
    return hashlib.blake2b(repr((group.labels, group.resources)).encode(), digest_size=6).hexdigest()


def still_true(lessons: Lessons, groups: Mapping[str, NodeGroup], policy: Policy, now: float) -> Shelf:
    """Each is taken to have lost its nodes, until one teaches it again. An unknown revision is no new one, and
    a group that a listing leaves out may be in the next."""
    kept: dict[str, dict[str, Lesson]] = {}
    for (name, kind), lesson in lessons.items():
        if lesson.revision == STAND_IN:
            continue
        since = now if lesson.orphaned is None else lesson.orphaned
        if (group := groups.get(name)) is None or group.revision in (lesson.revision, ""):
            withdrawn = group and lesson.overrules and lesson.overrules != declarations(group)
            overrules = "" if withdrawn else lesson.overrules
            if now - since <= policy.node_info_cache_expire_time:
                kept.setdefault(name, {})[kind] = replace(lesson, orphaned=since, overrules=overrules)
    return kept


class School:
    def __init__(
        self, snapshot: Snapshot, families: tuple[str, ...], unhelpful: Collection[object], policy: Policy, now: float
    ) -> None:
        """`unhelpful` names the nodes that would not take a pod that their template would."""
        self._snapshot, self._families, self._unhelpful = snapshot, families, unhelpful
        self._policy, self._now = policy, now

    def learn(self, group: NodeGroup, typical: Iterable[Host], before: Mapping[str, Lesson]) -> dict[str, Lesson]:
        """By instance type."""
        since = self._now - SETTLE_TIME
        settled = [host for host in typical if host.node.ready_since <= since]
        return {**before, **self._taught_by(settled, group, before)}

    def stand_ins(self, group: NodeGroup, unsettled: list[Host], outdated: Iterable[Host]) -> dict[str, Lesson]:
        """For a group that has no lesson, from nodes that cannot give one but know more than the instance type."""
        found = {}
        machines, vendors = {machine.name: machine for machine in group.machines}, self._snapshot.vendors
        # Most revisions change only the image, and a group needs no tags while it has a node. Where this one may
        # have made a node larger, believe so: a purchase corrects a template that is too large, and nothing does one
        # that is too small.
        for kind, lesson in self.learn(group, outdated, {}).items():
            derived, had = machines[kind].allocatable if kind in machines else NO_RESOURCES, lesson.allocatable
            larger = {n: amount for n, amount in derived.items() if n not in (CPU, MEMORY) and amount > had.get(n, 0)}
            found[kind] = replace(lesson, allocatable=FrozenMap(had | larger))
        # A node that splits its devices shows so at once. Waiting would buy several times the nodes.
        for kind, lesson in self._taught_by(unsettled, group, {}).items():
            whole = vendors.advertised(machines[kind].devices if kind in machines else ())
            if any(lesson.allocatable[name] > whole.get(name, 0) for name in vendors.devices_in(lesson.allocatable)):
                found.setdefault(kind, replace(lesson, taints=(), families=()))
        return {kind: replace(lesson, revision=STAND_IN, overrules="") for kind, lesson in found.items()}

    def _taught_by(self, hosts: list[Host], group: NodeGroup, before: Mapping[str, Lesson]) -> dict[str, Lesson]:
        inputs = group, self._snapshot.hardware(hosts), {k: replace(each, orphaned=None) for k, each in before.items()}
        juries = self._snapshot.memo.of(
            ("juries", group.name, len(hosts)), inputs, lambda: self._juries(hosts, group, before)
        )
        return {kind: self._lesson(group, jury, before.get(kind)) for kind, jury in juries.items()}

    def _juries(self, hosts: list[Host], group: NodeGroup, before: Mapping[str, Lesson]) -> dict[str, list[Host]]:
        """The nodes that teach, by instance type."""
        juries: dict[str, list[Host]] = defaultdict(list)
        for host in sorted(hosts, key=lambda host: (-host.node.created, host.node.key)):
            kind = machine_of(host.node, group)
            if len(juries[kind]) < _JURY and self._is_sound(host, group, kind, before.get(kind)):
                juries[kind].append(host)
        return {kind: self._complete(jury) for kind, jury in juries.items() if jury}

    def _is_sound(self, host: Host, group: NodeGroup, kind: str, before: Lesson | None) -> bool:
        """A node with a failed device says nothing about the next one."""
        node, vendors = host.node, self._snapshot.vendors
        offered, devices = node.allocatable, next((m.devices for m in group.machines if m.name == kind), ())
        if vendors.unsettled(node.labels):
            return False
        # A labeller that has stopped takes its labels along. Only a newer node can show that it is gone for good.
        lost = vendors.late_labels.intersection(before.labels).difference(node.labels) if before else ()
        if before and lost and node.created <= before.created:
            return False
        # The kubelet keeps an unhealthy device in the capacity, and a vanished plugin's resource at zero.
        if any(offered.get(name, 0) < count for name, count in node.capacity.items() if "/" in name):
            return False
        had = before.allocatable if before else FrozenMap()
        if any(had.get(name) and not count and not vendors.owner(name) for name, count in offered.items()):
            return False
        whole = vendors.advertised(devices)
        least = {name: min(count, group.resources.get(name, count)) for name, count in whole.items()}
        unsplit = all(name in whole for name in vendors.devices_in(offered))
        if unsplit and any(0 < offered.get(name, 0) < count for name, count in least.items()):
            return False
        slices = self._snapshot.devices.by_node.get(node.key, ())
        published = [device for each in slices if vendors.driver_owner(each.driver) for device in each.devices]
        short = 0 < len(published) < sum(device.count for device in devices)
        return not (short or any(device.taints for device in published))

    def _complete(self, jury: Sequence[Host]) -> list[Host]:
        """Without a node that lacks a resource which its fellows have, unless it is a device under another name."""
        owner = self._snapshot.vendors.owner
        names = [{name for name, count in host.node.allocatable.items() if count and not owner(name)} for host in jury]
        return [host for host, own in zip(jury, names, strict=True) if not any(own < other for other in names)]

    def _lesson(self, group: NodeGroup, jury: Sequence[Host], before: Lesson | None) -> Lesson:
        newest, snapshot = jury[0], self._snapshot
        unhelpful = newest.node.key in self._unhelpful
        nodes = [host.node for host in (jury[:1] if unhelpful else jury)]
        return Lesson(
            node=newest.node.key,
            created=newest.node.created,
            revision=group.revision,
            allocatable=newest.node.allocatable,
            labels=snapshot.memo.of(("labels", *(node.key for node in nodes)), nodes, lambda: _common_labels(nodes)),
            taints=self._common_taints(group, nodes, before),
            slices=snapshot.devices.unnamed(newest),
            limits=next(filter(None, (snapshot.volumes.limits.get(host.node.key) for host in jury)), None),
            residents=newest.memo.of("residents", None, newest.residents),
            families=self._families,
            overrules=declarations(group) if unhelpful else before.overrules if before else "",
        )

    def _common_taints(self, group: NodeGroup, nodes: Sequence[Node], before: Lesson | None) -> tuple[Taint, ...]:
        if not nodes[0].taints:
            return ()
        taints = set.intersection(*(set(node.taints) for node in nodes))
        # One that turns up after the start-up time was put there by hand, or by a fault.
        if before and nodes[0].created <= self._now - self._policy.for_group(group).max_node_startup_time:
            taints &= set(before.taints)
        return tuple(sorted(taint for taint in taints if not is_passing(taint, self._policy)))


def _common_labels(nodes: Sequence[Node]) -> Labels:
    """Those that most of the nodes agree on. Where each has a value of its own, the next will have yet another."""
    newest = nodes[0]
    votes = Counter(chain.from_iterable(node.labels.items() for node in nodes))
    labels = dict.fromkeys(set(newest.labels).intersection(*(node.labels for node in nodes)), NEW_NODE)
    labels |= {key: value for (key, value), count in votes.items() if 2 * count > len(nodes)}
    names = {newest.key, newest.labels.get(HOSTNAME), newest.provider_id.rpartition("/")[2]} - {""}
    for key, value in newest.labels.items():
        if key in labels and (value in names or key.endswith(_OWN_ENDINGS)):
            labels[key] = NEW_NODE
        elif key in labels and is_zonal(key, newest.labels):
            labels[key] = value
    return FrozenMap(labels)


def is_zonal(key: str, labels: Labels) -> bool:
    return "zone" in key or labels[key] == labels.get(ZONE)
