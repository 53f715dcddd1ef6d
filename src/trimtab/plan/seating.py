"""Find pending pods a seat on the nodes that exist or are on their way, so that nothing is bought twice.

First-fit cannot always rediscover the packing that a purchase was made for, and the pods left over would
cause a second one. So each purchase leaves a booking, and bookings are seated first.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from trimtab.fit.trial import Placement, Trial, rows_of
from trimtab.model.memory import Booking
from trimtab.model.plan import Health, Seated
from trimtab.model.quantity import CPU, MEMORY
from trimtab.plan.backlog import Batch
from trimtab.plan.fleet import Fleet
from trimtab.plan.templates import once_started
from trimtab.state.snapshot import Snapshot
from trimtab.state.table import Ints


@dataclass(frozen=True, slots=True)
class Seat:
    group: str
    node: str
    upcoming: bool
    has_devices: bool = False


class Seating:
    def __init__(self, snapshot: Snapshot, fleet: Fleet) -> None:
        starting = [(pool, member) for pool in fleet.pools for member in pool.starting]
        models = [pool.template for pool in fleet.pools]
        models += [once_started(member.host, pool.template) for pool, member in starting]
        self.trial = trial = Trial(snapshot.nodes, models)
        self.templates: Ints = trial.first_model + np.arange(len(fleet.pools), dtype=np.int64)
        """The row of each pool's template."""
        self.seated: list[Seated] = []
        self._fleet = fleet
        self._upcoming: dict[int, Seat] = {}
        self._fresh: dict[str, list[int]] = {}
        """By group, the rows that a booking may have been made for."""

        projections = trial.first_model + len(fleet.pools) + np.arange(len(starting), dtype=np.int64)
        unseen = np.repeat(self.templates, rows_of([pool.unseen for pool in fleet.pools]))
        whose = [(pool, member.name) for pool, member in starting]
        whose += [(pool, "") for pool in fleet.pools for _ in range(pool.unseen)]
        for member in fleet.members:
            if member.group and member.health is Health.READY and not member.host.workloads:
                self._fresh.setdefault(member.group.name, []).append(member.row)
        rows = trial.add_nodes(np.concatenate([projections, unseen]))
        for row, (pool, name) in zip(rows.tolist(), whose, strict=True):
            self._upcoming[row] = Seat(pool.group.name, name, upcoming=True, has_devices=pool.has_devices)
            self._fresh.setdefault(pool.group.name, []).append(row)

    def honour(self, bookings: Sequence[Booking], batches: Sequence[Batch]) -> tuple[Booking, ...]:
        """Seat pods as they were booked. Returns the bookings that still hold any."""
        by_digest = {batch.digest: batch for batch in batches}
        held = [0] * len(bookings)
        # Whole nodes first: a booking whose node has come and filled must not take another's pods.
        for whole in (True, False):
            for index, booking in enumerate(bookings):
                wanted = [(by_digest.get(digest), each) for digest, each in sorted(booking.seats.items())]
                fills = [len(batch.pods) / each if batch else 0 for batch, each in wanted]
                nodes = min(int(min(fills) if whole else np.ceil(max(fills))), booking.nodes - held[index])
                held[index] += self._seat_booked(booking.group, nodes, [(b, n) for b, n in wanted if b])
        return tuple(replace(each, nodes=nodes) for each, nodes in zip(bookings, held, strict=True) if nodes)

    def _seat_booked(self, group: str, nodes: int, wanted: list[tuple[Batch, int]]) -> int:
        rows = rows_of(self._fresh.get(group, []))
        if not (nodes and len(rows)):
            return 0
        # An empty node that is cordoned or tainted is not the one that was booked.
        rows = rows[np.logical_or.reduce([self.trial.room(b.shape, rows) > 0 for b, _ in wanted])][:nodes]
        for batch, each in wanted:
            self._record(batch, self.trial.place(batch.shape, len(batch.pods), rows, each=each))
        taken = set(rows.tolist())
        self._fresh[group] = [row for row in self._fresh[group] if row not in taken]
        return len(rows)

    def first_fit(self, batches: Sequence[Batch]) -> None:
        """Seat the rest: on nodes that exist before those that do not, and the choosiest pods first."""
        existing = [member.row for member in self._fleet.members if member.usable]
        rows = rows_of(existing + sorted(self._upcoming, key=lambda row: self._upcoming[row].has_devices))
        choices = [int(np.count_nonzero(self.trial.room(batch.shape, rows))) for batch in batches]

        def turn(index: int) -> tuple[int, ...]:
            batch = batches[index]
            size = (-batch.shape.demand.get(resource, 0) for resource in (CPU, MEMORY))
            return -batch.priority, not batch.wants_devices, choices[index], *size

        for index in sorted(range(len(batches)), key=turn):
            if choices[index] and (batch := batches[index]).pods:
                self._record(batch, self.trial.place(batch.shape, len(batch.pods), rows))

    def _record(self, batch: Batch, placement: Placement) -> None:
        for row, count in zip(placement.rows.tolist(), placement.counts.tolist(), strict=True):
            seat = self._upcoming.get(row)
            if seat is None:
                member = self._fleet.members[row]
                seat = Seat(member.group.name if member.group else "", member.name, upcoming=False)
            self.seated.append(Seated(batch.take(count), seat.group, seat.node, seat.upcoming))
