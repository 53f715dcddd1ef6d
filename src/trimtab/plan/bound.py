"""A cost that no plan for the same pods can beat, whatever the limits."""

import numpy as np

from trimtab.plan.order import Order


def lower_bound(order: Order) -> float:
    """Charge each pod for its share of one resource, at the best rate among the groups that take it. No node's
    pods are then charged more than it costs. Nor can a plan cost less than any one pod's cheapest node."""
    placed = order.newly_housed
    batches = np.flatnonzero(placed)
    if not len(batches):
        return 0.0
    able, price = order.fits[batches] > 0, order.price * (order.prepaid == 0)
    bound = np.where(able, price, np.inf).min(axis=1).max()
    for resource in range(order.demand.shape[1]):
        rate = np.where(able, price / np.maximum(order.supply[:, resource], 1), np.inf).min(axis=1)
        bound = max(bound, (rate * order.demand[batches, resource] * placed[batches]).sum())
    return float(bound)
