"""Ways of buying are compared by trying each on the order, so each has passed every fit rule and limit."""

from collections.abc import Sequence
from dataclasses import dataclass

from trimtab.plan.up.order import NEARLY_FREE, Order, Way
from trimtab.state.table import Ints

NEAR = 1.002


@dataclass(frozen=True)
class Result:
    way: Way
    left: list[int]
    cost: float
    bought: Ints
    whole_devices: int


def tried(order: Order, way: Way) -> Result:
    before = order.bought
    with order.what_if():
        way()
        bought = order.bought - before
        cost = float(bought @ (order.price + NEARLY_FREE))
        return Result(way, order.left_by_priority, cost, bought, order.whole_devices)


def best_of(results: Sequence[Result]) -> Result:
    """Most pods win, by priority; then the least cost; then fewer nodes, and whole free accelerators."""
    least = min(results, key=lambda each: (each.left, each.cost))
    near = (each for each in results if each.left == least.left and each.cost <= least.cost * NEAR)
    return min(near, key=lambda each: (each.bought.sum(), -each.whole_devices, round(each.cost, 5)))
