"""A problem so small that every way to fill a node can be listed is solved as an integer program."""

import numpy as np

from trimtab.plan.packing.lp import Program
from trimtab.plan.packing.problem import Pattern, Problem, Rules, branches
from trimtab.state.table import Floats, Ints

_MOST_SHAPES, _MOST_FILLINGS, _MOST_PATTERNS = 10, 3000, 150


def solve_exactly(problem: Problem, rules: Rules) -> tuple[Floats, list[tuple[int, Pattern]]] | None:
    """What a pod of each shape is worth, and the nodes to buy. None if the problem is too large."""
    if np.count_nonzero(problem.counts) > _MOST_SHAPES or not (patterns := _patterns(problem, rules)):
        return None
    groups, seats = np.array([group for group, _ in patterns]), np.array([each for _, each in patterns])
    tiers = np.unique(rules.priority)[::-1, None] == rules.priority
    shapes, limits = len(problem.counts), len(rules.room)
    # Variables: pods that go without, then patterns. Rows: shapes, limits, and how many of each tier go without.
    floors: Floats = np.concatenate(
        [problem.counts, -rules.room / rules.unit, -tiers.astype(float) @ problem.counts * (limits > 0)]
    )
    program = Program(floors)
    without = np.hstack([np.eye(shapes, shapes + limits), -tiers.T.astype(float)])
    bought = np.hstack([seats, -rules.weights.T[groups] / rules.unit, np.zeros((len(groups), len(tiers)))])
    program.add(np.zeros(shapes + len(groups)), np.vstack([without, bought]))
    # Among equals, fewer nodes.
    costs = np.concatenate([np.zeros(shapes), problem.price[groups] + 1e-4 * problem.price.min()])

    for number, tier in enumerate(tiers if limits else ()):
        program.set_costs(np.concatenate([tier, np.zeros(len(groups))]))
        floors[shapes + limits + number] = -program.solve_whole()[:shapes] @ tier
        program.set_floors(floors)
    program.set_costs(costs)
    worth, amounts = program.solve()[1][:shapes], program.solve_whole()[shapes:]
    return worth, [(int(amounts[index]), patterns[index]) for index in np.flatnonzero(amounts > 0)]


def _patterns(problem: Problem, rules: Rules) -> list[Pattern]:
    """Those with no room for one more pod; none if there are too many."""
    patterns: list[Pattern] = []
    for group, caps in enumerate(problem.caps(problem.counts)):
        free, seats = problem.supply[[group]], np.zeros((1, len(caps)), np.int64)
        shapes = np.flatnonzero(caps)
        for shape in shapes:
            parent, count = branches(free, problem.demand[shape], caps[shape])
            if len(parent) > _MOST_FILLINGS:
                return []
            free, seats = free[parent] - count[:, None] * problem.demand[shape], seats[parent]
            seats[:, shape] = count
        takes_more = (seats[:, shapes] < caps[shapes]) & (problem.demand[shapes] <= free[:, None]).all(axis=2)
        full: Ints = seats[~takes_more.any(axis=1)]
        patterns += [(group, each) for each in full[rules.allow(np.full(len(full), group), full)]]
        if len(patterns) > _MOST_PATTERNS:
            return []
    return patterns
