"""The cheapest way to house the pods, over all groups at once.

There are up to three kinds of way: greedy passes, which always answer; column generation, for the pods that mind
nothing but room; and a purchase that holds up when the scheduler binds in an order of its own. Each is tried on the
order, so each has passed every fit rule and limit. Most pods win, by priority; then the least cost.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from trimtab.model.policy import Policy
from trimtab.plan.packing.binding import Binding
from trimtab.plan.packing.fluid import appraise
from trimtab.plan.packing.sturdy import Search
from trimtab.plan.up.backlog import streaks
from trimtab.plan.up.bound import plain_bound
from trimtab.plan.up.greedy import Greedy
from trimtab.plan.up.optimum import Optimum, is_within_reach
from trimtab.plan.up.order import Order, Way
from trimtab.state.table import Ints

_NEAR = 1.002
_WORTH_THE_SLACK = 1.01
_MOST_SIMULATED = 1000


@dataclass(frozen=True)
class _Result:
    way: Way
    left: list[int]
    cost: float
    bought: Ints
    whole_devices: int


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

    order.unless_more_fit(way, rivals)


def _choose(order: Order, greedy: Greedy, policy: Policy) -> Way:
    ways, within_reach = greedy.ways(), is_within_reach(order, greedy)
    if len(ways) == 1 and not within_reach:
        return ways[0]
    if (
        within_reach
        and len(ways) == 1
        and greedy.sociable.all()
        and order.left.sum() > _MOST_SIMULATED
        and not order.bought.any()
    ):
        # At this size a trial takes as long as the solving, and rounding costs the optimiser next to nothing.
        return Optimum(order, greedy).solved()
    results = [_tried(order, greedy, way) for way in ways]
    best = _best(results)
    if within_reach and (any(best.left) or best.cost > _NEAR * plain_bound(order, order.left)):
        results.append(_tried(order, greedy, Optimum(order, greedy).buy))
        best = _best(results)
    if policy.placement == "robust" and _may_be_broken(order, greedy, best):
        best = _sturdiest(order, greedy, best)
    return best.way


def _tried(order: Order, greedy: Greedy, way: Way) -> _Result:
    before = order.bought
    with order.what_if():
        way()
        bought = order.bought - before
        return _Result(way, order.left_by_priority, float(bought @ greedy.price), bought, order.whole_devices)


def _best(results: Sequence[_Result]) -> _Result:
    least = min(results, key=lambda each: (each.left, each.cost))
    near = (each for each in results if each.left == least.left and each.cost <= least.cost * _NEAR)
    return min(near, key=lambda each: (each.bought.sum(), -each.whole_devices, round(each.cost, 5)))


def _may_be_broken(order: Order, greedy: Greedy, best: _Result) -> bool:
    """The model knows only of room. One shape, or one node, binds alike in any order."""
    waiting = order.waiting
    modelled = (
        greedy.sociable[waiting].all() and order.left[waiting].sum() <= _MOST_SIMULATED and not order.bought.any()
    )
    return bool(modelled and waiting.sum() > 1 and best.bought.sum() > 1)


def _sturdiest(order: Order, greedy: Greedy, tight: _Result) -> _Result:
    batches = np.flatnonzero(order.waiting)
    problem, used = order.problem(batches, order.left), np.flatnonzero(tight.bought)
    groups = np.union1d(problem.contenders(order.headroom >= problem.counts.sum()), used)
    groups = groups[order.headroom[groups] > 0]
    problem = problem.among(groups)
    worth = np.maximum(appraise(problem).worth, 0.7 * greedy.worth[batches])  # No pod rides free once it is left over.
    binding = Binding(problem, order.priority[batches], streaks(order.batches)[batches], worth)
    search = Search(problem, binding, worth, order.plain[groups])
    found = search.finalists(tight.bought[groups])
    costs = search.costs(np.vstack([tight.bought[groups], found]))
    if costs[0] <= costs.min() * _WORTH_THE_SLACK:
        return tight
    sturdy = _tried(order, greedy, partial(_buy_these, order, greedy, np.repeat(groups, found[costs.argmin() - 1])))
    return sturdy if sturdy.left == tight.left else tight


def _buy_these(order: Order, greedy: Greedy, groups: Ints) -> None:
    """Those nodes, as far as each can be given a pod, and whatever else it takes."""
    groups, turns = groups[np.argsort(order.price[groups], kind="stable")], greedy.largest_first()
    order.buy_used(groups[~order.plain[groups]], [each for each in turns if order.batches[each].wants_devices])
    order.buy_used(groups[order.plain[groups]], turns)
    greedy.run_in_turn()
