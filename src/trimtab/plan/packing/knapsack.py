"""An upper bound on the worth that one node can carry.

A beam search takes the shapes in turn. What a part-filled node may yet gain is bounded in two ways. For any rates on
the resources, it is at most its free resources at those rates, plus what each pod is worth beyond them. And a table,
made by dynamic programming, is nearly exact in two resources and applies the rates to the rest.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from trimtab.plan.packing.lp import Program
from trimtab.plan.packing.problem import branches, room
from trimtab.state.table import Floats, Ints

_CELLS, _MOST_CELLS = 100, 30_000
"""In a table: for each unit of the search's width, and at most."""
_ROUND_NUMBERS = np.unique([*np.outer(10.0 ** np.arange(13), [1, 2, 5, 25]).flat, *2.0 ** np.arange(56)])


class Knapsack:
    def __init__(self, demand: Floats, supply: Floats, caps: Ints, worth: Floats) -> None:
        self._supply = supply
        shapes = np.flatnonzero(caps * (worth > 0))
        # A shape is of no use beside one that is no larger, is worth no less, and will not run out.
        better = (demand[shapes, None] <= demand[shapes]).all(axis=2) & (worth[shapes, None] >= worth[shapes])
        better &= ~better.T | (shapes[:, None] < shapes)
        shapes = shapes[~better[caps[shapes] >= room(supply, demand[shapes])].any(axis=0)]
        shapes = shapes[np.argsort(-(demand[shapes] / np.maximum(supply, 1)).max(axis=1), kind="stable")]
        self._demand, self._caps, self._worth = demand[shapes], caps[shapes], worth[shapes]

        scale = np.maximum(supply, 1)
        split = Program(-supply / scale)
        split.add(-self._worth, -self._demand / scale)
        split.set_ceilings(self._caps.astype(np.float64))
        # What this node lacks costs it nothing, and must be dear for the rates to tell against others that lack it.
        self.rates: Floats = np.where(supply > 0, split.solve()[1] / scale, worth.max())
        """The duals of the knapsack whose pods may be split."""

    def most(self, floor: float, width: int) -> float:
        """At least `floor`, and at least what any node carries."""
        beyond = self._caps * np.maximum(self._worth - self._demand @ self.rates, 0)
        tails, tables = beyond.sum() - beyond.cumsum(), list(self._tables(min(_CELLS * width, _MOST_CELLS)))
        free, value, dropped = self._supply[None], np.zeros(1), floor
        for turn, (demand, worth) in enumerate(zip(self._demand, self._worth, strict=True)):
            parent, count = branches(free, demand, self._caps[turn])
            free, value = free[parent] - count[:, None] * demand, value[parent] + count * worth
            gain = free @ self.rates + tails[turn]
            for pair, cell, rates, table in tables:
                at = (free[:, pair] // cell).astype(np.int64)
                gain = np.minimum(gain, free @ rates + table[turn + 1][at[:, 0], at[:, 1]])
            hopes = value + gain
            kept = np.flatnonzero(hopes > floor)
            if len(kept) > width:
                ranked = kept[np.argsort(-hopes[kept], kind="stable")]
                kept, dropped = ranked[:width], max(dropped, hopes[ranked[width]])
            free, value = free[kept], value[kept]
            if not len(kept):
                break
        return float(max(dropped, value.max(initial=0)))

    def _tables(self, cells: int) -> Iterator[tuple[Ints, Floats, Floats, list[Floats]]]:
        """For pairs of the scarcest resources: by turn and free cells, the most that the later shapes can add."""
        shares = self._demand / np.maximum(self._supply, 1)
        # A resource cannot run out if every shape takes a larger share of some one other.
        spare = np.any((shares[:, :, None] < shares[:, None]).all(axis=0), axis=1) | (self._caps @ shares <= 1)
        ranked = np.lexsort((-shares.sum(axis=0), -self.rates * self._supply))
        for both in combinations(ranked[np.argsort(spare[ranked], kind="stable")][: np.clip((~spare).sum(), 2, 3)], 2):
            pair = np.array(sorted(both, key=lambda each: self._supply[each]))
            first = self._cell(pair[0], cells**0.5)
            cell = np.array([first, self._cell(pair[1], cells / (self._supply[pair[0]] // first + 1))])
            rates = self.rates.copy()
            rates[pair] = 0
            yield pair, cell, rates, self._table(pair, cell, self._worth - self._demand @ rates)

    def _cell(self, resource: int, cells: float) -> float:
        """Demands are rounded down to whole cells, which keeps the bound valid. This size loses least by it."""
        demand = self._demand[:, resource]
        sizes = _ROUND_NUMBERS[np.searchsorted(_ROUND_NUMBERS[:-4], self._supply[resource] / cells) :][:4]
        return float(sizes[(demand % sizes[:, None] / np.maximum(demand, 1)).sum(axis=1).argmin()])

    def _table(self, pair: Ints, cell: Floats, worth: Floats) -> list[Floats]:
        height, width = (self._supply[pair] // cell).astype(np.int64) + 1
        tables = [np.zeros((height, width))]
        steps = (self._demand[:, pair] // cell).astype(np.int64).tolist()
        for (down, across), left, each in reversed(list(zip(steps, self._caps.tolist(), worth.tolist(), strict=True))):
            table, bundle = tables[-1].copy(), 1
            while left and each > 0:  # Bundles of 1, 2, 4... make up every count.
                pods = min(bundle, left)
                a, b, left, bundle = pods * down, pods * across, left - pods, 2 * bundle
                if a < height and b < width:
                    np.maximum(table[a:, b:], table[: height - a, : width - b] + pods * each, out=table[a:, b:])
            tables.append(table)
        return tables[::-1]
