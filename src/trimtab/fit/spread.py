"""Topology spread. A domain may hold at most `max_skew` more matching pods than the emptiest one."""

from collections import Counter

import numpy as np

from trimtab.fit import labels
from trimtab.fit.board import PLENTY, Board
from trimtab.fit.domains import Count, no_topology
from trimtab.fit.rule import Gate, Rule, Screen
from trimtab.fit.selection import own_choice
from trimtab.fit.taints import TAINTS
from trimtab.model.node import HOSTNAME
from trimtab.model.pod import Shape
from trimtab.model.reasons import Reason, Why
from trimtab.model.topology import Spread
from trimtab.state.table import Ints, Mask


class _Eligible:
    """The rows that one constraint counts while they are present. It holds until nodes are added."""

    def __init__(self, board: Board, key: str, rows: Mask) -> None:
        self._board, self._key, self.rows, self.domains = board, key, rows, board.domains(key)
        nodes = rows.copy()
        nodes[board.first_model : len(board.hosts)] = False
        self._nodes = np.flatnonzero(nodes)
        self._witnesses: Ints | None = None
        """A row in each domain that has any. While they are all present, no domain has come or gone."""
        self._existing: Mask

    def existing(self) -> Mask:
        """By domain, with `Count`'s two spare places."""
        present = self._board.present
        if self._witnesses is None or not present[self._witnesses].all():
            here = present[self._nodes]
            witnesses = np.full(self._board.domain_count(self._key) + 2, -1)
            for rows in (self._nodes[~here], self._nodes[here]):
                witnesses[self.domains[rows]] = rows
            self._existing = (witnesses >= 0) & present[witnesses]
            # A domain whose nodes are all absent may be back at the next roll-back.
            self._witnesses = witnesses[witnesses >= 0] if self._existing.sum() == (witnesses >= 0).sum() else None
        return self._existing


class _Skew:
    """One constraint as things stand, and the gate that follows it from there."""

    def __init__(self, board: Board, spread: Spread, eligible: _Eligible, *, grows: bool) -> None:
        self.key, self._spread, self._grows = spread.term.key, spread, grows
        self._count = count = Count(board, spread.term.pods, spread.term.key, eligible.rows)
        self.domains = count.domains
        self._exists = eligible.existing()
        self._sizes = count.by_domain[self._exists]
        self._too_few = len(self._sizes) < spread.min_domains
        self.lacking = max(spread.min_domains - len(self._sizes), 0) if spread.min_domains > 1 else 0
        self._least = 0 if self._too_few else int(self._sizes.min())
        self._levels: Counter[int] | None = None

    def room(self, rows: Ints) -> Ints:
        spread, domains, here = self._spread, self.domains[rows], self._count.around(rows)
        least, second = np.partition(np.append(self._sizes, [PLENTY, PLENTY]), 1)[:2]
        exists = self._exists[domains]
        others: Ints = least + (second - least) * (exists & (here == least))
        others[len(self._sizes) + ~exists < spread.min_domains] = 0
        slack = others + spread.max_skew - here
        room = np.maximum(slack, 0) if self._grows else np.where(slack >= spread.selects_self, PLENTY, 0)
        return np.where(domains >= 0, room, 0)

    def allowance(self, domain: int) -> int:
        return self._least + self._spread.max_skew - self._count.by_domain.item(domain) if domain >= 0 else 0

    def admits(self, row: int) -> bool:
        return self.allowance(self.domains.item(row)) > 0

    def allowances(self, rows: Ints) -> Ints:
        return self.room(rows)

    def has(self, domain: int) -> bool:
        return bool(self._exists[domain])

    def admit(self, domain: int, count: int) -> None:
        size = self._count.by_domain.item(domain)
        self._count.by_domain[domain] = size + count
        if self._too_few or not self._exists[domain]:
            return
        if self._levels is None:
            self._levels = Counter(self._sizes.tolist())
        self._levels[size] -= 1
        self._levels[size + count] += 1
        while not self._levels[self._least]:
            self._least += 1


class TopologySpread(Rule):
    name = "topology-spread"

    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self._included: dict[tuple[object, ...], Mask] = {}
        self._eligible: dict[tuple[object, ...], _Eligible] = {}

    def applies(self, shape: Shape) -> bool:
        return bool(shape.constraints.spread)

    def room(self, shape: Shape, rows: Ints, most: Ints) -> Ints:
        for spread in shape.constraints.spread:
            most = np.minimum(most, self._skew(shape, spread).room(rows))
        return most

    def standing_room(self, shape: Shape, rows: Ints, most: Ints) -> Ints:
        for spread in shape.constraints.spread:
            if not _grows(shape, spread):
                most = np.minimum(most, self._skew(shape, spread).room(rows))
        return most

    def gates(self, shape: Shape) -> list[Gate]:
        return [self._skew(shape, spread) for spread in shape.constraints.spread if _grows(shape, spread)]

    def screens(self, shape: Shape) -> list[Screen] | None:
        spreads = shape.constraints.spread
        if any(each.term.key == HOSTNAME or not _grows(shape, each) for each in spreads):
            return None
        return [self._skew(shape, each).admits for each in spreads]

    def refusal(self, shape: Shape, row: int) -> Reason:
        spread = next(s for s in shape.constraints.spread if not self._skew(shape, s).room(np.array([row]))[0])
        if self.board.domains(spread.term.key)[row] < 0:
            return no_topology(self.board, spread.term.key, row)
        return Why.SKEW(spread.term.key, spread.max_skew)

    def _skew(self, shape: Shape, spread: Spread) -> _Skew:
        return _Skew(self.board, spread, self._eligible_for(shape, spread), grows=_grows(shape, spread))

    def _eligible_for(self, shape: Shape, spread: Spread) -> _Eligible:
        board, constraints = self.board, shape.constraints
        choice = own_choice(constraints) if spread.honours_affinity else ()
        policies = choice, constraints.tolerations if spread.honours_taints else None
        keys = tuple(each.term.key for each in constraints.spread)
        known = self._eligible.get((policies, keys, spread.term.key))
        if known and known.domains is board.domains(spread.term.key):
            return known
        if policies not in self._included:
            self._included[policies] = board.mask(lambda nodes: labels.selected(choice, nodes))
            if spread.honours_taints:
                self._included[policies] &= board.mask(lambda nodes: TAINTS.allows(shape, nodes))
        rows = self._included[policies][board.source]
        for key in keys:  # A node counts only if it has the label of every constraint.
            rows &= board.domains(key) >= 0
        known = self._eligible[policies, keys, spread.term.key] = _Eligible(board, spread.term.key, rows)
        return known


def _grows(shape: Shape, spread: Spread) -> bool:
    return spread.term.pods in shape.matched
