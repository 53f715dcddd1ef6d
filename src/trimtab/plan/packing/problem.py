"""What is to be packed, and on what. Arrays are indexed by shape, group and resource, in that order."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from trimtab.state.table import Floats, Ints, Mask

Pattern = tuple[int, Ints]
"""A group, and how many pods of each shape one of its nodes takes."""


@dataclass(frozen=True)
class Problem:
    counts: Ints
    demand: Floats
    supply: Floats
    fits: Ints
    """The most pods of a shape that one node of a group may take."""
    price: Floats

    def among(self, groups: Ints) -> Self:
        return replace(self, supply=self.supply[groups], fits=self.fits[:, groups], price=self.price[groups])

    def caps(self, left: Ints) -> Ints:
        """By group and shape."""
        caps: Ints = np.minimum(self.fits.T, left)
        return caps

    @cached_property
    def covers(self) -> Mask:
        """By two shapes: could the second always take the first one's seat?"""
        traits = np.column_stack([self.demand, -self.fits])
        covers: Mask = np.all(traits[:, None] >= traits, axis=2)
        return covers

    def swaps(self) -> tuple[Ints, Ints]:
        """Those pairs, without the ones that follow from others."""
        steps = (self.covers & ~self.covers.T).astype(np.float32)
        larger, smaller = np.nonzero((steps > 0) & (steps @ steps == 0))
        return larger, smaller

    def contenders(self, plentiful: Mask, *virtues: Ints) -> Ints:
        """The groups that no plentiful one beats: as cheap, as large, open to as many of each shape, and no worse in
        any of `virtues`."""
        caps = self.caps(self.counts)
        # Room beyond what all the pods ask for is worth nothing.
        traits = np.column_stack([np.minimum(self.supply, caps @ self.demand), caps, *virtues])
        kept: list[int] = []
        rivals = np.empty_like(traits)
        known = 0
        for group in np.lexsort((~plentiful, -traits.sum(axis=1), self.price)).tolist():
            if caps[group].any() and not (rivals[:known] >= traits[group]).all(axis=1).any():
                kept.append(group)
                if plentiful[group]:
                    rivals[known], known = traits[group], known + 1
        return np.array(sorted(kept), np.int64)


@dataclass(frozen=True)
class Rules:
    weights: Ints
    """By limit and group: what a node takes of that limit."""
    room: Ints
    priority: Ints
    needs_devices: Mask
    """These two are by shape."""
    has_devices: Mask
    """By group. Such a node is bought only if it carries a pod that needs it."""

    @cached_property
    def unit(self) -> Ints:
        """Of each limit in a program, so that bytes and nodes are of like size."""
        unit: Ints = self.weights.max(axis=1, initial=1)
        return unit

    def allow(self, groups: Ints, seats: Ints) -> Mask:
        allowed: Mask = (seats[:, self.needs_devices].any(axis=1) | ~self.has_devices[groups]) & seats.any(axis=1)
        return allowed


def branches(free: Floats, demand: Floats, cap: int) -> tuple[Ints, Ints]:
    """Every number of such pods that each part-filled node could take: which node, and how many."""
    ways = np.minimum(room(free, demand), cap).astype(np.int64) + 1
    parent = np.repeat(np.arange(len(ways)), ways)
    return parent, np.arange(len(parent)) - (ways.cumsum() - ways)[parent]


def room(free: Floats, demand: Floats) -> Floats:
    """How many times each row of `demand` goes into its row of `free`."""
    times: Floats = np.where(demand > 0, free // np.maximum(demand, 1), np.inf).min(axis=-1)
    return times
