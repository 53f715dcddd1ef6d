"""How many more nodes each group may have. Every expander buys through this."""

from collections.abc import Sequence

from trimtab.fit.board import rows_of
from trimtab.model.memory import Memory
from trimtab.model.policy import Policy
from trimtab.model.reasons import Reason, Span, Why
from trimtab.plan.fleet import Fleet, Pool
from trimtab.state.table import Ints

_MOST_STILLBORN = 3


class Limits:
    def __init__(self, fleet: Fleet, memory: Memory, policy: Policy, now: float, *, with_upcoming: bool = True) -> None:
        self._pools: Sequence[Pool] = fleet.pools
        self._max_total = policy.max_nodes_total
        self._total = len(fleet.members) + sum(len(p.unregistered) + p.unfilled for p in fleet.pools)
        self._paused = {
            name: Why.BACKED_OFF(Span(backoff.until - now), backoff.cause)
            for name, backoff in memory.backoffs.items()
            if now < backoff.until
        }
        for pool in fleet.pools:
            if (count := sum(member.name in memory.stillborn for member in pool.members)) >= _MOST_STILLBORN:
                self._paused[pool.group.name] = Why.STILLBORN(count)
        groups = [pool.group for pool in fleet.pools]
        self._room = rows_of([0 if g.name in self._paused else max(g.max_size - g.size, 0) for g in groups])
        self._ignored = rows_of([0 if with_upcoming else pool.upcoming for pool in fleet.pools])
        self._room += self._ignored
        self._total -= int(self._ignored.sum())

    def size(self, index: int) -> int:
        return self._pools[index].group.size - int(self._ignored[index])

    def headroom(self, bought: Ints) -> Ints:
        """For each group, were it the only one to grow further."""
        room: Ints = self._room - bought
        if self._max_total:
            return room.clip(max=max(self._max_total - self._total - int(bought.sum()), 0))
        return room

    def trim(self, groups: Ints, bought: Ints) -> Ints:
        """Of new nodes that are each within their group's headroom, as many as the cluster has room for."""
        return groups[: max(self._max_total - self._total - int(bought.sum()), 0)] if self._max_total else groups

    def refusal(self, index: int, bought: Ints) -> Reason:
        """Why a group has no headroom."""
        group = self._pools[index].group
        if group.size + bought[index] >= group.max_size:
            return Why.GROUP_AT_MAX(group.max_size)
        return self._paused.get(group.name) or Why.CLUSTER_AT_MAX(self._max_total)
