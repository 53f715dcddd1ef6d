"""Give each gang all the room that it needs, or none.

    waiting    some bid is whole                       -> forming
    forming    its pods are bound                      -> done
               they have long had room, and are not    -> forming, with room for a bad order of binding
               nodes are lost, and others can be had   -> forming, with those bought
               they cannot, but some have come         -> forming, and what has come is held
               none has come, or its time is up        -> waiting, with a `Setback`

After a setback the launch's empty nodes go at once, and the groups that were late are the gang's last resort.
"""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from trimtab.fit.board import rows_of
from trimtab.model.memory import TIMEOUT, Launch, Memory, Setback, back_off
from trimtab.model.node import Node
from trimtab.model.plan import ScaleUp, Unplaced
from trimtab.model.reasons import Reason, Span, Why
from trimtab.plan.gangs.bids import Bid, Refusal, Terms, make_bid, preference, refusal, zones_for
from trimtab.plan.gangs.roster import Gang
from trimtab.plan.outlook import Outlook
from trimtab.plan.up.limits import Limits
from trimtab.plan.up.seating import Seating


class Muster:
    """The results are left in the public attributes."""

    def __init__(self, outlook: Outlook, gangs: Sequence[Gang], seating: Seating, limits: Limits) -> None:
        self._outlook, self._seating, self._limits, self._now = outlook, seating, limits, outlook.now
        self._policies = {pool.group.name: outlook.policy.for_group(pool.group) for pool in outlook.fleet.pools}
        self._queue = sorted(gangs, key=lambda g: (-g.priority, min(b.oldest for b in g.batches), g.name))
        lasting = outlook.policy.node_group_backoff_reset_timeout
        self._setbacks = {name: each for name, each in outlook.memory.setbacks.items() if self._now < each.at + lasting}
        self._launches: dict[str, Launch] = {}
        self._late: dict[str, str] = {}
        """By group, the gang that it has just kept waiting for too long."""
        self._in_vain: dict[tuple[object, ...], Refusal] = {}
        """A queue is often many alike gangs, and room only shrinks while it is gone through."""
        self.scale_up: list[ScaleUp] = []
        self.unplaced: list[Unplaced] = []
        self.lower_bound = 0.0
        self.held: dict[str, Reason] = {}
        """By node."""
        self.ready: set[str] = set()
        self.refused: dict[str, Sequence[tuple[str, Reason]]] = {}
        """These two are by gang. One that is in neither is forming."""

    def resume(self) -> None:
        """Gangs that were given room have first call on it, in the order in which they were given it."""
        launches, new = self._outlook.memory.launches, Launch(self._now, self._now, "", {}, ())
        for gang in sorted(self._queue, key=lambda gang: (gang.wish != "keep", launches.get(gang.name, new).since)):
            launch = launches.get(gang.name, new)
            if gang.wish == "keep":
                terms = Terms(gang.size, gang.zone or launch.zone, {}, launch.bookings, buys=False)
                self._accept(gang, self._bid(gang, terms), launch)
            elif launch is not new:
                self._carry_on(gang, launch)
        self._queue = [gang for gang in self._queue if gang.name not in self._launches]

    def admit(self, priority: float) -> None:
        """Take the waiting gangs of at least this priority."""
        while self._queue and self._queue[0].priority >= priority:
            self._begin(self._queue.pop(0))

    def remembered(self, memory: Memory) -> Memory:
        """A late group is backed off, and its launches count as overdue, so that they are withdrawn."""
        backoffs, unfilled = dict(memory.backoffs), dict(memory.unfilled_since)
        for group, gang in self._late.items():
            policy, cause = self._policies[group], f"it did not launch all the nodes of {gang} in time"
            backoffs[group] = back_off(backoffs.get(group), cause, TIMEOUT, policy, self._now)
            if group in unfilled:
                unfilled[group] = self._now - policy.max_node_provision_time
        return replace(
            memory, launches=self._launches, setbacks=self._setbacks, backoffs=backoffs, unfilled_since=unfilled
        )

    def _begin(self, gang: Gang) -> None:
        choices = [self._barred(gang)]
        setback, pause = self._setbacks.get(gang.name), self._outlook.policy.initial_node_group_backoff_duration
        if setback and setback.late and self._now >= setback.at + pause:
            choices.append({})
        for size, barred in itertools.product(dict.fromkeys((gang.size, gang.least)), choices):
            if isinstance(result := self._best_bid(gang, size, barred), Refusal):
                last = result
                continue
            if setback and not barred:  # All have had their turn, so the round starts again.
                self._setbacks[gang.name] = replace(setback, late=())
            self._accept(gang, result, Launch(self._now, self._now, "", {}, ()))
            return
        short = Why.GANG_SHORT(gang.name, gang.least, " in one zone" * gang.one_zone, last.room)
        self.refused[gang.name] = [("", short), *last.reasons]
        self.unplaced.append(Unplaced(gang.pods, self.refused[gang.name]))

    def _best_bid(self, gang: Gang, size: int, barred: Mapping[str, Reason]) -> Bid | Refusal:
        """The best whole bid among the zones, left in place."""
        zones, trial = zones_for(gang, self._outlook), self._seating.trial
        question = size, gang.wish, *zones, *barred.items(), *((each.digest, each.left) for each in gang.batches)
        if question not in self._in_vain:
            checkpoint, bids = trial.checkpoint(), []
            for zone in zones:
                trial.roll_back(checkpoint)
                bids.append(self._bid(gang, Terms(size, zone, barred, buys=gang.wish == "buy")))
            whole = [bid for bid in bids if not bid.missing]
            best = min(whole, key=lambda bid: preference(bid, self._outlook), default=None)
            if best is not bids[-1]:
                trial.roll_back(checkpoint)
            if best:
                self.lower_bound = max(self.lower_bound, min(bid.lower_bound for bid in whole))
                return best if best is bids[-1] else self._bid(gang, best.terms)
            self._in_vain[question] = refusal(bids, self._outlook)
        return self._in_vain[question]

    def _carry_on(self, gang: Gang, launch: Launch) -> None:
        trial, in_time = self._seating.trial, self._now < launch.until
        barred = {name: why for name, why in self._barred(gang).items() if name not in launch.nodes}
        checkpoint, zone = trial.checkpoint(), gang.zone or launch.zone
        for size in dict.fromkeys((gang.size, gang.least)):
            bid = self._bid(gang, Terms(size, zone, barred, launch.bookings, in_time and gang.wish == "buy"))
            # Nodes that have all registered are no partial launch, and have a start-up time of their own.
            if not bid.missing and (in_time or not bid.awaited):
                if self._is_stuck(gang, bid, launch):
                    bid = self._loosened(gang, bid, checkpoint)
                self._accept(gang, bid, launch)
                return
            trial.roll_back(checkpoint)
        bid = self._bid(gang, Terms(gang.size, zone, barred, launch.bookings, buys=False))
        nodes, seats = self._outlook.snapshot.all(Node), bid.seating.taken_seats()
        come = Counter(seat.group for seat in seats if seat.node and nodes[seat.node].created >= launch.since)
        if in_time and launch.nodes and (come or bid.awaited):
            self._accept(gang, bid, launch)
            return
        trial.roll_back(checkpoint)
        if launch.nodes:
            self._set_back(gang, launch, come)

    def _set_back(self, gang: Gang, launch: Launch, come: Counter[str]) -> None:
        late = [name for name, count in launch.nodes.items() if come[name] < count and name in self._policies]
        if self._now >= launch.until:
            self._late |= dict.fromkeys(late, gang.name)
        before = self._setbacks[gang.name].late if gang.name in self._setbacks else ()
        shunned = tuple(sorted({*before, *late}))
        self._setbacks[gang.name] = Setback(self._now, launch.since, tuple(launch.nodes), shunned)

    def _is_stuck(self, gang: Gang, bid: Bid, launch: Launch) -> bool:
        """Pods of several sizes have had room for long, and are not bound: the scheduler's order may be at fault."""
        roomy = gang.wish == "buy" and len(gang.batches) > 1 and not (bid.scale_up or bid.awaited)
        return roomy and self._now >= launch.since + self._outlook.policy.gang_hold_time

    def _loosened(self, gang: Gang, bid: Bid, checkpoint: int) -> Bid:
        """With what more it takes if the order is a bad one. That is nothing if the cause lies elsewhere."""
        self._seating.trial.roll_back(checkpoint)
        loose = self._bid(gang, dataclasses.replace(bid.terms, bookings=(), buys=True, scattered=True))
        if loose.missing:
            self._seating.trial.roll_back(checkpoint)
            return self._bid(gang, bid.terms)
        loose.bookings = bid.bookings
        return loose

    def _accept(self, gang: Gang, bid: Bid, launch: Launch) -> None:
        pools, awaited = self._outlook.fleet.pools, bid.awaited
        bought = {each.group.name: len(each.nodes) for each in bid.scale_up}
        self._seating.merge(bid.seating)
        self._limits.spend(rows_of([bought.get(pool.group.name, 0) for pool in pools]))
        self.scale_up += bid.scale_up
        self.held |= {seat.node: Why.GANG_ROOM(gang.name) for seat in bid.seated if seat.node}
        # A group gets its time once, however often it is asked again, but only from a resize that reaches it.
        begun = launch.nodes.keys() - (bought.keys() & self._outlook.memory.put_off.keys())
        times = (self._now + self._policies[name].gang_hold_time for name in awaited if name not in begun)
        until, nodes = max((launch.until, *times)), dict(awaited | Counter(launch.nodes))
        self._launches[gang.name] = Launch(launch.since, until, bid.terms.zone, nodes, bid.bookings)
        placed = bid.pods
        if not (bid.missing or bid.scale_up or any(seat.upcoming for seat in bid.seated)):
            self.ready.add(gang.name)
        if gang.wish != "keep" and (rest := [pod for pod in gang.pods if pod not in placed]):
            why = Why.GANG_HOLDING(gang.name, Span(until - self._now)) if bid.missing else Why.GANG_EXTRA(gang.name)
            self.unplaced.append(Unplaced(rest, [("", why)]))

    def _barred(self, gang: Gang) -> Mapping[str, Reason]:
        setback = self._setbacks.get(gang.name)
        return dict.fromkeys(setback.late if setback else (), Why.GANG_LET_DOWN(gang.name))

    def _bid(self, gang: Gang, terms: Terms) -> Bid:
        return make_bid(gang, terms, self._outlook, self._seating, self._limits)


def by_group(purchases: Iterable[ScaleUp]) -> list[ScaleUp]:
    """A group is resized once, for all who buy from it."""
    merged: dict[str, ScaleUp] = {}
    for each in purchases:
        old = merged.get(each.group.name, ScaleUp(each.group, (), ()))
        merged[each.group.name] = ScaleUp(each.group, [*old.nodes, *each.nodes], [*old.bookings, *each.bookings])
    return [each for _, each in sorted(merged.items())]
