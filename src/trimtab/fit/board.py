"""The arrays that a trial plays on, and the log that takes its moves back.

Rows are the cluster's nodes, then the models of nodes that could be added, then the copies made of those
models. A model is never present, so it counts in no domain; a rule asked about one answers as if it alone
had just been added.
"""

import heapq
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from trimtab.fit.labels import Label
from trimtab.model.node import HOSTNAME, NEW_NODE, ZONE, Possible
from trimtab.model.pod import Shape
from trimtab.model.topology import Mark
from trimtab.state.host import Host, Model
from trimtab.state.snapshot import Snapshot
from trimtab.state.table import Ints, Mask, NodeTable

NO_DOMAIN = -1
UNCERTAIN = -2
PLENTY = 1 << 40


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

    def pairs(self) -> Iterator[tuple[int, int]]:
        return zip(self.rows.tolist(), self.counts.tolist(), strict=True)

    def joined(self, other: "Placement") -> "Placement":
        """A row may then come more than once."""
        return Placement(np.concatenate([self.rows, other.rows]), np.concatenate([self.counts, other.counts]))

    def by_row(self, rows: int) -> Ints:
        return np.bincount(self.rows, self.counts, rows).astype(np.int64)


def one_pod(row: int) -> Placement:
    return Placement(rows_of([row]), rows_of([1]))


_NOWHERE = Placement(rows_of([]), rows_of([]))


class Board:
    def __init__(self, snapshot: Snapshot, models: Sequence[Model]) -> None:
        self.snapshot = snapshot
        self.tables = snapshot.nodes, snapshot.memo.of(("models", *models), None, lambda: NodeTable(models))
        self.hosts = [*snapshot.nodes.hosts, *models]
        self.first_model = len(snapshot.nodes.hosts)
        self.source: Ints = np.arange(len(self.hosts), dtype=np.int64)
        """For each row, the node or model that it began as."""
        self.present: Mask = self.source < self.first_model
        self.doubts: dict[Shape, str] = {}
        """What could not be evaluated for a shape on some node of the cluster."""
        self._free: dict[str, Ints] = {}
        self._born_with: dict[Mark, Placement] = {}
        self._placed: dict[Mark, Placement] = {}
        self._values: dict[str, tuple[Ints, dict[Possible, int]]] = {}
        self._domains: dict[str, Ints] = {}
        self._domain_counts: dict[str, int] = {}
        self._undo: list[Callable[[], object]] = []

    def host(self, row: int) -> Host:
        return self.hosts[int(self.source[row])]

    def mask(self, test: Callable[[NodeTable], Mask]) -> Mask:
        """By source row."""
        return np.concatenate([test(table) for table in self.tables])

    def free(self, resource: str) -> Ints:
        if resource not in self._free:
            self._free[resource] = np.concatenate([table.free(resource) for table in self.tables])[self.source]
        return self._free[resource]

    def tally(self, mark: Mark) -> Ints:
        """How many pods bear the mark on each row."""
        return self.bearers(mark).by_row(len(self.source))

    def bearers(self, mark: Mark) -> Placement:
        """Where the pods that bear the mark are. The cost grows with them, and not with the cluster."""
        if (found := self._born_with.get(mark)) is None:
            rows = self.snapshot.nodes.rows
            nodes: Mapping[str, int] = self.snapshot.census.where.get(mark, {})
            if not nodes.keys() <= rows.keys():  # Pods can be heard of before their node.
                nodes = {node: count for node, count in nodes.items() if node in rows}
            found = Placement(rows_of([*map(rows.__getitem__, nodes)]), rows_of([*nodes.values()]))
            self._born_with[mark] = found
        if mark in self._model_marks:
            counts = np.bincount(self._model_marks[mark], minlength=len(self.hosts))[self.source[self.first_model :]]
            found = found.joined(Placement(np.flatnonzero(counts) + self.first_model, counts[counts > 0]))
        return found.joined(self._placed[mark]) if mark in self._placed else found

    def bears(self, mark: Mark, row: int) -> bool:
        """Does any pod on this node of the cluster?"""
        born_with = self.hosts[row].node.key in self.snapshot.census.where.get(mark, ())
        return born_with or (mark in self._placed and row in self._placed[mark].rows)

    @cached_property
    def _model_marks(self) -> dict[Mark, list[int]]:
        """A model's row once for each of its pods that bears the mark."""
        rows: dict[Mark, list[int]] = {}
        marks: dict[str, list[Mark]] = {}
        for row in range(self.first_model, len(self.hosts)):
            for key, pod in self.hosts[row].pods.items():
                if key not in marks:
                    marks[key] = self.snapshot.census.marks_of(pod)
                for mark in marks[key]:
                    rows.setdefault(mark, []).append(row)
        return rows

    def domains(self, key: str) -> Ints:
        """For each row, a number for its value of the label, or NO_DOMAIN or UNCERTAIN."""
        if key not in self._domains:
            if key not in self._values:
                self._values[key] = self._number_values(key)
            by_source, numbers = self._values[key]
            domains = by_source[self.source]
            if key == HOSTNAME and (NEW_NODE,) in numbers:
                new = np.flatnonzero(domains == numbers[NEW_NODE,])
                domains[new] = len(numbers) + new
            for model in np.flatnonzero(by_source == UNCERTAIN).tolist():
                self._guess_zones(domains, model, key, numbers)
            self._domains[key], self._domain_counts[key] = domains, int(domains.max(initial=0)) + 1
        return self._domains[key]

    def domain_count(self, key: str) -> int:
        self.domains(key)
        return self._domain_counts[key]

    @cached_property
    def shares_hostnames(self) -> bool:
        """Nearly always each node is a domain of its own, and a limit for each row says it all."""
        named = self.domains(HOSTNAME)[: self.first_model]
        return bool(np.bincount(named[named >= 0]).max(initial=0) > 1)

    def _number_values(self, key: str) -> tuple[Ints, dict[Possible, int]]:
        """The cluster's values keep their codes, and those that only models have come after."""
        nodes, models = (table.coded(Label(key)) for table in self.tables)
        numbers = dict(nodes.codes)
        of_models = [UNCERTAIN if len(each) > 1 else numbers.setdefault(each, len(numbers)) for each in models.codes]
        by_source = np.concatenate([nodes.data, rows_of(of_models)[models.data]])
        by_source[by_source == numbers.get((None,), NO_DOMAIN)] = NO_DOMAIN
        return by_source, numbers

    def _guess_zones(self, domains: Ints, model: int, key: str, numbers: dict[Possible, int]) -> None:
        """A group that spans zones launches each node in the one where it has fewest."""
        host = self.hosts[model]
        zones = host.node.possible(key)
        if isinstance(host, Model) and zones == host.node.possible(ZONE):
            sizes = sorted((host.zone_sizes.get(zone or "", 0), zone or "") for zone in zones)
            for row in np.flatnonzero(self.source == model)[1:].tolist():
                size, zone = sizes[0]
                heapq.heapreplace(sizes, (size + 1, zone))
                domains[row] = numbers.setdefault((zone,), len(numbers))

    def take(self, demand: Mapping[str, Ints | int], marks: Sequence[Mark], placement: Placement) -> None:
        """`demand` is that of one pod, and may differ by row."""
        self._shift(demand, placement.rows, -placement.counts)
        self.on_undo(partial(self._shift, demand, placement.rows, placement.counts))
        for mark in marks:
            self._mark(mark, placement)

    def take_one(self, demand: dict[str, int], marks: Sequence[Mark], row: int) -> None:
        """`take` for a single pod, where arrays would cost more than the work."""
        self._shift(demand, row, -1)
        self.on_undo(partial(self._shift, demand, row, 1))
        for mark in marks:
            self._mark(mark, one_pod(row))

    def _shift(self, demand: Mapping[str, Ints | int], rows: Ints | int, pods: Ints | int) -> None:
        for resource, amount in demand.items():
            self.free(resource)[rows] += amount * pods

    def _mark(self, mark: Mark, placement: Placement) -> None:
        before = self._placed.get(mark, _NOWHERE)
        self._placed[mark] = placement if before is _NOWHERE else before.joined(placement)
        self.on_undo(partial(self._unmark, mark, len(before.rows)))

    def _unmark(self, mark: Mark, kept: int) -> None:
        rows, counts = self._placed[mark]
        self._placed[mark] = Placement(rows[:kept], counts[:kept])

    def add_nodes(self, models: Ints) -> Ints:
        """One fresh copy of each model row given. Returns the new rows."""
        first = len(self.source)
        self.source = np.concatenate([self.source, models])
        self.present = np.concatenate([self.present, np.ones(len(models), np.bool_)])
        self._free = {name: np.concatenate([free, free[models]]) for name, free in self._free.items()}
        self._domains = {}
        self.on_undo(lambda: self._truncate(first))
        return np.arange(first, len(self.source), dtype=np.int64)

    def _truncate(self, rows: int) -> None:
        self.source, self.present = self.source[:rows], self.present[:rows]
        self._free = {name: free[:rows] for name, free in self._free.items()}
        self._domains = {}

    def remove_node(self, row: int) -> None:
        """Its pods go with it."""
        was = self.present[row]
        self.present[row] = False
        self.on_undo(lambda: self.present.put(row, was))

    def on_undo(self, action: Callable[[], object]) -> None:
        self._undo.append(action)

    def checkpoint(self) -> int:
        return len(self._undo)

    def roll_back(self, checkpoint: int) -> None:
        while len(self._undo) > checkpoint:
            self._undo.pop()()
