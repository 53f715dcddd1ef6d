"""Nodes as columns of integers, so that a rule tests a whole cluster in one array operation.

A column is made when first asked for. After that only the rows of nodes that changed are worked out again.
Labels and taints are coded by distinct value, so a test on them runs once for each value, not each node.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from trimtab.model.quantity import LARGEST
from trimtab.state.host import Host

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
    def __init__(self, value_of: Callable[[Host], T], hosts: Sequence[Host]) -> None:
        codes: dict[T, int] = {}
        self.codes = codes
        super().__init__(lambda host: codes.setdefault(value_of(host), len(codes)), hosts)

    def worn_out(self) -> bool:
        # The values of departed nodes would otherwise pile up for ever.
        return super().worn_out() or len(self.codes) > 2 * len(self.data) + 64

    def where(self, test: Callable[[T], bool]) -> Mask:
        return np.fromiter(map(test, self.codes), np.bool_, len(self.codes))[self.data]


class NodeTable:
    def __init__(self, hosts: Sequence[Host] = ()) -> None:
        self.hosts = list(hosts)
        self.rows = {host.node.key: row for row, host in enumerate(self.hosts)}
        self._columns: dict[Hashable, Any] = {}

    def free(self, resource: str) -> Ints:
        if resource not in self._columns:
            self._columns[resource] = Column(lambda host: max(host.free(resource), -LARGEST), self.hosts)
        column: Column = self._columns[resource]
        column.idle = 0
        return column.data

    def coded(self, value_of: Callable[[Host], T]) -> CodedColumn[T]:
        """`value_of` names the column, so equal questions must be equal callables."""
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
            names = sorted(hosts)
            old_rows = [self.rows.get(name, len(self.rows)) for name in names]
            for column in self._columns.values():
                column.data = np.append(column.data, 0)[old_rows]
            self.hosts = [hosts[name] for name in names]
            self.rows = {name: row for row, name in enumerate(names)}
        fresh = [hosts[name] for name in changed if name in hosts]
        rows = [self.rows[host.node.key] for host in fresh]
        for row, host in zip(rows, fresh, strict=True):
            self.hosts[row] = host
        for column in self._columns.values():
            column.data[rows] = [column.read(host) for host in fresh]
            column.idle += 1
