"""A model of kube-scheduler meeting new nodes one by one: each is filled, first fit, from the queue of pending pods.

It scores only among nodes that have room at the same moment, and no pending pod has room on an earlier one.
"""

from collections.abc import Iterator

import numpy as np

from trimtab.plan.packing.problem import Problem
from trimtab.state.table import Ints

NO_NODE = -1


def left_over(problem: Problem, queue: Ints, arrivals: Ints) -> Ints:
    """By run and shape. `queue` is the shape of each pod, and `arrivals` the group of each node in each run."""
    left = np.tile(problem.counts, (len(arrivals), 1))
    for runs, _, shapes in bindings(problem, queue, arrivals):
        left[runs, shapes] -= 1
    return left


def bindings(problem: Problem, queue: Ints, arrivals: Ints) -> Iterator[tuple[Ints, Ints, Ints]]:
    """All the runs advance together, a pod at a time. Yields those that bind one, its node's turn, and its shape."""
    pods, shapes, each = len(queue), len(problem.counts), np.arange(len(arrivals))
    by_shape = np.argsort(queue, kind="stable")
    following = np.full(pods, pods)
    following[by_shape[:-1]] = np.where(np.diff(queue[by_shape]) == 0, by_shape[1:], pods)
    # The place in the queue of each shape's next pod.
    heads = np.tile(np.unique(queue, return_index=True)[1], (len(arrivals), 1))
    arrivals = np.column_stack([arrivals, np.full(len(arrivals), NO_NODE)])
    supply, fits = np.vstack([problem.supply, problem.supply[:1]]), np.vstack([problem.fits.T, np.zeros(shapes, np.int64)])
    turn = np.zeros(len(arrivals), np.int64)
    free, caps = supply[arrivals[:, 0]], fits[arrivals[:, 0]]
    while (groups := arrivals[each, turn]).max() != NO_NODE:
        able = (caps > 0) & (problem.demand.T[:, None] <= free.T[:, :, None]).all(axis=0)
        first = np.where(able, heads, pods).min(axis=1)
        runs, full = np.flatnonzero(first < pods), np.flatnonzero((first == pods) & (groups != NO_NODE))
        shape = queue[first[runs]]
        heads[runs, shape] = following[first[runs]]
        caps[runs, shape] -= 1
        free[runs] -= problem.demand[shape]
        yield runs, turn[runs], shape
        turn[full] += 1
        free[full], caps[full] = supply[arrivals[full, turn[full]]], fits[arrivals[full, turn[full]]]
