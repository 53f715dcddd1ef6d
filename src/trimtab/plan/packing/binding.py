"""A model of kube-scheduler meeting new nodes one by one: each is filled from the pending pods, by priority and then at
random. A pod that fails goes to the back of the queue, so on a real control plane that predicts better than age does.

Scoring plays no part: it chooses among nodes that have room, and no pending pod has room on an earlier one.
"""

from collections.abc import Iterator

import numpy as np

from trimtab.plan.packing.problem import Problem
from trimtab.state.table import Floats, Ints

_NO_NODE = -1
_LATE = 1.2
"""What a pod that is left over costs, as a multiple of its worth: a second purchase is broken up in its turn."""
_NEIGHBOURS, _QUICK_RUNS, _CAREFUL_RUNS = 15, 3, 12


class Binding:
    """A purchase here is a number of nodes for each group."""

    def __init__(self, problem: Problem, priority: Ints, worth: Floats) -> None:
        self._problem, self._worth, self._dice = problem, worth, np.random.default_rng(0)
        self._alone = np.where(problem.fits > 0, problem.price, problem.price.max()).min(axis=1)
        self._precedence = np.unique(priority, return_inverse=True)[1] + 1

    def costs(self, purchases: Ints, runs: int = _CAREFUL_RUNS) -> Floats:
        """Of each purchase and what must follow it, on average over random orders of arrival."""
        arrivals = np.full((len(purchases), runs, purchases.sum(axis=1).max() + 1), _NO_NODE)
        for index, purchase in enumerate(purchases):
            nodes = np.repeat(np.arange(len(purchase)), purchase)
            arrivals[index, :, : len(nodes)] = self._dice.permuted(np.tile(nodes, (runs, 1)), axis=1)
        left = self._left_over(arrivals.reshape(len(purchases) * runs, -1))
        # Its last node is half empty, on average.
        late = _LATE * left @ self._worth + ((left > 0) * self._alone).max(axis=1) / 2
        costs: Floats = purchases @ self._problem.price + late.reshape(-1, runs).mean(axis=1)
        return costs

    def improved(self, purchase: Ints, kinds: Ints, rounds: int) -> Ints:
        """A local search, which trades nodes only for others of the same kind."""
        for turn in range(rounds):
            nearby = [*self._uniform(purchase, kinds)] if turn == 0 else []
            nearby += [self._neighbour(purchase, kinds) for _ in range(_NEIGHBOURS - len(nearby))]
            purchases = np.array([purchase, *nearby])
            purchase = purchases[self.costs(purchases, _QUICK_RUNS).argmin()]
        return purchase

    def _uniform(self, purchase: Ints, kinds: Ints) -> Iterator[Ints]:
        """Nodes of one type bind alike in any order. These are the types that the pods' totals suit best."""
        problem = self._problem
        for kind in np.unique(kinds[purchase > 0]):
            own = purchase * (kinds == kind)
            carried = problem.counts * (problem.fits[:, own > 0] > 0).any(axis=1)
            need = np.minimum(own @ problem.supply, carried @ problem.demand)
            nodes = np.ceil((need / np.maximum(problem.supply, 1e-9)).max(axis=1))
            cost = np.where(
                kinds == kind, nodes * problem.price + (problem.fits == 0).T @ (carried * self._worth), np.inf
            )
            for group in np.argsort(cost, kind="stable")[:5]:
                if cost[group] < 2 * own @ problem.price:
                    yield purchase - own + int(nodes[group]) * (np.arange(len(purchase)) == group)

    def _neighbour(self, purchase: Ints, kinds: Ints) -> Ints:
        dice, price, new = self._dice, self._problem.price, purchase.copy()
        group = dice.choice(len(new), p=new * price / (new @ price))
        some = int(np.ceil(new[group] * dice.random() ** 2))
        if dice.random() < 0.3:
            new[group] += 1 + some // 10
            return new
        others = np.flatnonzero((kinds == kinds[group]) & ((new > 0) | (dice.random() < 0.5)))
        other = dice.choice(others)
        new[group] -= some
        new[other] += max(int(some * price[group] / price[other] + dice.random()), 1)
        return new if new.sum() <= self._problem.counts.sum() else purchase

    def _left_over(self, arrivals: Ints) -> Ints:
        """By run and shape. All the runs advance together, a pod or a node at a time."""
        problem, each = self._problem, np.arange(len(arrivals))
        left = np.tile(problem.counts, (len(arrivals), 1))
        supply = np.vstack([problem.supply, problem.supply[:1]])
        fits = np.vstack([problem.fits.T, np.zeros_like(problem.counts)])
        tiered = self._precedence.max() > 1
        turn = np.zeros(len(arrivals), np.int64)
        free, caps = supply[arrivals[:, 0]], fits[arrivals[:, 0]]
        while (groups := arrivals[each, turn]).max() != _NO_NODE:
            able = (caps > 0) & (left > 0)
            for resource in range(free.shape[1]):
                able &= problem.demand[:, resource] <= free[:, resource, None]
            if tiered:
                able &= self._precedence == (able * self._precedence).max(axis=1, keepdims=True)
            lots = (able * left).cumsum(axis=1)
            runs = np.flatnonzero(lots[:, -1])
            shapes = (lots > self._dice.random((len(lots), 1)) * lots[:, -1:]).argmax(axis=1)[runs]
            left[runs, shapes] -= 1
            caps[runs, shapes] -= 1
            free[runs] -= problem.demand[shapes]
            full = np.flatnonzero((lots[:, -1] == 0) & (groups != _NO_NODE))
            turn[full] += 1
            free[full], caps[full] = supply[arrivals[full, turn[full]]], fits[arrivals[full, turn[full]]]
        return left
