"""How many volumes of each CSI driver a node can have attached. A volume that pods share counts once."""

from collections import Counter

import numpy as np

from trimtab.fit.board import PLENTY, Board, Placement
from trimtab.fit.rule import Rule
from trimtab.model.pod import Shape
from trimtab.model.reasons import Reason, Why
from trimtab.model.storage import Disk
from trimtab.model.topology import Uses
from trimtab.state.host import Model
from trimtab.state.table import Ints


class _Driver:
    """One driver's limits and attachments, by source row."""

    def __init__(self, board: Board, name: str) -> None:
        volumes = board.snapshot.volumes
        self.free = np.full(len(board.hosts), PLENTY)
        self.holders: dict[str, list[int]] = {}
        for row, host in enumerate(board.hosts):
            limits = host.limits if isinstance(host, Model) else volumes.limits.get(host.node.key)
            if limits is None or name not in limits.limits:
                continue
            mounting = [pod for pod in host.pods.values() if pod.volumes or pod.shape.constraints.disks]
            handles = {disk.handle for pod in mounting for disk in volumes.disks(pod) if disk.driver == name}
            # One that only lingers takes a place, and the scheduler counts it again if a pod brings it back.
            lingering = {disk.handle for disk in volumes.attached_to.get(host.node.key, ()) if disk.driver == name}
            self.free[row] = limits.limits[name] - len(handles | lingering)
            for handle in handles:
                self.holders.setdefault(handle, []).append(row)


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

    def refusal(self, shape: Shape, row: int) -> Reason:
        return Why.ATTACH_LIMIT(
            next(d.driver for d in _disks(shape) if not self._room(shape, d.driver, np.array([row]))[0])
        )

    def take(self, shape: Shape, placement: Placement) -> None:
        rows = placement.rows
        for driver in dict.fromkeys(disk.driver for disk in _disks(shape)):
            once, each = self._needs(shape, driver, rows)
            self.board.take({}, [_attached(driver)], Placement(rows, once + each * placement.counts))
        self.board.take({}, [_attached(d.driver, d.handle) for d in _disks(shape) if d.handle], placement)

    def _room(self, shape: Shape, driver: str, rows: Ints) -> Ints:
        once, each = self._needs(shape, driver, rows)
        free = self._driver(driver).free[self.board.source[rows]] - self.board.tally(_attached(driver))[rows]
        room = np.where(
            each > 0, (free - once) // np.maximum(each, 1), np.where((once == 0) | (once <= free), PLENTY, 0)
        )
        return np.maximum(room, 0)

    def _needs(self, shape: Shape, driver: str, rows: Ints) -> tuple[Ints, Ints]:
        """New attachments on each row: those that all the pods would share, and those of each pod."""
        sources = self.board.source[rows]
        once, each = np.zeros(len(rows), np.int64), np.zeros(len(rows), np.int64)
        for disk, count in Counter(disk for disk in _disks(shape) if disk.driver == driver).items():
            if disk.handle:
                there = np.isin(sources, self._driver(driver).holders.get(disk.handle, []))
                once += ~(there | (self.board.tally(_attached(driver, disk.handle))[rows] > 0))
            else:
                each += count
        return once, each

    def _driver(self, name: str) -> _Driver:
        if name not in self._drivers:
            self._drivers[name] = _Driver(self.board, name)
        return self._drivers[name]


def _disks(shape: Shape) -> tuple[Disk, ...]:
    return shape.storage.disks if shape.storage else ()


def _attached(driver: str, handle: str = "") -> Uses:
    return Uses(f"attached {driver} {handle}")
