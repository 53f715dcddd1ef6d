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

    def of(self, shapes: Ints, counts: Ints) -> Self:
        return replace(self, counts=counts[shapes], demand=self.demand[shapes], fits=self.fits[shapes])

    def caps(self, left: Ints) -> Ints:
        """By group and shape."""
        caps: Ints = np.minimum(self.fits.T, left)
        return caps

    def most_carried(self, worth: Floats, rates: Floats) -> Floats:
        """By group. Whatever the rates on the resources, a node carries no more worth than its resources come to, plus
        what its pods are worth beyond theirs. Each row of `rates` is tried."""
        beyond = np.maximum(worth - rates @ self.demand.T, 0)
        most: Floats = (rates @ self.supply.T + beyond @ self.caps(self.counts).T).min(axis=0)
        return most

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
