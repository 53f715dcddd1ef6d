"""Column generation on an order. The greedy pass goes first for pods that mind each other, and last for the rest."""

from dataclasses import replace

import numpy as np

from trimtab.plan.packing.columns import Master
from trimtab.plan.packing.exact import solve_exactly
from trimtab.plan.packing.problem import Pattern, Problem, Rules
from trimtab.plan.up.greedy import Greedy
from trimtab.plan.up.order import Order, Way
from trimtab.state.table import Floats, Ints, Mask

WORK = ((24, 14, 3), (60, 14, 2), (200, 14, 1))
"""Up to so many shapes: the rounds before the dive, and at each step of it. With more, there is only greed."""


def is_within_reach(order: Order, greedy: Greedy) -> bool:
    """Where most pods mind each other, the few that do not would gain too little for the time."""
    free = greedy.sociable & (order.left > 0) & (order.fits[:, order.headroom > 0] > 0).any(axis=1)
    return 0 < int(free.sum()) <= WORK[-1][0] and int(order.coupled.sum()) <= WORK[0][0]


class Optimum:
    """`buy` solves when it is first called, and after that buys the same again."""

    def __init__(self, order: Order, greedy: Greedy) -> None:
        self._order, self._greedy = order, greedy
        self._solved: list[tuple[int, int, dict[int, int]]] | None = None

    def solved(self) -> Way:
        """`buy`, solved now and without buying. For an order that has only pods that mind nothing but room."""
        self._solved = self._solve(np.flatnonzero(self._order.left))
        return self.buy

    def buy(self) -> None:
        order, greedy, turns = self._order, self._greedy, self._greedy.turns()
        greedy.run([batch for batch in turns if not greedy.sociable[batch]])
        for batch in turns:
            order.top_up(batch)
        if self._solved is None:
            self._solved = self._solve(np.flatnonzero(greedy.sociable & (order.left > 0)))
        order.buy_all(self._solved)
        greedy.run(turns)

    def _solve(self, batches: Ints) -> list[tuple[int, int, dict[int, int]]]:
        order, headroom = self._order, self._order.headroom
        batches = batches[(order.fits[batches][:, headroom > 0] > 0).any(axis=1)]
        if not len(batches):
            return []
        needs_devices = order.wants_devices[batches]
        problem = order.problem(batches, order.left)
        problem = replace(problem, fits=_thrifty(problem, needs_devices, order.plain, headroom > 0))
        guess, margin = 2 * _one_type_for_each_shape(problem), min(int(problem.counts.sum()), 100)
        weights, room = order.limits.shared(order.bought, guess, margin)
        # A cheaper group stands in for another only if it cannot run out, and takes no more of any limit.
        plentiful = headroom >= problem.caps(problem.counts).astype(bool) @ problem.counts
        groups = problem.contenders(plentiful, order.plain.astype(np.int64), -weights.T)
        scarce = np.flatnonzero(~plentiful[groups])
        rules = Rules(
            weights=np.vstack([weights[:, groups], np.eye(len(groups), dtype=np.int64)[scarce]]),
            room=np.concatenate([room, headroom[groups[scarce]]]),
            priority=order.priority[batches],
            needs_devices=needs_devices,
            has_devices=~order.plain[groups],
        )
        problem = problem.among(groups)
        order.worth[batches], purchase = solve_exactly(problem, rules) or _generate_columns(problem, rules)
        order.solved_for[batches] = True
        # The most urgent first, should this loop not be allowed all of it.
        purchase.sort(key=lambda each: -rules.priority[each[1][1] > 0].max())
        return [(int(groups[pattern[0]]), nodes, _seats(batches, pattern)) for nodes, pattern in purchase]


def _generate_columns(problem: Problem, rules: Rules) -> tuple[Floats, list[tuple[int, Pattern]]]:
    master = Master(problem, rules)
    before, during = next(rounds for most, *rounds in WORK if len(problem.counts) <= most)
    return master.explore(before), list(master.dive(during))


def _one_type_for_each_shape(problem: Problem) -> Ints:
    """By group. No better purchase is likely to be much larger."""
    nodes = -(-problem.counts[:, None] // np.maximum(problem.fits, 1))
    best = np.where(problem.fits > 0, nodes * problem.price, np.inf).argmin(axis=1)
    return np.bincount(best, nodes[np.arange(len(best)), best], len(problem.price)).astype(np.int64)


def _thrifty(problem: Problem, needs_devices: Mask, plain: Mask, growable: Mask) -> Ints:
    """Pods that need no accelerator may ride along on one, unless it is so cheap that they would buy it themselves."""
    fits = problem.fits * growable
    each = np.where(fits > 0, problem.price / np.maximum(fits, 1), np.inf)
    elsewhere = np.where(plain, each, np.inf).min(axis=1, keepdims=True)
    tempted = ~needs_devices[:, None] & ~plain & (each < elsewhere) & np.isfinite(elsewhere)
    allowed: Ints = fits * ~tempted
    return allowed


def _seats(batches: Ints, pattern: Pattern) -> dict[int, int]:
    return {int(batches[shape]): int(pattern[1][shape]) for shape in np.flatnonzero(pattern[1])}
