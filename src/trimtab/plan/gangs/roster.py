"""Pods that are of no use unless they all get a place, taken apart from those that are planned for one by one."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from trimtab.model.group import Oddity
from trimtab.model.memory import Memory
from trimtab.model.node import OLDER_LABELS, ZONE
from trimtab.model.plan import Unplaced
from trimtab.model.pod import Membership, Pod, Shape
from trimtab.model.policy import Policy
from trimtab.model.reasons import Reason, Why
from trimtab.plan.up.backlog import Backlog, Batch, gather
from trimtab.state.snapshot import Snapshot

Wish = Literal["buy", "check", "keep"]
"""Room, bought if need be; room on the nodes that are there; or as much as is left of the room that it was given."""


@dataclass(frozen=True, slots=True)
class Gang:
    name: str
    batches: Sequence[Batch]
    least: int
    """How many of those pods are enough."""
    one_zone: bool
    zone: str = ""
    """The one that some of its pods are in already."""
    wish: Wish = "buy"

    @property
    def size(self) -> int:
        return sum(batch.left for batch in self.batches)

    @property
    def pods(self) -> list[str]:
        return [pod for batch in self.batches for pod in batch.queue]

    @property
    def priority(self) -> int:
        return min(batch.shape.priority for batch in self.batches)


@dataclass(slots=True)
class Roster:
    gangs: list[Gang] = field(default_factory=list)
    apart: set[str] = field(default_factory=set)
    """The pods that must not be planned for one by one."""
    held: list[Unplaced] = field(default_factory=list)
    oddities: list[Oddity] = field(default_factory=list)

    def hold(self, pods: Iterable[str], *reasons: Reason) -> None:
        if keys := sorted(pods):
            self.held.append(Unplaced(keys, [("", reason) for reason in reasons]))


def enlist(snapshot: Snapshot, memory: Memory, policy: Policy, now: float) -> Roster:
    roster, index = Roster(), snapshot.owners.gangs

    def is_pending(pod: Pod) -> bool:
        return pod.key in snapshot.pending.get(pod.shape, ())

    for key, consumers in sorted(index.consumers.items()):
        waiting = [pod.key for pod in consumers.values() if is_pending(pod)]
        roster.apart.update(waiting)
        roster.hold(waiting, Why.CONSUMES(key))
    for key, members in sorted(index.members.items()):
        pods = [pod for pod in members.values() if pod.deleted is None and pod.consumes not in index.consumers]
        first = min(pods, key=lambda pod: pod.key, default=None)
        if not (first and first.gang and index.of(first)):
            continue
        if (why := index.why_unread(first.gang)) and first.gang.least is None:
            oddity = Oddity("PodGroups", f"a gang's size is taken to be the number of its pods, because {why}")
            if oddity not in roster.oddities:
                roster.oddities.append(oddity)
        if f"PodGroup {key}" in memory.launches or any(map(is_pending, pods)):
            _enlist_group(roster, first.gang, pods, snapshot, memory, policy, now)
    return roster


def _enlist_group(
    roster: Roster, named: Membership, pods: list[Pod], snapshot: Snapshot, memory: Memory, policy: Policy, now: float
) -> None:
    group, name = snapshot.owners.gangs.group(named), f"PodGroup {named.key}"
    placed = [pod for pod in pods if (pod.node or pod.nominated) and not pod.finished]
    # A gang scheduler does not call a pod unschedulable that fits and only waits for the rest, so all count.
    waiting = [pod for pod in pods if not (pod.node or pod.nominated or pod.finished)]
    least = len(pods) if group.least is None else group.least
    one_zone = group.one_zone or wants_one_zone(pods, snapshot)
    if not waiting or (len(placed) >= least and not one_zone):
        return
    keys = [pod.key for pod in waiting]
    roster.apart.update(keys)
    if len(pods) < least:
        roster.hold(keys, Why.GANG_INCOMPLETE(name, least, len(pods)))
        return
    backlog, needed = batched(waiting, snapshot, memory, policy, now), min(max(least - len(placed), 1), len(waiting))
    roster.held += backlog.held
    gang = Gang(name, backlog.batches, needed, one_zone, zone_of(placed, snapshot) if one_zone else "")
    if gang.size >= needed:
        roster.gangs.append(gang)
    else:
        roster.hold(gang.pods, Why.GANG_WAITS(name, backlog.held[0].pods[0]))


def batched(pods: Iterable[Pod], snapshot: Snapshot, memory: Memory, policy: Policy, now: float) -> Backlog:
    """As if no other pod were pending."""
    pending: dict[Shape, dict[str, Pod]] = defaultdict(dict)
    for pod in pods:
        pending[pod.shape][pod.key] = pod
    alone = dataclasses.replace(snapshot, pending=pending)
    return gather(alone, (), memory, replace(policy, pod_injection_limit=0), now)


def wants_one_zone(pods: Sequence[Pod], snapshot: Snapshot) -> bool:
    """It says so outright, or its pods are drawn to each other by zone."""
    terms = {term for shape in {pod.shape for pod in pods} for term in shape.constraints.attracted}
    drawn_to = {term.pods for term in terms if term.key in (ZONE, OLDER_LABELS[ZONE])}
    return any(pod.one_zone or (drawn_to and drawn_to.intersection(snapshot.census.matched_by(pod))) for pod in pods)


def zone_of(placed: Iterable[Pod], snapshot: Snapshot) -> str:
    rows = (snapshot.nodes.rows.get(pod.node or pod.nominated) for pod in placed)
    return min((snapshot.nodes.hosts[row].node.labels.get(ZONE, "") for row in rows if row is not None), default="")
