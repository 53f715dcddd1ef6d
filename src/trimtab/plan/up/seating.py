"""Find pending pods a seat on the nodes that exist or are on their way, so that nothing is bought twice."""

import copy
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from trimtab.fit.board import Placement, rows_of
from trimtab.fit.trial import Trial
from trimtab.model.memory import Booking
from trimtab.model.plan import Health, Seated
from trimtab.model.quantity import CPU, MEMORY
from trimtab.plan.nodes.templates import once_started
from trimtab.plan.outlook import Outlook
from trimtab.plan.up.backlog import Batch
from trimtab.plan.up.bookings import match_bookings
from trimtab.plan.up.coupling import is_coupled, on_one_host
from trimtab.state.table import Ints


@dataclass(frozen=True, slots=True)
class Seat:
    group: str
    node: str
    upcoming: bool
    has_devices: bool = False
    first_pod: str = ""


class Seating:
    def __init__(self, outlook: Outlook, *, with_upcoming: bool = True) -> None:
        snapshot, fleet, going = outlook.snapshot, outlook.fleet, outlook.evacuations
        starting = [(pool, member) for pool in fleet.pools for member in pool.starting if member.row not in going]
        models = [pool.template for pool in fleet.pools]
        models += [once_started(member.host, pool.template) for pool, member in starting]
        self.fleet = fleet
        self.trial = trial = Trial(snapshot, models)
        self.templates: Ints = trial.first_model + np.arange(len(fleet.pools), dtype=np.int64)
        """The row of each pool's template."""
        self.seated: list[Seated] = []
        self._upcoming: dict[int, Seat] = {}
        self._taken: dict[int, Seat] = {}
        self._fresh: dict[str, list[int]] = defaultdict(list)
        """By group, the rows that a booking may have been made for."""

        for member in fleet.unusual:
            if member.health is Health.LEAVING or (member.group and member.health is Health.STARTING):
                trial.remove_node(member.row)
        for row in going:
            trial.remove_node(row)
        for member in [each for each in fleet.members if not each.host.workloads]:
            if member.group and member.health is Health.READY and not (member.host.nominated or member.row in going):
                self._fresh[member.group.name].append(member.row)
        if with_upcoming:
            projections = trial.first_model + len(fleet.pools) + np.arange(len(starting), dtype=np.int64)
            unseen = np.repeat(self.templates, rows_of([pool.unseen for pool in fleet.pools]))
            whose = [(pool, member.name) for pool, member in starting]
            whose += [(pool, "") for pool in fleet.pools for _ in range(pool.unseen)]
            rows = trial.add_nodes(np.concatenate([projections, unseen]))
            for row, (pool, name) in zip(rows.tolist(), whose, strict=True):
                self._upcoming[row] = Seat(pool.group.name, name, upcoming=True, has_devices=pool.has_devices)
                self._fresh[pool.group.name].append(row)
        existing = np.flatnonzero(fleet.usable & trial.present[: trial.first_model])
        coming = rows_of(sorted(self._upcoming, key=lambda row: self._upcoming[row].has_devices))
        self.rows: Ints = np.concatenate([existing, coming])
        """Where a pod may be seated, in order of preference."""

    def seat(self, bookings: Sequence[Booking], batches: Sequence[Batch]) -> tuple[Booking, ...]:
        """Returns the bookings that still hold any pods."""
        held, booked = match_bookings(bookings, {batch.digest: batch for batch in batches}, self.trial, self._fresh)
        for batch in sorted(batches, key=lambda batch: is_coupled(batch.shape)):
            if seats := booked.get(batch.digest):
                rows, each = rows_of(list(seats)), rows_of(list(seats.values()))
                self._record_all(batch, self.trial.place(batch.shape, batch.left, rows, each=each))
        for batch, placement in first_fit(self.trial, batches, self.rows):
            self._record_all(batch, placement)
        return held

    def branch(self, barred: Container[str] | None) -> "Seating":
        """Its seats count only once it is merged. It waits for no node of the barred groups; None bars them all."""
        branch = copy.copy(self)
        out = {row for row, seat in self._upcoming.items() if barred is None or seat.group in barred}
        branch.seated, branch._taken, branch._upcoming = [], {}, dict(self._upcoming)
        branch.rows = self.rows[~np.isin(self.rows, list(out))]
        branch._fresh = defaultdict(list, {g: [r for r in rows if r not in out] for g, rows in self._fresh.items()})
        return branch

    def merge(self, branch: "Seating") -> None:
        self.seated += branch.seated
        self.rows = np.concatenate([self.rows, np.setdiff1d(branch.rows, self.rows)])
        self._upcoming = branch._upcoming
        for rows in self._fresh.values():
            rows[:] = [row for row in rows if row not in branch._taken]

    def expect(self, first_pods: Mapping[int, str]) -> None:
        """Offer what is left of the rows that have just been bought."""
        self.rows = np.concatenate([self.rows, rows_of(list(first_pods))])
        for row, pod in first_pods.items():
            pool = self.fleet.pools[int(self.trial.source[row]) - self.trial.first_model]
            self._upcoming[row] = Seat(pool.group.name, "", upcoming=True, has_devices=pool.has_devices, first_pod=pod)

    def taken_seats(self) -> list[Seat]:
        """One for each node that has been given a pod."""
        return list(self._taken.values())

    def _record_all(self, batch: Batch, placement: Placement) -> None:
        for row, count in placement.pairs():
            self.record(batch, row, count)

    def record(self, batch: Batch, row: int, count: int) -> None:
        self.give(row, batch.take(count))

    def give(self, row: int, pods: Sequence[str]) -> None:
        seat = self._upcoming.get(row)
        if seat is None:
            member = self.fleet.members[row]
            seat = Seat(member.group.name if member.group else "", member.name, upcoming=False)
        self._taken[row] = seat
        self.seated.append(Seated(pods, seat.group, seat.node, seat.upcoming, seat.first_pod))


def first_fit(trial: Trial, batches: Sequence[Batch], rows: Ints) -> Iterator[tuple[Batch, Placement]]:
    """The choosiest pods first, and again for those that wait on others for as long as that helps.

    The caller takes the pods of each placement out of their batch."""

    def turn(batch: Batch) -> tuple[int, ...]:
        choices = int(np.count_nonzero(trial.room(on_one_host(batch.shape), rows)))
        size = (-batch.shape.demand.get(resource, 0) for resource in (CPU, MEMORY))
        return -batch.shape.priority, not batch.wants_devices, choices, *size

    queue = sorted((batch for batch in batches if batch.left), key=turn) if len(rows) else []
    while before := sum(batch.left for batch in queue):
        for batch in queue:
            yield batch, trial.place(batch.shape, batch.left, rows)
        helped = sum(batch.left for batch in queue) < before
        queue = [batch for batch in queue if helped and batch.left and is_coupled(batch.shape)]
