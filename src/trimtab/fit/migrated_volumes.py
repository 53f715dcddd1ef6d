"""Volumes written for an in-tree plugin. On a node that has moved to its CSI driver, the scheduler reads their
node affinity in that driver's labels."""

import numpy as np

from trimtab.fit import labels
from trimtab.fit.rule import Rule
from trimtab.model.pod import Shape
from trimtab.model.reasons import Reason, Why
from trimtab.model.storage import Terms
from trimtab.state.host import Model
from trimtab.state.table import Ints


class MigratedVolumes(Rule):
    name = "migrated-volume-affinity"

    def applies(self, shape: Shape) -> bool:
        return bool(shape.storage and shape.storage.in_tree)

    def room(self, shape: Shape, rows: Ints, most: Ints) -> Ints:
        sources, back = np.unique(self.board.source[rows], return_inverse=True)
        unmet = [labels.unmet(self._wanted(shape, row), self.board.hosts[row].node) for row in sources.tolist()]
        return np.where(np.array([each is None for each in unmet])[back], most, 0)

    def refusal(self, shape: Shape, row: int) -> Reason:
        node = self.board.host(row).node
        unmet = labels.unmet(self._wanted(shape, row), node)
        return Why.VOLUME_AFFINITY(unmet, labels.instead(unmet.key if unmet else "", node))

    def _wanted(self, shape: Shape, row: int) -> list[Terms]:
        host = self.board.host(row)
        limits = self.board.snapshot.volumes.limits.get(host.node.key)
        migrated = isinstance(host, Model) or bool(limits and limits.migrated)
        return [after if migrated else before for before, after in shape.storage.in_tree] if shape.storage else []
