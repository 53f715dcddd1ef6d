"""The one decision function. It does no I/O and reads no clock, so every caller gets the same answer."""

from collections import Counter

from msgspec.structs import replace

from trimtab.model.group import Oddity
from trimtab.model.memory import Memory
from trimtab.model.plan import Decision, Health, Plan, ScaleDown
from trimtab.model.policy import Policy
from trimtab.plan.backlog import gather
from trimtab.plan.fleet import survey
from trimtab.plan.misfits import find_misfits
from trimtab.plan.overdue import give_up_on_overdue, note_stillborn
from trimtab.plan.scale_down import Shrink
from trimtab.plan.scale_up import grow
from trimtab.state.snapshot import Snapshot


def plan(snapshot: Snapshot, memory: Memory, policy: Policy, now: float) -> Decision:
    fleet = survey(snapshot, memory, policy, now)
    give_up, memory = give_up_on_overdue(fleet, memory, policy, now)
    memory = note_stillborn(fleet, memory, policy, now)
    batches, held = gather(snapshot, memory, policy, now)
    memory = replace(memory, misfits=find_misfits(snapshot, fleet, batches, memory, policy, now))

    growth = grow(snapshot, fleet, batches, memory, policy, now)

    cooling = replace(memory, last_added=now) if growth.scale_up else memory
    shrink = Shrink(growth.seating.trial, snapshot, fleet, cooling, policy, now)
    shrink.run(growth.seating.seated)

    decided = Plan(
        pending=sum(map(len, snapshot.pending.values())),
        scale_up=growth.scale_up,
        seated=growth.seating.seated,
        unplaced=sorted([*held, *growth.unplaced], key=lambda each: each.pods[0]),
        lower_bound=growth.lower_bound,
        scale_down=shrink.due,
        kept=shrink.kept,
        stranded=shrink.stranded,
        release=[
            ScaleDown(member.host.node, member.group, member.instance, [])
            for member in fleet.members
            if member.group and member.health is not Health.LEAVING and member.host.node.marked_for_removal
        ],
        give_up=give_up,
        groups=[pool.view(policy) for pool in fleet.pools],
        nodes=Counter(member.health for member in fleet.members),
        oddities=[*fleet.oddities, *(Oddity(name, f"turned off, because {why}") for name, why in snapshot.off.items())],
    )
    memory = replace(memory, bookings=growth.bookings, promises=growth.promises, unneeded_since=shrink.unneeded_since)
    return Decision(decided, memory, shrink.wake_at)
