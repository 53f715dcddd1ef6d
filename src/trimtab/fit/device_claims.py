"""Resource claims that are yet to be allocated, against the devices that each node can reach."""

from collections.abc import Iterator

import numpy as np

from trimtab.fit import labels
from trimtab.fit.allocator import allocate
from trimtab.fit.board import Board, Placement
from trimtab.fit.rule import Rule
from trimtab.model.dra import ClaimSpec, DeviceId, DeviceSlice, Reach, Unevaluable
from trimtab.model.pod import Claims, Shape
from trimtab.model.reasons import Reason, Why
from trimtab.state.host import Model
from trimtab.state.table import Ints

_Allocation = tuple[tuple[DeviceId, ...], ...]
_Pool = tuple[str, str]
_NETWORK = -1
"""Stands for the row of devices that are not one node's own."""


class DeviceClaims(Rule):
    name = "device-claims"

    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self._devices = board.snapshot.devices
        self._views: dict[int, tuple[tuple[DeviceSlice, ...], frozenset[DeviceId], set[_Pool]]] = {}
        self._taken: dict[int, frozenset[DeviceId]] = {}
        """By row, since every copy of a model has devices of the same names."""
        self._homes: dict[str, int] = {}
        """Where each shared claim has been allocated."""
        self._answers: dict[tuple[object, ...], _Allocation | Unevaluable | None] = {}

    def applies(self, shape: Shape) -> bool:
        return bool(shape.claims and (shape.claims.own or shape.claims.shared))

    def room(self, shape: Shape, rows: Ints, most: Ints) -> Ints:
        claims, room = _claims(shape), np.zeros(len(rows), np.int64)
        for index, row in enumerate(rows.tolist()):
            if most[index]:
                try:
                    for _ in self._pods(claims, row):
                        room[index] = room[index] + 1 if claims.own else most[index]
                        if room[index] >= most[index]:
                            break
                except Unevaluable as error:  # The pods counted so far stand.
                    if row < self.board.first_model and not room[index]:
                        self.board.doubts.setdefault(shape, f"its resource claim: {error}")
        return room

    def refusal(self, shape: Shape, row: int) -> Reason:
        try:
            next(self._pods(_claims(shape), row), None)
        except Unevaluable as error:
            return Why.UNKNOWN_CONSTRAINT(f"its resource claim: {error}")
        return Why.NO_DEVICES() if self._is_home(_claims(shape), row) else Why.DEVICES_ELSEWHERE()

    def singly(self, shape: Shape) -> bool:
        unsettled = any(name not in self._homes for name, _ in _claims(shape).shared)
        return unsettled or "" in self._devices.by_node

    def take(self, shape: Shape, placement: Placement) -> None:
        claims = _claims(shape)
        for row, count in placement.pairs():
            fresh = [name for name, _ in claims.shared if name not in self._homes]
            pods = self._pods(claims, row)
            allocations = [next(pods, ()) for _ in range(count if claims.own else 1)]
            local = self._view(row)[2]
            devices = [device for allocation in allocations for claim in allocation for device in claim]
            self._hold(row, [device for device in devices if device[:2] in local])
            self._hold(_NETWORK, [device for device in devices if device[:2] not in local])
            # A claim on network devices may well serve other nodes too, but surely serves this one.
            self._homes |= dict.fromkeys(fresh, row)
            self.board.on_undo(lambda fresh=fresh: [self._homes.pop(name) for name in fresh])  # type: ignore[misc]

    def _hold(self, row: int, devices: list[DeviceId]) -> None:
        before = self._taken.get(row, frozenset())
        self._taken[row] = before.union(devices)
        self.board.on_undo(lambda: self._taken.update({row: before}))

    def _is_home(self, claims: Claims, row: int) -> bool:
        return all(self._homes.get(name, row) == row for name, _ in claims.shared)

    def _pods(self, claims: Claims, row: int) -> Iterator[_Allocation]:
        """The devices of one pod after another, for as long as there are any."""
        if not self._is_home(claims, row):
            return
        slices, in_use, _ = self._view(row)
        in_use = in_use.union(self._taken.get(row, ()), self._taken.get(_NETWORK, ()))
        specs = (*claims.own, *(spec for name, spec in claims.shared if name not in self._homes))
        while (allocation := self._allocate(specs, slices, in_use)) is not None:
            yield allocation
            specs, in_use = claims.own, in_use.union(*allocation)

    def _allocate(
        self, specs: tuple[ClaimSpec, ...], slices: tuple[DeviceSlice, ...], in_use: frozenset[DeviceId]
    ) -> _Allocation | None:
        key = specs, slices, in_use
        if key not in self._answers:
            try:
                self._answers[key] = allocate(specs, self._devices.classes, slices, in_use, self._devices.matches)
            except Unevaluable as error:
                self._answers[key] = error
        if isinstance(answer := self._answers[key], Unevaluable):
            raise answer.with_traceback(None)
        return answer

    def _view(self, row: int) -> tuple[tuple[DeviceSlice, ...], frozenset[DeviceId], set[_Pool]]:
        """The slices that the row reaches, their devices that are in use, and the pools that are its own."""
        source = int(self.board.source[row])
        if source not in self._views:
            host = self.board.hosts[source]
            node, by_node = host.node, self._devices.by_node
            own = host.slices if isinstance(host, Model) else by_node.get(node.key, ())

            def reaches(reach: Reach) -> bool:
                named = bool(reach.node) and reach.node == node.key
                return reach.all_nodes or named or (bool(reach.terms) and not labels.unmet([reach.terms], node))

            slices = (*own, *filter(None, (each.seen_from(reaches) for each in by_node.get("", ()))))
            ids = {(each.driver, each.pool, device.name) for each in slices for device in each.devices}
            self._views[source] = slices, self._devices.in_use & ids, {(each.driver, each.pool) for each in own}
        return self._views[source]


def _claims(shape: Shape) -> Claims:
    return shape.claims or Claims()
