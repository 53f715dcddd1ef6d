"""Buying for pods whose place depends on other pods: spread, affinity, and whatever they must share.

The groups are sorted into cells by the domains that their nodes would be in. The pods are dealt among the
nodes there are and one bottomless node for each cell, which gives each cell a quota; nodes are bought for the
quotas; and the pods are placed for real. Where there is a choice of cells, each is tried.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from msgspec.structs import replace

from trimtab.fit.board import NO_DOMAIN, UNCERTAIN, rows_of
from trimtab.fit.dealing import deal
from trimtab.model.node import HOSTNAME, ZONE
from trimtab.plan.coupling import wide_keys
from trimtab.plan.order import Order
from trimtab.state.table import Ints

Choose = Callable[[int, int, Ints, Ints], tuple[int, int]]
"""Given a batch, a number of its pods, some groups and how many a node of each takes: a group, and how many of
its nodes to buy toward that number."""

_MOST_CHOICES = 8


def buy_coupled(order: Order, batch: int, choose: Choose) -> None:
    order.top_up(batch)
    while order.left[batch] and _Attempt(order, batch, choose).run():
        pass


def settle_coupled(order: Order, turns: Iterable[int], choose: Choose) -> None:
    """Go round again for pods that waited on others, for as long as that helps."""
    waiting, left = [batch for batch in turns if order.coupled[batch]], -1
    while left != (left := int(order.left.sum())):
        for batch in waiting:
            if order.left[batch]:
                buy_coupled(order, batch, choose)


class _Attempt:
    def __init__(self, order: Order, batch: int, choose: Choose) -> None:
        self.order, self.batch, self.choose = order, batch, choose
        self.trial, self.shape = order.trial, order.batches[batch].shape
        own = self.shape.constraints
        # Spread over wide domains limits a domain, not a node, and is left to the quotas.
        per_node = replace(
            self.shape, constraints=replace(own, spread=tuple(s for s in own.spread if s.term.key == HOSTNAME))
        )
        self.fits = np.minimum(order.fits[batch], self.trial.room(per_node, order.templates))
        self.keys = wide_keys(self.shape)
        self.domains = [self.trial.domains(key)[order.templates] for key in self.keys]
        for spread in own.spread:
            self.fits[self.trial.domains(spread.term.key)[order.templates] == NO_DOMAIN] = 0
        if any(term.key != HOSTNAME and term.pods in self.shape.matched for term in own.repels):
            self.fits = np.minimum(self.fits, 1)

    def run(self) -> bool:
        """Returns whether any pod was placed."""
        able = (self.fits > 0) & (self.order.headroom > 0)
        roaming = able & np.any([each == UNCERTAIN for each in self.domains], axis=0)
        cells: dict[tuple[int, ...], list[int]] = {}
        fixed = np.flatnonzero(able & ~roaming)
        for group, *cell in np.stack([fixed, *(each[fixed] for each in self.domains)], axis=1).tolist():
            cells.setdefault(tuple(cell), []).append(group)
        choices = self._choices([self.order.thrifty(self.batch, rows_of(groups)) for groups in cells.values()])
        if choices and self._buy(min(choices, key=self._outcome) if len(choices) > 1 else choices[0]):
            return True
        groups = self.order.thrifty(self.batch, np.flatnonzero(roaming))
        left = int(self.order.left[self.batch])
        while len(groups):
            group, _ = self.choose(self.batch, left, groups, self.fits[groups])
            if self._buy_roaming(group):
                return True
            groups = groups[groups != group]
        return False

    def _choices(self, cells: list[Ints]) -> list[list[Ints]]:
        """The sets of cells worth trying, the preferred first."""
        shape, order = self.shape, self.order
        if len(cells) > 1 and not order.batches[self.batch].wants_devices:
            plain = [cell for cell in cells if order.plain[cell[0]]]
            cells = plain if plain and not shape.constraints.spread else cells
        cells.sort(key=lambda cell: (order.price[cell] / self.fits[cell]).min())
        if self._gathers_on_one_node() and cells:
            groups = np.concatenate(cells)
            holds = np.minimum(self.fits[groups], order.left[self.batch])
            return [[groups[[np.lexsort((order.price[groups], -holds))[0]]]]]
        if shape.constraints.attracted and self.trial.singly(shape):
            return [[cell] for cell in cells[:_MOST_CHOICES]] + [cells] * bool(shape.constraints.spread and cells)
        # A domain with no node does not count yet, and opening it binds every later pod to it. So open as many
        # as cost nothing extra: spreading is what was asked for, but a node that nobody needs is not.
        gates = [gate for gate in self.trial.gates(shape) if gate.key != HOSTNAME]
        is_open = [all(gate.has(int(gate.domains[order.templates[cell[0]]])) for gate in gates) for cell in cells]
        opened = [cell for cell, yes in zip(cells, is_open, strict=True) if yes]
        closed = [cell for cell, yes in zip(cells, is_open, strict=True) if not yes]
        counts = sorted({len(closed), *range(min(len(closed), _MOST_CHOICES))}, reverse=True)
        return [opened + closed[:count] for count in counts if opened or count]

    def _gathers_on_one_node(self) -> bool:
        shape = self.shape
        together = any(term.key == HOSTNAME for term in shape.constraints.attracted)
        return together or bool(shape.claims and shape.claims.shared)

    def _outcome(self, cells: Sequence[Ints]) -> tuple[int, float]:
        with self.order.what_if():
            self._buy(cells)
            return int(self.order.left[self.batch]), round(self.order.cost, 6)

    def _buy(self, cells: Sequence[Ints]) -> bool:
        order, wanted = self.order, []
        headroom = order.headroom
        for cell, quota in zip(cells, self._quotas(cells, headroom), strict=True):
            while quota > 0 and len(groups := cell[headroom[cell] > 0]):
                group, nodes = self.choose(self.batch, quota, groups, self.fits[groups])
                nodes = 1 if self._gathers_on_one_node() else min(nodes, int(headroom[group]), self._step())
                wanted += [group] * nodes
                headroom[group] -= nodes
                quota = (
                    0 if self._step() == nodes or self._gathers_on_one_node() else quota - nodes * int(self.fits[group])
                )
        return bool(wanted) and order.buy_for(self.batch, rows_of(wanted))

    def _step(self) -> int:
        """Once there are enough nodes to count as domains, each may take more pods, so buy no more at a time."""
        least = [each.min_domains for each in self.shape.constraints.spread if each.term.key == HOSTNAME]
        return max(least) if max(least, default=1) > 1 else int(self.order.left[self.batch])

    def _quotas(self, cells: Sequence[Ints], headroom: Ints) -> list[int]:
        order, trial, left = self.order, self.trial, int(self.order.left[self.batch])
        with trial.what_if():
            bottomless = trial.add_nodes(order.templates[[cell[0] for cell in cells]])
            every_gate = trial.gates(self.shape)
            gates = [gate for gate in every_gate if gate.key != HOSTNAME]
            rows = order.rows_for(self.batch) if gates else rows_of([])
            room = trial.standing_room(self.shape, rows)
            for gate in every_gate:
                if gate.key == HOSTNAME:
                    room = np.minimum(room, gate.allowances(rows))
            capacity = [min(int((self.fits[cell] * headroom[cell]).sum()), left) for cell in cells]
            rows, room = np.append(rows[room > 0], bottomless), np.append(room[room > 0], capacity)
            return list(deal(left, rows, np.minimum(room, left), gates)[-len(cells) :].tolist())

    def _buy_roaming(self, group: int) -> bool:
        """A group that spans zones launches in each in turn, so reaching one may take nodes in the others."""
        order, template = self.order, self.order.pools[group].template.node
        if self.shape.constraints.attracted or self._gathers_on_one_node():
            return order.buy_for(self.batch, rows_of([group]))
        needed = -(-int(order.left[self.batch]) // int(self.fits[group]))
        nodes = min(needed * len(template.possible(ZONE)), int(order.headroom[group]))
        return order.buy_for(self.batch, np.full(nodes, group), in_turn=True)
