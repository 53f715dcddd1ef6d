"""First fit on bare arrays, for where a trial of every rule for every shape would take too long."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from trimtab.fit.board import Placement, rows_of
from trimtab.fit.dealing import deal
from trimtab.state.table import Ints

_NONE = rows_of([])


class Item(NamedTuple):
    """A pod, as far as it bears on others on its node."""

    demand: Ints
    bears: Sequence[Hashable]
    avoids: Sequence[Hashable]
    """It goes to no node that has a pod which bears one of these."""


class Shelf:
    def __init__(self, free: Ints) -> None:
        """`free` is by node and resource."""
        self._free = np.maximum(free.T, 0, order="C")
        self._bearing: dict[Hashable, Ints] = {}

    def fill(self, item: Item, count: int, most: Ints) -> Placement:
        """The earliest nodes first, with no more on any than `most` has for it."""
        able = (self._free >= item.demand[:, None]).all(axis=0) & (most > 0)
        for mark in item.avoids:
            able[self._bearing.get(mark, _NONE)] = False
        nodes = able.nonzero()[0][:count]
        if len(nodes) and count > 1:
            asked = item.demand.nonzero()[0]
            room = (self._free[asked[:, None], nodes] // item.demand[asked, None]).min(axis=0)
            counts = deal(count, nodes, np.minimum(room, most[nodes]), ())
            return self._take(item, Placement(nodes[counts > 0], counts[counts > 0]))
        return self._take(item, Placement(nodes, np.ones_like(nodes))) if len(nodes) else Placement(_NONE, _NONE)

    def add(self, supply: Ints, item: Item, counts: Ints) -> None:
        """A new node for each of `counts`, with that many on it."""
        first = self._free.shape[1]
        self._free = np.concatenate([self._free, supply[:, None].repeat(len(counts), axis=1)], axis=1)
        self._take(item, Placement(first + np.arange(len(counts)), counts))

    def adopt(self, free: Ints, bearing: Mapping[Hashable, Sequence[int]]) -> None:
        """New nodes that were filled elsewhere, and for each mark those of them that bear it, numbered from 0."""
        first = self._free.shape[1]
        self._free = np.concatenate([self._free, free.T], axis=1)
        for mark, nodes in bearing.items():
            self._bearing[mark] = np.concatenate([self._bearing.get(mark, _NONE), first + rows_of(nodes)])

    def _take(self, item: Item, placement: Placement) -> Placement:
        self._free[:, placement.rows] -= item.demand[:, None] * placement.counts
        for mark in item.bears:
            self._bearing[mark] = np.concatenate([self._bearing.get(mark, _NONE), placement.rows])
        return placement
