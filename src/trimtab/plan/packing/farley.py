"""Farley's bound: if no node carries more than r times its price in worth, no packing costs less than the pods'
whole worth over r. That holds for any worths, so it does not matter how early the column generation stopped."""

from typing import NamedTuple

import numpy as np

from trimtab.plan.packing.knapsack import Knapsack
from trimtab.plan.packing.problem import Problem
from trimtab.state.table import Floats, Ints

_GOOD_ENOUGH = 1.002


class Sweep(NamedTuple):
    bound: float
    groups: Ints
    seats: Ints
    """Nodes that carry more than they cost."""


def sweep(problem: Problem, worth: Floats, *, searches: int, width: int, tighten: bool = False) -> Sweep:
    """Search the groups that may carry most for their price. With `tighten`, only where the bound could gain by it."""
    caps = problem.caps(problem.counts)
    ceilings = np.where(caps.any(axis=1), caps @ worth / problem.price, 0)
    knapsacks: dict[int, Knapsack] = {}
    ratio, groups, seats = _GOOD_ENOUGH, list[int](), [caps[:0]]
    while searches and ceilings.max() > (floor := ratio if tighten else _GOOD_ENOUGH):
        group = int(ceilings.argmax())
        if group not in knapsacks:
            # One group's rates bound every other too, so most are never looked at.
            knapsacks[group] = Knapsack(problem.demand, problem.supply[group], caps[group], worth)
            rates = knapsacks[group].rates
            most = problem.supply @ rates + caps @ np.maximum(worth - problem.demand @ rates, 0)
            ceilings = np.minimum(ceilings, most / problem.price)
            continue
        carried, found = knapsacks[group].search(floor * problem.price[group], width)
        ratio, ceilings[group] = max(ratio, min(carried / problem.price[group], ceilings[group])), 0
        searches -= 1
        groups += [group] * len(found)
        seats.append(found)
    bound = problem.counts @ worth / max(ratio, ceilings.max())
    return Sweep(float(bound), np.array(groups, np.int64), np.concatenate(seats))
