"""Required pod affinity."""

import numpy as np

from trimtab.fit.board import UNCERTAIN
from trimtab.fit.domains import Count, no_topology
from trimtab.fit.rule import Rule
from trimtab.model.pod import Shape
from trimtab.model.reasons import Reason, Why
from trimtab.state.table import Ints


class PodAffinity(Rule):
    name = "pod-affinity"

    def applies(self, shape: Shape) -> bool:
        return bool(shape.constraints.attracted)

    def room(self, shape: Shape, rows: Ints, most: Ints) -> Ints:
        counts = self._counts(shape)
        if self._is_first(shape, counts):
            # It may go anywhere that has the labels, whichever values they turn out to have.
            allowed = [(c.domains[rows] >= 0) | (c.domains[rows] == UNCERTAIN) for c in counts]
        else:
            allowed = [count.around(rows) > 0 for count in counts]
        return np.where(np.all(allowed, axis=0), most, 0)

    def refusal(self, shape: Shape, row: int) -> Reason:
        pairs = list(zip(shape.constraints.attracted, self._counts(shape), strict=True))
        if lacking := [term.key for term, count in pairs if count.domains[row] < 0]:
            return no_topology(self.board, lacking[0], row)
        return Why.NOT_ATTRACTED(next(term.key for term, count in pairs if not count.around(np.array([row]))[0]))

    def singly(self, shape: Shape) -> bool:
        return self._is_first(shape, self._counts(shape))

    def _counts(self, shape: Shape) -> list[Count]:
        return [Count(self.board, term.pods, term.key) for term in shape.constraints.attracted]

    def _is_first(self, shape: Shape, counts: list[Count]) -> bool:
        """The first pod of a set that is drawn to itself has nobody to wait for."""
        return shape.constraints.attracted[0].pods in shape.matched and not any(c.by_domain.any() for c in counts)
