"""How many more nodes each group may have. Every expander buys through this."""

from collections.abc import Sequence

from trimtab.fit.trial import rows_of
from trimtab.model.memory import Memory
from trimtab.model.policy import Policy
from trimtab.model.reasons import Reason, Span, Why
from trimtab.plan.fleet import Fleet, Pool
from trimtab.state.table import Ints


class Limits:
    def __init__(self, fleet: Fleet, memory: Memory, policy: Policy, now: float) -> None:
        self._pools: Sequence[Pool] = fleet.pools
        self._max_total = policy.max_nodes_total
        self._total = len(fleet.members) + sum(len(p.unregistered) + p.unfilled for p in fleet.pools)
        self._paused = {
            name: Why.BACKED_OFF(Span(backoff.until - now), backoff.cause)
            for name, backoff in memory.backoffs.items()
            if now < backoff.until
        }
        groups = [pool.group for pool in fleet.pools]
        self._room = rows_of([0 if g.name in self._paused else max(g.max_size - g.size, 0) for g in groups])

    def headroom(self, bought: Ints) -> Ints:
        """For each group, were it the only one to grow further."""
        room: Ints = self._room - bought
        if self._max_total:
            return room.clip(max=max(self._max_total - self._total - int(bought.sum()), 0))
        return room

    def refusal(self, index: int, bought: Ints) -> Reason:
        """Why a group has no headroom."""
        group = self._pools[index].group
        if group.size + bought[index] >= group.max_size:
            return Why.GROUP_AT_MAX(group.max_size)
        return self._paused.get(group.name) or Why.CLUSTER_AT_MAX(self._max_total)
