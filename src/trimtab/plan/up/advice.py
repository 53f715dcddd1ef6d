"""An expander outside trimtab says which groups come first, and the rest of the chain buys among those.

Cluster Autoscaler asks once a loop, and next about the pods that are left. Here those rounds are in one plan: each
answer opens more groups, until the pods are placed or the adviser rejects all that remain.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from trimtab.fit.board import PLENTY
from trimtab.model.advice import Proposal
from trimtab.model.errors import TrimtabError
from trimtab.model.group import Oddity
from trimtab.model.pod import Pod
from trimtab.model.reasons import Why
from trimtab.plan.outlook import Outlook
from trimtab.plan.up.chain import Chain
from trimtab.plan.up.options import Option, options_for
from trimtab.plan.up.order import Order, Way
from trimtab.state.table import Mask


def follow_advice(order: Order, outlook: Outlook, earlier: Sequence[str], buy: Way) -> None:
    """`earlier` are the expanders that come before the adviser."""
    chain = Chain(order, outlook, earlier)
    try:
        for tier in np.unique(order.priority)[::-1]:
            _serve(order, outlook, order.priority >= tier, chain, buy)
    except TrimtabError as error:
        if (oddity := Oddity("--expander=grpc", f"passed over, because {error}")) not in outlook.fleet.oddities:
            outlook.fleet.oddities.append(oddity)
        buy()


def _serve(order: Order, outlook: Outlook, batches: Mask, chain: Chain, buy: Way) -> None:
    opened = np.zeros(len(order.pools), bool)
    for batch in np.flatnonzero(batches).tolist():
        order.top_up(batch)
    while options := list(_options(order, batches, ~opened)):
        best = chain.leaders(options)
        # As in Cluster Autoscaler, a chain ends where an earlier expander leaves one option.
        groups = [best[0].group] if chain.names and len(best) == 1 else _ask(order, outlook, best)
        if not groups:
            order.rule_out(batches, [each.group for each in options], Why.REJECTED())
            return
        opened[groups] = True
        with order.only(batches[:, None], np.where(opened, PLENTY, 0)):
            buy()


def _options(order: Order, batches: Mask, groups: Mask) -> Iterator[Option]:
    waiting = batches & (order.left > 0)
    able = np.flatnonzero(groups & order.fits[waiting].any(axis=0) & (order.headroom > 0))
    for group, packed, alone in options_for(order, able, waiting & ~order.coupled):
        nodes, placed = packed, dict(alone)
        # Pods that mind each other may need several groups at once, so theirs is a rough count.
        for batch in np.flatnonzero(waiting & order.coupled & (order.fits[:, group] > 0)).tolist():
            placed[batch] = int(order.left[batch])
            nodes += -(-placed[batch] // int(order.fits[batch, group]))
        if placed:
            yield Option(group, min(nodes, int(order.headroom[group])), placed)


def _ask(order: Order, outlook: Outlook, options: list[Option]) -> list[int]:
    known = outlook.snapshot.all(Pod)
    waiting = {
        index: [known.get(key) or Pod(key, batch.shape) for key in batch.pods[-int(order.left[index]) :]]
        for index, batch in enumerate(order.batches)
        if order.left[index]
    }
    proposals = []
    for group, nodes, placed in options:
        pods = [pod for batch, count in placed.items() for pod in waiting[batch][:count]]
        proposals.append(Proposal(order.pools[group].group, order.pools[group].template.node, nodes, pods))
    chosen = outlook.snapshot.adviser(proposals, outlook.now)
    return [each.group for each in options if order.pools[each.group].group.name in chosen]
