"""A purchase as it is put together. An expander chooses; the order applies the fit rules and the limits."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from trimtab.fit.board import PLENTY, Placement, rows_of
from trimtab.model.reasons import Reason
from trimtab.plan.outlook import Outlook
from trimtab.plan.up.backlog import Batch
from trimtab.plan.up.balance import Balance
from trimtab.plan.up.form import Form
from trimtab.plan.up.limits import Limits
from trimtab.plan.up.seating import Seating
from trimtab.state.table import Floats, Ints, Mask

Way = Callable[[], None]
"""Of buying on an order."""


class Placed(NamedTuple):
    """Each entry is so many pods of a batch on a row."""

    batches: Ints
    rows: Ints
    counts: Ints

    def at(self, entries: Ints) -> "Placed":
        return Placed(self.batches[entries], self.rows[entries], self.counts[entries])


class Checkpoint(NamedTuple):
    left: Ints
    bought: Ints
    nodes: int
    placed: int
    trial: int


class Order(Form):
    def __init__(self, outlook: Outlook, seating: Seating, batches: Sequence[Batch], limits: Limits) -> None:
        super().__init__(outlook, seating, batches)
        self.limits, self._most = limits, np.full(len(self.pools), PLENTY)
        self._balance = Balance(self, limits, outlook.policy) if outlook.policy.balance_similar_node_groups else None
        self.worth: Floats = np.zeros(len(batches))
        self.solved_for: Mask = np.zeros(len(batches), bool)
        """What the optimiser found a pod of each batch to cost, and for which batches it ran."""
        self.left: Ints = rows_of([batch.left for batch in batches])
        self.bought: Ints = np.zeros(len(self.pools), np.int64)
        self.named: tuple[Ints, Sequence[Sequence[str]]] = rows_of([]), []
        """Once the order is closed: the rows bought, and the pods of each."""
        self.rows: Ints = rows_of([])
        self.groups: Ints = rows_of([])
        """These two are of the nodes bought, in turn."""
        self._placed: list[Placed] = []
        if outlook.policy.enforce_node_group_min_size:  # These are bought anyway, so pods go to them first.
            self.add(limits.shortfall())
        self._untouched, self.seeds = self.checkpoint(), rows_of([])

    @property
    def headroom(self) -> Ints:
        return self._headroom(self.bought)

    def _headroom(self, bought: Ints) -> Ints:
        room: Ints = np.minimum(self.limits.headroom(bought), np.maximum(self._most - bought, 0))
        return room

    @property
    def waiting(self) -> Mask:
        """The batches that have pods left, and fit some group."""
        waiting: Mask = (self.left > 0) & self.fits.any(axis=1)
        return waiting

    @property
    def left_by_priority(self) -> list[int]:
        """The highest first."""
        return [int(self.left[self.priority == tier].sum()) for tier in np.unique(self.priority)[::-1]]

    @contextmanager
    def only(self, open_to: Mask, most: Ints) -> Iterator[None]:
        """Inside, nodes are bought only where `open_to` holds, by batch and group, and up to `most` of each group."""
        outer = self.fits, self._most
        self.fits, self._most = self.fits * open_to, np.minimum(self._most, most)
        yield
        self.fits, self._most = outer

    def rule_out(self, batches: Mask, groups: Sequence[int], reason: Reason) -> None:
        for batch in np.flatnonzero(batches & (self.left > 0)).tolist():
            self.fits[batch, groups] = 0
            self.ruled_out |= {(self.pools[group].group.name, self.batches[batch].digest): reason for group in groups}

    def rows_for(self, batch: int) -> Ints:
        """Where the batch may go without a further purchase. What is bought can unblock older nodes too."""
        new = self.rows[self.fits[batch, self.groups] > 0]
        return np.concatenate([self.seating.rows, new]) if self.coupled[batch] else new

    @property
    def placed(self) -> Placed:
        return Placed(*map(np.concatenate, zip([rows_of([])] * 3, *self._placed, strict=True)))

    def start_over(self, groups: Sequence[int]) -> None:
        """Take everything back, and begin with one empty node of each of these groups."""
        self.roll_back(self._untouched)
        self.seeds = self.add(rows_of(groups))

    def top_up(self, batch: int) -> None:
        if len(self.rows) and self.left[batch]:
            self.place(batch, self.rows_for(batch))

    def buy(self, group: int, nodes: int, seats: Mapping[int, int]) -> None:
        """Add up to `nodes` nodes, each with `seats` pods of each batch, and none that there are no pods left for."""
        self.buy_all([(group, nodes, seats)])

    def buy_all(self, purchase: Iterable[tuple[int, int, Mapping[int, int]]]) -> None:
        """`buy` for each in turn, with every batch placed in one go at the end."""
        left = self.left.tolist()
        places: dict[int, list[Ints]] = defaultdict(list)
        for group, most, seats in purchase:
            nodes = min(most, int(self.headroom[group]), max(-(-left[batch] // each) for batch, each in seats.items()))
            rows = self.add(self.balanced(np.full(nodes, group), seats))
            for batch, each in seats.items():
                places[batch].append(np.array([rows, np.full(len(rows), each)]))
                left[batch] = max(left[batch] - each * len(rows), 0)
        for batch, parts in places.items():
            self.place(batch, *np.hstack(parts))

    def add(self, groups: Ints) -> Ints:
        rows = self.trial.add_nodes(self.templates[groups])
        self.bought = self.bought + np.bincount(groups, minlength=len(self.pools))
        self.rows, self.groups = np.concatenate([self.rows, rows]), np.concatenate([self.groups, groups])
        return rows

    def place(self, batch: int, rows: Ints, each: Ints | int | None = None) -> Placement:
        placement = self.trial.place(self.batches[batch].shape, self.left.item(batch), rows, each=each)
        if len(placement.rows):
            self.left[batch] -= placement.total
            self._placed.append(Placed(np.full(len(placement.rows), batch), *placement))
        return placement

    def place_by_kin(self, placed: Placed) -> list[int]:
        """The rules are asked about all but resources. Returns the kin that they refuse in part; if any, roll back."""
        kin, refused = self.kin.of[placed.batches], []
        for number in np.unique(kin).tolist():
            own = placed.at(np.flatnonzero(kin == number))
            rows, which = np.unique(own.rows, return_inverse=True)
            each, total = np.bincount(which, own.counts).astype(np.int64), int(own.counts.sum())
            if self.trial.place(self.kin.shapes[number], total, rows, each=each).total < total:
                refused.append(number)
        rows, which = np.unique(placed.rows, return_inverse=True)
        demand = np.zeros((len(rows), len(self.resources)), np.int64)
        np.add.at(demand, which, self.demand[placed.batches] * placed.counts[:, None])
        self.trial.take(dict(zip(self.resources, demand.T, strict=True)), (), Placement(rows, np.ones_like(rows)))
        np.subtract.at(self.left, placed.batches, placed.counts)
        self._placed.append(placed)
        return refused

    def balanced(self, groups: Ints, seats: Mapping[int, int] | None) -> Ints:
        """The groups to buy from instead, where similar ones are to grow evenly."""
        return self._balance.share(groups, seats, self.bought, self._headroom) if self._balance else groups

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.left.copy(), self.bought, len(self.rows), len(self._placed), self.trial.checkpoint())

    def roll_back(self, saved: Checkpoint) -> None:
        left, self.bought, nodes, placed, checkpoint = saved
        self.left = left.copy()
        self.rows, self.groups = self.rows[:nodes], self.groups[:nodes]
        del self._placed[placed:]
        self.trial.roll_back(checkpoint)

    @contextmanager
    def what_if(self) -> Iterator[None]:
        """Whatever is bought inside is taken back, and is not balanced."""
        saved, balance, self._balance = self.checkpoint(), self._balance, None
        yield
        self.roll_back(saved)
        self._balance = balance

    def unbalanced(self, way: Way) -> None:
        balance, self._balance = self._balance, None
        way()
        self._balance = balance

    @property
    def newly_housed(self) -> Ints:
        """By batch, the pods on the nodes bought."""
        batches, rows, counts = self.placed
        return np.bincount(batches, counts * np.isin(rows, self.rows), len(self.batches)).astype(np.int64)

    @property
    def first_pods(self) -> dict[int, str]:
        """By row."""
        rows, pods = self.named
        return {row: own[0] for row, own in sorted(zip(rows.tolist(), pods, strict=True)) if own}
