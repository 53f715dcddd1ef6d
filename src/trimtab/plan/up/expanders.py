"""Which way of buying the `--expander` flag comes to, and what goes before and after it."""

from collections.abc import Sequence

import numpy as np

from trimtab.fit.board import PLENTY
from trimtab.model.advice import ADVISED
from trimtab.model.plan import ScaleUp
from trimtab.plan.outlook import Outlook
from trimtab.plan.up.advice import follow_advice
from trimtab.plan.up.chain import Chain, ranks_of
from trimtab.plan.up.cheapest import buy_cheapest
from trimtab.plan.up.coupled import reopened
from trimtab.plan.up.followers import make_way_for_followers
from trimtab.plan.up.naming import close
from trimtab.plan.up.order import Order
from trimtab.plan.up.trying import unless_more_fit


def fill(order: Order, outlook: Outlook) -> list[ScaleUp]:
    """Buy for all of an order's pods that can be bought for, and close it."""
    make_way_for_followers(order)
    _expand(order, outlook, outlook.policy.expander)
    if groups := reopened(order):
        order.start_over(groups)
        _expand(order, outlook, outlook.policy.expander)
    return close(order)


def _expand(order: Order, outlook: Outlook, names: Sequence[str]) -> None:
    """What is already paid for comes first, unless the operator has ranked the groups or pods would lose by it."""

    def buy() -> None:
        if names in (("cheapest",), ("priority", "cheapest")):
            _cheapest_by_rank(order, outlook)
        else:
            Chain(order, outlook, names).run()

    def prepaid_first() -> None:
        # Nor is reserved hardware spent on pods that have no use for it, and somewhere else to go.
        entitled = order.wants_devices | ~order.fits[:, order.plain].any(axis=1)
        with order.only(order.plain | entitled[:, None], order.limits.prepaid):
            buy()
        buy()

    ranked = names[0] == "priority" and outlook.ranks
    if ADVISED in names:
        earlier, rest = names[: names.index(ADVISED)], tuple(name for name in names if name != ADVISED)
        follow_advice(order, outlook, earlier, lambda: _expand(order, outlook, rest or ("least-waste",)))
    elif order.limits.prepaid.any() and not ranked:
        unless_more_fit(order, prepaid_first, lambda: [buy])
    else:
        buy()


def _cheapest_by_rank(order: Order, outlook: Outlook) -> None:
    """The groups of each rank get the pods that those above could not take. Under a limit, pods' own priority comes
    before that."""
    ranks = ranks_of(order, outlook)
    if len(np.unique(ranks)) == 1:
        buy_cheapest(order, outlook.policy)
        return
    for tier in np.unique(order.priority)[::-1]:
        for rank in np.unique(ranks)[::-1]:
            with order.only(order.priority[:, None] >= tier, np.where(ranks >= rank, PLENTY, 0)):
                if order.fits[order.left > 0][:, order.headroom > 0].any():
                    buy_cheapest(order, outlook.policy)
