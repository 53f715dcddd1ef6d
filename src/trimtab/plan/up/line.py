"""Pods of many shapes that wait in line for new nodes. A queue holds how many pods each batch has in the line."""

from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np

from trimtab.fit.board import rows_of
from trimtab.plan.packing.shelf import Item
from trimtab.plan.up.options import Best, Options
from trimtab.plan.up.order import Order
from trimtab.state.table import Floats, Ints, Mask


def evened(order: Order, queue: dict[int, int], open_to: Mask) -> dict[int, int]:
    """Reordered, so that a node of the likeliest group runs out of its two scarcest resources together."""
    if len(order.resources) < 2:
        return queue
    batches = rows_of([*queue])
    demand, supply = order.demand[batches].astype(np.float64), np.maximum(order.supply, 1)
    nodes = rows_of([*queue.values()]) @ demand / supply
    group = np.where(open_to & (order.fits[batches[0]] > 0), nodes.max(axis=1) * order.price, np.inf).argmin()
    scarcest = np.argsort(nodes[group], kind="stable")[-2:]
    lean = np.diff(demand[:, scarcest] / supply[group, scarcest]).ravel()
    # The pods that lean either way are merged so that the two keep level. What one side has over comes last.
    turns = np.where(lean > 0, np.maximum(lean, 0).cumsum(), np.maximum(-lean, 0).cumsum())
    return {batch: queue[batch] for batch in batches[np.argsort(turns, kind="stable")].tolist()}


def front_of(queue: dict[int, int], items: Mapping[int, Item], size: int) -> Ints:
    """The batch of each of the first `size` pods that could share a node: one pod of each batch, then a second."""
    front: list[int] = []
    borne: set[object] = set()
    batches: Collection[int] = queue
    turn = 0
    while batches:
        before, turn = len(front), turn + 1
        for batch in batches:
            _, bears, avoids = items[batch]
            if borne.isdisjoint(avoids):
                borne.update(bears)
                front.append(batch)
                if len(front) == size:
                    return rows_of(front)
        batches = [batch for batch in front[before:] if queue[batch] > turn]
    return rows_of(front)


def best_node(order: Order, groups: Ints, front: Ints, worth: Floats, best: Best) -> tuple[int, Counter[int]]:
    """A group, and its node's seats: pods from the front until one does not fit. The first must fit every group.

    Each node is scored as if more like it took the rest of the front."""
    demand, carried = order.demand[front].cumsum(axis=0), worth[front].cumsum()
    sizes = zip(demand.T, order.supply[groups].T, strict=True)
    pods = np.min([asked.searchsorted(supply, "right") for asked, supply in sizes], axis=0)
    nodes, everyone = len(front) / pods, np.full(len(groups), float(len(front)))
    chosen = best(Options(groups, nodes, everyone, nodes[:, None] * demand[pods - 1], nodes * carried[pods - 1]))
    return groups.item(chosen), Counter(front[: pods[chosen]].tolist())
