"""Requests against what is free. Every resource is alike here, known or not."""

from collections.abc import Callable

import numpy as np

from trimtab.model.frozen import Resources
from trimtab.model.reasons import Amount, Reason, Why
from trimtab.state.table import Ints


def room(demand: Resources, free: Callable[[str], Ints], rows: Ints) -> Ints:
    counts: Ints = np.minimum.reduce([free(resource)[rows] // amount for resource, amount in demand.items()])
    return counts.clip(min=0)


def refusal(demand: Resources, free: Callable[[str], int]) -> Reason | None:
    """Names the resource that is furthest off: a missing GPU says more than a slight lack of memory."""
    resource = min(demand, key=lambda name: free(name) / demand[name])
    offered = max(free(resource), 0)
    if offered >= demand[resource]:
        return None
    return Why.SHORTFALL(Amount(resource, demand[resource]), resource, Amount(resource, offered))
