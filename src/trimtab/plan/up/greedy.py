"""The greedy pass: vector bin packing with priced bins.

Each pod is worth the least that it could cost alone. The dearest batch leads: every promising group fills one
node with it and then with whatever else fits, and the node that carries most worth for its price is bought as
many times as the counts allow. A node is passed over if buying one type for each shape would finish more
cheaply, so within the limits the result never costs more than that.

In a small purchase the last, part-filled nodes are much of the cost, so a few other passes are tried too.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

import numpy as np

from trimtab.plan.up.bulk import Bulk
from trimtab.plan.up.coupled import buy_coupled, settle_coupled
from trimtab.plan.up.coupling import follows, sociable
from trimtab.plan.up.form import NEARLY_FREE
from trimtab.plan.up.options import Options, pack_on
from trimtab.plan.up.order import Order, Way
from trimtab.state.table import Floats, Ints, Mask

_CANDIDATES = 24
"""Groups tried for each lead, by each of two rankings."""
_FILLERS = 128
_FILL_ROUNDS = 6
_FEW_BATCHES = 16


class Greedy:
    def __init__(self, order: Order, price: Floats) -> None:
        self.order = order
        self.price = price + NEARLY_FREE
        self.worth = order.least_cost(self.price)
        self.by_worth = np.argsort(-self.worth, kind="stable")
        self.sociable = np.array(sociable([batch.shape for batch in order.batches]))
        self.attracted = [index for index, batch in enumerate(order.batches) if batch.shape.constraints.attracted]

    @property
    def has_other_ways(self) -> bool:
        return 1 < len(self.order.batches) <= _FEW_BATCHES

    def ways(self) -> list[Way]:
        ways: list[Way] = [self.run_in_turn]
        if self.has_other_ways:
            if (largest_first := self.largest_first()) != self.turns():
                ways.append(partial(self.run, largest_first))
            ways += (partial(self.run_on, group) for group in self.all_rounders())
        return ways

    def turns(self) -> list[int]:
        """Priority first. Then pods with few groups to choose from, where limits might run those out."""
        order, choices = self.order, self._choices()
        return list(np.lexsort((-self.worth, ~order.coupled, choices, ~order.wants_devices, -order.priority)).tolist())

    def _choices(self) -> Ints:
        """How many groups each batch has to choose from; more than there are, if they could not all run out."""
        order = self.order
        open_to = (order.fits > 0) * order.headroom
        scarce = open_to.sum(axis=1) < order.left.sum()
        return np.where(scarce, np.count_nonzero(open_to, axis=1), len(order.pools) + 1)

    def largest_first(self) -> list[int]:
        alone = np.where(self.order.fits > 0, self.price, np.inf).min(axis=1)
        return list(np.lexsort((-self.worth, -alone, ~self.order.wants_devices, -self.order.priority)).tolist())

    def all_rounders(self) -> list[int]:
        """The few groups likeliest to take every pod cheaply by themselves."""
        order = self.order
        able = (order.fits > 0).all(axis=0) & (order.headroom > 0) & (order.plain | order.wants_devices.all())
        nodes = np.ceil((order.left.astype(float) @ order.demand / np.maximum(order.supply, 1)).max(axis=1))
        ranking = np.argsort(nodes * self.price, kind="stable")
        return [] if order.coupled.any() else list(ranking[able[ranking]][:4].tolist())

    def run_on(self, group: int) -> None:
        pack_on(self.order, group, self.order.left > 0)
        self.run_in_turn()

    def run_in_turn(self) -> None:
        self.run(self.turns())

    def run(self, turns: Sequence[int]) -> None:
        order, bulk = self.order, Bulk(self.order, self.worth, self._best_value)
        for stage in self._stages(turns, bulk.suited):
            bulk.buy(stage, self._serve)
            for lead in stage:
                self._serve(lead)
        settle_coupled(order, turns, self._choose)

    def _stages(self, turns: Sequence[int], in_bulk: Mask) -> Iterator[Sequence[int]]:
        """The turns, with as many of those in bulk together as can be. None of them overtakes a more urgent batch,
        whose last nodes it might take."""
        if not in_bulk.any():
            yield turns
            return
        order = self.order
        urgency = list(zip(order.wants_devices.tolist(), self._choices().tolist(), strict=True))
        for _, tier in groupby(turns, order.priority.item):
            gathered: list[int] = []
            for peers in (list(alike) for _, alike in groupby(tier, urgency.__getitem__)):
                if singly := [batch for batch in peers if order.left[batch] and not in_bulk[batch]]:
                    yield from (gathered, singly)
                    gathered = []
                gathered += (batch for batch in peers if in_bulk[batch])
            yield gathered

    def _serve(self, lead: int) -> None:
        if self.order.coupled[lead]:
            buy_coupled(self.order, lead, self._choose)
            return
        self.order.top_up(lead)
        while self.order.left[lead] and self._buy_for(lead):
            pass

    def _best_value(self, options: Options) -> int:
        cost = options.nodes * self.price[options.groups]
        return np.lexsort((options.nodes, (cost / options.worth).round(9))).item(0)

    def _choose(self, batch: int, count: int, groups: Ints, fits: Ints) -> tuple[int, int]:
        """One type for all the pods, or the best one for those that fill it, whichever finishes cheaper."""
        price = self.price[groups]
        whole = price * -(-count // fits)
        best, bulk = int(np.lexsort((-fits, whole.round(9)))[0]), int((price / fits).argmin())
        nodes, rest = divmod(count, int(fits[bulk]))
        if nodes and nodes * price[bulk] + (price * -(-rest // fits)).min() < whole[best] - 1e-9:
            return int(groups[bulk]), nodes
        return int(groups[best]), -(-count // int(fits[best]))

    def _buy_for(self, lead: int) -> bool:
        order, headroom = self.order, self.order.headroom
        groups = self._candidates(lead, headroom > 0)
        if not len(groups):
            return False
        shape, left = order.batches[lead].shape, int(order.left[lead])
        followers = [i for i in self.attracted if order.left[i] and follows(order.batches[i].shape, shape)]
        batches, seats = self._fill(lead, followers, groups)
        repeats = np.where(seats > 0, order.left[batches] // np.maximum(seats, 1), headroom[groups, None])
        nodes = np.minimum(repeats.min(axis=1), headroom[groups])
        carried = (seats * self.worth[batches]).sum(axis=1)
        # Pods that can go nowhere else come first. Among equals: fewer nodes, then the first by name.
        merit = np.round(carried / self.price[groups], 9)
        company = (seats[:, 1 : 1 + len(followers)].sum(axis=1) / seats[:, 0]).round(9)
        ranking = np.lexsort((~order.plain[groups], -carried, -merit, -company)).tolist()
        sound = (k for k in ranking if followers or self._saves(groups[k], nodes[k], batches, seats[k], headroom > 0))
        best = next(sound, ranking[0])
        taken = {int(batches[i]): int(seats[best, i]) for i in np.flatnonzero(seats[best])}
        order.buy(int(groups[best]), int(nodes[best]), taken)
        return bool(order.left[lead] < left)

    def _open_to(self, batch: int, growable: Mask) -> Ints:
        return self.order.thrifty(batch, (growable & (self.order.fits[batch] > 0)).nonzero()[0])

    def _candidates(self, lead: int, growable: Mask) -> Ints:
        groups = self._open_to(lead, growable)
        if len(groups) <= 2 * _CANDIDATES:
            return groups
        fits, price, left = self.order.fits[lead, groups], self.price[groups], self.order.left[lead]
        # One group for each price and size, or the same type in every zone would crowd the others out.
        distinct = np.unique(price + 1j * fits, return_index=True)[1]
        groups, fits, price = groups[distinct], fits[distinct], price[distinct]
        when_full = np.argsort(price / fits, kind="stable")[:_CANDIDATES]
        for_all = np.argsort(price * -(-left // fits), kind="stable")[:_CANDIDATES]
        return np.sort(groups[np.union1d(when_full, for_all)])

    def _fill(self, lead: int, followers: list[int], groups: Ints) -> tuple[Ints, Ints]:
        """Fill one node of each group at once. Returns the batches used, and their counts by group."""
        order = self.order
        # Lower priorities wait their turn, lest they take room that a limit makes the last.
        waiting = (order.left > 0) & self.sociable & (order.priority == order.priority[lead])
        waiting[lead] = False
        others = self.by_worth[waiting[self.by_worth]]
        batches = np.concatenate([[lead, *followers], others[:: len(others) // _FILLERS + 1]])
        demand, free = order.demand[batches], order.supply[groups]
        most = np.minimum(order.fits[batches][:, groups].T, order.left[batches])
        if followers:
            # Leave each leader room for its share of the followers.
            share = order.left[followers] / order.left[lead]
            party = order.demand[lead] + np.ceil(share) @ order.demand[followers]
            parties = np.where(party > 0, free // np.maximum(party, 1), np.inf).min(axis=1)
            most[:, 0] = np.minimum(most[:, 0], np.maximum(parties, 1))
            most[:, 1 : 1 + len(followers)] = np.minimum(most[:, 1 : 1 + len(followers)], np.ceil(most[:, :1] * share))
        seats = np.zeros_like(most)
        each = np.arange(len(groups))
        able, asked = most > 0, [(index, row.copy()) for index, row in enumerate(demand.T) if row.any()]
        for _ in range(_FILL_ROUNDS):
            for resource, amounts in asked:
                able &= amounts <= free[:, resource, None]
            if not able.any():
                break
            pick = able.argmax(axis=1)
            needs = demand[pick]
            room = np.where(needs > 0, free // np.maximum(needs, 1), most[each, pick, None]).min(axis=1)
            count = np.minimum(room, most[each, pick]) * able[each, pick]
            seats[each, pick] += count
            able[each, pick] = False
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
