"""Cluster Autoscaler's way of choosing: pack the pods onto each group in turn, and let a chain of expanders
pick one of those options. Here that repeats until no group can help, so one loop may grow several."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from trimtab.fit.board import PLENTY
from trimtab.model.advice import ADVISED
from trimtab.model.plan import ScaleUp
from trimtab.model.quantity import CPU, MEMORY
from trimtab.plan.outlook import Outlook
from trimtab.plan.up.advice import follow_advice
from trimtab.plan.up.cheapest import buy_cheapest
from trimtab.plan.up.coupled import buy_coupled, reopened, settle_coupled
from trimtab.plan.up.followers import make_way_for_followers
from trimtab.plan.up.greedy import first_fit, try_first_fit, worth
from trimtab.plan.up.order import NEARLY_FREE, Order
from trimtab.state.table import Ints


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
    rank: float
    chance: float


SCORES: dict[str, Callable[[Option], float]] = {
    "cheapest": lambda option: option.cost / option.worth,
    "least-nodes": lambda option: option.nodes,
    "least-waste": lambda option: option.waste,
    "most-pods": lambda option: -option.pods,
    "price": lambda option: option.cost / option.worth,
    "priority": lambda option: -option.rank,
    "random": lambda option: option.chance,
}
"""Lower is better."""


def fill(order: Order, outlook: Outlook) -> list[ScaleUp]:
    """Buy for all of an order's pods that can be bought for, and close it."""
    make_way_for_followers(order)
    expand(order, outlook)
    if groups := reopened(order):
        order.start_over(groups)
        expand(order, outlook)
    return order.close()


def expand(order: Order, outlook: Outlook) -> None:
    """What is already paid for comes first, unless the operator has ranked the groups or pods would lose by it."""

    def buy() -> None:
        if outlook.policy.expander in (("cheapest",), ("priority", "cheapest")):
            _cheapest_by_rank(order, outlook)
        else:
            _Chain(order, outlook).run()

    def prepaid_first() -> None:
        # Nor is reserved hardware spent on pods that have no use for it, and somewhere else to go.
        entitled = np.array([batch.wants_devices for batch in order.batches]) | ~order.fits[:, order.plain].any(axis=1)
        with order.only(order.plain | entitled[:, None], order.limits.prepaid):
            buy()
        buy()

    ranked = outlook.policy.expander[0] == "priority" and outlook.ranks
    if ADVISED in outlook.policy.expander:
        _advised(order, outlook)
    elif order.limits.prepaid.any() and not ranked:
        order.unless_more_fit(prepaid_first, lambda: [buy])
    else:
        buy()


def _advised(order: Order, outlook: Outlook) -> None:
    def under(names: tuple[str, ...]) -> Outlook:
        return replace(outlook, policy=structs.replace(outlook.policy, expander=names))

    names = outlook.policy.expander
    earlier, rest = under(names[: names.index(ADVISED)]), tuple(name for name in names if name != ADVISED)
    follow_advice(order, outlook, _Chain(order, earlier).score, lambda: expand(order, under(rest or ("least-waste",))))


def _cheapest_by_rank(order: Order, outlook: Outlook) -> None:
    """The groups of each rank get the pods that those above could not take. Under a limit, pods' own priority comes
    before that."""
    ranks = np.array([outlook.ranks.get(pool.group.name, -math.inf) for pool in order.pools])
    if len(np.unique(ranks)) == 1:
        buy_cheapest(order, outlook.policy)
        return
    for tier in np.unique(order.priority)[::-1]:
        for rank in np.unique(ranks)[::-1]:
            with order.only(order.priority[:, None] >= tier, np.where(ranks >= rank, PLENTY, 0)):
                if order.fits[order.left > 0][:, order.headroom > 0].any():
                    buy_cheapest(order, outlook.policy)


class _Chain:
    def __init__(self, order: Order, outlook: Outlook) -> None:
        self._order, self._names, self._dice = order, outlook.policy.expander, random.Random(outlook.now)
        self._ranks = outlook.ranks
        self._worth = worth(order, order.price + NEARLY_FREE)

    def run(self) -> None:
        order = self._order
        # By priority, so that under a limit a group that serves only lower ones cannot use up the last nodes.
        for tier in np.unique(order.priority)[::-1]:
            for batch in np.flatnonzero(order.coupled & (order.priority == tier)).tolist():
                buy_coupled(order, batch, self._choose)
            while options := self._options(tier):
                first_fit(order, min(options, key=self._rank).group, ~order.coupled)
        settle_coupled(order, range(len(order.batches)), self._choose)

    def score(self, group: int, nodes: int, placed: dict[int, int]) -> tuple[float, ...]:
        """By the expanders alone, with no tie broken."""
        return self._rank(self._option(group, nodes, placed))[: len(self._names)]

    def _rank(self, option: Option) -> tuple[float, ...]:
        return *(round(SCORES[name](option), 9) for name in self._names), option.devices, option.cost

    def _options(self, tier: int) -> list[Option]:
        order, options = self._order, []
        leading = (order.left > 0) & ~order.coupled & (order.priority == tier)
        for group in np.flatnonzero((order.fits[leading] > 0).any(axis=0) & (order.headroom > 0)).tolist():
            nodes, placed = try_first_fit(order, group, ~order.coupled)
            if placed:
                options.append(self._option(group, nodes, placed))
        return options

    def _choose(self, batch: int, count: int, groups: Ints, fits: Ints) -> tuple[int, int]:
        needs = zip(groups.tolist(), (-(-count // fits)).tolist(), strict=True)
        best = min((self._option(group, nodes, {batch: count}) for group, nodes in needs), key=self._rank)
        return best.group, best.nodes

    def _option(self, group: int, nodes: int, placed: dict[int, int]) -> Option:
        pool, batches = self._order.pools[group], self._order.batches
        waste = 0.0
        for resource in (CPU, MEMORY):
            used = sum(count * batches[batch].shape.demand.get(resource, 0) for batch, count in placed.items())
            waste += 1 - used / max(nodes * min(m.capacity.get(resource, 0) for m in pool.group.machines), 1)
        devices = max(sum(device.count for device in m.devices) for m in pool.group.machines)
        return Option(
            group=group,
            nodes=nodes,
            pods=sum(placed.values()),
            waste=waste,
            cost=max(nodes - max(int(self._order.limits.prepaid[group] - self._order.bought[group]), 0), 0)
            * pool.group.price.hourly,
            worth=sum(count * float(self._worth[batch]) for batch, count in placed.items()),
            devices=nodes * max(devices, pool.has_devices),
            rank=self._ranks.get(pool.group.name, -math.inf),
            chance=self._dice.random(),
        )
