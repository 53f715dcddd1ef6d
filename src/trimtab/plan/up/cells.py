"""Giving pods that spread their domains before any node is bought for them.

A cell is the nodes that share all the domains in question.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from trimtab.fit.board import rows_of
from trimtab.fit.dealing import deal
from trimtab.model.pod import Shape
from trimtab.plan.up.coupling import wide_keys
from trimtab.plan.up.order import Order
from trimtab.state.table import Ints, Mask


def by_cell(order: Order, shape: Shape, batches: Ints) -> Iterator[tuple[Mask, dict[int, int]]]:
    """For kin of this shape: the rows of each cell, and how many pods of each batch are to go there."""
    trial, left = order.trial, order.left[batches]
    if not shape.constraints.spread:
        yield np.ones(len(trial.source), bool), dict(zip(batches.tolist(), left.tolist(), strict=True))
        return
    domains, total = [trial.domains(key) for key in wide_keys(shape)], int(left.sum())
    models = _models(order, shape, order.fits[batches].max(axis=0), domains)
    with trial.what_if():
        bottomless = trial.add_nodes(models)
        quotas = deal(total, bottomless, np.full(len(models), total), trial.gates(shape))
    # The cells take turns, so that each gets pods of all sizes.
    turns = np.concatenate([np.zeros(0), *(np.arange(quota) / max(quota, 1) for quota in quotas)])
    cells, pods = np.repeat(models, quotas)[np.argsort(turns, kind="stable")], np.repeat(batches, left)[: len(turns)]
    for model in models:
        yield np.all([each == each[model] for each in domains], axis=0), Counter(pods[cells == model].tolist())


def _models(order: Order, shape: Shape, fits: Ints, domains: list[Ints]) -> Ints:
    """The template of the cheapest group in each cell. A domain that has no node yet would bind every later pod, so
    it is opened only if that costs nothing."""
    labelled = np.all([each[order.templates] >= 0 for each in domains], axis=0)
    groups = np.flatnonzero(labelled & (fits > 0) & (order.headroom > 0))
    rates = order.price[groups] / fits[groups]
    rows, rates = order.templates[groups[np.argsort(rates, kind="stable")]], np.sort(rates)
    cheapest: dict[tuple[int, ...], int] = {}
    for index, cell in enumerate(zip(*(each[rows].tolist() for each in domains), strict=True)):
        cheapest.setdefault(cell, index)
    dearer = {index for index in cheapest.values() if rates[index] > rates[0]}
    gates = order.trial.gates(shape) if dearer else []
    closed = {index for index in dearer if not all(gate.has(gate.domains.item(rows[index])) for gate in gates)}
    return rows[rows_of([index for index in cheapest.values() if index not in closed])]
