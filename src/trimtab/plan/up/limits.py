"""How many more nodes each group may have. Every expander buys through this."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from trimtab.fit.board import PLENTY, rows_of
from trimtab.model.group import NodeGroup, Offering
from trimtab.model.memory import Memory
from trimtab.model.plan import Health
from trimtab.model.reasons import Reason, Span, Why
from trimtab.plan.nodes.fleet import Pool
from trimtab.plan.nodes.health import too_many_unready
from trimtab.plan.outlook import Outlook
from trimtab.state.table import Ints

_MOST_STILLBORN = 3


class Limits:
    def __init__(self, outlook: Outlook, *, with_upcoming: bool = True) -> None:
        policy, pools = outlook.policy, outlook.fleet.pools
        self._groups, self._totals = [pool.group for pool in pools], outlook.totals
        self._outlook = outlook
        self._ignored = ignored = rows_of([0 if with_upcoming else pool.upcoming for pool in pools])
        self.sizes: Ints = rows_of([group.size for group in self._groups]) - ignored
        self.prepaid: Ints = np.maximum(rows_of([group.reserved for group in self._groups]) - self.sizes, 0)
        self._per_loop = policy.max_nodes_per_scaleup or PLENTY
        self._pace: Ints = np.full(len(pools), self._per_loop)

        # The limits that groups share: the cluster's totals, and then the one on this loop.
        self._weights: Ints = np.column_stack([self._totals.of_new, np.ones(len(pools), np.int64)])
        left = self._totals.room + ignored @ self._totals.of_new
        self._left: Ints = np.append(np.maximum(left, 0), PLENTY if policy.salvo_scale_up else self._per_loop)
        self._heaviest = self._weights.max(axis=0, initial=0)

    @cached_property
    def _closed(self) -> list[Reason | None]:
        """It looks at every node, so it waits until something is to be bought."""
        return [_why_closed(pool, self._outlook) for pool in self._outlook.fleet.pools]

    @cached_property
    def _room(self) -> Ints:
        groups = zip(self._groups, self._closed, strict=True)
        return rows_of([0 if closed else max(g.max_size - g.size, 0) for g, closed in groups]) + self._ignored

    def spend(self, bought: Ints, held_back: Ints | None = None) -> None:
        """Go on from an earlier purchase of this loop, and without that much of each total."""
        self._room, self._pace, self.sizes = self._room - bought, self._pace - bought, self.sizes + bought
        self.prepaid = np.maximum(self.prepaid - bought, 0)
        aside = 0 if held_back is None else np.append(held_back, 0)
        self._left = np.maximum(self._left - bought @ self._weights - aside, 0)

    def headroom(self, bought: Ints) -> Ints:
        """For each group, were it the only one to grow further."""
        room: Ints = np.minimum(self._room, self._pace) - bought
        left = self._left - bought @ self._weights
        for limit in (left // np.maximum(self._heaviest, 1) < room.max(initial=0)).nonzero()[0].tolist():
            weights = self._weights[:, limit]
            np.minimum(room, left[limit] // np.maximum(weights, 1), out=room, where=weights > 0)
        return room

    def closing(self, groups: Mapping[str, Reason]) -> "Limits":
        """The same, for an order that may not buy from these."""
        narrower = copy.copy(self)
        narrower._closed = [why or groups.get(g.name) for g, why in zip(self._groups, self._closed, strict=True)]
        narrower._room = self._room * np.array([group.name not in groups for group in self._groups])
        return narrower

    @contextmanager
    def unpaced(self) -> Iterator[None]:
        """Without the limit on one loop. That only delays a purchase, and is no reason for larger, dearer nodes."""
        paced = self._pace, self._left
        self._pace, self._left = np.full(len(self._pace), PLENTY), np.append(self._left[:-1], PLENTY)
        yield
        self._pace, self._left = paced

    def shared(self, bought: Ints, more: Ints, margin: int = 1) -> tuple[Ints, Ints]:
        """The shared limits that `more` would bring within `margin` nodes: what a node takes, and what is left."""
        left = self._left - bought @ self._weights
        near = left - more @ self._weights < margin * self._heaviest
        return self._weights.T[near], left[near]

    def trim(self, groups: Ints, bought: Ints) -> Ints:
        """Of new nodes that are each within their group's headroom, as many as the cluster has room for."""
        fitting = (np.cumsum(self._weights[groups], axis=0) <= self._left - bought @ self._weights).all(axis=1)
        return groups[: int(fitting.sum())]

    def shortfall(self) -> Ints:
        """The group of each node that it takes to bring them all to their minimum, as far as the limits allow."""
        bought = np.zeros(len(self._groups), np.int64)
        for index, group in enumerate(self._groups):
            if group.min_size > self.sizes[index]:
                bought[index] = min(group.min_size - self.sizes[index], self.headroom(bought)[index])
        return np.repeat(np.arange(len(bought), dtype=np.int64), bought)

    def refusal(self, index: int, bought: Ints) -> Reason:
        """Why a group has no headroom."""
        group = self._groups[index]
        if self.sizes[index] + bought[index] >= group.max_size:
            return Why.GROUP_AT_MAX(group.max_size)
        over = np.flatnonzero((self._weights[index] > self._left - bought @ self._weights)[:-1])
        return self._closed[index] or (
            self._totals.exceeded(int(over[0])) if len(over) else Why.NEXT_LOOP(self._per_loop)
        )


def _why_closed(pool: Pool, outlook: Outlook) -> Reason | None:
    group, memory, now = pool.group, outlook.memory, outlook.now
    if reason := outlook.brakes.on("up", group):
        return reason
    if pool.members and too_many_unready(census := pool.census, outlook.policy):
        return Why.GROUP_UNHEALTHY(census[Health.UNREADY], len(pool.members))
    if (count := sum(member.name in memory.stillborn for member in pool.members)) >= _MOST_STILLBORN:
        return Why.STILLBORN(count)
    if (backoff := memory.backoffs.get(group.name)) and now < backoff.until:
        return Why.BACKED_OFF(Span(backoff.until - now), backoff.cause)
    return _shortage(group, memory, now) if memory.shortages and group.reserved <= group.size else None


def _shortage(group: NodeGroup, memory: Memory, now: float) -> Reason | None:
    """Another group's failure rules this one out only if it could launch nothing else."""
    offerings = [Offering(m.name, zone, group.capacity_type) for m in group.machines for zone in group.zones]
    until = min((memory.shortages.get(each, now) for each in offerings), default=now)
    if until <= now:
        return None
    return Why.SHORTAGE(f"{group.capacity_type} {offerings[0].machine} in {offerings[0].zone}", Span(until - now))
