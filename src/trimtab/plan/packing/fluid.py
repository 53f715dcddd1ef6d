"""The packing with pods that may be poured across the nodes of a group.

It is one small linear program. Where a node takes several pods its cost is within a percent of the true relaxation's,
so its duals are both the place to start generating columns from and most of a lower bound.
"""

from typing import NamedTuple

import numpy as np

from trimtab.plan.packing.lp import Program
from trimtab.plan.packing.problem import Problem
from trimtab.state.table import Floats

_ROUNDS, _NEW_GROUPS = 8, 6
_GOOD_ENOUGH = 1.001


class Appraisal(NamedTuple):
    worth: Floats
    """By shape."""
    poured: Floats
    """Pods, by group and shape."""


def appraise(problem: Problem) -> Appraisal:
    """Groups join the program only while they might carry more than they cost."""
    (shapes, resources), caps = problem.demand.shape, problem.caps(problem.counts)
    shares = problem.demand / np.maximum(problem.supply, 1)[:, None]
    alone = np.where(caps > 0, np.maximum(shares.max(axis=2), 1 / np.maximum(problem.fits.T, 1)), np.inf)
    new = np.unique((alone * problem.price[:, None]).argmin(axis=0))
    program, joined = Program(problem.counts.astype(np.float64)), new[:0]
    for _ in range(_ROUNDS):
        for group in new:
            first, able = program.rows, np.flatnonzero(caps[group])
            program.add_rows(np.zeros(resources))
            # Variables: the group's nodes, then its pods of each shape.
            columns = np.zeros((1 + len(able), program.rows))
            columns[0, first:], columns[1:, first:] = 1, -shares[group, able]
            columns[1 + np.arange(len(able)), able] = 1
            program.add(np.append(problem.price[group], np.zeros(len(able))), columns)
        (amounts, duals), joined = program.solve(), np.concatenate([joined, new])
        worth = duals[:shapes]
        rates = duals[shapes:].reshape(-1, resources) / np.maximum(problem.supply[joined], 1)
        ratios = problem.most_carried(worth, np.where(problem.supply[joined] > 0, rates, worth.max())) / problem.price
        ratios[joined] = 0
        new = np.argsort(-ratios, kind="stable")[: min(np.count_nonzero(ratios > _GOOD_ENOUGH), _NEW_GROUPS)]
        if not len(new):
            break
    poured = np.zeros((len(caps), 1 + shapes))
    which, variable = np.nonzero(np.column_stack([np.ones(len(joined)), caps[joined]]))
    poured[joined[which], variable] = amounts
    return Appraisal(worth, poured[:, 1:])
