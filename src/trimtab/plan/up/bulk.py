"""Buying for thousands of shapes, where a trial for each would take minutes.

The shapes go in lots. Pods that spread are first given their domains. A lot then fills the gaps in the nodes there
are, and the rest wait in line: each new node is of the group that does best by the pods at the front. All that is
done on bare arrays, so last the lot is put to the fit rules, a kin at a time. What they refuse is bought singly.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from trimtab.fit.board import rows_of
from trimtab.model.node import HOSTNAME
from trimtab.model.pod import Shape
from trimtab.model.topology import PodSelector
from trimtab.plan.packing.shelf import Shelf
from trimtab.plan.up.cells import by_cell
from trimtab.plan.up.line import best_node, evened, front_of
from trimtab.plan.up.options import Best
from trimtab.plan.up.order import Order, Placed
from trimtab.state.table import Floats, Ints, Mask

MANY_SHAPES = 1000
"""With no more than these that suit it, nothing is bought in bulk."""
_LOT = 1000
_FRONT = 128
"""The pods that are looked at for one node, until a node takes them all."""


class Bulk:
    def __init__(self, order: Order, worth: Floats, best: Best) -> None:
        self._order, self._worth, self._best = order, worth, best
        self.suited: Mask = np.zeros(len(order.batches), bool)
        self._minding = [bool(shape.constraints.terms) for shape in order.kin.shapes]
        if len(order.batches) > MANY_SHAPES:
            sought = {term.pods for shape in order.kin.shapes for term in shape.constraints.attracted}
            suited = np.array([_suits(shape, sought) for shape in order.kin.shapes])[order.kin.of] & order.waiting
            self.suited = suited & (suited.sum() > MANY_SHAPES)

    def buy(self, turns: Sequence[int], singly: Callable[[int], None]) -> None:
        """For batches of one priority. Kin that mind other pods go together, so that the rules are seldom asked.

        `singly` buys for a batch that they refuse. It goes first, or under a limit the rest would leave it no room."""
        order = self._order
        together: dict[object, list[int]] = defaultdict(list)
        for batch in (batch for batch in turns if self.suited[batch] and order.left[batch]):
            kin = order.kin.of.item(batch)
            together[(kin, order.wants_devices[batch]) if self._minding[kin] else batch].append(batch)
        queue = rows_of(list(chain.from_iterable(together.values())))
        for start in range(0, len(queue), _LOT):
            lot, before = queue[start : start + _LOT], order.checkpoint()
            while len(lot) and (refused := order.place_by_kin(_Lot(order, lot, self._worth, self._best).pack())):
                order.roll_back(before)
                out = np.isin(order.kin.of[lot], refused)
                for batch in lot[out].tolist():
                    singly(batch)
                lot, before = lot[~out], order.checkpoint()


def _suits(shape: Shape, sought: set[PodSelector]) -> bool:
    """Do its pods mind others only by keeping off their nodes, and by spreading over wide domains?"""
    own = shape.constraints
    apart = all(term.key == HOSTNAME for term in (*own.repels, *shape.repelled_by))
    wide = all(spread.term.key != HOSTNAME for spread in own.spread)
    return apart and wide and not (shape.demand or own.attracted or sought.intersection(shape.matched))


class _Line(NamedTuple):
    """What the pods that wait together for new nodes have in common."""

    open_to: bytes
    """A mask of groups."""
    wants_devices: bool
    spreads: bool


class _Lot:
    def __init__(self, order: Order, batches: Ints, worth: Floats, best: Best) -> None:
        self._order, self._batches, self._worth, self._best = order, batches, worth, best
        self._items = {batch: order.item(batch) for batch in batches.tolist()}
        # Whether a node is large enough is seen when it is filled, so size alone parts no pods.
        open_to = order.fits[batches] > 0
        for demand, supply in zip(order.demand[batches].T, order.supply.T, strict=True):
            open_to |= demand[:, None] > supply
        self._open_to: dict[int, Mask] = dict(zip(self._items, open_to, strict=True))
        self._entries: list[tuple[int, int, int]] = []

    def pack(self) -> Placed:
        """It adds the nodes to the order, and places nothing."""
        lines: dict[_Line, dict[int, int]] = defaultdict(dict)
        for line, batch, count in self._fill_gaps():
            lines[line][batch] = count
        order = self._order
        first, shelf = len(order.rows), Shelf(order.supply[:0])
        for number, (line, queue) in enumerate(lines.items(), 1):
            left = self._top_up(line, queue, shelf, first)
            nodes, entries = len(order.rows), len(self._entries)
            self._buy(line, left)
            if number < len(lines):
                self._shelve(shelf, nodes, entries)
        return Placed(*np.array(self._entries, np.int64).reshape(-1, 3).T)

    def _fill_gaps(self) -> Iterator[tuple[_Line, int, int]]:
        """Yields the pods that are left over."""
        order, trial, kin = self._order, self._order.trial, self._order.kin.of[self._batches]
        rows, groups = self._gaps()
        shelf = Shelf(order.free(rows))
        for number in dict.fromkeys(kin.tolist()):
            shape = order.kin.shapes[number]
            spreads = bool(shape.constraints.spread)
            room = trial.standing_room(shape, rows) * (spreads | (groups >= 0))
            for inside, counts in by_cell(order, shape, self._batches[kin == number]):
                most: dict[_Line, Ints] = {}
                cell = inside[order.templates]
                for batch, count in counts.items():
                    open_to = self._open_to[batch] & cell
                    line = _Line(open_to.tobytes(), order.wants_devices.item(batch), spreads)
                    if line not in most:
                        most[line] = room * (inside[rows] & (open_to[groups] | (groups < 0)))
                    left = count
                    for node, pods in shelf.fill(self._items[batch], count, most[line]).pairs():
                        self._entries.append((batch, rows.item(node), pods))
                        left -= pods
                    if left:
                        yield line, batch, left

    def _gaps(self) -> tuple[Ints, Ints]:
        """The rows that may have room, and the group of each that was bought in this order, or else -1."""
        order, older = self._order, self._order.seating.rows
        hosts = map(order.trial.host, older.tolist() if order.coupled[self._batches].any() else ())
        older = older[[index for index, host in enumerate(hosts) if not (host.nominated or host.expendable)]]
        rows, groups = np.concatenate([older, order.rows]), np.concatenate([np.full(len(older), -1), order.groups])
        roomy = (np.maximum(order.free(rows), 0) >= order.demand[self._batches].min(axis=0)).all(axis=1)
        return rows[roomy], groups[roomy]

    def _top_up(self, line: _Line, queue: dict[int, int], shelf: Shelf, first: int) -> dict[int, int]:
        """Fill the nodes of earlier lines, which are the order's from `first` on. Returns what is left of the queue."""
        order = self._order
        rows, groups = order.rows[first:], order.groups[first:]
        allowed = np.frombuffer(line.open_to, bool)[groups]
        if not allowed.any():
            return queue
        left = dict(queue)
        for batch, count in queue.items():
            for node, pods in shelf.fill(self._items[batch], count, order.fits[batch][groups] * allowed).pairs():
                self._entries.append((batch, rows.item(node), pods))
                left[batch] -= pods
        return {batch: count for batch, count in left.items() if count}

    def _shelve(self, shelf: Shelf, first_node: int, first_entry: int) -> None:
        """Offer later lines what is left of the nodes that one line has bought."""
        order = self._order
        batches, rows, counts = np.array(self._entries[first_entry:], np.int64).reshape(-1, 3).T
        nodes, free = order.rows[first_node:].searchsorted(rows), order.supply[order.groups[first_node:]]
        np.subtract.at(free, nodes, order.demand[batches] * counts[:, None])
        bearing: dict[Hashable, list[int]] = defaultdict(list)
        for batch, node in zip(batches.tolist(), nodes.tolist(), strict=True):
            for mark in self._items[batch].bears:
                bearing[mark].append(node)
        shelf.adopt(free, bearing)

    def _buy(self, line: _Line, queue: dict[int, int]) -> None:
        order, open_to = self._order, np.frombuffer(line.open_to, bool)
        queue, size = queue and evened(order, queue, open_to), _FRONT
        while queue:
            lead, headroom = next(iter(queue)), order.headroom
            groups = order.thrifty(lead, (open_to & (order.fits[lead] > 0) & (headroom > 0)).nonzero()[0])
            if not len(groups):
                del queue[lead]
                continue
            group, seats = best_node(order, groups, front_of(queue, self._items, size), self._worth, self._best)
            if seats.total() == size:  # The node may have room for more.
                size *= 2
                continue
            nodes = np.full(min(headroom[group], *(queue[batch] // each for batch, each in seats.items())), group)
            rows = order.add(nodes if line.spreads else order.balanced(nodes, seats)).tolist()
            for batch, each in seats.items():
                self._entries += ((batch, row, each) for row in rows)
                queue[batch] -= each * len(rows)
                if not queue[batch]:
                    del queue[batch]
