"""Host ports. One on every address collides with the same port on any."""

import numpy as np

from trimtab.fit.rule import Rule
from trimtab.model.pod import Shape
from trimtab.model.reasons import Reason, Why
from trimtab.model.topology import EVERY_ADDRESS, HostPort
from trimtab.state.table import Ints


def colliding(port: HostPort) -> list[HostPort]:
    addresses = [""] if port.address == EVERY_ADDRESS else [port.address, EVERY_ADDRESS]
    return [HostPort(port.protocol, port.port, address) for address in addresses]


class HostPorts(Rule):
    name = "host-ports"

    def applies(self, shape: Shape) -> bool:
        return bool(shape.constraints.ports)

    def room(self, shape: Shape, rows: Ints, most: Ints) -> Ints:
        taken: Ints = np.sum([self._taken(port)[rows] for port in shape.constraints.ports], axis=0)
        return np.where(taken, 0, 1)

    def refusal(self, shape: Shape, row: int) -> Reason:
        return Why.PORT(next(port for port in shape.constraints.ports if self._taken(port)[row]))

    def _taken(self, port: HostPort) -> Ints:
        taken: Ints = np.sum([self.board.tally(mark) for mark in colliding(port)], axis=0)
        return taken
