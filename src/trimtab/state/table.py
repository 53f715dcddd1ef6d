"""Nodes as columns of integers, so that a rule tests a whole cluster in one array operation.

A column is made when first asked for. After that only the rows that changed are worked out again. Labels and taints
are coded by distinct value, so a test on them runs once for each value, not each node.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from trimtab.model.node import Node
from trimtab.model.quantity import LARGEST
from trimtab.state.host import Host
from trimtab.state.memo import Memo

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
T = TypeVar("T", bound=Hashable)

_IDLE_UPDATES = 16


class Column:
    def __init__(self, read: Callable[[Host], int], hosts: Sequence[Host]) -> None:
        self.read = read
        self.data: Ints = np.fromiter(map(read, hosts), np.int64, len(hosts))
        self.idle = 0

    def worn_out(self) -> bool:
        return self.idle > _IDLE_UPDATES


class CodedColumn(Column, Generic[T]):
    """It reads the node alone, so pods may come and go at no cost to it."""

    def __init__(self, value_of: Callable[[Node], T], hosts: Sequence[Host]) -> None:
        codes: dict[T, int] = {}
        self.codes = codes
        super().__init__(lambda host: codes.setdefault(value_of(host.node), len(codes)), hosts)

    def worn_out(self) -> bool:
        # The values of departed nodes would otherwise pile up for ever.
        return super().worn_out() or len(self.codes) > 2 * len(self.data) + 64

    def where(self, test: Callable[[T], bool]) -> Mask:
        return np.fromiter(map(test, self.codes), np.bool_, len(self.codes))[self.data]


class _Free(Struct, frozen=True):
    resource: str

    def __call__(self, host: Host) -> int:
        free = host.free(self.resource)
        return free if free > -LARGEST else -LARGEST


def _nominations(host: Host) -> int:
    return len(host.nominated)


class NodeTable:
    """What reads a column also names it, so equal questions must be equal callables."""

    def __init__(self, hosts: Sequence[Host] = ()) -> None:
        self.hosts = list(hosts)
        self.rows = {host.node.key: row for row, host in enumerate(self.hosts)}
        self._nodes = {host.node.key: host.node for host in self.hosts}
        """As the columns last saw them."""
        self._columns: dict[Hashable, Any] = {}

    def free(self, resource: str) -> Ints:
        return self.amounts(_Free(resource))

    @property
    def with_nominations(self) -> list[int]:
        return list(np.flatnonzero(self.amounts(_nominations)).tolist())

    def amounts(self, read: Callable[[Host], int]) -> Ints:
        if read not in self._columns:
            self._columns[read] = Column(read, self.hosts)
        column: Column = self._columns[read]
        column.idle = 0
        return column.data

    def coded(self, value_of: Callable[[Node], T]) -> CodedColumn[T]:
        if value_of not in self._columns:
            self._columns[value_of] = CodedColumn(value_of, self.hosts)
        column: CodedColumn[T] = self._columns[value_of]
        column.idle = 0
        return column

    def update(self, hosts: dict[str, Host], changed: Iterable[str]) -> None:
        """Bring the table level with `hosts`. Rows stay in name order, whatever order events came in."""
        self._columns = {key: column for key, column in self._columns.items() if not column.worn_out()}
        changed = sorted(changed)
        if any((name in hosts) != (name in self.rows) for name in changed):
            self._renumber(hosts)
        touched = [self.rows[name] for name in changed if name in hosts]
        renewed = []
        for name in changed:
            if host := hosts.get(name):
                self.hosts[self.rows[name]] = host
                host.memo = Memo()
                if self._nodes.get(name) is not host.node:
                    self._nodes[name] = host.node
                    renewed.append(self.rows[name])
            else:
                self._nodes.pop(name, None)
        for column in self._columns.values():
            rows = renewed if isinstance(column, CodedColumn) else touched
            column.data[rows] = [column.read(self.hosts[row]) for row in rows]
            column.idle += 1

    def _renumber(self, hosts: dict[str, Host]) -> None:
        names = sorted(hosts)
        old_rows = np.array([self.rows.get(name, len(self.rows)) for name in names], np.int64)
        for column in self._columns.values():
            column.data = np.append(column.data, 0)[old_rows]
        self.hosts = [hosts[name] for name in names]
        self.rows = {name: row for row, name in enumerate(names)}
