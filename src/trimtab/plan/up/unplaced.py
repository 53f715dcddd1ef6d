"""What each group has against the pods that an order has left without a place.

That is asked again in every loop, of every shape and group, so each answer is worked out once for all that share it.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from trimtab.fit.board import rows_of
from trimtab.fit.resources import Resources
from trimtab.model.plan import Unplaced
from trimtab.model.pod import Shape
from trimtab.model.reasons import Reason, Why
from trimtab.plan.up.coupling import on_one_host
from trimtab.plan.up.order import Order
from trimtab.state.table import Ints, Mask


def unplaced(order: Order) -> list[Unplaced]:
    if not order.left.any():
        return []
    refusals = _Refusals(order)
    return [Unplaced(order.batches[batch].pods, refusals.of(batch)) for batch in np.flatnonzero(order.left).tolist()]


class _Answers:
    """By group: its name and its reason, as far as that is known."""

    def __init__(self, names: list[str]) -> None:
        self._names = names
        self.pairs: NDArray[np.object_] = np.empty(len(names), object)
        self.open: Mask = np.ones(len(names), bool)

    def give(self, groups: Ints, reasons: Iterable[Reason]) -> None:
        names = [self._names[group] for group in groups.tolist()]
        self.pairs[groups], self.open[groups] = np.fromiter(zip(names, reasons, strict=True), object), False

    def adopt(self, other: "_Answers", groups: Mask) -> None:
        adopted = groups & self.open & ~other.open
        self.pairs[adopted], self.open[adopted] = other.pairs[adopted], False


class _Refusals:
    def __init__(self, order: Order) -> None:
        self._order, self._trial, self._resources = order, order.trial, Resources(order.trial)
        self._names = [pool.group.name for pool in order.pools]
        self._by_node: dict[int, _Answers] = {}
        self._by_kin: dict[int, _Answers] = {}
        self._by_limits, full = _Answers(self._names), np.flatnonzero(order.headroom == 0)
        self._by_limits.give(full, (order.limits.refusal(group, order.bought) for group in full.tolist()))

    def of(self, batch: int) -> list[tuple[str, Reason]]:
        """In the order of the fit rules, and after those the limits."""
        order, answers = self._order, _Answers(self._names)
        shape, fitting = order.batches[batch].shape, order.fits[batch] > 0
        answers.adopt(self._node_refusals(shape), ~fitting)
        if len(groups := np.flatnonzero(answers.open & ~fitting)):
            rows = order.templates[groups]
            short = self._resources.room(shape, rows, np.ones_like(rows)) == 0
            answers.give(groups[short], self._resources.refusals(shape, rows[short]))
            answers.give(groups[~short], (self._local_refusal(batch, group) for group in groups[~short].tolist()))
        answers.adopt(self._by_limits, fitting)
        if answers.open.any():  # A new node has the resources, so what is left to object holds for the whole kin.
            known = self._by_kin.setdefault(order.kin.of.item(batch), _Answers(self._names))
            groups = np.flatnonzero(answers.open & known.open)
            known.give(groups, (self._refusal_once_added(shape, group) for group in groups.tolist()))
            answers.adopt(known, fitting)
        return list(answers.pairs.tolist())

    def _node_refusals(self, shape: Shape) -> _Answers:
        allowed = self._trial.allows(shape)  # The trial keeps one for all shapes that these rules treat alike.
        if id(allowed) not in self._by_node:
            answers = self._by_node[id(allowed)] = _Answers(self._names)
            groups = np.flatnonzero(~allowed[self._order.templates])
            rows = self._order.templates[groups].tolist()
            answers.give(groups, (self._trial.refusal(shape, row) or Why.NO_GAIN() for row in rows))
        return self._by_node[id(allowed)]

    def _local_refusal(self, batch: int, group: int) -> Reason:
        order = self._order
        local = self._trial.refusal(on_one_host(order.batches[batch].shape), order.templates.item(group))
        return local or order.ruled_out.get((self._names[group], order.batches[batch].digest)) or Why.NO_GAIN()

    def _refusal_once_added(self, shape: Shape, group: int) -> Reason:
        with self._trial.what_if():
            (row,) = self._trial.add_nodes(self._order.templates[rows_of([group])]).tolist()
            return self._trial.refusal(shape, row) or Why.NO_GAIN()
