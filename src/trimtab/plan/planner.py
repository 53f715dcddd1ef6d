"""The one decision function. It does no I/O and reads no clock, so every caller gets the same answer."""

from collections import Counter

from msgspec.structs import replace

from trimtab.model.memory import Memory
from trimtab.model.plan import Decision, Health, Plan, ScaleDown, ScaleUp, Unplaced
from trimtab.model.policy import Policy
from trimtab.model.reasons import Why
from trimtab.plan.backlog import Batch, gather
from trimtab.plan.bound import lower_bound
from trimtab.plan.expanders import expand
from trimtab.plan.fleet import Fleet, survey
from trimtab.plan.limits import Limits
from trimtab.plan.order import Order
from trimtab.plan.overdue import give_up_on_overdue
from trimtab.plan.scale_down import Shrink
from trimtab.plan.seating import Seating
from trimtab.state.snapshot import Snapshot


def plan(snapshot: Snapshot, memory: Memory, policy: Policy, now: float) -> Decision:
    fleet = survey(snapshot, memory, policy, now)
    give_up, memory = give_up_on_overdue(fleet, memory, policy, now)
    batches, held = gather(snapshot, memory, policy, now)

    seating = Seating(snapshot, fleet)
    bookings = seating.honour(memory.bookings, batches)
    seating.first_fit(batches)

    scale_up, unplaced, bound = _grow(seating, fleet, [b for b in batches if b.pods], memory, policy, now)
    if scale_up:
        memory = replace(memory, last_added=now)

    shrink = Shrink(seating.trial, snapshot, fleet, memory, policy, now)
    shrink.run(seating.seated)

    decided = Plan(
        pending=sum(map(len, snapshot.pending.values())),
        scale_up=scale_up,
        seated=seating.seated,
        unplaced=sorted([*held, *unplaced], key=lambda each: each.pods[0]),
        lower_bound=bound,
        scale_down=shrink.due,
        kept=shrink.kept,
        stranded=shrink.stranded,
        release=[
            ScaleDown(member.host.node, member.group, member.instance, [])
            for member in fleet.members
            if member.group and member.health is not Health.LEAVING and member.host.node.marked_for_removal
        ],
        give_up=give_up,
        groups=[pool.view() for pool in fleet.pools],
        nodes=Counter(member.health for member in fleet.members),
        oddities=fleet.oddities,
    )
    bookings += tuple(booking for each in scale_up for booking in each.bookings)
    return Decision(decided, replace(memory, bookings=bookings, unneeded_since=shrink.unneeded_since), shrink.wake_at)


def _grow(
    seating: Seating, fleet: Fleet, batches: list[Batch], memory: Memory, policy: Policy, now: float
) -> tuple[list[ScaleUp], list[Unplaced], float]:
    if not (batches and fleet.pools):
        return [], [Unplaced(batch.pods, [("", Why.NO_GROUPS())]) for batch in batches], 0.0
    limits = Limits(fleet, memory, policy, now)
    order = Order(
        seating.trial,
        seating.templates,
        fleet.pools,
        batches,
        limits,
        balance=policy.balance_similar_node_groups,
    )
    wanted = order.left.copy()
    expand(order, policy.expander, seed=now)
    return order.close(), order.unplaced(), lower_bound(order, wanted - order.left)
