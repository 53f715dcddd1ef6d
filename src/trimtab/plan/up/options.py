"""What each group could do by itself: first fit, the largest pods first, as Cluster Autoscaler reckons it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from trimtab.fit.board import rows_of
from trimtab.plan.packing.shelf import Shelf
from trimtab.plan.up.order import Order
from trimtab.state.table import Floats, Ints, Mask

MOST_TRIED = 1000
"""Batches times groups. With more, options are estimated."""


class Option(NamedTuple):
    group: int
    nodes: int
    placed: dict[int, int]
    """Pods, by batch."""


class Options(NamedTuple):
    """Several, summed up for a choice among them. Each array is by option."""

    groups: Ints
    nodes: Floats
    pods: Floats
    demand: Floats
    """And by resource."""
    worth: Floats

    @classmethod
    def of(cls, options: Sequence[Option], order: Order, worth: Floats) -> "Options":
        loads = [(rows_of([*each.placed]), np.array([*each.placed.values()], np.float64)) for each in options]
        return cls(
            groups=rows_of([each.group for each in options]),
            nodes=np.array([each.nodes for each in options], np.float64),
            pods=np.array([counts.sum() for _, counts in loads]),
            demand=np.array([counts @ order.demand[batches] for batches, counts in loads]),
            worth=np.array([counts @ worth[batches] for batches, counts in loads]),
        )


Best = Callable[[Options], int]
"""Which of them to take."""


def pack_on(order: Order, group: int, batches: Mask) -> None:
    for batch in _largest_first(order, group, batches):
        order.top_up(batch)
        if left := order.left.item(batch):
            each = order.fits.item(batch, group)
            order.buy(group, -(-left // each), {batch: min(each, left)})


def options_for(order: Order, groups: Ints, batches: Mask) -> list[Option]:
    """What `pack_on` would come to for each of the groups."""
    batches = batches & (order.left > 0)
    if np.count_nonzero(order.fits[batches][:, groups]) <= MOST_TRIED:
        return [_tried(order, group, batches) for group in groups.tolist()]
    return list(map(_Estimates(order, batches).of, groups.tolist()))


def _largest_first(order: Order, group: int, batches: Mask) -> list[int]:
    able = np.flatnonzero(batches & (order.fits[:, group] > 0))
    size = (order.demand[able] / np.maximum(order.supply[group], 1)).sum(axis=1)
    return list(able[np.lexsort((-size, -order.priority[able]))].tolist())


def _tried(order: Order, group: int, batches: Mask) -> Option:
    left, bought = order.left.copy(), order.bought.item(group)
    with order.what_if():
        pack_on(order, group, batches)
        placed, nodes = left - order.left, order.bought.item(group) - bought
    return Option(group, nodes, {batch: placed.item(batch) for batch in np.flatnonzero(placed).tolist()})


class _Estimates:
    """They are exact, but that pods of different shapes are not seen to compete for a node's volumes and claims."""

    def __init__(self, order: Order, batches: Mask) -> None:
        self._order, self._batches, self._headroom = order, batches, order.headroom
        waiting = np.flatnonzero(batches).tolist()
        self._items = {batch: order.item(batch) for batch in waiting}
        room = np.array([order.trial.room(order.batches[batch].shape, order.rows) for batch in waiting])
        room *= order.fits[batches][:, order.groups] > 0
        useful = room.any(axis=0)
        self._room, self._free = dict(zip(waiting, room[:, useful], strict=True)), order.free(order.rows[useful])
        self._known: dict[bytes, Option] = {}

    def of(self, group: int) -> Option:
        """One type in several zones is worked out once."""
        order, batches = self._order, self._batches
        headroom = min(self._headroom[group], order.left[batches].sum())
        key = np.hstack([order.supply[group], order.fits[batches, group], headroom]).tobytes()
        if key not in self._known:
            self._known[key] = self._pack(group, int(headroom))
        return self._known[key]._replace(group=group)

    def _pack(self, group: int, headroom: int) -> Option:
        order, shelf, nodes, placed = self._order, Shelf(self._free), 0, {}
        for batch in _largest_first(order, group, self._batches):
            item, wanted, each = self._items[batch], order.left.item(batch), order.fits.item(batch, group)
            most = np.concatenate([self._room[batch], np.full(nodes, order.widest_fits[batch, group])])
            left = wanted - shelf.fill(item, wanted, most).total
            if more := min(-(-left // each), headroom - nodes):
                shelf.add(order.supply[group], item, np.minimum(left - each * np.arange(more), each))
                nodes, left = nodes + more, max(left - each * more, 0)
            if left < wanted:
                placed[batch] = wanted - left
        return Option(group, nodes, dict(sorted(placed.items())))
