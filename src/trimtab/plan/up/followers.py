"""Pods that others are drawn to must be bought a place where those can join them."""

import numpy as np

from trimtab.model.node import HOSTNAME
from trimtab.plan.up.order import Order


def make_way_for_followers(order: Order) -> None:
    """Narrow the leaders' choice of groups. Not where they outnumber their followers: most would gain nothing."""
    for follower, batch in enumerate(order.batches):
        terms = batch.shape.constraints.attracted
        if not terms or order.trial.tally(terms[0].pods)[order.trial.present].any():
            continue
        for leader, other in enumerate(order.batches):
            if leader == follower or terms[0].pods not in other.shape.matched or other.left > batch.left:
                continue
            fits, open_to_follower = order.fits[leader].copy(), (order.fits[follower] > 0) & (order.headroom > 0)
            for term in terms:
                if term.key == HOSTNAME:
                    party = order.demand[leader] + order.demand[follower]
                    pairs = np.where(party > 0, order.supply // np.maximum(party, 1), fits[:, None]).min(axis=1)
                    fits = np.minimum(fits, pairs) * open_to_follower
                else:
                    domains = order.trial.domains(term.key)[order.templates]
                    fits *= np.isin(domains, domains[open_to_follower])
            if (fits * order.headroom).any():
                order.fits[leader] = fits
