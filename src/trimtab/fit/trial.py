"""A what-if on top of a snapshot: add nodes, place pods, and take it all back.

Rows are the cluster's nodes, then the models of nodes that could be added, then the copies made of those
models. Pods are placed by shape and count, many rows at a time.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from trimtab.fit import labels, resources, taints
from trimtab.fit.rule import NodeRule
from trimtab.model.node import Node
from trimtab.model.pod import Constraints, Shape
from trimtab.model.reasons import Reason, Why
from trimtab.state.host import Host
from trimtab.state.table import Ints, Mask, NodeTable

NODE_RULES: tuple[NodeRule, ...] = (labels, taints)


def node_refusal(constraints: Constraints, node: Node) -> Reason | None:
    return next(filter(None, (rule.refusal(constraints, node) for rule in NODE_RULES)), None)


def rows_of(numbers: Sequence[int]) -> Ints:
    return np.array(numbers, np.int64)


class Placement(NamedTuple):
    rows: Ints
    counts: Ints

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    def each_pod(self) -> list[int]:
        """The row of each pod placed."""
        return list(np.repeat(self.rows, self.counts).tolist())


class Trial:
    def __init__(self, nodes: NodeTable, models: Sequence[Host]) -> None:
        self._tables = nodes, NodeTable(models)
        self._hosts = [*nodes.hosts, *models]
        self.first_model = len(nodes.hosts)
        self._source: Ints = np.arange(len(self._hosts), dtype=np.int64)
        """For each row, the node or model that it began as."""
        self._free: dict[str, Ints] = {}
        self._allowed: dict[Constraints, Mask] = {}
        self._undo: list[Callable[[], None]] = []

    def host(self, row: int) -> Host:
        return self._hosts[int(self._source[row])]

    def free(self, resource: str) -> Ints:
        if resource not in self._free:
            self._free[resource] = self._at_first(resource)[self._source]
        return self._free[resource]

    def _at_first(self, resource: str) -> Ints:
        return np.concatenate([table.free(resource) for table in self._tables])

    def _allows(self, constraints: Constraints) -> Mask:
        if constraints not in self._allowed:
            masks = [
                np.logical_and.reduce([rule.allows(constraints, table) for rule in NODE_RULES])
                for table in self._tables
            ]
            self._allowed[constraints] = np.concatenate(masks) & (not constraints.unknown)
        return self._allowed[constraints]

    def room(self, shape: Shape, rows: Ints) -> Ints:
        """How many such pods each row could take, were it the only one to take any."""
        allowed = self._allows(shape.constraints)[self._source[rows]]
        return resources.room(shape.demand, self.free, rows) * allowed

    def refusal(self, shape: Shape, row: int) -> Reason | None:
        if shape.constraints.unknown:
            return Why.UNKNOWN_CONSTRAINT(shape.constraints.unknown)
        return node_refusal(shape.constraints, self.host(row).node) or resources.refusal(
            shape.demand, lambda resource: int(self.free(resource)[row])
        )

    def place(self, shape: Shape, count: int, rows: Ints, *, each: int | None = None) -> Placement:
        """Fill `rows` in the order given, with at most `each` pods on any one."""
        room = np.minimum(self.room(shape, rows), count if each is None else each)
        counts = np.clip(count - (np.cumsum(room) - room), 0, room)
        placement = Placement(rows[counts > 0], counts[counts > 0])
        self._take(shape, placement, 1)
        self._undo.append(lambda: self._take(shape, placement, -1))
        return placement

    def _take(self, shape: Shape, placement: Placement, sign: int) -> None:
        for resource, amount in shape.demand.items():
            self.free(resource)[placement.rows] -= sign * amount * placement.counts

    def add_nodes(self, models: Ints) -> Ints:
        """One fresh copy of each model row given. Returns the new rows."""
        first = len(self._source)
        self._source = np.concatenate([self._source, models])
        self._free = {name: np.concatenate([free, free[models]]) for name, free in self._free.items()}
        self._undo.append(lambda: self._truncate(first))
        return np.arange(first, len(self._source), dtype=np.int64)

    def _truncate(self, rows: int) -> None:
        self._source = self._source[:rows]
        self._free = {name: free[:rows] for name, free in self._free.items()}

    def checkpoint(self) -> int:
        return len(self._undo)

    def roll_back(self, checkpoint: int) -> None:
        while len(self._undo) > checkpoint:
            self._undo.pop()()
