"""Making good nodes better, hundreds at once: take a few pods off each, and put on the best handful that then fits."""

import numpy as np

from trimtab.plan.packing.problem import Problem
from trimtab.state.table import Floats, Ints

_HANDFULS, _HANDFUL = 500, 4
_ROUNDS = 2


def polish(problem: Problem, groups: Ints, seats: Ints, worth: Floats, dice: np.random.Generator) -> Ints:
    """The seats of each node, worth no less than before."""
    handfuls = _handfuls(problem.counts, dice)
    handfuls = handfuls[np.argsort(-handfuls @ worth, kind="stable")]
    needs, members = (handfuls @ problem.demand).T.astype(np.float32), (handfuls > 0).T.astype(np.float32)
    caps, supply, each = problem.caps(problem.counts)[groups], problem.supply[groups], np.arange(len(groups))
    for _ in range(_ROUNDS):
        trial = seats.copy()
        for chance in (1, 0.7, 0.4):
            shape = ((trial > 0) * dice.random(trial.shape, np.float32)).argmax(axis=1)
            trial[each, shape] -= (trial[each, shape] > 0) & (dice.random(len(each)) < chance)
        for _ in range(2):
            able = (trial >= caps).astype(np.float32) @ members == 0
            for need, free in zip(needs, (supply - trial @ problem.demand).T.astype(np.float32), strict=True):
                able &= need <= free[:, None]
            trial = np.minimum(trial + handfuls[able.argmax(axis=1)], caps)
        # Single precision may have let in a few bytes too many.
        better = (trial @ worth >= seats @ worth) & (trial @ problem.demand <= supply).all(axis=1)
        seats = np.where(better[:, None], trial, seats)
    return seats


def _handfuls(left: Ints, dice: np.random.Generator) -> Ints:
    """Each pod alone, a few at random, and none, which always fits."""
    single = np.eye(len(left), dtype=np.int64)
    number = min(_HANDFULS, 3 * len(single) ** 2)
    drawn = single[dice.integers(len(single), size=(_HANDFUL, number))]
    drawn[2:] *= dice.random((_HANDFUL - 2, number, 1)) < 0.35
    return np.vstack([single, np.minimum(drawn.sum(axis=0), left), np.zeros_like(left)])
