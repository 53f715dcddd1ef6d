"""A purchase as it is put together. An expander chooses; the order applies the fit rules and the limits.

Batches and groups are numbered, and the arrays here are indexed by those numbers.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby

import numpy as np

from trimtab.fit.board import PLENTY, Placement, rows_of
from trimtab.model.memory import Booking
from trimtab.model.plan import ScaleUp, Unplaced
from trimtab.model.reasons import Reason, Why
from trimtab.plan.outlook import Outlook
from trimtab.plan.packing.problem import Problem
from trimtab.plan.up.backlog import Batch
from trimtab.plan.up.balance import Peers, share_out
from trimtab.plan.up.coupling import is_coupled, on_one_host, wide_keys
from trimtab.plan.up.limits import Limits
from trimtab.plan.up.seating import Seating
from trimtab.state.table import Floats, Ints, Mask

Way = Callable[[], None]
"""Of buying on an order."""
NEARLY_FREE = 1e-6
"""Added to every price, so that nodes already paid for are still not wasted."""


class Order:
    def __init__(self, outlook: Outlook, seating: Seating, batches: Sequence[Batch], limits: Limits) -> None:
        misfits = {key: each.reason for key, each in outlook.memory.misfits.items()}
        self.pools, self.batches = seating.fleet.pools, batches
        self.trial, self.templates = trial, templates = seating.trial, seating.templates
        self._seating, self.limits, self._misfits = seating, limits, misfits
        self._balance, self._most = outlook.policy.balance_similar_node_groups, np.full(len(self.pools), PLENTY)
        names = sorted({name for batch in batches for name in batch.shape.demand})
        self.demand: Ints = np.array([[b.shape.demand.get(name, 0) for name in names] for b in batches], np.int64)
        """By batch and resource."""
        self.supply: Ints = np.stack([np.maximum(trial.free(name)[templates], 0) for name in names], axis=1)
        """By group and resource: what a new node has once its daemons are on it."""
        self.fits: Ints = np.stack([trial.room(on_one_host(batch.shape), templates) for batch in batches])
        """By batch and group: how many pods a new node takes, as far as the node alone decides."""
        for index, batch in enumerate(batches if misfits else ()):
            self.fits[index, [(pool.group.name, batch.digest) in misfits for pool in self.pools]] = 0
        self.widest_fits = self.fits.copy()
        """Before any narrowing of the choice."""
        self._devices = [name for name in names if outlook.snapshot.vendors.owner(name)]
        self.is_device: Mask = np.isin(names, self._devices)
        self.worth: Floats = np.zeros(len(batches))
        self.solved_for: Mask = np.zeros(len(batches), bool)
        """What the optimiser found a pod of each batch to cost, and for which batches it ran."""
        self.coupled = np.array([is_coupled(batch.shape) for batch in batches])
        self.priority = rows_of([batch.shape.priority for batch in batches])
        self.plain = np.array([not pool.has_devices for pool in self.pools])
        self.price: Floats = np.array([pool.group.price.hourly for pool in self.pools], np.float64)
        self.left: Ints = rows_of([batch.left for batch in batches])
        self.newly_housed: Ints = np.zeros(len(batches), np.int64)
        """Pods on the nodes bought, once the order is closed."""
        self.first_pods: dict[int, str] = {}
        """By row, of the nodes bought that have pods. Also once it is closed."""
        self.bought: Ints = np.zeros(len(self.pools), np.int64)
        self._rows: Ints = rows_of([])
        self._groups: Ints = rows_of([])
        self._placed: list[tuple[int, Placement]] = []
        self._peers = Peers(self.pools, outlook.policy)
        if outlook.policy.enforce_node_group_min_size:  # These are bought anyway, so pods go to them first.
            self._add(limits.shortfall())
        self._untouched, self._seeds = self._save(), rows_of([])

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

    @property
    def whole_devices(self) -> int:
        """Greater the more that the free accelerators of the new nodes are together."""
        return sum(int((self.trial.free(name)[self._rows] ** 2).sum()) for name in self._devices)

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
            self._misfits |= {(self.pools[group].group.name, self.batches[batch].digest): reason for group in groups}

    def problem(self, batches: Ints, counts: Ints) -> Problem:
        asked = self.demand[batches].any(axis=0)
        demand, supply = (each[:, asked].astype(np.float64) for each in (self.demand[batches], self.supply))
        return Problem(counts[batches], demand, supply, self.fits[batches], self.price + NEARLY_FREE)

    @property
    def cost(self) -> float:
        return float(self.bought @ self.price)

    def thrifty(self, batch: int, groups: Ints) -> Ints:
        """A pod that needs no accelerator gets one bought for it only if nothing else would serve."""
        plain = groups[self.plain[groups]]
        return plain if len(plain) and not self.batches[batch].wants_devices else groups

    def rows_for(self, batch: int) -> Ints:
        """Where the batch may go without a further purchase. What is bought can unblock older nodes too."""
        new = self._rows[self.fits[batch, self._groups] > 0]
        return np.concatenate([self._seating.rows, new]) if self.coupled[batch] else new

    def placed_on(self, batch: int) -> Ints:
        """Where its pods have been placed."""
        return np.concatenate([rows_of([]), *(each.rows for index, each in self._placed if index == batch)])

    def start_over(self, groups: Sequence[int]) -> None:
        """Take everything back, and begin with one empty node of each of these groups."""
        self._restore(self._untouched)
        self._seeds = self._add(rows_of(groups))

    def top_up(self, batch: int) -> None:
        if len(self._rows) and self.left[batch]:
            self._place(batch, self.rows_for(batch), None)

    def buy(self, group: int, nodes: int, seats: Mapping[int, int]) -> None:
        """Add up to `nodes` nodes, each with `seats` pods of each batch, and none that there are no pods left for."""
        self.buy_all([(group, nodes, seats)])

    def buy_all(self, purchase: Iterable[tuple[int, int, Mapping[int, int]]]) -> None:
        """`buy` for each in turn, with every batch placed in one go at the end."""
        left = self.left.tolist()
        places: dict[int, list[Ints]] = defaultdict(list)
        for group, most, seats in purchase:
            nodes = min(most, int(self.headroom[group]), max(-(-left[batch] // each) for batch, each in seats.items()))
            rows = self._add(self._balanced(np.full(nodes, group), seats))
            for batch, each in seats.items():
                places[batch].append(np.array([rows, np.full(len(rows), each)]))
                left[batch] = max(left[batch] - each * len(rows), 0)
        for batch, parts in places.items():
            self._place(batch, *np.hstack(parts))

    def buy_used(self, groups: Ints, batches: Sequence[int]) -> None:
        """Add a node of each group given, as far as the limits allow, and keep those that get a first pod."""
        turn = np.tril(groups[:, None] == groups).sum(axis=1)
        groups = self.limits.trim(groups[turn <= self.headroom[groups]], self.bought)
        while len(groups):
            saved, rows = self._save(), self._add(self._balanced(groups, None))
            empty = rows
            for batch in batches:
                if len(empty) and self.left[batch]:
                    allowed = np.intersect1d(empty, self.rows_for(batch))
                    empty = np.setdiff1d(empty, self._place(batch, allowed, 1).rows)
            if not len(empty):
                return
            self._restore(saved)
            groups = groups[: len(rows)][~np.isin(rows, empty)]

    def buy_for(self, batch: int, groups: Ints, *, in_turn: bool = False) -> bool:
        """Add a node of each group given, and keep those that the batch can use. With `in_turn`, a node can be
        had only after those before it. Returns whether any were kept."""
        shape = self.batches[batch].shape
        if not (wide_keys(shape) or (shape.storage and shape.storage.unbound)):  # Else the zones were chosen.
            groups = self._balanced(groups, {batch: 1})
        groups = self.limits.trim(groups, self.bought)
        while len(groups):
            saved = self._save()
            rows = self._add(groups)
            used = np.isin(rows, self._place(batch, self.rows_for(batch), None).rows)
            if in_turn:
                used = np.cumsum(used[::-1])[::-1] > 0
            if used.all():
                return True
            self._restore(saved)
            groups = groups[used]
        return False

    def _add(self, groups: Ints) -> Ints:
        rows = self.trial.add_nodes(self.templates[groups])
        self.bought = self.bought + np.bincount(groups, minlength=len(self.pools))
        self._rows, self._groups = np.concatenate([self._rows, rows]), np.concatenate([self._groups, groups])
        return rows

    def _place(self, batch: int, rows: Ints, each: Ints | int | None) -> Placement:
        placement = self.trial.place(self.batches[batch].shape, int(self.left[batch]), rows, each=each)
        self.left[batch] -= placement.total
        self._placed.append((batch, placement))
        return placement

    def _balanced(self, groups: Ints, seats: Mapping[int, int] | None) -> Ints:
        """With no seats named, a similar group must do for every batch that this one would."""
        if not self._balance:
            return groups
        chosen: list[int] = []
        for group, nodes in Counter(groups.tolist()).items():
            bought = self.bought + np.bincount(rows_of(chosen), minlength=len(self.pools))
            headroom = self._headroom(bought)
            peers = [peer for peer in self._peers.of(group) if peer == group or self._stands_in(peer, group, seats)]
            sizes = {peer: int(self.limits.sizes[peer] + bought[peer]) for peer in peers}
            chosen += share_out(nodes, sizes, {peer: int(headroom[peer]) for peer in peers})
        return self.limits.trim(rows_of(chosen), self.bought)

    def _stands_in(self, peer: int, group: int, seats: Mapping[int, int] | None) -> bool:
        if seats is None:
            return bool((self.fits[:, peer] >= self.fits[:, group]).all())
        batches, counts = rows_of(list(seats)), rows_of(list(seats.values()))
        allowed = (self.fits[batches, peer] >= counts).all()
        return bool(allowed and (counts @ self.demand[batches] <= self.supply[peer]).all())

    def _save(self) -> tuple[Ints, Ints, int, int, int]:
        return self.left.copy(), self.bought, len(self._rows), len(self._placed), self.trial.checkpoint()

    def _restore(self, saved: tuple[Ints, Ints, int, int, int]) -> None:
        left, self.bought, nodes, placed, checkpoint = saved
        self.left = left.copy()
        self._rows, self._groups = self._rows[:nodes], self._groups[:nodes]
        del self._placed[placed:]
        self.trial.roll_back(checkpoint)

    @contextmanager
    def what_if(self) -> Iterator[None]:
        """Whatever is bought inside is taken back, and is not balanced."""
        saved, balance, self._balance = self._save(), self._balance, False
        yield
        self._restore(saved)
        self._balance = balance

    def unless_more_fit(self, preferred: Way, rivals: Callable[[], Iterable[Way]]) -> None:
        """Buy in the preferred way, unless it leaves out pods that a rival would place. `rivals` sees its result."""
        before, best = self._save(), preferred
        preferred()
        if not (others := list(rivals()) if self.waiting.any() else []):
            return
        least = self.left_by_priority
        for way in others:
            self._restore(before)
            way()
            if self.left_by_priority < least:
                best, least = way, self.left_by_priority
        self._restore(before)
        best()

    def unbalanced(self, way: Way) -> None:
        balance, self._balance = self._balance, False
        way()
        self._balance = balance

    def close(self) -> list[ScaleUp]:
        """Name the pods of each node. The batches are left with those that got no place."""
        pods: dict[int, list[str]] = {row: [] for row in self._rows.tolist()}
        seats: dict[int, dict[str, int]] = {row: {} for row in pods}
        seeds = set(self._seeds.tolist())
        for index, placement in self._placed:
            batch = self.batches[index]
            self.newly_housed[index] += sum(count for row, count in placement.pairs() if row in pods)
            for row, count in placement.pairs():
                if row in pods:
                    pods[row] += batch.take(count)
                    seats[row][batch.digest] = seats[row].get(batch.digest, 0) + count
                else:
                    self._seating.record(batch, row, count)
        self.first_pods = {row: own[0] for row, own in sorted(pods.items()) if own}
        scale_ups = []
        for index in np.flatnonzero(self.bought).tolist():
            group, rows = self.pools[index].group, self._rows[self._groups == index].tolist()
            if not (rows := [row for row in rows if pods[row] or row not in seeds]):
                continue
            # Runs of alike nodes, in order: in a group that spans zones, a node's turn decides its zone.
            runs = [(pattern, len(list(run))) for pattern, run in groupby(seats[row] for row in rows)]
            bookings = [Booking(group.name, nodes, pattern) for pattern, nodes in runs if pattern]
            scale_ups.append(ScaleUp(group, [pods[row] for row in rows], bookings))
        return scale_ups

    def unplaced(self) -> list[Unplaced]:
        return [
            Unplaced(
                self.batches[batch].pods,
                [(pool.group.name, self._refusal(batch, group)) for group, pool in enumerate(self.pools)],
            )
            for batch in np.flatnonzero(self.left).tolist()
        ]

    def _refusal(self, index: int, group: int) -> Reason:
        batch, row = self.batches[index], int(self.templates[group])
        if not self.fits[index, group]:
            local = self.trial.refusal(on_one_host(batch.shape), row)
            return local or self._misfits.get((self.pools[group].group.name, batch.digest)) or Why.NO_GAIN()
        if not self.headroom[group]:
            return self.limits.refusal(group, self.bought)
        with self.trial.what_if():
            (new,) = self.trial.add_nodes(rows_of([row]))
            return self.trial.refusal(batch.shape, int(new)) or Why.NO_GAIN()
