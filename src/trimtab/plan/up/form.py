"""The form that an order is written on: what the waiting pods ask for, and what each group's new nodes offer.

Batches, groups and resources are numbered, and the arrays here are indexed by those numbers.
"""

from collections.abc import Sequence

import numpy as np

from trimtab.fit.board import PLENTY, rows_of
from trimtab.plan.outlook import Outlook
from trimtab.plan.packing.problem import Problem
from trimtab.plan.packing.shelf import Item
from trimtab.plan.up.backlog import Batch
from trimtab.plan.up.coupling import avoided, is_coupled, on_one_host
from trimtab.plan.up.kin import Kin
from trimtab.plan.up.seating import Seating
from trimtab.state.table import Floats, Ints, Mask

NEARLY_FREE = 1e-6
"""Added to every price, so that nodes already paid for are still not wasted."""


class Form:
    def __init__(self, outlook: Outlook, seating: Seating, batches: Sequence[Batch]) -> None:
        shapes, vendors = [batch.shape for batch in batches], outlook.snapshot.vendors
        self.seating, self.trial, self.templates = seating, seating.trial, seating.templates
        self.resources = sorted({name for shape in shapes for name in shape.demand})
        self.is_device: Mask = np.array([bool(vendors.owner(name)) for name in self.resources])

        self.batches, self.kin = batches, Kin(shapes, vendors)
        self.demand: Ints = np.array([[s.demand.get(name, 0) for name in self.resources] for s in shapes], np.int64)
        """By batch and resource."""
        self.priority = rows_of([shape.priority for shape in shapes])
        self.coupled: Mask = np.array([is_coupled(shape) for shape in self.kin.shapes])[self.kin.of]
        self.wants_devices: Mask = np.array([batch.wants_devices for batch in batches])

        self.pools = seating.fleet.pools
        self.supply: Ints = np.maximum(self.free(self.templates), 0)
        """By group and resource: what a new node has once its daemons are on it."""
        self.price: Floats = np.array([pool.group.price.hourly for pool in self.pools], np.float64)
        self.plain: Mask = np.array([not pool.has_devices for pool in self.pools])

        self.ruled_out = {key: each.reason for key, each in outlook.memory.misfits.items()}
        """By group name and digest, where no fit rule objects."""
        self.fits: Ints = self._room_on_new_nodes()
        """By batch and group: how many pods a new node takes, as far as the node alone decides."""
        self.widest_fits = self.fits.copy()
        """Before any narrowing of the choice."""

    def _room_on_new_nodes(self) -> Ints:
        by_kin = np.stack([self.trial.room(on_one_host(shape), self.templates) for shape in self.kin.shapes])
        fits: Ints = by_kin[self.kin.of]
        for demand, supply in zip(self.demand.T, self.supply.T, strict=True):
            amounts, which = np.unique(demand, return_inverse=True)
            times = np.where(amounts[:, None] > 0, supply // np.maximum(amounts, 1)[:, None], PLENTY)
            np.minimum(fits, times[which], out=fits)
        groups = {pool.group.name: index for index, pool in enumerate(self.pools)}
        batches = {batch.digest: index for index, batch in enumerate(self.batches)} if self.ruled_out else {}
        for name, digest in self.ruled_out:
            if name in groups and digest in batches:
                fits[batches[digest], groups[name]] = 0
        return fits

    def free(self, rows: Ints) -> Ints:
        """By row and resource."""
        return np.stack([self.trial.free(name)[rows] for name in self.resources], axis=1)

    def least_cost(self, price: Floats) -> Floats:
        """The least that one pod of each batch could cost; 0 if no group takes it."""
        with np.errstate(divide="ignore"):
            least: Floats = (price / self.fits).min(axis=1)
        return np.where(least < np.inf, least, 0)

    def thrifty(self, batch: int, groups: Ints) -> Ints:
        """A pod that needs no accelerator gets one bought for it only if nothing else would serve."""
        plain = groups[self.plain[groups]]
        return plain if len(plain) and not self.wants_devices[batch] else groups

    def item(self, batch: int) -> Item:
        shape = self.batches[batch].shape
        return Item(self.demand[batch], shape.marks, avoided(shape))

    def problem(self, batches: Ints, counts: Ints) -> Problem:
        asked = self.demand[batches].any(axis=0)
        demand, supply = (each[:, asked].astype(np.float64) for each in (self.demand[batches], self.supply))
        return Problem(counts[batches], demand, supply, self.fits[batches], self.price + NEARLY_FREE)
