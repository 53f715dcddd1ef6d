"""A purchase as it is put together. An expander chooses; the order applies the fit rules and the limits.

Batches and groups are numbered, and the arrays here are indexed by those numbers.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from trimtab.fit import resources
from trimtab.fit.trial import Placement, Trial, node_refusal, rows_of
from trimtab.model.memory import Booking
from trimtab.model.plan import Health, ScaleUp, Unplaced
from trimtab.model.reasons import Reason, Why
from trimtab.plan.backlog import Batch
from trimtab.plan.balance import share_out, similar
from trimtab.plan.fleet import Pool
from trimtab.plan.limits import Limits
from trimtab.state.table import Floats, Ints


class Order:
    def __init__(
        self,
        trial: Trial,
        templates: Ints,
        pools: Sequence[Pool],
        batches: Sequence[Batch],
        limits: Limits,
        *,
        balance: bool,
    ) -> None:
        self.pools, self.batches = pools, batches
        self._trial, self._templates, self._limits, self._balance = trial, templates, limits, balance
        names = sorted({name for batch in batches for name in batch.shape.demand})
        self.demand: Ints = rows_of([b.shape.demand.get(n, 0) for b in batches for n in names]).reshape(
            len(batches), len(names)
        )
        """By batch and resource."""
        self.supply: Ints = np.stack([np.maximum(trial.free(name)[templates], 0) for name in names], axis=1)
        """By group and resource: what a new node has once its daemons are on it."""
        self.fits: Ints = np.stack([trial.room(batch.shape, templates) for batch in batches])
        """By batch and group: how many pods a new node takes."""
        self._unhelpful = dict(self._find_unhelpful())
        for batch, group in self._unhelpful:
            self.fits[batch, group] = 0
        self.price: Floats = np.array([pool.group.price.hourly for pool in pools], np.float64)
        self.left: Ints = rows_of([len(batch.pods) for batch in batches])
        self.bought: Ints = np.zeros(len(pools), np.int64)
        self._rows: Ints = rows_of([])
        self._groups: Ints = rows_of([])
        self._placed: list[tuple[int, Placement]] = []
        self._peers: dict[int, list[int]] = {}

    def _find_unhelpful(self) -> Iterator[tuple[tuple[int, int], Reason]]:
        """A node that came while a pod waited, and stands empty, shows that the template promises too much.
        Buying more of them would go on until the group's maximum."""
        for group, pool in enumerate(self.pools):
            idle = [m.host for m in pool.members if m.health is Health.READY and not m.host.workloads]
            idle = [host for host in idle if not (host.node.cordoned or host.node.marked_for_removal)]
            if not idle:
                continue
            host = max(idle, key=lambda host: host.node.created)
            for index, batch in enumerate(self.batches):
                if self.fits[index, group] and host.node.created >= batch.oldest:
                    shape = batch.shape
                    reason = node_refusal(shape.constraints, host.node)
                    if reason := reason or resources.refusal(shape.demand, host.free):
                        yield (index, group), Why.UNHELPFUL(host.node.key, reason)

    @property
    def headroom(self) -> Ints:
        return self._limits.headroom(self.bought)

    def top_up(self, batch: int) -> None:
        """Put what fits on the nodes that are already in the order."""
        if len(self._rows) and self.left[batch]:
            self._place(batch, self._rows[self.fits[batch, self._groups] > 0], None)

    def buy(self, group: int, nodes: int, seats: Mapping[int, int]) -> None:
        """Add up to `nodes` nodes, each with `seats` pods of each batch."""
        headroom = self.headroom
        nodes = min(nodes, int(headroom[group]))
        groups = np.full(nodes, group, np.int64)
        if self._balance:
            peers = [peer for peer in self._similar_to(group) if self._holds(peer, seats)]
            sizes = {peer: self.pools[peer].group.size + int(self.bought[peer]) for peer in peers}
            groups = rows_of(share_out(nodes, sizes, {peer: int(headroom[peer]) for peer in peers}))
        rows = self._trial.add_nodes(self._templates[groups])
        self.bought = self.bought + np.bincount(groups, minlength=len(self.pools))
        self._rows, self._groups = np.concatenate([self._rows, rows]), np.concatenate([self._groups, groups])
        for batch, each in seats.items():
            self._place(batch, rows, each)

    def _place(self, batch: int, rows: Ints, each: int | None) -> None:
        placement = self._trial.place(self.batches[batch].shape, int(self.left[batch]), rows, each=each)
        self.left[batch] -= placement.total
        self._placed.append((batch, placement))

    def _similar_to(self, group: int) -> list[int]:
        if group not in self._peers:
            pool = self.pools[group]
            self._peers[group] = [i for i, other in enumerate(self.pools) if other is pool or similar(pool, other)]
        return self._peers[group]

    def _holds(self, group: int, seats: Mapping[int, int]) -> bool:
        batches, counts = rows_of(list(seats)), rows_of(list(seats.values()))
        allowed = (self.fits[batches, group] >= counts).all()
        return bool(allowed and (counts @ self.demand[batches] <= self.supply[group]).all())

    @contextmanager
    def what_if(self) -> Iterator[None]:
        """Whatever is bought inside is taken back, and is not balanced."""
        saved = self.left.copy(), self.bought, self._rows, self._groups, self._balance
        checkpoint, placed = self._trial.checkpoint(), len(self._placed)
        self._balance = False
        yield
        self.left, self.bought, self._rows, self._groups, self._balance = saved
        self._trial.roll_back(checkpoint)
        del self._placed[placed:]

    def close(self) -> list[ScaleUp]:
        """Name the pods of each node. The batches are left with those that got no place."""
        pods: dict[int, list[str]] = {row: [] for row in self._rows.tolist()}
        seats: dict[int, dict[str, int]] = {row: {} for row in pods}
        for index, placement in self._placed:
            batch = self.batches[index]
            names, start = batch.take(placement.total), 0
            for row, count in zip(placement.rows.tolist(), placement.counts.tolist(), strict=True):
                pods[row] += names[start : start + count]
                seats[row][batch.digest] = seats[row].get(batch.digest, 0) + count
                start += count
        scale_ups = []
        for index in np.flatnonzero(self.bought).tolist():
            group = self.pools[index].group
            rows = [row for row in self._rows[self._groups == index].tolist() if pods[row]]
            alike = Counter(tuple(seats[row].items()) for row in rows)
            bookings = [Booking(group.name, nodes, dict(pattern)) for pattern, nodes in alike.items()]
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

    def _refusal(self, batch: int, group: int) -> Reason:
        return (
            self._trial.refusal(self.batches[batch].shape, int(self._templates[group]))
            or self._unhelpful.get((batch, group))
            or self._limits.refusal(group, self.bought)
        )
