"""One way to place a gang: so many of its pods, in one zone or anywhere, on the nodes there are and on new ones."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from trimtab.model.memory import Booking
from trimtab.model.node import ZONE
from trimtab.model.plan import ScaleUp, Seated
from trimtab.model.reasons import Reason, Why
from trimtab.model.selector import equal_to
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
class Terms:
    size: int
    zone: str
    barred: Mapping[str, Reason]
    """Groups that it may neither grow nor wait for."""
    bookings: Sequence[Booking] = ()
    buys: bool = True
    scattered: bool = False
    """Its smaller pods go first and a node each, as the scheduler may well put them."""


@dataclass(slots=True)
class Bid:
    terms: Terms
    seating: Seating
    """A branch, which holds only this gang's seats."""
    bookings: tuple[Booking, ...]
    missing: int
    scale_up: Sequence[ScaleUp] = ()
    lower_bound: float = 0
    reasons: Sequence[tuple[str, Reason]] = ()

    @property
    def seated(self) -> Sequence[Seated]:
        return self.seating.seated

    @property
    def pods(self) -> set[str]:
        """Those that it has a place for."""
        return set().union(*(each.pods for each in self.scale_up), *(seat.pods for seat in self.seated))

    @property
    def awaited(self) -> Counter[str]:
        """By group, how many of its nodes have yet to register."""
        unseen = Counter(seat.group for seat in self.seating.taken_seats() if not seat.node)
        return unseen + Counter({each.group.name: sum(map(bool, each.nodes)) for each in self.scale_up})


class Refusal(NamedTuple):
    room: int
    """For how many pods, at best."""
    reasons: Sequence[tuple[str, Reason]]


def make_bid(gang: Gang, terms: Terms, outlook: Outlook, seating: Seating, limits: Limits) -> Bid:
    """It is left in place on the trial, whole or not."""
    own = seating.branch(None if gang.wish == "check" else terms.barred)
    batches = list(_narrowed(gang.batches, terms))
    if terms.scattered:
        _scatter(own, batches)
    held = own.seat(terms.bookings, batches)
    waiting = [batch for batch in batches if batch.left]
    if not (waiting and terms.buys and outlook.fleet.pools):
        reasons = [("", Why.NO_GROUPS())] if waiting and terms.buys else []
        return Bid(terms, own, held, sum(batch.left for batch in waiting), reasons=reasons)
    order = Order(outlook, own, waiting, limits.closing(terms.barred))
    scale_up = fill(order, outlook)
    booked = tuple(booking for each in scale_up for booking in each.bookings)
    if missing := sum(batch.left for batch in waiting):
        return Bid(terms, own, held, missing, reasons=unplaced(order)[0].reasons)
    own.expect(order.first_pods)
    return Bid(terms, own, held + booked, 0, scale_up, lower_bound(order))


def _scatter(seating: Seating, batches: Sequence[Batch]) -> None:
    """Over the nodes that the largest pods could use, before any other."""
    trial, rows = seating.trial, seating.rows
    *smaller, largest = sorted(batches, key=lambda batch: -int(trial.room(batch.shape, rows).sum()))
    rows = rows[np.argsort(trial.room(largest.shape, rows) == 0, kind="stable")]
    for batch in smaller:
        while (placement := trial.place(batch.shape, batch.left, rows, each=1)).total:
            for row, count in placement.pairs():
                seating.record(batch, row, count)


def _narrowed(batches: Sequence[Batch], terms: Terms) -> Iterator[Batch]:
    """Each shape keeps a pod if it can, since a job is nothing without its launcher. Digests stay as they are."""
    left = terms.size
    for turn, batch in enumerate(batches):
        count = min(batch.left, max(left - (len(batches) - turn - 1), min(left, 1)))
        left, own = left - count, batch.shape.constraints
        zoned = replace(own, selector=(*own.selector, *equal_to({ZONE: terms.zone}))) if terms.zone else own
        if count:
            yield dataclasses.replace(batch, shape=replace(batch.shape, constraints=zoned), queue=batch.queue[:count])


def zones_for(gang: Gang, outlook: Outlook) -> list[str]:
    """The empty name stands for anywhere."""
    if gang.zone or not gang.one_zone:
        return [gang.zone]
    hosts = [*(pool.template for pool in outlook.fleet.pools), *(m.host for m in outlook.fleet.members if m.usable)]
    return sorted({zone for host in hosts for zone in host.node.possible(ZONE) if zone}) or [""]


def preference(bid: Bid, outlook: Outlook) -> tuple[object, ...]:
    """Lower is better. The expanders have chosen within each zone, and this chooses among the zones."""
    ranked = outlook.policy.expander[0] == "priority"
    ranks = [outlook.ranks.get(each.group.name, -(1 << 62)) * ranked for each in bid.scale_up]
    cost = round(sum(each.hourly_cost for each in bid.scale_up), 6)
    return bool(bid.scale_up), -min(ranks, default=0), cost, bid.awaited.total(), bid.terms.zone


def refusal(bids: Sequence[Bid], outlook: Outlook) -> Refusal:
    """Each group's reason is the one that it gave in the bid for its own zone."""
    nearest = min(bids, key=lambda bid: bid.missing)
    room = nearest.terms.size - nearest.missing
    if not (nearest.terms.zone and nearest.reasons and outlook.fleet.pools):
        return Refusal(room, nearest.reasons)
    by_zone = {bid.terms.zone: dict(bid.reasons) for bid in bids}
    zones = {pool.group.name: pool.template.node.labels.get(ZONE) for pool in outlook.fleet.pools}
    others = by_zone[nearest.terms.zone]
    return Refusal(
        room, [(n, by_zone.get(zone, others)[n] if zone else Why.SPANS_ZONES()) for n, zone in zones.items()]
    )
