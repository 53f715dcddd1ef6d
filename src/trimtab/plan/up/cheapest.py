"""The cheapest way to house the pods, over all groups at once.

There are up to three kinds of way: greedy passes, which always answer; column generation, for the pods that mind
nothing but room; and a purchase that holds up when the scheduler binds in an order of its own.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from trimtab.model.policy import Policy
from trimtab.plan.up.bound import plain_bound
from trimtab.plan.up.greedy import Greedy
from trimtab.plan.up.optimum import Optimum, is_within_reach
from trimtab.plan.up.order import Order, Way
from trimtab.plan.up.robust import MOST_PODS, sturdiest
from trimtab.plan.up.trying import NEAR, best_of, tried, unless_more_fit


def buy_cheapest(order: Order, policy: Policy) -> None:
    greedy = Greedy(order, order.price)
    with order.limits.unpaced():
        way = _choose(order, greedy, policy)

    def rivals() -> Iterator[Way]:
        if policy.balance_similar_node_groups:  # That may take a group's last nodes from pods that have no other.
            yield partial(order.unbalanced, way)
        if not greedy.sociable.all():  # Only for the others does the optimiser weigh the limits.
            with order.limits.unpaced():
                spent, _ = order.limits.shared(order.bought, np.zeros_like(order.bought))
            # Price a node by what it takes of a limit, and the greedy pass makes that limit go furthest.
            for weights in spent[:2]:
                dense = Greedy(order, weights / weights.max() * order.price.max() + order.price / 1000)
                yield dense.run_in_turn

    unless_more_fit(order, way, rivals)


def _choose(order: Order, greedy: Greedy, policy: Policy) -> Way:
    alone, within_reach = not greedy.has_other_ways, is_within_reach(order, greedy)
    if alone and not within_reach:
        return greedy.run_in_turn
    if alone and greedy.sociable.all() and order.left.sum() > MOST_PODS and not order.bought.any():
        # At this size a trial takes as long as the solving, and rounding costs the optimiser next to nothing.
        return Optimum(order, greedy).solved()
    results = [tried(order, way) for way in greedy.ways()]
    best = best_of(results)
    if within_reach and (any(best.left) or best.cost > NEAR * plain_bound(order, order.left)):
        best = best_of([*results, tried(order, Optimum(order, greedy).buy)])
    return (sturdiest(order, greedy, best) if policy.placement == "robust" else best).way
