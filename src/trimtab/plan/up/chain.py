"""Cluster Autoscaler's way of choosing: pack the pods onto each group in turn, and let a chain of expanders
pick one of those options. Here that repeats until no group can help, so one loop may grow several."""

import math
import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from trimtab.model.quantity import CPU, MEMORY
from trimtab.plan.outlook import Outlook
from trimtab.plan.up.bulk import Bulk
from trimtab.plan.up.coupled import buy_coupled, settle_coupled
from trimtab.plan.up.form import NEARLY_FREE
from trimtab.plan.up.options import Option, Options, options_for, pack_on
from trimtab.plan.up.order import Order
from trimtab.state.table import Floats, Ints


class _Merits(NamedTuple):
    """Each is by option."""

    nodes: Floats
    pods: Floats
    waste: Floats
    """The unused share of CPU plus that of memory."""
    cost: Floats
    worth: Floats
    rank: Floats
    chance: Floats


SCORES: dict[str, Callable[[_Merits], Floats]] = {
    "cheapest": lambda merits: merits.cost / merits.worth,
    "least-nodes": lambda merits: merits.nodes,
    "least-waste": lambda merits: merits.waste,
    "most-pods": lambda merits: -merits.pods,
    "price": lambda merits: merits.cost / merits.worth,
    "priority": lambda merits: -merits.rank,
    "random": lambda merits: merits.chance,
}
"""Lower is better."""


def ranks_of(order: Order, outlook: Outlook) -> Floats:
    """By group, as the priority expander has them."""
    return np.array([outlook.ranks.get(pool.group.name, -math.inf) for pool in order.pools], np.float64)


class Chain:
    def __init__(self, order: Order, outlook: Outlook, names: Sequence[str]) -> None:
        self._order, self.names, self._dice = order, names, random.Random(outlook.now)
        self._ranks, self._worth = ranks_of(order, outlook), order.least_cost(order.price + NEARLY_FREE)
        machines = [pool.group.machines for pool in order.pools]
        capacity = [[min(m.capacity.get(name, 0) for m in own) for name in (CPU, MEMORY)] for own in machines]
        self._capacity = np.array(capacity, np.float64)
        self._measured = np.array([[name == CPU, name == MEMORY] for name in order.resources], np.float64)
        devices = [max(sum(device.count for device in m.devices) for m in own) for own in machines]
        self._devices = np.maximum(devices, ~order.plain)

    def run(self) -> None:
        order, bulk = self._order, Bulk(self._order, self._worth, self._best)
        # By priority, so that under a limit a group that serves only lower ones cannot use up the last nodes.
        for tier in np.unique(order.priority)[::-1]:
            own = np.flatnonzero(order.priority == tier)
            for batch in own[~bulk.suited[own]].tolist():
                self._serve_coupled(batch)
            turns = own[np.lexsort((-self._worth[own], ~order.wants_devices[own], ~order.coupled[own]))]
            bulk.buy(turns.tolist(), self._serve_coupled)
            for batch in own[bulk.suited[own]].tolist():
                self._serve_coupled(batch)
            while options := self._options(own):
                best = options[self._best(Options.of(options, order, self._worth))]
                pack_on(order, best.group, ~order.coupled)
        settle_coupled(order, range(len(order.batches)), self._choose)

    def leaders(self, options: Sequence[Option]) -> list[Option]:
        """Those that the expanders find best, with no tie broken."""
        if not self.names:
            return list(options)
        scores = np.array(self._scores(Options.of(options, self._order, self._worth))[: len(self.names)]).T.tolist()
        least = min(scores)
        return [option for option, own in zip(options, scores, strict=True) if own == least]

    def _serve_coupled(self, batch: int) -> None:
        if self._order.coupled[batch]:
            buy_coupled(self._order, batch, self._choose)

    def _options(self, leading: Ints) -> list[Option]:
        order = self._order
        leading = leading[(order.left[leading] > 0) & ~order.coupled[leading]]
        groups = np.flatnonzero(order.fits[leading].any(axis=0) & (order.headroom > 0))
        return [each for each in options_for(order, groups, ~order.coupled) if each.placed]

    def _choose(self, batch: int, count: int, groups: Ints, fits: Ints) -> tuple[int, int]:
        nodes, pods = -(-count // fits), np.full(len(groups), float(count))
        demand, worth = pods[:, None] * self._order.demand[batch], pods * self._worth[batch]
        best = self._best(Options(groups, nodes.astype(np.float64), pods, demand, worth))
        return groups.item(best), nodes.item(best)

    def _best(self, options: Options) -> int:
        return np.lexsort(self._scores(options)[::-1]).item(0)

    def _scores(self, options: Options) -> list[Floats]:
        """One for each expander, and then what breaks a tie: fewer accelerators, and a lower cost."""
        order, (groups, nodes, pods, demand, worth) = self._order, options
        waste = (1 - demand @ self._measured / np.maximum(nodes[:, None] * self._capacity[groups], 1)).sum(axis=1)
        prepaid = np.maximum(order.limits.prepaid - order.bought, 0)[groups]
        cost = np.maximum(nodes - prepaid, 0) * order.price[groups]
        chance = np.array([self._dice.random() for _ in groups] if "random" in self.names else [])
        merits = _Merits(nodes, pods, waste, cost, worth, self._ranks[groups], chance)
        return [*(SCORES[name](merits).round(9) for name in self.names), nodes * self._devices[groups], cost]
