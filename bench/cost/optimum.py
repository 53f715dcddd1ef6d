"""The yardstick: the optimum of the linear programme over every way to fill a node. It shares no code with the planner.

Ways to fill a node are added for as long as one is worth more than it costs. Each search also says what it may have
missed, so the result is a valid bound even if it stops early.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import highspy
import numpy as np

from bench.cost.bursts import Burst, Offer, Size

_TOLERANCE = 2e-3
_WORTHWHILE = 1 + _TOLERANCE / 2
_EFFORTS = ((16, 256), (256, 2048), (8192, 8192))
"""Partial fillings kept, and cells in a table of bounds. The effort rises when nothing more is found."""
_MOST_ROUNDS = 1000
_GPUS = Size._fields.index("gpus")


class Optimum(NamedTuple):
    """The optimum lies between these."""

    least: float
    most: float


def relaxed(pods: Burst, groups: Sequence[Offer]) -> Optimum:
    shapes = Counter(pods.values())
    asks, counts = np.array(list(shapes)), np.array(list(shapes.values()))
    groups = _undominated(groups)
    master = _programme(counts, np.full(len(counts), np.inf))
    for group in groups:
        for alone in np.diag(np.minimum(_copies(asks, np.array(group.size)), counts)):
            _add_column(master, group.price, np.inf, alone)
    least, lively, effort = 0.0, groups, 0
    for _ in range(_MOST_ROUNDS):
        master.run()
        most, worth = master.getObjectiveValue(), np.array(master.getSolution().row_dual)
        found = {
            each: _search(asks, counts, worth / each.price, np.array(each.size), *_EFFORTS[effort]) for each in lively
        }
        fillings = {group: filling for group, (filling, _) in found.items() if filling is not None}
        for group, filling in fillings.items():
            _add_column(master, group.price, np.inf, filling)
        if swept := len(lively) == len(groups):
            least = max(least, most / max(1, *(bound for _, bound in found.values())))  # Farley's bound.
        lively, effort = list(fillings) or groups, effort + (swept and not fillings)
        if most <= least * (1 + _TOLERANCE) or effort == len(_EFFORTS):
            break
    return Optimum(float(least), most)


def _undominated(groups: Sequence[Offer]) -> list[Offer]:
    kept: list[Offer] = []
    for group in sorted(groups, key=lambda each: each.price):
        if not any(all(has >= wants for has, wants in zip(each.size, group.size, strict=True)) for each in kept):
            kept.append(group)
    return kept


def _search(asks, counts, worth, room, width, cells):
    """Branch and bound. Returns a filling worth more than 1, if it finds one, and a worth that none exceeds."""
    most = np.minimum(_copies(asks, room), counts) * (worth > 1e-9)
    if not most.any():
        return None, 0
    split = _knapsack(asks, most, worth, room)
    split.run()
    if -split.getObjectiveValue() <= _WORTHWHILE:
        return None, -split.getObjectiveValue()
    # Any rates for the resources give valid bounds. Those that hold if pods can be split give close ones.
    rates = np.abs(split.getSolution().row_dual) / np.maximum(room, 1)
    shapes = sorted(np.flatnonzero(most), key=lambda shape: -(asks[shape] / np.maximum(room, 1))[:2].max())
    bounds = [_bounds(asks[shapes], most[shapes], worth[shapes], room, rates, axis, cells) for axis in (0, 1)]
    surplus = np.maximum(worth - asks @ rates, 0) * most
    taken, free, value = np.zeros((1, len(asks)), int), room[None], np.zeros(1)
    best, to_beat, dropped = None, _WORTHWHILE, 0
    for turn, shape in enumerate(shapes):
        parent, count = np.nonzero(np.arange(most[shape] + 1) <= _copies(asks[shape], free)[:, None])
        free, value = free[parent] - count[:, None] * asks[shape], value[parent] + count * worth[shape]
        if value[top := value.argmax()] > to_beat:
            best, to_beat = taken[parent[top]].copy(), value[top]
            best[shape] = count[top]
        if_split = free @ rates + surplus[shapes[turn + 1 :]].sum()
        bound = value + np.min([if_split, *(each(turn + 1, free) for each in bounds)], axis=0)
        alive = np.argsort(-bound, kind="stable")[: np.count_nonzero(bound > to_beat)]
        dropped, alive = bound[alive[width:]].max(initial=dropped), alive[:width]
        if not len(alive):
            break
        taken, free, value = taken[parent[alive]], free[alive], value[alive]
        taken[:, shape] = count[alive]
    return best, max(to_beat, dropped)


def _bounds(asks, most, worth, room, rates, axis, cells):
    """The most that the shapes from some turn on can add. GPUs and one other resource are counted, in cells that
    round down, and the others are charged for at the rates."""
    cell = -(-room[axis] // cells)

    def counted(amounts):
        return amounts[..., _GPUS], amounts[..., axis] // cell

    charges = np.where(np.isin(np.arange(len(room)), (_GPUS, axis)), 0, rates)
    tables = [np.zeros(np.add(counted(room), 1))]
    for ask, copies, each in zip(asks[::-1], most[::-1], worth[::-1], strict=True):
        table, lot = tables[-1].copy(), 1
        while copies:
            (gpus, whole), (rows, columns) = np.multiply(counted(ask), lot), table.shape
            gain = table[: rows - gpus, : columns - whole] + lot * (each - ask @ charges)
            np.maximum(table[gpus:, whole:], gain, out=table[gpus:, whole:])
            copies, lot = copies - lot, min(2 * lot, copies - lot)
        tables.append(table)
    return lambda turn, free: tables[-1 - turn][counted(free)] + free @ charges


def _knapsack(asks, most, worth, room) -> highspy.Highs:
    scale = np.maximum(room, 1)
    solver = _programme(np.full(len(room), -np.inf), room / scale)
    for shape in np.flatnonzero(most):
        _add_column(solver, -worth[shape], most[shape], asks[shape] / scale)
    return solver


def _copies(asks, room):
    return np.where(asks > 0, room // np.maximum(asks, 1), 1 << 30).min(axis=-1)


def _programme(lower, upper) -> highspy.Highs:
    solver = highspy.Highs()
    solver.silent()
    solver.setOptionValue("presolve", "off")
    solver.addRows(len(lower), lower, upper, 0, [], [], [])
    return solver


def _add_column(solver: highspy.Highs, cost: float, most: float, entries) -> None:
    if len(rows := np.flatnonzero(entries)):
        solver.addCol(cost, 0, most, len(rows), rows, entries[rows])
