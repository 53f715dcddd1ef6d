"""Ways of buying are compared by trying each on the order, so each has passed every fit rule and limit."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from trimtab.plan.up.form import NEARLY_FREE
from trimtab.plan.up.order import Order, Way
from trimtab.state.table import Ints

NEAR = 1.002


@dataclass(frozen=True)
class Result:
    way: Way
    left: list[int]
    cost: float
    bought: Ints
    whole_devices: int
    """Greater the more that the free accelerators of the new nodes are together."""


def tried(order: Order, way: Way) -> Result:
    before = order.bought
    with order.what_if():
        way()
        bought = order.bought - before
        cost = float(bought @ (order.price + NEARLY_FREE))
        whole_devices = int((order.free(order.rows)[:, order.is_device] ** 2).sum())
        return Result(way, order.left_by_priority, cost, bought, whole_devices)


def unless_more_fit(order: Order, preferred: Way, rivals: Callable[[], Iterable[Way]]) -> None:
    """Buy in the preferred way, unless it leaves out pods that a rival would place. `rivals` sees its result."""
    before, best = order.checkpoint(), preferred
    preferred()
    if not (others := list(rivals()) if order.waiting.any() else []):
        return
    least = order.left_by_priority
    for way in others:
        order.roll_back(before)
        way()
        if order.left_by_priority < least:
            best, least = way, order.left_by_priority
    order.roll_back(before)
    best()


def best_of(results: Sequence[Result]) -> Result:
    """Most pods win, by priority; then the least cost; then fewer nodes, and whole free accelerators."""
    least = min(results, key=lambda each: (each.left, each.cost))
    near = (each for each in results if each.left == least.left and each.cost <= least.cost * NEAR)
    return min(near, key=lambda each: (each.bought.sum(), -each.whole_devices, round(each.cost, 5)))
