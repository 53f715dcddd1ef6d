"""Claims that wait for their pod: each needs a free volume that the node can reach, or one made there."""

import numpy as np

from trimtab.fit import labels
from trimtab.fit.board import Board, Placement
from trimtab.fit.rule import Rule
from trimtab.model.node import ZONE
from trimtab.model.pod import Shape
from trimtab.model.reasons import Reason, Why
from trimtab.model.storage import Terms, Unbound
from trimtab.state.table import Ints, Mask


class VolumeProvisioning(Rule):
    name = "volume-provisioning"

    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self._reach: dict[Terms, Mask] = {}
        self._bound: set[str] = set()
        self._homes: dict[str, int] = {}
        """The row that each shared claim's first pod went to."""

    def applies(self, shape: Shape) -> bool:
        return bool(_claims(shape))

    def room(self, shape: Shape, rows: Ints, most: Ints) -> Ints:
        sources = self.board.source[rows]
        zones, made = self.board.domains(ZONE), np.ones(len(rows), np.bool_)
        for claim in _claims(shape):
            if claim.shared in self._homes:
                most = most * (zones[rows] == zones[self._homes[claim.shared]])
            else:
                made &= self._reaches(claim.provisioned)[sources]
        room: Ints = most * made
        near_one = np.zeros(len(rows), np.bool_)
        for claim in self._open(shape):
            for volume in claim.volumes:
                near_one |= self._reaches(volume.terms)[sources]
        for index in np.flatnonzero(near_one & (room < most)).tolist():
            bound = set(self._bound)
            while room[index] < most[index] and (chosen := self._bind(shape, sources[index], bound)) is not None:
                bound |= chosen
                room[index] += 1
        return room

    def refusal(self, shape: Shape, row: int) -> Reason:
        return Why.NO_VOLUME()

    def singly(self, shape: Shape) -> bool:
        return any(c.shared or any(v.key not in self._bound for v in c.volumes) for c in self._open(shape))

    def take(self, shape: Shape, placement: Placement) -> None:
        if self.singly(shape):
            chosen = self._bind(shape, self.board.source[placement.rows[0]], self._bound) or set()
            self._bound |= chosen
            fresh = {claim.shared for claim in self._open(shape) if claim.shared}
            self._homes |= dict.fromkeys(fresh, int(placement.rows[0]))
            self.board.on_undo(lambda: self._bound.difference_update(chosen))
            self.board.on_undo(lambda: [self._homes.pop(name) for name in fresh])

    def _open(self, shape: Shape) -> list[Unbound]:
        return [claim for claim in _claims(shape) if claim.shared not in self._homes]

    def _bind(self, shape: Shape, source: int, bound: set[str]) -> set[str] | None:
        """The free volumes that one pod would get, or None if a claim would get nothing."""
        chosen: set[str] = set()
        for claim in self._open(shape):
            free = (each for each in claim.volumes if each.key not in bound and each.key not in chosen)
            if volume := next((each for each in free if self._reaches(each.terms)[source]), None):
                chosen.add(volume.key)
            elif not self._reaches(claim.provisioned)[source]:
                return None
        return chosen

    def _reaches(self, terms: Terms) -> Mask:
        if terms not in self._reach:
            self._reach[terms] = self.board.mask(lambda nodes: labels.selected([terms], nodes))
        return self._reach[terms]


def _claims(shape: Shape) -> tuple[Unbound, ...]:
    return shape.storage.unbound if shape.storage else ()
