"""A cost that no plan for the same pods can beat, whatever the limits, and however the pods mind each other."""

from dataclasses import replace

import numpy as np

from trimtab.plan.packing.farley import farley
from trimtab.plan.packing.fluid import appraise
from trimtab.plan.up.order import Order
from trimtab.state.table import Ints

_WORTH_A_SEARCH = 1.015


def lower_bound(order: Order) -> float:
    """For the pods on the nodes bought."""
    housed = order.newly_housed
    plain, batches = plain_bound(order, housed), np.flatnonzero(housed * order.solved_for)
    if not len(batches) or order.limits.prepaid.any() or order.price.min() <= 0:
        return plain
    problem = replace(order.problem(batches, housed), fits=order.widest_fits[batches], price=order.price)
    problem = problem.among(problem.contenders(np.ones(len(order.pools), bool)))
    bound = max(plain, farley(problem, appraise(problem).worth))
    # Where few pods fill a node, pouring them hides the waste, and the optimiser's own worths say more.
    promising = problem.counts @ order.worth[batches] > _WORTH_A_SEARCH * bound
    return max(bound, farley(problem, order.worth[batches])) if promising else bound


def plain_bound(order: Order, counts: Ints) -> float:
    """Charge each pod for its share of one resource, at the best rate among the groups that take it. No node's
    pods are then charged more than it costs. Nor can a plan cost less than any one pod's cheapest node."""
    batches = np.flatnonzero(counts * order.widest_fits.any(axis=1))
    if not len(batches):
        return 0.0
    able, price = order.widest_fits[batches] > 0, order.price * (order.limits.prepaid == 0)
    bound = np.where(able, price, np.inf).min(axis=1).max()
    for resource in range(order.demand.shape[1]):
        rate = np.where(able, price / np.maximum(order.supply[:, resource], 1), np.inf).min(axis=1)
        bound = max(bound, (rate * order.demand[batches, resource] * counts[batches]).sum())
    return float(bound)
