"""Seat what can be seated, and buy for the rest.

Whether pods that mind each other fit depends on the order in which they are placed, and the order that justified a
purchase may not come up again. So they are promised that purchase, and get no other until it has arrived.
"""

import copy
import dataclasses
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from trimtab.model.memory import Booking, Promise
from trimtab.model.plan import ScaleUp, Seated, Unplaced
from trimtab.model.reasons import Why
from trimtab.plan.gangs.muster import Muster, by_group
from trimtab.plan.gangs.roster import Gang
from trimtab.plan.outlook import Outlook
from trimtab.plan.up.backlog import Batch
from trimtab.plan.up.bound import lower_bound
from trimtab.plan.up.expanders import fill
from trimtab.plan.up.limits import Limits
from trimtab.plan.up.order import Order
from trimtab.plan.up.seating import Seating
from trimtab.plan.up.unplaced import unplaced


@dataclass(frozen=True, slots=True)
class Growth:
    seating: Seating
    muster: Muster
    bookings: tuple[Booking, ...]
    promises: Mapping[str, Promise]
    scale_up: Sequence[ScaleUp] = ()
    unplaced: Sequence[Unplaced] = ()
    lower_bound: float = 0


def grow(outlook: Outlook, batches: Sequence[Batch], gangs: Sequence[Gang] = ()) -> Growth:
    fleet, memory, policy, now = outlook.fleet, outlook.memory, outlook.policy, outlook.now
    upcoming = {pool.group.name: pool.upcoming for pool in fleet.pools}

    def attempt(bookings: Sequence[Booking], promises: Mapping[str, Promise], *, with_upcoming: bool = True) -> Growth:
        seating, fresh = Seating(outlook, with_upcoming=with_upcoming), [copy.copy(each) for each in batches]
        limits = Limits(outlook, with_upcoming=with_upcoming)
        muster = Muster(outlook, gangs if with_upcoming else (), seating, limits)
        muster.resume()
        held = seating.seat(bookings, fresh)
        muster.admit(max((batch.shape.priority for batch in fresh if batch.left), default=-math.inf))
        if muster.scale_up:  # A gang's new nodes may have room to spare.
            seating.seat((), fresh)
        promises = {pod: each for pod, each in promises.items() if upcoming.get(each.group) and now < each.until}
        _keep_promises(promises, fresh, seating)
        waiting = [batch for batch in fresh if batch.left]
        if not (fleet.pools and (waiting or policy.enforce_node_group_min_size)):
            stuck = [Unplaced(batch.pods, [("", Why.NO_GROUPS())]) for batch in waiting]
            return Growth(seating, muster, held, promises, [], stuck)
        if not waiting:
            nodes = Counter(limits.shortfall().tolist())
            empty = [ScaleUp(fleet.pools[i].group, [[]] * n, []) for i, n in nodes.items()]
            return Growth(seating, muster, held, promises, empty)
        order = Order(outlook, seating, waiting, limits)
        scale_up = fill(order, outlook)
        booked = tuple(booking for each in scale_up for booking in each.bookings)
        promises = {**_promise(scale_up, fresh, now + policy.max_node_provision_time), **promises}
        growth = Growth(seating, muster, held + booked, promises, scale_up, unplaced(order), lower_bound(order))
        limits.spend(order.bought)
        return growth

    growth = attempt(memory.bookings, memory.promises)
    uninformed = not memory.bookings or (growth.promises and not memory.promises)
    if growth.scale_up and any(upcoming.values()) and uninformed:
        # Nobody has told us whom these nodes are for. If we would buy no others ourselves, that is whom.
        again = attempt((), {}, with_upcoming=False)
        theirs = sum((Counter(launch.nodes) for launch in memory.launches.values()), Counter[str]())
        if all(len(each.nodes) <= upcoming[each.group.name] - theirs[each.group.name] for each in again.scale_up):
            growth = attempt(again.bookings, again.promises)
    (muster := growth.muster).admit(-math.inf)
    return dataclasses.replace(
        growth,
        scale_up=by_group([*growth.scale_up, *_with_riders(muster.scale_up, growth.seating)]),
        unplaced=[*growth.unplaced, *muster.unplaced],
        lower_bound=max(growth.lower_bound, muster.lower_bound),
    )


def _with_riders(scale_up: Sequence[ScaleUp], seating: Seating) -> list[ScaleUp]:
    """Pods that were seated on the spare room of these new nodes move from the seating to the purchase."""
    riders: dict[str, list[str]] = defaultdict(list)
    for seat in (each for each in seating.seated if each.beside):
        riders[seat.beside] += seat.pods
    seating.seated = [each for each in seating.seated if not each.beside]
    return [
        ScaleUp(each.group, [[*pods, *riders[pods[0]]] if pods else pods for pods in each.nodes], each.bookings)
        for each in scale_up
    ]


def _promise(scale_up: Sequence[ScaleUp], batches: Sequence[Batch], until: float) -> dict[str, Promise]:
    """Including the pods that were given older nodes, which the new ones may have unblocked."""
    minding = [batch for batch in batches if batch.shape.constraints.terms or batch.shape.repelled_by]
    if not (scale_up and minding):
        return {}
    promises = [Promise(each.group.name, until) for each in scale_up]
    own = {
        pod: promise for each, promise in zip(scale_up, promises, strict=True) for node in each.nodes for pod in node
    }
    return {pod: own.get(pod, promises[0]) for batch in minding for pod in batch.queue[: batch.taken]}


def _keep_promises(promises: Mapping[str, Promise], batches: Sequence[Batch], seating: Seating) -> None:
    for batch in batches if promises else ():
        made = [promises[pod] for pod in batch.queue if pod in promises] if batch.left else []
        for promise in made[batch.taken :]:
            seating.seated.append(Seated(batch.take(1), promise.group, "", upcoming=True))
