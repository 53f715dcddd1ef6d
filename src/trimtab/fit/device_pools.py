"""The slices that reach a node, gathered into pools as the scheduler gathers them, and how full they are."""

from collections import Counter
from collections.abc import Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from trimtab.model.dra import ONE, DeviceId, DeviceSlice, SliceDevice


class Ledger(NamedTuple):
    """Where a counter's name means one thing."""

    driver: str
    pool: str
    slice: str | None
    """Until Kubernetes 1.35 counters belong to the slice of their devices. Later they are the pool's: None."""


CounterId = tuple[Ledger, str]


@dataclass(frozen=True, slots=True)
class Member:
    id: DeviceId
    device: SliceDevice
    ledger: Ledger
    draws: tuple[tuple[CounterId, int], ...]


@dataclass(frozen=True, slots=True)
class Pool:
    driver: str
    name: str
    members: tuple[Member, ...]
    counters: dict[CounterId, int]
    complete: bool
    flaw: str
    """Why nothing may be allocated from it."""

    def __str__(self) -> str:
        return f"the device pool {self.driver}/{self.name}".rstrip("/")

    def counters_left(self, in_use: AbstractSet[DeviceId]) -> dict[CounterId, int]:
        left = dict(self.counters)
        for member in self.members:
            if member.id in in_use:
                for counter, amount in member.draws:
                    if counter in left:
                        left[counter] -= amount
        return left


@lru_cache(maxsize=4096)
def gather(slices: tuple[DeviceSlice, ...]) -> tuple[Pool, ...]:
    """By driver, pool and slice name, as schedulers after 1.34 try them. In 1.34 the order is left to chance."""
    ordered = sorted(slices, key=lambda each: (each.driver, each.pool, each.key))
    return tuple(_pool(list(group)) for _, group in groupby(ordered, lambda each: (each.driver, each.pool)))


def _pool(slices: list[DeviceSlice]) -> Pool:
    newest = max(each.generation for each in slices)
    slices = [each for each in slices if each.generation == newest]
    driver, name = slices[0].driver, slices[0].pool
    complete = len(slices) == slices[0].slice_count
    members: list[Member] = []
    counters: dict[CounterId, int] = {}
    sets: Counter[tuple[Ledger, str]] = Counter()
    for each in slices:
        ledger = Ledger(driver, name, each.key if each.devices and each.counters else None)
        counters |= {(ledger, counter): amount for counter, amount in each.counters.items()}
        sets.update({(ledger, counter.partition("/")[0]) for counter in each.counters})
        members += (
            Member((driver, name, d.name), d, ledger, tuple(((ledger, c), n) for c, n in d.consumes.items()))
            for d in each.devices
        )
    if not complete and any(member.draws and member.ledger.slice is None for member in members):
        # Only the later schedulers know this layout, and they wait until a pool is whole.
        members = []
    flaws = [
        *(f"two devices are named {id[2]}" for id, n in Counter(m.id for m in members).items() if n > 1),
        *(f"two counter sets are named {twice}" for (_, twice), n in sorted(sets.items(), key=str) if n > 1),
        *(f"it has no counter {c[1]}" for member in members for c, _ in member.draws if c not in counters),
    ]
    return Pool(driver, name, tuple(members), counters, complete, flaws[0] if flaws else "")


def complete_pools(slices: Sequence[DeviceSlice]) -> Counter[str]:
    """By driver, how many pools have devices and all their slices."""
    return Counter(pool.driver for pool in gather(tuple(slices)) if pool.complete and pool.members)


def usage(slices: Sequence[DeviceSlice], in_use: AbstractSet[DeviceId]) -> tuple[float, str] | None:
    """The share in use of the fullest pool, and its driver; None if there are no devices."""
    return max(((_share(pool, in_use), pool.driver) for pool in gather(tuple(slices)) if pool.members), default=None)


def _share(pool: Pool, in_use: AbstractSet[DeviceId]) -> float:
    """Partitions overlap, so what counts is the hardware: a counter set is one piece, a plain device another."""
    pieces = [float(member.id in in_use) for member in pool.members if not member.draws]
    left = pool.counters_left(in_use)
    sets: dict[tuple[Ledger, str], list[tuple[int, float]]] = {}
    for (ledger, counter), total in pool.counters.items():
        if total:
            share = min(1 - left[ledger, counter] / total, 1.0)
            sets.setdefault((ledger, counter.partition("/")[0]), []).append((total, share))
    for counters in sets.values():
        # A counter of 1 is a slot, and full as soon as the smallest partition sits in it. Slots count together.
        slots = [share for total, share in counters if total == ONE]
        bulk = [share for total, share in counters if total != ONE]
        pieces.append(max([*bulk, sum(slots) / len(slots) if slots else 0.0]))
    return sum(pieces) / len(pieces) if pieces else 0.0
