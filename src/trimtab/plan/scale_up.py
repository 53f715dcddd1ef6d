"""Seat what can be seated, and buy for the rest."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

from trimtab.model.memory import Booking, Memory
from trimtab.model.plan import ScaleUp, Unplaced
from trimtab.model.policy import Policy
from trimtab.model.reasons import Why
from trimtab.plan.backlog import Batch
from trimtab.plan.bound import lower_bound
from trimtab.plan.expanders import expand
from trimtab.plan.fleet import Fleet
from trimtab.plan.limits import Limits
from trimtab.plan.order import Order
from trimtab.plan.seating import Seating
from trimtab.state.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Growth:
    seating: Seating
    bookings: tuple[Booking, ...]
    scale_up: Sequence[ScaleUp] = ()
    unplaced: Sequence[Unplaced] = ()
    lower_bound: float = 0


def grow(
    snapshot: Snapshot, fleet: Fleet, batches: Sequence[Batch], memory: Memory, policy: Policy, now: float
) -> Growth:
    def attempt(bookings: Sequence[Booking], *, with_upcoming: bool = True) -> Growth:
        seating, fresh = Seating(snapshot, fleet, with_upcoming=with_upcoming), [copy.copy(each) for each in batches]
        held = seating.seat(bookings, fresh)
        waiting = [batch for batch in fresh if batch.left]
        if not (waiting and fleet.pools):
            return Growth(seating, held, unplaced=[Unplaced(each.pods, [("", Why.NO_GROUPS())]) for each in waiting])
        limits = Limits(fleet, memory, policy, now, with_upcoming=with_upcoming)
        misfits = {key: each.reason for key, each in memory.misfits.items()}
        order = Order(seating, waiting, limits, misfits, balance=policy.balance_similar_node_groups)
        expand(order, policy.expander, seed=now)
        scale_up = order.close()
        booked = tuple(booking for each in scale_up for booking in each.bookings)
        return Growth(seating, held + booked, scale_up, order.unplaced(), lower_bound(order))

    growth = attempt(memory.bookings)
    upcoming = {pool.group.name: pool.upcoming for pool in fleet.pools}
    if growth.scale_up and any(upcoming.values()) and not memory.bookings:
        # Nobody has told us whom these nodes are for. If we would buy no others ourselves, that is whom.
        again = attempt((), with_upcoming=False)
        if all(len(each.nodes) <= upcoming[each.group.name] for each in again.scale_up):
            return attempt(again.bookings)
    return growth
