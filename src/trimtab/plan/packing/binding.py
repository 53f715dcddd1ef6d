"""A model of kube-scheduler meeting new nodes one by one: each is filled from the pending pods, by priority and then
from wherever the scheduler has got to in its queue. Pods that were created together stay together in that queue.

Scoring plays no part: it chooses among nodes that have room, and no pending pod has room on an earlier one.
"""

import numpy as np

from trimtab.plan.packing.problem import Problem
from trimtab.state.table import Floats, Ints

NO_NODE = -1
_LATE = 1.3
"""What pods that are left over cost, as a multiple of their worth: a second purchase is broken up in its turn."""
_ROUNDING = 1 + 2e-6
"""Allows for single precision."""


class Binding:
    def __init__(self, problem: Problem, priority: Ints, streak: Floats, worth: Floats) -> None:
        """By shape, `streak` is how many of its pods stand together in the queue."""
        self._counts, self._dice = problem.counts.astype(np.float32), np.random.default_rng(0)
        scarce = (problem.caps(problem.counts) @ problem.demand > problem.supply).any(axis=0)
        self._demand = problem.demand.T[scarce].astype(np.float32)
        self._supply = np.vstack([problem.supply, problem.supply[:1]]).T[scarce].astype(np.float32) * _ROUNDING
        self._fits = np.column_stack([problem.fits, 0 * problem.counts]).astype(np.float32)
        self._precedence = np.unique(priority, return_inverse=True)[1][:, None] + 1
        self._streak, self._worth = 2 * streak - 1, worth
        self._alone = np.where(problem.fits > 0, problem.price, problem.price.max()).min(axis=1)
        self.steps = 0
        self._running_total = np.tri(len(worth), dtype=np.float32)

    def shortfalls(self, arrivals: Ints, first: int) -> Floats:
        """By run and number of nodes come, from `first` on: the cost of a second purchase for the pods still pending.

        `arrivals` has each run's groups in order, and ends with `NO_NODE`. All the runs advance together, and the
        arrays here have them last."""
        runs, each, turn = len(arrivals), np.arange(len(arrivals)), np.zeros(len(arrivals), np.int64)
        left = np.tile(self._counts[:, None], runs)
        free, able = self._supply[:, arrivals[:, 0]], np.minimum(self._fits[:, arrivals[:, 0]], left)
        shortfalls, last = np.zeros(arrivals.shape), (arrivals == NO_NODE).argmax(axis=1)
        tiered, streaky = self._precedence.max() > 1, self._streak.max() > 1
        while (turn < last).any():
            self.steps += 1
            lots = np.sign(able) * left
            if tiered:
                lots *= self._precedence == ((able > 0) * self._precedence).max(axis=0)
            lots, dice = self._running_total @ lots, self._dice.random((2, runs), np.float32)
            shapes = np.minimum((lots <= dice[0] * lots[-1]).sum(axis=0), len(left) - 1)
            needs, count = self._demand[:, shapes], np.minimum(able[shapes, each], 1)
            if streaky:
                room = np.floor(free / np.maximum(needs, 1e-3)).min(axis=0, initial=np.inf)
                run = np.minimum(np.ceil(dice[1] * self._streak[shapes]), np.where(room > 0, room, 1))
                count = np.minimum(able[shapes, each], np.maximum(run, 1))
            left[shapes, each] -= count
            able[shapes, each] -= count
            free -= needs * count
            for demand, rest in zip(self._demand, free, strict=True):
                able *= demand[:, None] <= np.maximum(rest, 0)
            if len(full := np.flatnonzero(~able.any(axis=0) & (turn < last))):
                turn[full] += 1
                groups, waiting = arrivals[full, turn[full]], left[:, full]
                free[:, full], able[:, full] = self._supply[:, groups], np.minimum(self._fits[:, groups], waiting)
                if turn[full].max() >= first:
                    shortfalls[full, turn[full]] = self._second_purchase(waiting.astype(np.float64))
                    if not left.any():
                        break
        return shortfalls

    def _second_purchase(self, left: Floats) -> Floats:
        """Its last node is half empty, on average."""
        largest = ((left > 0) * self._alone[:, None]).max(axis=0)
        cost: Floats = np.maximum(_LATE * self._worth @ left + largest / 2, largest)
        return cost
