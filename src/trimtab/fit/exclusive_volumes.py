"""Volumes that one pod has to itself: a ReadWriteOncePod claim anywhere, and a disk named in a pod on its node."""

import numpy as np

from trimtab.fit.rule import Rule
from trimtab.model.pod import Shape
from trimtab.model.reasons import Reason, Why
from trimtab.model.topology import Uses
from trimtab.state.table import Ints


class ExclusiveVolumes(Rule):
    name = "read-write-once-pod"

    def applies(self, shape: Shape) -> bool:
        return bool(_claims(shape) or shape.constraints.disks)

    def room(self, shape: Shape, rows: Ints, most: Ints) -> Ints:
        room = np.full(len(rows), 0 if self._held_claim(shape) else 1)
        for disk in shape.constraints.disks:
            room[self.board.tally(disk.mark)[rows] > 0] = 0
        return room

    def refusal(self, shape: Shape, row: int) -> Reason:
        claim = self._held_claim(shape)
        return Why.VOLUME_IN_USE(f"ReadWriteOncePod claim {claim}" if claim else "disk on that node")

    def minds_nominations(self, shape: Shape) -> bool:
        # With no disk to check and no holder among the bound pods, the scheduler skips the plugin.
        return bool(shape.constraints.disks)

    def singly(self, shape: Shape) -> bool:
        return bool(_claims(shape))

    def _held_claim(self, shape: Shape) -> str:
        return next((name for name in _claims(shape) if self.board.tally(Uses(name))[self.board.present].any()), "")


def _claims(shape: Shape) -> tuple[str, ...]:
    return shape.storage.exclusive if shape.storage else ()
