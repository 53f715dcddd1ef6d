"""How many volumes of each CSI driver a node can have attached. A volume that pods share counts once."""

import numpy as np

from trimtab.fit.board import PLENTY, Board, Placement
from trimtab.fit.rule import Rule, Screen
from trimtab.model.pod import Shape
from trimtab.model.reasons import Reason, Why
from trimtab.model.storage import Disk
from trimtab.model.topology import Uses
from trimtab.state.host import Model
from trimtab.state.table import Ints, Mask


class _Driver:
    """One driver's limits and attachments, by source row. A row is read when it is first asked about."""

    def __init__(self, board: Board, name: str) -> None:
        self._board, self._name = board, name
        self._unread = np.ones(len(board.hosts), np.bool_)
        self._free: Ints = np.full(len(board.hosts), PLENTY)
        self._holders: dict[str, list[int]] = {}
        self.resource = f"attachments of {name}"
        """The board counts new attachments under this name, of which no node has any."""

    def free(self, rows: Ints) -> Ints:
        return self._free[self._sources(rows)] + self._board.free(self.resource)[rows]

    def free_on(self, row: int) -> int:
        """For a node of the cluster."""
        if self._unread[row]:
            self._read(row)
        return self._free.item(row) + self._board.free(self.resource).item(row)

    def holds(self, handle: str, rows: Ints) -> Mask:
        born_with = np.isin(self._sources(rows), self._holders.get(handle, []))
        return born_with | (self._board.tally(_attached(self._name, handle))[rows] > 0)

    def _sources(self, rows: Ints) -> Ints:
        sources = self._board.source[rows]
        for source in set(sources[self._unread[sources]].tolist()):
            self._read(source)
        return sources

    def _read(self, source: int) -> None:
        host, volumes, name = self._board.hosts[source], self._board.snapshot.volumes, self._name
        self._unread[source] = False
        limits = host.limits if isinstance(host, Model) else volumes.limits.get(host.node.key)
        if limits is None or name not in limits.limits:
            return
        mounting = [pod for pod in host.pods.values() if pod.volumes or pod.shape.constraints.disks]
        handles = {disk.handle for pod in mounting for disk in volumes.disks(pod) if disk.driver == name}
        # One that only lingers takes a place, and the scheduler counts it again if a pod brings it back.
        lingering = {disk.handle for disk in volumes.attached_to(host.node.key) if disk.driver == name}
        self._free[source] = limits.limits[name] - len(handles | lingering)
        for handle in handles:
            self._holders.setdefault(handle, []).append(source)


class AttachLimit(Rule):
    name = "attach-limits"

    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self._drivers: dict[str, _Driver] = {}

    def applies(self, shape: Shape) -> bool:
        return bool(_disks(shape) and self.board.snapshot.volumes.limits)

    def room(self, shape: Shape, rows: Ints, most: Ints) -> Ints:
        for driver in dict.fromkeys(disk.driver for disk in _disks(shape)):
            most = np.minimum(most, self._room(shape, driver, rows))
        return most

    def screens(self, shape: Shape) -> list[Screen] | None:
        disk, *others = _disks(shape)
        if disk.handle or any(each != disk for each in others):
            return None
        driver = self._driver(disk.driver)
        return [lambda row: driver.free_on(row) > len(others)]

    def refusal(self, shape: Shape, row: int) -> Reason:
        return Why.ATTACH_LIMIT(
            next(d.driver for d in _disks(shape) if not self._room(shape, d.driver, np.array([row]))[0])
        )

    def take(self, shape: Shape, placement: Placement) -> None:
        rows = placement.rows
        for driver in dict.fromkeys(disk.driver for disk in _disks(shape)):
            once, each = self._needs(shape, driver, rows)
            self.board.take({self._driver(driver).resource: 1}, [], Placement(rows, once + each * placement.counts))
        self.board.take({}, [_attached(d.driver, d.handle) for d in _disks(shape) if d.handle], placement)

    def take_one(self, shape: Shape, row: int) -> None:
        disks = _disks(shape)
        self.board.take_one({self._driver(disks[0].driver).resource: len(disks)}, (), row)

    def _room(self, shape: Shape, driver: str, rows: Ints) -> Ints:
        once, each = self._needs(shape, driver, rows)
        free = self._driver(driver).free(rows)
        if each:
            return np.maximum((free - once) // each, 0)
        return np.where((once == 0) | (once <= free), PLENTY, 0)

    def _needs(self, shape: Shape, driver: str, rows: Ints) -> tuple[Ints, int]:
        """New attachments: on each row those that all the pods would share, and then those of each pod."""
        disks = [disk for disk in _disks(shape) if disk.driver == driver]
        once = np.zeros(len(rows), np.int64)
        for handle in {disk.handle for disk in disks if disk.handle}:
            once += ~self._driver(driver).holds(handle, rows)
        return once, sum(not disk.handle for disk in disks)

    def _driver(self, name: str) -> _Driver:
        if name not in self._drivers:
            self._drivers[name] = _Driver(self.board, name)
        return self._drivers[name]


def _disks(shape: Shape) -> tuple[Disk, ...]:
    return shape.storage.disks if shape.storage else ()


def _attached(driver: str, handle: str) -> Uses:
    return Uses(f"attached {driver} {handle}")
