"""Spare room: buy what the buffers lack once real pods are served, and keep what they have.

Spare pods have no fixed place. They are seated afresh whenever it matters, always in the same way, so a node is
removed only if the next loop will not buy it back.
"""

import copy
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from trimtab.fit.board import rows_of
from trimtab.model.group import Oddity
from trimtab.model.plan import ScaleUp, Unplaced, buffer_of
from trimtab.model.pod import Shape
from trimtab.model.quantity import CPU, MEMORY
from trimtab.model.reasons import Reason, Why
from trimtab.plan.down.destinations import Destinations
from trimtab.plan.headroom.making_way import make_way
from trimtab.plan.outlook import Outlook
from trimtab.plan.up.backlog import Batch
from trimtab.plan.up.bound import lower_bound
from trimtab.plan.up.coupling import is_coupled
from trimtab.plan.up.expanders import fill
from trimtab.plan.up.limits import Limits
from trimtab.plan.up.order import Order
from trimtab.plan.up.scale_up import Growth
from trimtab.plan.up.seating import first_fit
from trimtab.plan.up.unplaced import unplaced
from trimtab.state.table import Ints


class Spare:
    """It leaves the trial as it finds it."""

    def __init__(self, outlook: Outlook, growth: Growth, real: Sequence[Batch], batches: Mapping[str, Batch]) -> None:
        self._outlook, self._batches, self._trial = outlook, batches, growth.seating.trial
        self.growth = growth
        """With what is bought for the buffers."""
        self.unplaced: list[Unplaced] = []
        self._rows = rows_of([])
        self._held: dict[str, int] = {}
        """How many pods of each buffer have a seat."""
        self._holders: set[int] = set()
        self._exposed: set[int] = set()
        """The holders that get no soft taint."""
        self._disturbed = False
        """A pod has been moved to one of the holders since the spare pods were last seated."""
        if batches:
            wanted, given_up = make_way(outlook, growth, real)
            rows = growth.seating.rows[~np.isin(growth.seating.rows, given_up)]
            with self._trial.what_if():
                self._buy(growth, rows, wanted)
            self._rows = rows[rows < self._trial.first_model]  # Only warm room can stand in for a node.
            self._held, holders = self._reseat()
            self._hold(holders)

    @property
    def oddities(self) -> Iterator[Oddity]:
        for each in self.unplaced:
            causes = ", ".join(sorted({reason.why.code for _, reason in each.reasons}))
            message = f"no room can be bought for {len(each.pods):,} of its pods ({causes})"
            yield Oddity(f"CapacityBuffer {buffer_of(each.pods[0])}", message)

    @property
    def shielded(self) -> list[int]:
        """The nodes that get the soft taint during drains. The scheduler would fill them first, as the emptiest."""
        members, tainting = self._outlook.fleet.members, self._outlook.policy.max_bulk_soft_taint_count
        return [row for row in sorted(self._holders) if tainting and members[row].group]

    def move(self, shape: Shape, count: int, destinations: Destinations) -> list[int]:
        """Place evicted pods in the trial. Where they could take spare room, that is as the scheduler would."""
        if not self._holders:
            return destinations.place(shape, count)
        targets = self._spread(shape, count, self._exposed, destinations)
        targets += destinations.place(shape, count - len(targets), self._holders)
        if len(targets) < count:
            targets += self._spread(shape, count - len(targets), self.shielded, destinations)
        return targets

    def objection(self) -> Reason | None:
        """Why the removal that is now in the trial must not be. Without one, it is taken to stand."""
        if not self._may_have_moved():
            return None
        held, holders = self._reseat()
        self._disturbed = False
        if short := next((key for key, count in self._held.items() if held[key] < count), None):
            return Why.SPARE(short)
        self._hold(holders)
        return None

    def _may_have_moved(self) -> bool:
        """Spare pods that mind only their own node stay where they are, whatever happens on the others.

        Not so where buffers vie for a turn: the one with fewer nodes to choose from is seated first."""
        trial, shapes = self._trial, [batch.shape for batch in self._batches.values()]
        if self._disturbed or (self._holders and not trial.present[[*self._holders]].all()):
            return True
        if len({(batch.shape.priority, batch.wants_devices) for batch in self._batches.values()}) < len(shapes):
            return True
        return any(is_coupled(shape) or trial.screens(shape) is None for shape in shapes)

    def _hold(self, holders: set[int]) -> None:
        self._holders = holders
        self._exposed = holders.difference(self.shielded)

    def _spread(self, shape: Shape, count: int, holders: Collection[int], destinations: Destinations) -> list[int]:
        targets: list[int] = []
        if not (holders and len(rows := destinations.among(holders))):
            return targets
        sizes = {n: rows_of([self._trial.host(row).node.allocatable.get(n, 0) for row in rows]) for n in (CPU, MEMORY)}
        while len(targets) < count:
            free = sum((self._trial.free(n)[rows] - shape.demand.get(n, 0)) / np.maximum(sizes[n], 1) for n in sizes)
            if not (placed := self._trial.place(shape, 1, rows[np.argsort(-free, kind="stable")]).each_pod()):
                break
            targets += placed
            self._disturbed = True
        return targets

    def _seat(self, rows: Ints) -> tuple[dict[str, Batch], set[int]]:
        """The batches, less the pods that found a seat; and the rows that those are on."""
        batches, used = {key: copy.copy(each) for key, each in self._batches.items()}, set[int]()
        for batch, placement in first_fit(self._trial, list(batches.values()), rows):
            batch.taken += placement.total
            used.update(placement.rows.tolist())
        return batches, used

    def _reseat(self) -> tuple[dict[str, int], set[int]]:
        with self._trial.what_if():
            batches, used = self._seat(self._rows[self._trial.present[self._rows]])
        return {key: batch.taken for key, batch in batches.items()}, used

    def _buy(self, growth: Growth, rows: Ints, wanted: Ints) -> None:
        outlook, trial, seating = self._outlook, self._trial, copy.copy(growth.seating)
        seating.rows, seating.seated = rows, []
        purchases = {each.group.name: each for each in growth.scale_up}
        nodes = {name: len(each.nodes) for name, each in purchases.items()}
        bought = rows_of([nodes.get(pool.group.name, 0) for pool in outlook.fleet.pools])
        new = np.setdiff1d(np.arange(len(trial.hosts), len(trial.source)), rows)
        if not len(new):  # Nodes that only bring a group to its minimum are in no trial.
            idle = {name: sum(not pods for pods in each.nodes) for name, each in purchases.items()}
            new = trial.add_nodes(
                np.repeat(seating.templates, [idle.get(p.group.name, 0) for p in outlook.fleet.pools])
            )
        batches, _ = self._seat(np.concatenate([rows, new]))
        if not (waiting := [batch for batch in batches.values() if batch.left]):
            return
        if not outlook.fleet.pools:
            self.unplaced = [Unplaced(batch.pods, [("", Why.NO_GROUPS())]) for batch in waiting]
            return
        limits = Limits(outlook)
        limits.spend(bought, wanted)
        order = Order(outlook, seating, waiting, limits)
        for each in fill(order, outlook):
            first = purchases.get(each.group.name, ScaleUp(each.group, [], []))
            purchases[each.group.name] = ScaleUp(each.group, [*first.nodes, *each.nodes], first.bookings)
        self.unplaced = unplaced(order)
        bound = max(growth.lower_bound, lower_bound(order))
        self.growth = replace(growth, scale_up=[each for _, each in sorted(purchases.items())], lower_bound=bound)
