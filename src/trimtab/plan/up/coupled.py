"""Buying for pods whose place depends on other pods: spread, affinity, and whatever they must share.

The groups are sorted into cells by the domains that their nodes would be in. The pods are dealt among the
nodes there are and one bottomless node for each cell, which gives each cell a quota; nodes are bought for the
quotas; and the pods are placed for real. Where there is a choice of cells, each is tried.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import compress

import numpy as np
from msgspec.structs import replace

from trimtab.fit.board import NO_DOMAIN, UNCERTAIN, rows_of
from trimtab.fit.dealing import deal
from trimtab.model.node import HOSTNAME, ZONE
from trimtab.plan.up.coupling import wide_keys
from trimtab.plan.up.order import Order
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


def reopened(order: Order) -> list[int]:
    """Groups whose new nodes brought in a domain that pods placed earlier were not spread over."""
    spreading = [any(each.term.key != HOSTNAME for each in shape.constraints.spread) for shape in order.kin.shapes]
    if not any(spreading):
        return []
    rows: dict[int, list[int]] = defaultdict(list)
    placed, bought = order.placed, np.flatnonzero(order.bought)[::-1]
    for batch, row in zip(placed.batches.tolist(), placed.rows.tolist(), strict=True):
        rows[batch].append(row)
    found: dict[int, list[int]] = defaultdict(list)
    for shape, members in compress(zip(order.kin.shapes, order.kin.members(), strict=True), spreading):
        for gate in (gate for gate in order.trial.gates(shape) if gate.key != HOSTNAME):
            for batch in members.tolist():
                used = set(map(gate.domains.item, rows[batch]))
                if any(gate.allowance(domain) < 0 for domain in used):
                    firsts = dict(zip(gate.domains[order.templates[bought]].tolist(), bought.tolist(), strict=True))
                    found[batch] += (group for at, group in firsts.items() if at >= 0 and at not in used)
    return list(dict.fromkeys(group for batch in sorted(found) for group in found[batch]))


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
        self.roaming = np.any([each == UNCERTAIN for each in self.domains], axis=0) & (order.fits[batch] > 0)
        self.fits = np.where(self.roaming, order.fits[batch], self.fits)
        for spread in own.spread:
            self.fits[self.trial.domains(spread.term.key)[order.templates] == NO_DOMAIN] = 0
        if any(term.key != HOSTNAME and term.pods in self.shape.matched for term in own.repels):
            self.fits = np.minimum(self.fits, 1)

    def run(self) -> bool:
        """Returns whether any pod was placed."""
        able = (self.fits > 0) & (self.order.headroom > 0)
        roaming = able & self.roaming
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
        if len(cells) > 1 and not order.wants_devices[self.batch]:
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
            return int(self.order.left[self.batch]), round(float(self.order.bought @ self.order.price), 6)

    def _buy(self, cells: Sequence[Ints]) -> bool:
        order, headroom = self.order, self.order.headroom
        # Once there are enough nodes to count as domains each may take more pods, so buy no more before that.
        lacking = [gate.lacking for gate in self.trial.gates(self.shape) if gate.key == HOSTNAME]
        most = 1 if self._gathers_on_one_node() else max(lacking, default=0) or int(order.left[self.batch])
        wanted: list[tuple[float, int]] = []
        for cell, quota in zip(cells, self._quotas(cells, headroom), strict=True):
            chosen: list[int] = []
            while quota > 0 and len(chosen) < most and len(groups := cell[headroom[cell] > 0]):
                group, nodes = self.choose(self.batch, quota, groups, self.fits[groups])
                nodes = min(nodes, int(headroom[group]), most - len(chosen))
                chosen += [group] * nodes
                headroom[group] -= nodes
                quota -= nodes * int(self.fits[group])
            wanted += [(turn / len(chosen), group) for turn, group in enumerate(chosen)]
        # The cells take turns, so that a limit on the whole cluster cuts them all alike.
        groups = rows_of([group for _, group in sorted(wanted, key=lambda each: each[0])])
        return bool(wanted) and self._buy_used(groups)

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
        order, zones = self.order, len(self.order.pools[group].template.node.possible(ZONE))
        if self._gathers_on_one_node() or (self.shape.constraints.attracted and self.trial.singly(self.shape)):
            return self._buy_used(rows_of([group]))
        needed = -(-int(order.left[self.batch]) // int(self.fits[group]))
        if not self.shape.constraints.spread and not self.shape.constraints.repels:
            # Nothing says that the zones it needs are the ones that the group is short of, so all must do.
            with self.trial.what_if():
                rows = self.trial.add_nodes(np.full(zones, order.templates[group]))
                if not self.trial.room(self.shape, rows).all():
                    return False
        return self._buy_used(np.full(min(needed * zones, int(order.headroom[group])), group), in_turn=True)

    def _buy_used(self, groups: Ints, *, in_turn: bool = False) -> bool:
        """Add a node of each group given, and keep those that the batch can use. With `in_turn`, a node can be
        had only after those before it. Returns whether any were kept."""
        order, batch, storage = self.order, self.batch, self.shape.storage
        if not (self.keys or (storage and storage.unbound)):  # Else the zones were chosen.
            groups = order.balanced(groups, {batch: 1})
        groups = order.limits.trim(groups, order.bought)
        while len(groups):
            saved, rows = order.checkpoint(), order.add(groups)
            used = order.place(batch, order.rows_for(batch)).by_row(rows[-1] + 1)[rows] > 0
            if in_turn:
                used = np.cumsum(used[::-1])[::-1] > 0
            if used.all():
                return True
            order.roll_back(saved)
            groups = groups[used]
        return False
