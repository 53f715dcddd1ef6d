"""Topology spread. A domain may hold at most `max_skew` more matching pods than the emptiest one."""

from collections import Counter

import numpy as np

from trimtab.fit import labels
from trimtab.fit.board import PLENTY, Board
from trimtab.fit.domains import Count, no_topology
from trimtab.fit.rule import Gate, Rule
from trimtab.fit.selection import own_choice
from trimtab.fit.taints import TAINTS
from trimtab.model.pod import Shape
from trimtab.model.reasons import Reason, Why
from trimtab.model.topology import Spread
from trimtab.state.table import Ints, Mask


class _Skew:
    """One constraint as things stand, and the gate that follows it from there."""

    def __init__(self, board: Board, spread: Spread, eligible: Mask, *, grows: bool) -> None:
        self.key, self._spread, self._grows = spread.term.key, spread, grows
        self._count = count = Count(board, spread.term.pods, spread.term.key, eligible)
        self.domains = count.domains
        self._exists = np.zeros(len(count.by_domain), np.bool_)
        self._exists[count.domains[count.counted]] = True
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
            sizes, often = np.unique(self._sizes, return_counts=True)
            self._levels = Counter(dict(zip(sizes.tolist(), often.tolist(), strict=True)))
        self._levels[size] -= 1
        self._levels[size + count] += 1
        while not self._levels[self._least]:
            self._least += 1


class TopologySpread(Rule):
    name = "topology-spread"

    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self._included: dict[tuple[object, ...], Mask] = {}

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

    def refusal(self, shape: Shape, row: int) -> Reason:
        spread = next(s for s in shape.constraints.spread if not self._skew(shape, s).room(np.array([row]))[0])
        if self.board.domains(spread.term.key)[row] < 0:
            return no_topology(self.board, spread.term.key, row)
        return Why.SKEW(spread.term.key, spread.max_skew)

    def _skew(self, shape: Shape, spread: Spread) -> _Skew:
        board, constraints = self.board, shape.constraints
        choice = own_choice(constraints) if spread.honours_affinity else ()
        key = choice, constraints.tolerations if spread.honours_taints else None
        if key not in self._included:
            self._included[key] = board.mask(lambda nodes: labels.selected(choice, nodes))
            if spread.honours_taints:
                self._included[key] &= board.mask(lambda nodes: TAINTS.allows(shape, nodes))
        eligible = board.present & self._included[key][board.source]
        # A node counts only if it has the label of every constraint.
        for other in constraints.spread:
            eligible &= board.domains(other.term.key) >= 0
        return _Skew(board, spread, eligible, grows=_grows(shape, spread))


def _grows(shape: Shape, spread: Spread) -> bool:
    return spread.term.pods in shape.matched
