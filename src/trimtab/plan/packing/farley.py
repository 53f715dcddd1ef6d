"""Farley's bound: if no node carries more than r times its price in worth, no packing costs less than the pods'
whole worth over r. That holds for any worths, so it does not matter how early the search for them stopped."""

import numpy as np

from trimtab.plan.packing.knapsack import Knapsack
from trimtab.plan.packing.problem import Problem
from trimtab.state.table import Floats

_GOOD_ENOUGH = 1.0005
_SEARCHES, _WORK = 4, 3000
"""The searches' width, times the shapes."""


def farley(problem: Problem, worth: Floats) -> float:
    """Only the groups that may carry most for their price are looked at."""
    caps, width = problem.caps(problem.counts), min(max(_WORK // len(worth), 30), 300)
    ceilings = caps @ worth / problem.price
    knapsacks: dict[int, Knapsack] = {}
    ratio, searches = _GOOD_ENOUGH, _SEARCHES
    while searches and ceilings.max() > ratio:
        group = int(ceilings.argmax())
        if group in knapsacks:
            carried = knapsacks[group].most(ratio * problem.price[group], width)
            ratio, ceilings[group] = max(ratio, min(carried / problem.price[group], ceilings[group])), 0
            searches -= 1
        else:
            knapsacks[group] = Knapsack(problem.demand, problem.supply[group], caps[group], worth)
            ceilings = np.minimum(ceilings, problem.most_carried(worth, knapsacks[group].rates[None]) / problem.price)
    return float(problem.counts @ worth / max(ratio, ceilings.max()))
