"""Counting pods by topology domain, for the rules that need it."""

import numpy as np

from trimtab.fit import labels
from trimtab.fit.board import Board
from trimtab.model.reasons import Reason, Why
from trimtab.model.topology import Mark
from trimtab.state.table import Ints, Mask


class Count:
    """The pods that bear one mark, by the domains of one label."""

    def __init__(self, board: Board, mark: Mark, key: str, eligible: Mask | None = None) -> None:
        """Pods count if their row is present and `eligible`."""
        self._board, self._bearers = board, board.bearers(mark)
        self.domains = board.domains(key)
        rows, counts = self._bearers
        counted = board.present[rows] if eligible is None else board.present[rows] & eligible[rows]
        self.by_domain: Ints = np.zeros(board.domain_count(key) + 2, np.int64)
        np.add.at(self.by_domain, self.domains[rows], counts * counted)
        self.by_domain[-2:] = 0  # Two spare places, which the negative numbers of rows with no domain fall on.

    def is_clear(self, row: int) -> bool:
        """Has the domain of this row, which is present, none of the pods?"""
        return not self.by_domain.item(self.domains.item(row))

    def around(self, rows: Ints) -> Ints:
        """In each row's domain. A model would bring its own pods."""
        domains = self.domains[rows]
        absent = ~self._board.present[rows] & (domains >= 0)
        own = self._bearers.by_row(len(self.domains))[rows] * absent if absent.any() else 0
        return self.by_domain[domains] + own


def no_topology(board: Board, key: str, row: int) -> Reason:
    return Why.NO_TOPOLOGY(key, labels.instead(key, board.host(row).node))
