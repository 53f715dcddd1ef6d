"""Counting pods by topology domain, for the rules that need it."""

import numpy as np

from trimtab.fit import labels
from trimtab.fit.board import Board
from trimtab.model.reasons import Reason, Why
from trimtab.model.topology import Mark
from trimtab.state.table import Ints, Mask


class Count:
    """The pods that bear one mark, by the domains of one label."""

    def __init__(self, board: Board, mark: Mark, key: str, counted: Mask | None = None) -> None:
        self._board = board
        self._tally = board.tally(mark)
        self.domains = board.domains(key)
        self.counted = (board.present if counted is None else counted) & (self.domains >= 0)
        """The rows whose pods count."""
        bearing = np.flatnonzero(self.counted & (self._tally > 0))
        # Two spare places at the end, which the negative numbers of rows with no domain fall on.
        self.by_domain: Ints = np.zeros(self.domains.max(initial=0) + 3, np.int64)
        np.add.at(self.by_domain, self.domains[bearing], self._tally[bearing])

    def around(self, rows: Ints) -> Ints:
        """In each row's domain. A model would bring its own pods."""
        domains = self.domains[rows]
        return self.by_domain[domains] + self._tally[rows] * (~self._board.present[rows] & (domains >= 0))


def no_topology(board: Board, key: str, row: int) -> Reason:
    return Why.NO_TOPOLOGY(key, labels.instead(key, board.host(row).node))
