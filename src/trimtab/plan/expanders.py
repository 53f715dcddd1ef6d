"""Cluster Autoscaler's way of choosing: pack the pods onto each group in turn, and let a chain of expanders
pick one of those options. Here that repeats until no group can help, so one loop may grow several."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from trimtab.model.quantity import CPU, MEMORY
from trimtab.plan.cheapest import buy_cheapest, worth
from trimtab.plan.order import Order


@dataclass(frozen=True, slots=True)
class Option:
    group: int
    nodes: int
    pods: int
    waste: float
    """The unused share of CPU plus that of memory."""
    cost: float
    worth: float
    devices: int
    chance: float


SCORES: dict[str, Callable[[Option], float]] = {
    "cheapest": lambda option: option.cost / option.worth,
    "least-nodes": lambda option: option.nodes,
    "least-waste": lambda option: option.waste,
    "most-pods": lambda option: -option.pods,
    "price": lambda option: option.cost / option.worth,
    "random": lambda option: option.chance,
}
"""Lower is better."""


def expand(order: Order, chain: Sequence[str], seed: float) -> None:
    if chain[0] == "cheapest":
        buy_cheapest(order)
        return
    dice = random.Random(seed)

    def rank(option: Option) -> tuple[float, ...]:
        return *(round(SCORES[name](option), 9) for name in chain), option.devices, option.cost

    while options := _options(order, dice):
        _pack(order, min(options, key=rank).group)


def _options(order: Order, dice: random.Random) -> list[Option]:
    useful = (order.fits[order.left > 0] > 0) & (order.headroom > 0)
    if not useful.any():
        return []
    # Under a limit, a group that serves only lower priorities must not use up the last nodes.
    priority = np.array([batch.priority for batch in order.batches])[order.left > 0]
    useful = useful[priority == priority[useful.any(axis=1)].max()]
    values = worth(order)
    options = []
    for group in np.flatnonzero(useful.any(axis=0)).tolist():
        left, bought = order.left.copy(), int(order.bought[group])
        with order.what_if():
            _pack(order, group)
            placed, nodes = left - order.left, int(order.bought[group]) - bought
        pool = order.pools[group]
        waste = 0.0
        for resource in (CPU, MEMORY):
            used = sum(int(n) * b.shape.demand.get(resource, 0) for n, b in zip(placed, order.batches, strict=True))
            waste += 1 - used / max(nodes * min(m.capacity.get(resource, 0) for m in pool.group.machines), 1)
        devices = max(sum(device.count for device in m.devices) for m in pool.group.machines)
        options.append(
            Option(
                group=group,
                nodes=nodes,
                pods=int(placed.sum()),
                waste=waste,
                cost=nodes * pool.group.price.hourly,
                worth=float((placed * values).sum()),
                devices=nodes * max(devices, pool.has_devices),
                chance=dice.random(),
            )
        )
    return options


def _pack(order: Order, group: int) -> None:
    """First-fit, the largest pods first."""
    size = (order.demand / np.maximum(order.supply[group], 1)).sum(axis=1)
    for batch in np.lexsort((-size, [-batch.priority for batch in order.batches])).tolist():
        if each := int(order.fits[batch, group]):
            order.top_up(batch)
            left = int(order.left[batch])
            order.buy(group, -(-left // each), {batch: min(each, left)})
