"""Requests against what is free. Every resource is alike here, known or not.

The one exception is hardware that is advertised under several names. The scheduler counts each by itself, and would
bind more than a node can run, so here what is taken under one name is gone under the others.
"""

from collections.abc import Callable

import numpy as np
from msgspec import Struct

from trimtab.fit.rule import Rule, Screen
from trimtab.model.pod import Shape
from trimtab.model.quantity import LARGEST
from trimtab.model.reasons import Amount, Reason, Why
from trimtab.state.host import Host
from trimtab.state.table import Ints


class _Expendable(Struct, frozen=True):
    """The column of what expendable pods hold."""

    resource: str

    def __call__(self, host: Host) -> int:
        return min(sum(pod.shape.demand.get(self.resource, 0) for pod in host.expendable.values() if pod.node), LARGEST)


class _Allocatable(Struct, frozen=True):
    """The column of what nodes offer."""

    resource: str

    def __call__(self, host: Host) -> int:
        return host.node.allocatable.get(self.resource, 0)


class Resources(Rule):
    name = "resources"

    def applies(self, shape: Shape) -> bool:
        return True

    def room(self, shape: Shape, rows: Ints, most: Ints) -> Ints:
        for resource, amount in shape.demand.items():
            most = np.minimum(most, self._free(shape, resource, rows) // amount)
        return np.maximum(most, 0)

    def screens(self, shape: Shape) -> list[Screen] | None:
        """Whoever screens rows has compared the demand with what is free, and as a rule that is all."""
        plain = shape.constraints.preempts and not any(map(self.board.snapshot.vendors.views, shape.demand))
        return [] if plain else None

    def refusal(self, shape: Shape, row: int) -> Reason:
        return self.refusals(shape, np.array([row]))[0]

    def refusals(self, shape: Shape, rows: Ints) -> list[Reason]:
        """Each names the resource that is furthest off: a missing GPU says more than a slight lack of memory."""
        asked = [Amount(name, amount) for name, amount in shape.demand.items()]
        free = np.maximum([self._free(shape, name, rows) for name in shape.demand], 0)
        worst = (free.T / [each.value for each in asked]).argmin(axis=1)
        lacks = list(zip(worst.tolist(), free[worst, np.arange(len(rows))].tolist(), strict=True))
        reasons = {
            (index, left): Why.SHORTFALL(asked[index], name := asked[index].resource, Amount(name, left))
            for index, left in set(lacks)
        }
        return [reasons[each] for each in lacks]

    def _free(self, shape: Shape, resource: str, rows: Ints) -> Ints:
        free = self._unrequested(shape, resource, rows)
        if views := self.board.snapshot.vendors.views(resource):
            left, need = np.ones(len(rows)), np.zeros(len(rows))
            for view in views:
                total = self._column(_Allocatable(view), rows)
                left -= (total > 0) * (1 - self._unrequested(shape, view, rows) / np.maximum(total, 1))
                need += shape.demand.get(view, 0) / np.maximum(total, 1)
            free = np.minimum(free, np.floor(left / need * shape.demand[resource] + 1e-9).astype(np.int64))
        return free

    def _unrequested(self, shape: Shape, resource: str, rows: Ints) -> Ints:
        free = self.board.free(resource)[rows]
        return free if shape.constraints.preempts else free - self._column(_Expendable(resource), rows)

    def _column(self, read: Callable[[Host], int], rows: Ints) -> Ints:
        return np.concatenate([table.amounts(read) for table in self.board.tables])[self.board.source[rows]]
