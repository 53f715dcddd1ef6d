"""Trying a removal out: the node is taken from the trial, and each of its pods is given a place on one that stays."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from trimtab.fit.board import rows_of
from trimtab.fit.trial import Trial
from trimtab.model.memory import Unmovable
from trimtab.model.plan import Move
from trimtab.model.pod import Pod, Shape
from trimtab.model.quantity import CPU, MEMORY
from trimtab.model.reasons import Reason, Why
from trimtab.model.topology import PodSelector
from trimtab.plan.down.destinations import Destinations
from trimtab.plan.headroom.spare import Spare
from trimtab.plan.nodes.members import Member
from trimtab.plan.outlook import Outlook
from trimtab.plan.up.coupling import is_coupled


class Mover:
    def __init__(
        self, outlook: Outlook, trial: Trial, spare: Spare, candidates: Sequence[Member], needed: dict[str, Reason]
    ) -> None:
        """`candidates` has the first to go first. Nodes that are given pods are added to `needed`."""
        self._snapshot, self._fleet, self._memory = outlook.snapshot, outlook.fleet, outlook.memory
        self._policy, self._now = outlook.policy, outlook.now
        self._trial, self._spare, self._needed = trial, spare, needed
        self._uprooted: set[PodSelector] = set()
        """What the pods that have been moved match."""
        self.unmovable: dict[str, Unmovable] = {}

        # Pods go to nodes that stay anyway, and then to the candidates least likely to go.
        first, last = self._fleet.usable, [member.row for member in reversed(candidates) if member.usable]
        self._usable = int(first.sum())
        first[[*last, *outlook.evacuations]] = False
        self._destinations = Destinations(trial, np.concatenate([np.flatnonzero(first), rows_of(last)]))

    def move_unless_just_tried(self, member: Member, pods: Sequence[Pod]) -> list[Move] | Reason:
        """A failure stands for a while, unless the node's pods or the number of nodes have changed."""
        keys, last = tuple(pod.key for pod in pods), self._memory.unmovable.get(member.name)
        if not (last and self._now < last.until and (last.pods, last.nodes) == (keys, self._usable)):
            moves = self.move(member, pods)
            if not isinstance(moves, Reason):
                return moves
            last = Unmovable(moves, keys, self._usable, self._now + self._policy.unremovable_node_recheck_timeout)
        self.unmovable[member.name] = last
        return last.reason

    def tie(self, pods: Sequence[Pod]) -> Reason | None:
        """Removals run in any order, so no pod's place may depend on a pod that another removal moves."""
        relied_on = set(self._trial.relied_on)
        for pod in pods if relied_on else [pod for pod in pods if pod.shape.constraints.attracted]:
            drawn_to = {term.pods for term in pod.shape.constraints.attracted}
            if drawn_to & self._uprooted or relied_on.intersection(self._snapshot.census.matched_by(pod)):
                return Why.TIED(pod.key)
        return None

    def move(self, member: Member, pods: Sequence[Pod]) -> list[Move] | Reason:
        """Take the node away and place all its pods elsewhere, or leave things as they were."""
        alike: dict[Shape, list[Pod]] = defaultdict(list)
        for pod in sorted(pods, key=_size, reverse=True):
            alike[self._snapshot.shape_of(pod)].append(pod)
        checkpoint = self._trial.checkpoint()
        self._trial.remove_node(member.row)
        moves, homeless = self._rehouse(alike)
        if reason := self._doubt(alike) or (Why.NO_PLACE(homeless.key) if homeless else self._spare.objection()):
            self._trial.roll_back(checkpoint)
            return reason
        self._uprooted.update(*(shape.matched for shape in alike))
        destination = Why.DESTINATION(member.name)
        for move in moves:
            self._needed.setdefault(move.to, destination)
        return moves

    def _rehouse(self, waiting: Mapping[Shape, list[Pod]]) -> tuple[list[Move], Pod | None]:
        """The moves, and the first pod that is left without a place."""
        moves: list[Move] = []
        members = self._fleet.members
        while waiting:
            left, before = {}, len(moves)
            for shape, pods in waiting.items():
                rows = self._spare.move(shape, len(pods), self._destinations)
                for pod, row in zip(pods, rows, strict=False):
                    moves.append(Move(pod.key, members[row].name))
                if len(rows) < len(pods):
                    left[shape] = pods[len(rows) :]
                    # A coupled pod gets another round, as it may have had to wait for one that it is drawn to.
                    if not is_coupled(shape):
                        return moves, next(iter(left.values()))[0]
            if len(moves) == before:
                return moves, next(iter(left.values()))[0]
            waiting = left
        return moves, None

    def _doubt(self, alike: Mapping[Shape, list[Pod]]) -> Reason | None:
        """An error on any one node makes the scheduler give up on a pod, however well the others would do."""
        for shape, pods in alike.items():
            if doubt := shape.constraints.unknown or self._trial.doubts.get(shape):
                return Why.IMMOVABLE(pods[0].key, doubt)
        return None


def _size(pod: Pod) -> tuple[int, int]:
    return pod.shape.demand.get(CPU, 0), pod.shape.demand.get(MEMORY, 0)
