"""What a replay's fleet comes to, noted whenever it changes. A node counts from its launch to its termination."""

from collections import Counter
from collections.abc import Mapping, Sequence

from trimtab.accelerators.vendors import Vendors
from trimtab.model.group import NodeGroup
from trimtab.model.plan import hourly_bill
from trimtab.model.trace import Levels
from trimtab.sim.boot import booted


class Meter:
    def __init__(self, groups: Sequence[NodeGroup], vendors: Vendors) -> None:
        self.levels = [Levels(0, 0, 0, 0, 0, 0)]
        self.sizes = {group.name: [(0.0, 0)] for group in groups}
        self.launched = Counter[str]()
        self._accelerators = {group.name: vendors.count(booted(group, vendors).allocatable) for group in groups}
        self._groups: Mapping[str, NodeGroup] = {}
        self._fleet = 0.0, 0, 0
        """Its hourly cost, nodes and accelerators."""

    def read(self, now: float, groups: Mapping[str, NodeGroup], in_use: float, pending: int) -> None:
        """Whatever happens before the trace begins is noted as of its first moment."""
        at = max(now, 0)
        if groups != self._groups:
            self._groups = dict(groups)
            for name, group in groups.items():
                if change := group.size - self.sizes[name][-1][1]:
                    self.sizes[name].append((at, group.size))
                    self.launched[name] += max(change, 0) if now >= 0 else 0
            self._fleet = (
                hourly_bill(groups.values()),
                sum(group.size for group in groups.values()),
                sum(group.size * self._accelerators[name] for name, group in groups.items()),
            )
        cost, nodes, accelerators = self._fleet
        new = Levels(at, cost, nodes, accelerators, round(accelerators - in_use, 6), pending)
        if new[1:] != self.levels[-1][1:]:
            if self.levels[-1].at == at:
                self.levels.pop()
            self.levels.append(new)
