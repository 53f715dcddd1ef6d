"""An expander outside trimtab says which groups come first, and the rest of the chain buys among those.

Cluster Autoscaler asks once a loop, and next about the pods that are left. Here those rounds are in one plan: each
answer opens more groups, until the pods are placed or the adviser rejects all that remain.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from trimtab.fit.board import PLENTY
from trimtab.model.advice import Proposal
from trimtab.model.errors import TrimtabError
from trimtab.model.group import Oddity
from trimtab.model.pod import Pod
from trimtab.model.reasons import Why
from trimtab.plan.outlook import Outlook
from trimtab.plan.up.greedy import try_first_fit
from trimtab.plan.up.order import Order, Way
from trimtab.state.table import Mask

Score = Callable[[int, int, dict[int, int]], tuple[float, ...]]
"""What the expanders before the adviser make of a `_Bid`. Lower is better."""


class _Bid(NamedTuple):
    group: int
    nodes: int
    placed: dict[int, int]
    """Pods, by batch."""


def follow_advice(order: Order, outlook: Outlook, score: Score, buy: Way) -> None:
    try:
        for tier in np.unique(order.priority)[::-1]:
            _serve(order, outlook, order.priority >= tier, score, buy)
    except TrimtabError as error:
        if (oddity := Oddity("--expander=grpc", f"passed over, because {error}")) not in outlook.fleet.oddities:
            outlook.fleet.oddities.append(oddity)
        buy()


def _serve(order: Order, outlook: Outlook, batches: Mask, score: Score, buy: Way) -> None:
    opened = np.zeros(len(order.pools), bool)
    for batch in np.flatnonzero(batches).tolist():
        order.top_up(batch)
    while bids := list(_bids(order, batches, ~opened)):
        scores = [score(*bid) for bid in bids]
        least = min(scores)
        best = [bid for bid, own in zip(bids, scores, strict=True) if own == least]
        # As in Cluster Autoscaler, a chain ends where an earlier expander leaves one option.
        groups = [best[0].group] if least and len(best) == 1 else _ask(order, outlook, best)
        if not groups:
            order.rule_out(batches, [bid.group for bid in bids], Why.REJECTED())
            return
        opened[groups] = True
        with order.only(batches[:, None], np.where(opened, PLENTY, 0)):
            buy()


def _bids(order: Order, batches: Mask, groups: Mask) -> Iterator[_Bid]:
    waiting = batches & (order.left > 0)
    for group in np.flatnonzero(groups & order.fits[waiting].any(axis=0) & (order.headroom > 0)).tolist():
        nodes, placed = try_first_fit(order, group, waiting & ~order.coupled)
        # Pods that mind each other may need several groups at once, so theirs is a rough count.
        for batch in np.flatnonzero(waiting & order.coupled & (order.fits[:, group] > 0)).tolist():
            placed[batch] = int(order.left[batch])
            nodes += -(-placed[batch] // int(order.fits[batch, group]))
        if placed:
            yield _Bid(group, min(nodes, int(order.headroom[group])), placed)


def _ask(order: Order, outlook: Outlook, bids: list[_Bid]) -> list[int]:
    known = outlook.snapshot.all(Pod)
    waiting = {
        index: [known.get(key) or Pod(key, batch.shape) for key in batch.pods[-int(order.left[index]) :]]
        for index, batch in enumerate(order.batches)
        if order.left[index]
    }
    proposals = []
    for group, nodes, placed in bids:
        pods = [pod for batch, count in placed.items() for pod in waiting[batch][:count]]
        proposals.append(Proposal(order.pools[group].group, order.pools[group].template.node, nodes, pods))
    chosen = outlook.snapshot.adviser(proposals, outlook.now)
    return [bid.group for bid in bids if order.pools[bid.group].group.name in chosen]
