"""A what-if on top of a snapshot: add and remove nodes, place pods under every rule, and take it all back.

Pods are placed by shape and count, many rows at a time.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from msgspec.structs import replace

from trimtab.fit import claim_state, selection, taints
from trimtab.fit.anti_affinity import AntiAffinity, ExistingAntiAffinity
from trimtab.fit.attach_limits import AttachLimit
from trimtab.fit.board import PLENTY, Board, Placement, one_pod, rows_of
from trimtab.fit.dealing import deal
from trimtab.fit.device_claims import DeviceClaims
from trimtab.fit.exclusive_volumes import ExclusiveVolumes
from trimtab.fit.migrated_volumes import MigratedVolumes
from trimtab.fit.pod_affinity import PodAffinity
from trimtab.fit.ports import HostPorts
from trimtab.fit.resources import Resources
from trimtab.fit.rule import Gate, NodeRule, Rule, Screen
from trimtab.fit.spread import TopologySpread
from trimtab.fit.volume_provisioning import VolumeProvisioning
from trimtab.model.node import Node
from trimtab.model.pod import Pod, Shape
from trimtab.model.reasons import Reason, Why
from trimtab.model.storage import Storage
from trimtab.model.topology import PodSelector
from trimtab.state.host import Model
from trimtab.state.snapshot import Snapshot
from trimtab.state.table import Ints, Mask

NODE_RULES: list[NodeRule] = [
    claim_state,
    taints.CORDON,
    selection.NODE_SELECTOR,
    selection.NODE_AFFINITY,
    taints.TAINTS,
    selection.VOLUME_AFFINITY,
    selection.VOLUME_ZONE,
    selection.ALLOCATED_DEVICES,
]
RULES: list[type[Rule]] = [
    Resources,
    HostPorts,
    ExclusiveVolumes,
    AntiAffinity,
    ExistingAntiAffinity,
    PodAffinity,
    TopologySpread,
    AttachLimit,
    MigratedVolumes,
    VolumeProvisioning,
    DeviceClaims,
]
"""The dearest last, since each looks only at the rows that still have room."""


def node_refusal(shape: Shape, node: Node) -> Reason | None:
    return next(filter(None, (rule.refusal(shape, node) for rule in NODE_RULES)), None)


class Trial(Board):
    def __init__(self, snapshot: Snapshot, models: Sequence[Model]) -> None:
        super().__init__(snapshot, models)
        self.relied_on: list[PodSelector] = []
        """The pods that those placed so far are drawn to."""
        self._node_rules = [rule for rule in NODE_RULES if rule.name not in snapshot.profile.rules_off]
        self._rules = [rule(self) for rule in RULES if rule.name not in snapshot.profile.rules_off]
        self._rules_for: dict[Shape, list[Rule]] = {}
        self._allowed: dict[tuple[object, ...], Mask] = {}
        self.awaited = {row: snapshot.nodes.hosts[row] for row in snapshot.nodes.with_nominations}
        """The nodes that pods are nominated to, by row."""

    def room(self, shape: Shape, rows: Ints) -> Ints:
        """How many such pods each row could take, were it the only one to take any."""
        return self._room(shape, rows, np.full(len(rows), PLENTY), standing=False)

    def standing_room(self, shape: Shape, rows: Ints) -> Ints:
        """`room`, before the limits that rows share through `gates`."""
        return self._room(shape, rows, np.full(len(rows), PLENTY), standing=True)

    def gates(self, shape: Shape) -> list[Gate]:
        return [gate for rule in self._active(shape) for gate in rule.gates(shape)]

    def singly(self, shape: Shape) -> bool:
        """Will the next pod settle where the others may go?"""
        return any(rule.singly(shape) for rule in self._active(shape))

    def place(self, shape: Shape, count: int, rows: Ints, *, each: Ints | int | None = None) -> Placement:
        """Fill `rows` in the order given, with at most `each` pods on any one."""
        counts = np.zeros(len(rows), np.int64)
        most = count if each is None else np.minimum(each, count)
        while count and len(rows):
            singly = self.singly(shape)
            room = self._room(shape, rows, np.minimum(most - counts, 1 if singly else count), standing=True)
            able = room.nonzero()[0]
            if not len(able):
                break
            dealt = deal(1 if singly else count, rows[able], room[able], self.gates(shape))
            taken = dealt.nonzero()[0]
            able, dealt = able[taken], dealt[taken]
            if not len(able):
                break
            self._take(shape, Placement(rows[able], dealt))
            counts[able] += dealt
            count = count - 1 if singly else 0
        used = counts.nonzero()[0]
        return Placement(rows[used], counts[used])

    def screens(self, shape: Shape) -> list[Screen] | None:
        """What a row must pass to take the next pod, once `allows` and its free resources do. None if only `place` can
        tell, as it must for any row that pods are nominated to."""
        screens: list[Screen] = []
        for rule in self._active(shape):
            if (own := rule.screens(shape)) is None:
                return None
            screens += own
        return screens

    def place_one(self, shape: Shape, row: int) -> None:
        """On a row that has passed the screens."""
        for rule in self._active(shape):
            rule.take_one(shape, row)
        self.take_one(shape.demand, shape.marks, row)

    def refusal(self, shape: Shape, row: int) -> Reason | None:
        return next((reason for _, reason in self.refusals(shape, row)), None)

    def refusals(self, shape: Shape, row: int) -> Iterator[tuple[str, Reason]]:
        """By the name of each rule that has one."""
        if shape.constraints.unknown:
            yield "unknown", Why.UNKNOWN_CONSTRAINT(shape.constraints.unknown)
        for node_rule in self._node_rules:
            if reason := node_rule.refusal(shape, self.host(row).node):
                yield node_rule.name, reason
        for rule in self._active(shape):
            if not rule.room(shape, rows_of([row]), rows_of([1]))[0]:
                yield rule.name, rule.refusal(shape, row)
            elif (ahead := self._nominated_ahead(shape, row)) and rule.minds_nominations(shape):
                with self._holding(ahead, row):
                    held = not rule.room(shape, rows_of([row]), rows_of([1]))[0]
                if held:
                    yield rule.name, Why.NOMINATED(ahead[0].key)

    @contextmanager
    def what_if(self) -> Iterator[None]:
        checkpoint = self.checkpoint()
        yield
        self.roll_back(checkpoint)

    def _active(self, shape: Shape) -> list[Rule]:
        if (rules := self._rules_for.get(shape)) is None:
            rules = self._rules_for[shape] = [rule for rule in self._rules if rule.applies(shape)]
        return rules

    def allows(self, shape: Shape) -> Mask:
        """By source row, under the rules that look at the node alone. Shapes that they treat alike share one."""
        own = shape.constraints
        key = own.selector, own.affinity, own.tolerations, own.unknown, shape.storage, shape.claims
        if (allowed := self._allowed.get(key)) is None:
            allowed = self.mask(lambda nodes: np.logical_and.reduce([r.allows(shape, nodes) for r in self._node_rules]))
            allowed = self._allowed[key] = allowed & (not own.unknown)
        return allowed

    def _room(self, shape: Shape, rows: Ints, most: Ints, *, standing: bool) -> Ints:
        rules, most = self._active(shape), most * self.allows(shape)[self.source[rows]]
        room = _by_rules(rules, shape, rows, most, standing=standing)
        # The scheduler tries a node both with and without the pods nominated to it.
        for index in np.flatnonzero(np.isin(rows, list(self.awaited)) & (room > 0)) if self.awaited else ():
            if ahead := self._nominated_ahead(shape, rows[index]):
                minding = [rule for rule in rules if rule.minds_nominations(shape)]
                with self._holding(ahead, rows[index]):
                    room[[index]] = _by_rules(minding, shape, rows[[index]], room[[index]], standing=False)
        return room

    def _take(self, shape: Shape, placement: Placement) -> None:
        for rule in self._active(shape):
            rule.take(shape, placement)
        self.take(shape.demand, shape.marks, placement)
        for term in shape.constraints.attracted[:1]:
            self.relied_on.append(term.pods)
            self.on_undo(self.relied_on.pop)

    def _nominated_ahead(self, shape: Shape, row: int) -> list[Pod]:
        nominated = self.awaited[row].nominated if row in self.awaited else {}
        return [pod for _, pod in sorted(nominated.items()) if pod.priority >= shape.priority]

    @contextmanager
    def _holding(self, pods: Sequence[Pod], row: int) -> Iterator[None]:
        """A nomination holds no devices and binds no volumes."""
        with self.what_if():
            for pod in pods:
                shape = self.snapshot.shape_of(pod)
                storage = shape.storage and Storage(exclusive=shape.storage.exclusive, disks=shape.storage.disks)
                matched = self.snapshot.census.matched_by(pod, nominated=True)
                held = replace(shape, matched=matched, storage=storage, claims=None)
                self._take(held, one_pod(row))
            yield


def _by_rules(rules: Sequence[Rule], shape: Shape, rows: Ints, room: Ints, *, standing: bool) -> Ints:
    for rule in rules:
        able = room.nonzero()[0]
        if not len(able):
            break
        most = room[able]
        room[able] = np.minimum(most, (rule.standing_room if standing else rule.room)(shape, rows[able], most))
    return room
