"""The search for a purchase that holds up when the scheduler binds in an order of its own.

A purchase here is a number of nodes for each group. Its trial goes on with more nodes of its main group until every pod
is bound, so one trial tells how many of those it needs, and the search has only to find the mix.
"""

from collections.abc import Iterator

import numpy as np

from trimtab.plan.packing.binding import NO_NODE, Binding
from trimtab.plan.packing.problem import Problem, Rules
from trimtab.state.table import Floats, Ints

_DELAY = 0.04
"""The share of a purchase's cost that is worth paying to spare its pods the wait for a second one."""
_MOST_STEPS, _MOST_ROUNDS = 700, 12
"""No round of the search begins after so many steps of the model."""
_CHOOSINESS = 12
_RUNS, _RIVALS, _UNIFORM, _FINALISTS = 192, 24, 10, 4


class Search:
    def __init__(self, problem: Problem, rules: Rules, binding: Binding, worth: Floats) -> None:
        self._problem, self._rules, self._binding, self._worth = problem, rules, binding, worth
        self._plain = ~rules.has_devices
        self._dice, self._able = np.random.default_rng(0), problem.fits.T > 0
        carried = self._able * problem.counts
        self._nodes = (carried @ problem.demand / np.maximum(problem.supply, 1)).max(axis=1)
        """By group: how many would hold all the pods that fit it, if those could be poured."""
        value = carried @ worth / np.maximum(self._nodes * problem.price, 1e-12)
        self._appeal = (value / value.max()) ** _CHOOSINESS + 1e-9

    def costs(self, purchases: Ints, runs: int = _RUNS) -> Floats:
        """Of each purchase and what must follow it, on average over orders of arrival."""
        return self._tried(purchases, runs, np.zeros_like(purchases))[1]

    def finalists(self, tight: Ints) -> Ints:
        purchases = np.array([tight, *self._uniform(tight)])
        for _ in range(min(_MOST_ROUNDS, 1 + self._problem.counts.sum() // 4)):
            purchases, costs = self._resized(np.unique(purchases, axis=0))
            best = purchases[np.argsort(costs, kind="stable")[:_FINALISTS]]
            if self._binding.steps > _MOST_STEPS:
                break
            parents = best[(len(best) * self._dice.random(_RIVALS - len(best)) ** 2).astype(np.int64)]
            purchases = np.array([*best, *map(self._neighbour, parents)])
        return np.unique(np.vstack([best, best[:2] + self._main(best[:2])]), axis=0)

    def _main(self, purchases: Ints) -> Ints:
        """One node of the group that each spends most on."""
        main: Ints = np.eye(purchases.shape[1], dtype=np.int64)[(purchases * self._problem.price).argmax(axis=1)]
        return main

    def _resized(self, purchases: Ints) -> tuple[Ints, Floats]:
        main = self._main(purchases)
        return self._tried(purchases - main * (purchases // 8), _RUNS, main * (1 + purchases // 2))

    def _tried(self, purchases: Ints, runs: int, more: Ints) -> tuple[Ints, Floats]:
        """Each purchase with the best number of the `more` nodes, which are of one group; and its cost. That is
        infinite if it breaks a limit, or has no node for some shape."""
        price, runs = self._problem.price, max(runs // len(purchases), 1)
        sizes, extra, main = purchases.sum(axis=1), more.sum(axis=1), more.argmax(axis=1)
        arrivals = np.full((len(purchases), runs, (sizes + extra).max() + 1), NO_NODE)
        for index, (purchase, size) in enumerate(zip(purchases, sizes, strict=True)):
            nodes = np.repeat(np.arange(len(purchase)), purchase)
            arrivals[index, :, :size] = self._dice.permuted(np.tile(nodes, (runs, 1)), axis=1)
            arrivals[index, :, size : size + extra[index]] = main[index]
        late = self._binding.shortfalls(arrivals.reshape(len(purchases) * runs, -1), sizes.min())
        late += (late > 0) * _DELAY * (self._problem.counts @ self._worth)
        added = np.arange(arrivals.shape[2]) - sizes[:, None]
        costs = (purchases @ price)[:, None] + added * price[main, None] + late.reshape(arrivals.shape).mean(axis=1)
        weights = self._rules.weights.T
        room = self._rules.room - purchases @ weights
        most = np.where(weights[main] > 0, room // np.maximum(weights[main], 1), extra[:, None]).min(axis=1)
        costs[(added < 0) | (added > np.minimum(most, extra)[:, None])] = np.inf
        costs[(room < 0).any(axis=1) | ~((purchases + more) @ self._able).all(axis=1)] = np.inf
        return purchases + np.sign(more) * np.maximum(costs.argmin(axis=1) - sizes, 0)[:, None], costs.min(axis=1)

    def _uniform(self, tight: Ints) -> Iterator[Ints]:
        """Nodes of one type bind alike in any order. These are the types that the pods' totals suit best. Pods that do
        not fit the type keep their nodes."""
        problem, able, nodes = self._problem, self._able, np.ceil(self._nodes).astype(np.int64)
        alone = np.where(able.T, problem.price, np.inf)
        costs = nodes * problem.price + ~able @ (problem.counts * np.maximum(1.3 * self._worth, alone.min(axis=1)))
        for group in np.argsort(costs, kind="stable")[:_UNIFORM]:
            purchase = np.bincount(alone.argmin(axis=1), problem.counts * ~able[group], len(tight)).astype(np.int64)
            purchase[group] = nodes[group]
            if 0 < purchase.sum() <= 2 * tight.sum() + 10:
                yield purchase

    def _neighbour(self, purchase: Ints) -> Ints:
        dice, price, new = self._dice, self._problem.price, purchase.copy()
        group = dice.choice(np.flatnonzero(new))
        some = int(np.ceil(new[group] * dice.random() ** 2))
        new[group] -= some
        if dice.random() < 0.8 or not new.any():
            odds = self._appeal * (self._plain | ~self._plain[group]) * (price < 1.5 * some * price[group])
            odds *= price**0.5
            other = dice.choice(len(odds), p=odds / odds.sum())
            new[other] += max(int(some * price[group] / price[other] * dice.random() ** 0.3 + dice.random()), 1)
        return new if new.sum() <= self._problem.counts.sum() else purchase
