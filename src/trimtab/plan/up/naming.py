"""From counts to names: which pods each new node is for, and the bookings that remember it.

A purchase can be of tens of thousands of nodes, so the work is done on arrays and once for each run of alike nodes.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice, pairwise
from operator import itemgetter

import numpy as np

from trimtab.model.memory import Booking
from trimtab.model.plan import ScaleUp
from trimtab.plan.up.backlog import Batch
from trimtab.plan.up.order import Order, Placed
from trimtab.state.table import Ints


def close(order: Order) -> list[ScaleUp]:
    """The batches are left with the pods that got no place."""
    placed = order.placed
    kept = np.flatnonzero(np.isin(order.rows, placed.rows) | ~np.isin(order.rows, order.seeds))
    kept = kept[np.argsort(order.groups[kept], kind="stable")]
    # There is a list of names for each new node, group by group, and then one for each placement on an older node.
    numbers = np.full(len(order.trial.source), -1)
    numbers[order.rows[kept]] = np.arange(len(kept))
    lists = numbers[placed.rows]
    older = np.flatnonzero(lists < 0)
    lists[older] = len(kept) + np.arange(len(older))
    pods = _take_pods(order.batches, placed, lists, len(kept) + len(older))
    for row, names in zip(placed.rows[older].tolist(), pods[len(kept) :], strict=True):
        order.seating.give(row, names)
    order.named = order.rows[kept], pods[: len(kept)]

    by_node, scale_ups, first = placed._replace(rows=lists).at(np.argsort(lists, kind="stable")), [], 0
    for pool, nodes in zip(order.pools, np.bincount(order.groups[kept]).tolist(), strict=False):
        if nodes:
            own = by_node.at(np.arange(*by_node.rows.searchsorted([first, first + nodes])))
            bookings = _book(pool.group.name, order.batches, own._replace(rows=own.rows - first), nodes)
            scale_ups.append(ScaleUp(pool.group, pods[first : first + nodes], bookings))
            first += nodes
    return scale_ups


def _take_pods(batches: Sequence[Batch], placed: Placed, lists: Ints, count: int) -> list[list[str]]:
    """`count` lists of names, given the list that each entry adds to. Earlier entries get the older pods."""
    totals = np.bincount(placed.batches, placed.counts, len(batches)).astype(np.int64).tolist()
    names = np.fromiter(chain.from_iterable(map(Batch.take, batches, totals)), object, sum(totals))
    by_batch = np.argsort(placed.batches, kind="stable")
    entries = np.repeat(by_batch, placed.counts[by_batch])
    ordered = names[np.argsort(lists[entries] * len(lists) + entries, kind="stable")].tolist()
    ends = np.bincount(lists, placed.counts, count).astype(np.int64).cumsum().tolist()
    return [ordered[start:end] for start, end in pairwise([0, *ends])]


def _book(group: str, batches: Sequence[Batch], placed: Placed, nodes: int) -> list[Booking]:
    """`placed` is sorted by its rows, which number the group's new nodes from 0.

    There is a booking for each run of alike nodes, in order: in a group that spans zones, a node's turn decides its
    zone."""
    runs = groupby(_repeats(batches, placed, nodes), itemgetter(0))
    return [Booking(group, sum(times for _, times in run), seats) for seats, run in runs if seats]


def _repeats(batches: Sequence[Batch], placed: Placed, nodes: int) -> Iterator[tuple[dict[str, int], int]]:
    """A node's seats, and how many nodes from that one on have the very same entries."""
    sizes = np.bincount(placed.rows, minlength=nodes)
    before = np.arange(len(placed.rows)) - sizes[placed.rows]
    differs = np.diff(sizes, prepend=-1) != 0
    differs[placed.rows[(placed.batches != placed.batches[before]) | (placed.counts != placed.counts[before])]] = True
    firsts = np.flatnonzero(differs)
    shown = placed.at(np.flatnonzero(differs[placed.rows]))
    entries = zip(shown.batches.tolist(), shown.counts.tolist(), strict=True)
    for size, times in zip(sizes[firsts].tolist(), np.diff(firsts, append=nodes).tolist(), strict=True):
        seats: dict[str, int] = {}
        for batch, count in islice(entries, size):
            seats[batches[batch].digest] = seats.get(batches[batch].digest, 0) + count
        yield seats, times
