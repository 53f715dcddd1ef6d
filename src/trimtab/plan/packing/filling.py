"""Finding valuable nodes: a randomised greedy fill of hundreds at once."""

import numpy as np

from trimtab.plan.packing.problem import Problem, room
from trimtab.state.table import Floats, Ints

_ROUNDS = 12


def fill(problem: Problem, groups: Ints, firsts: Ints, worth: Floats, dice: np.random.Generator) -> Ints:
    """The seats of one node for each entry of `groups`, begun with that entry of `firsts` if it fits."""
    demand, free, caps = problem.demand, problem.supply[groups], problem.caps(problem.counts)[groups]
    seats, each = np.zeros_like(caps), np.arange(len(groups))
    # Each node has its own tastes: what it thinks pods are worth, which it shuns, and whether it minds their size.
    liking = (worth + 1e-9) * (1 + dice.random((len(groups), 1)) ** 2 * 0.5 * dice.random(caps.shape))
    liking *= np.where(dice.random(caps.shape) < dice.random((len(groups), 1)) * 0.7, 1e-3, 1)
    indifference = dice.random((len(groups), 1)) ** 3
    for turn in range(_ROUNDS):
        able = seats < caps
        for resource in range(demand.shape[1]):
            able &= demand[:, resource] <= free[:, resource, None]
        if not able.any():
            break
        size = (1 / np.maximum(free, 1)) @ demand.T
        pick = (able * liking / (size + indifference + 1e-9)).argmax(axis=1)
        if not turn:
            pick = np.where(able[each, firsts], firsts, pick)
        most = np.minimum(room(free, demand[pick]), (caps - seats)[each, pick]) * able[each, pick]
        share = np.minimum(dice.random(len(groups)) ** 2 + (turn / (_ROUNDS - 3)) ** 2, 1)
        count = np.ceil(most * share).astype(np.int64)
        seats[each, pick] += count
        free -= demand[pick] * count[:, None]
    return seats
