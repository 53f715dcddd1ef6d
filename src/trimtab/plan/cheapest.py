"""The greedy pass: vector bin packing with priced bins.

Each pod is worth the least that it could cost alone. The dearest batch leads: every promising group fills one
node with it and then with whatever else fits, and the node that carries most worth for its price is bought as
many times as the counts allow. A node is passed over if buying one type for each shape would finish more
cheaply, so within the limits the result never costs more than that.
"""

import numpy as np

from trimtab.plan.order import Order
from trimtab.state.table import Floats, Ints, Mask

_CANDIDATES = 24
"""Groups tried for each lead, by each of two rankings."""
_FILLERS = 128
_FILL_ROUNDS = 6
_NEARLY_FREE = 1e-6
"""Added to every price, so that nodes already paid for are still not wasted."""


def buy_cheapest(order: Order) -> None:
    packer = _Packer(order)
    for lead in packer.turns():
        order.top_up(lead)
        while order.left[lead] and packer.buy_for(lead):
            pass


def worth(order: Order) -> Floats:
    """The least that one pod of each batch could cost; 0 if no group takes it."""
    each = np.where(order.fits > 0, (order.price + _NEARLY_FREE) / np.maximum(order.fits, 1), np.inf)
    least: Floats = each.min(axis=1)
    return np.nan_to_num(least, posinf=0)


class _Packer:
    def __init__(self, order: Order) -> None:
        self.order = order
        self.price = order.price + _NEARLY_FREE
        self.worth = worth(order)
        self.plain = np.array([not pool.has_devices for pool in order.pools])
        self.priority = np.array([batch.priority for batch in order.batches])
        self.by_worth = np.argsort(-self.worth, kind="stable")

    def turns(self) -> list[int]:
        """Priority first. Then pods with few groups to choose from, where limits might run those out."""
        order = self.order
        open_to = (order.fits > 0) * order.headroom
        scarce = open_to.sum(axis=1) < order.left.sum()
        choices = np.where(scarce, np.count_nonzero(open_to, axis=1), len(order.pools) + 1)
        spare = np.array([not batch.wants_devices for batch in order.batches])
        return list(np.lexsort((-self.worth, choices, spare, -self.priority)).tolist())

    def buy_for(self, lead: int) -> bool:
        order, headroom = self.order, self.order.headroom
        groups = self._candidates(lead, headroom > 0)
        if not len(groups):
            return False
        batches, seats = self._fill(lead, groups)
        repeats = np.where(seats > 0, order.left[batches] // np.maximum(seats, 1), headroom[groups, None])
        nodes = np.minimum(repeats.min(axis=1), headroom[groups])
        carried = (seats * self.worth[batches]).sum(axis=1)
        # Among equals: fewer nodes, then fewer idle accelerators, then the first by name.
        merit = np.round(carried / self.price[groups], 9)
        ranking = np.lexsort((~self.plain[groups], -carried, -merit)).tolist()
        sound = (k for k in ranking if self._saves(groups[k], nodes[k], batches, seats[k], headroom > 0))
        best = next(sound, ranking[0])
        taken = {int(batches[i]): int(seats[best, i]) for i in np.flatnonzero(seats[best])}
        order.buy(int(groups[best]), int(nodes[best]), taken)
        return True

    def _open_to(self, batch: int, growable: Mask) -> Ints:
        """A pod that needs no accelerator gets one bought for it only if nothing else would serve."""
        able = growable & (self.order.fits[batch] > 0)
        if not self.order.batches[batch].wants_devices and (able & self.plain).any():
            able &= self.plain
        return np.flatnonzero(able)

    def _candidates(self, lead: int, growable: Mask) -> Ints:
        groups = self._open_to(lead, growable)
        if len(groups) <= 2 * _CANDIDATES:
            return groups
        fits, price, left = self.order.fits[lead, groups], self.price[groups], self.order.left[lead]
        when_full = np.argsort(price / fits, kind="stable")[:_CANDIDATES]
        for_all = np.argsort(price * -(-left // fits), kind="stable")[:_CANDIDATES]
        return groups[np.union1d(when_full, for_all)]

    def _fill(self, lead: int, groups: Ints) -> tuple[Ints, Ints]:
        """Fill one node of each group at once. Returns the batches used, and their counts by group."""
        order = self.order
        # Lower priorities wait their turn, lest they take room that a limit makes the last.
        waiting = (order.left > 0) & (self.priority == self.priority[lead])
        waiting[lead] = False
        others = self.by_worth[waiting[self.by_worth]]
        batches = np.concatenate([[lead], others[:: len(others) // _FILLERS + 1]])
        demand, free = order.demand[batches], order.supply[groups]
        most = np.minimum(order.fits[np.ix_(batches, groups)].T, order.left[batches])
        seats = np.zeros_like(most)
        each = np.arange(len(groups))
        for _ in range(_FILL_ROUNDS):
            able = (most > 0) & (seats == 0)
            for resource in range(demand.shape[1]):
                able &= demand[:, resource] <= free[:, resource, None]
            if not able.any():
                break
            pick = able.argmax(axis=1)
            needs = demand[pick]
            room = np.where(needs > 0, free // np.maximum(needs, 1), most[each, pick, None]).min(axis=1)
            count = np.minimum(room, most[each, pick]) * able[each, pick]
            seats[each, pick] += count
            free = free - needs * count[:, None]
        return batches, seats

    def _saves(self, group: int, nodes: int, batches: Ints, seats: Ints, growable: Mask) -> bool:
        """Do these nodes cost no more than they take off the bill for one type per shape?"""
        saving = 0.0
        for index in np.flatnonzero(seats):
            batch = batches[index]
            groups = self._open_to(batch, growable)
            fits, price, left = self.order.fits[batch, groups], self.price[groups], self.order.left[batch]
            saving += (price * -(-left // fits)).min() - (price * -((nodes * seats[index] - left) // fits)).min()
        return bool(saving >= nodes * self.price[group] - 1e-9)
