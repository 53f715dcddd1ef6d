"""`--placement=robust`: trade a tight packing for one that holds up when the scheduler binds in an order of its own."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from trimtab.fit.board import PLENTY
from trimtab.plan.packing.binding import Binding
from trimtab.plan.packing.fluid import appraise
from trimtab.plan.packing.problem import Rules
from trimtab.plan.packing.sturdy import Search
from trimtab.plan.up.backlog import streaks
from trimtab.plan.up.greedy import Greedy
from trimtab.plan.up.order import Order
from trimtab.plan.up.trying import Result, tried
from trimtab.state.table import Ints

MOST_PODS, _MOST_SHAPES = 1000, 100
_WORTH_THE_SLACK = 1.01
_SPARE_DEVICES = 1.2
"""Times those asked for. More would be bought on account of pods that want none."""


def sturdiest(order: Order, greedy: Greedy, tight: Result) -> Result:
    batches = np.flatnonzero((order.left > 0) & order.fits[:, order.headroom > 0].any(axis=1))
    # The model knows only of room. One shape, or one node, binds alike in any order.
    modelled = greedy.sociable[batches].all() and order.left[batches].sum() <= MOST_PODS and not order.bought.any()
    if not (modelled and 1 < len(batches) <= _MOST_SHAPES and tight.bought.sum() > 1):
        return tight
    needs_devices = order.wants_devices[batches]
    wanted = (order.headroom > 0) & (order.plain | order.fits[batches[needs_devices]].any(axis=0))
    problem = order.problem(batches, order.left)
    contenders = problem.contenders(wanted & (order.headroom >= problem.counts.sum()))
    groups = np.union1d(contenders[wanted[contenders]], np.flatnonzero(tight.bought))

    def search_among(groups: Ints) -> Search:
        among, devices = problem.among(groups), order.supply[groups] @ order.is_device
        asked = problem.counts @ order.demand[batches] @ order.is_device
        most = (
            PLENTY if needs_devices.all() else int(np.maximum(tight.bought[groups] @ devices, _SPARE_DEVICES * asked))
        )
        weights, room = (
            np.vstack([np.eye(len(groups), dtype=np.int64), devices]),
            np.append(order.headroom[groups], most),
        )
        rules = Rules(weights, room, order.priority[batches], needs_devices, ~order.plain[groups])
        # No pod rides free once it is left over.
        worth = np.maximum(appraise(among).worth, 0.7 * greedy.worth[batches])
        return Search(among, rules, Binding(among, rules.priority, streaks(order.batches)[batches], worth), worth)

    search = search_among(groups)
    found = np.vstack([tight.bought[groups], search.finalists(tight.bought[groups])])
    costs = search.costs(found)
    if costs[0] <= costs.min() * _WORTH_THE_SLACK:
        return tight
    chosen = np.repeat(groups, found[costs.argmin()])
    sturdy = tried(order, partial(_buy_these, order, greedy, chosen))
    if sturdy.left != tight.left:
        return tight
    if (sturdy.bought == np.bincount(chosen, minlength=len(order.pools))).all():
        return sturdy
    groups = np.flatnonzero(tight.bought + sturdy.bought)
    costs = search_among(groups).costs(np.array([tight.bought[groups], sturdy.bought[groups]]))
    return sturdy if costs[1] < costs[0] else tight


def _buy_these(order: Order, greedy: Greedy, groups: Ints) -> None:
    """Those nodes, as far as each can be given a pod, and whatever else it takes."""
    groups, turns = groups[np.argsort(order.price[groups], kind="stable")], greedy.largest_first()
    _buy_used(order, groups[~order.plain[groups]], [each for each in turns if order.wants_devices[each]])
    _buy_used(order, groups[order.plain[groups]], turns)
    greedy.run_in_turn()


def _buy_used(order: Order, groups: Ints, batches: Sequence[int]) -> None:
    """Add a node of each group given, as far as the limits allow, and keep those that get a first pod."""
    turn = np.tril(groups[:, None] == groups).sum(axis=1)
    groups = order.limits.trim(groups[turn <= order.headroom[groups]], order.bought)
    while len(groups):
        saved, rows = order.checkpoint(), order.add(order.balanced(groups, None))
        empty = rows
        for batch in batches:
            if len(empty) and order.left[batch]:
                allowed = np.intersect1d(empty, order.rows_for(batch))
                empty = np.setdiff1d(empty, order.place(batch, allowed, 1).rows)
        if not len(empty):
            return
        order.roll_back(saved)
        groups = groups[: len(rows)][~np.isin(rows, empty)]
