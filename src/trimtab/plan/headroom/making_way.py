"""Real pods come before spare room, even where the room was bought first and has used up a limit."""

import math
from collections.abc import Sequence

import numpy as np

from trimtab.fit.board import rows_of
from trimtab.model.plan import Health
from trimtab.model.reasons import Why
from trimtab.plan.nodes.members import Member
from trimtab.plan.outlook import Outlook
from trimtab.plan.up.backlog import Batch
from trimtab.plan.up.coupling import on_one_host
from trimtab.plan.up.scale_up import Growth
from trimtab.state.table import Ints

_AT_A_LIMIT = (Why.CLUSTER_AT_MAX, Why.OVER_TOTAL, Why.OVER_QUOTA)


def make_way(outlook: Outlook, growth: Growth, batches: Sequence[Batch]) -> tuple[Ints, Ints]:
    """How much of each total to hold back for the pods that wait on it, and the empty nodes that must go for that.

    Pods that all the empty nodes together could not make way for take nothing from the buffers."""
    totals, seating = outlook.totals, growth.seating
    groups = {pool.group.name: index for index, pool in enumerate(outlook.fleet.pools)}
    room = totals.room - sum(len(each.nodes) * totals.of_new[groups[each.group.name]] for each in growth.scale_up)
    wanted, given_up = np.zeros_like(room), list[int]()
    stuck = [(u, [groups[name] for name, why in u.reasons if why.why in _AT_A_LIMIT]) for u in growth.unplaced]
    if not any(barred for _, barred in stuck):
        return wanted, rows_of(given_up)

    empty, shapes = _dispensable(outlook), {batch.queue[-1]: batch.shape for batch in batches}
    at_best = np.maximum(room + totals.of_member[rows_of([member.row for member in empty])].sum(axis=0), 0)
    for unplaced, barred in stuck:
        for group in barred:
            weights, template = totals.of_new[group], seating.templates[[group]]
            each = int(seating.trial.room(on_one_host(shapes[unplaced.pods[-1]]), template)[0])
            possible = int(((at_best - wanted)[weights > 0] // weights[weights > 0]).min())
            needed = math.ceil(len(unplaced.pods) / max(each, 1))
            if each and possible >= (needed if unplaced.reasons[0][1].why is Why.GANG_SHORT else 1):
                wanted += min(possible, needed) * weights
                break
    for member in empty:
        if totals.of_member[member.row][(wanted > 0) & (wanted > room)].any():
            room = room + totals.of_member[member.row]
            given_up.append(member.row)
    return wanted, rows_of(given_up)


def _dispensable(outlook: Outlook) -> list[Member]:
    """The empty nodes that scale-down could take. Those nearest to going come first, so that the choice is stable."""
    found: list[Member] = []
    for pool in outlook.fleet.pools if outlook.policy.scale_down_enabled else ():
        empty = [m for m in pool.members if not (m.host.workloads or m.host.node.scale_down_disabled)]
        found += [member for member in empty if member.health is Health.LEAVING]
        staying = [member for member in empty if member.health is not Health.LEAVING]
        found += staying[: max(pool.group.size - pool.group.min_size, 0)]
    since = outlook.memory.unneeded_since
    return sorted(found, key=lambda m: (m.health is not Health.LEAVING, since.get(m.name, math.inf), m.name))
