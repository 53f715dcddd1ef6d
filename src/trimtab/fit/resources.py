"""Requests against what is free. Every resource is alike here, known or not."""

import numpy as np
from msgspec import Struct

from trimtab.fit.rule import Rule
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


class Resources(Rule):
    name = "resources"

    def applies(self, shape: Shape) -> bool:
        return True

    def room(self, shape: Shape, rows: Ints, most: Ints) -> Ints:
        for resource, amount in shape.demand.items():
            most = np.minimum(most, self._free(shape, resource, rows) // amount)
        return np.maximum(most, 0)

    def refusal(self, shape: Shape, row: int) -> Reason:
        """Names the resource that is furthest off: a missing GPU says more than a slight lack of memory."""
        demand = shape.demand
        free = {name: max(int(self._free(shape, name, np.array([row]))[0]), 0) for name in demand}
        name = min(demand, key=lambda name: free[name] / demand[name])
        return Why.SHORTFALL(Amount(name, demand[name]), name, Amount(name, free[name]))

    def _free(self, shape: Shape, resource: str, rows: Ints) -> Ints:
        free = self.board.free(resource)[rows]
        if not shape.constraints.preempts:
            columns = [table.coded(_Expendable(resource)) for table in self.board.tables]
            held = np.concatenate([np.array(list(each.codes), np.int64)[each.data] for each in columns])
            free -= held[self.board.source[rows]]
        return free
