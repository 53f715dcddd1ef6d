"""The one decision function. It does no I/O and reads no clock, so every caller gets the same answer."""

from msgspec.structs import replace

from trimtab.model.group import Oddity
from trimtab.model.memory import Memory
from trimtab.model.plan import Candidate, Decision, GiveUp, Health, Plan, ScaleDown
from trimtab.model.policy import Policy
from trimtab.plan.down.consolidation import Consolidation
from trimtab.plan.down.scale_down import Shrink
from trimtab.plan.draft import Drafts
from trimtab.plan.headroom.spare import Spare
from trimtab.plan.nodes.fleet import survey
from trimtab.plan.nodes.overdue import give_up, note_overdue, note_stillborn
from trimtab.plan.outlook import Outlook
from trimtab.plan.up.ranking import tiers_in_force
from trimtab.plan.up.steering import steer
from trimtab.state.snapshot import Snapshot


def plan(snapshot: Snapshot, memory: Memory, policy: Policy, now: float) -> Decision:
    fleet = survey(snapshot, memory, policy, now)
    memory = note_stillborn(fleet, note_overdue(fleet, memory, policy, now), policy, now)
    memory = replace(memory, lessons=fleet.lessons, priorities=tiers_in_force(snapshot.priorities, memory.priorities))
    drafts = Drafts(snapshot, fleet, memory, policy, now)
    chosen = Consolidation(drafts)

    outlook, backlog, spare, shrink = chosen.draft.outlook, chosen.draft.backlog, chosen.draft.spare, chosen.shrink
    quotas, buffers, requests, brakes, growth = (
        drafts.quotas,
        drafts.buffers,
        drafts.requests,
        drafts.brakes,
        spare.growth,
    )
    requests.answer(growth.muster)
    abandoned = _abandoned(outlook)

    decided = Plan(
        pending=backlog.pending,
        untried=backlog.untried,
        foreseen=backlog.foreseen,
        unforeseen=backlog.unforeseen,
        scale_up=growth.scale_up,
        seated=growth.seating.seated,
        unplaced=sorted([*backlog.held, *drafts.roster.held, *growth.unplaced], key=lambda each: each.pods[0]),
        lower_bound=growth.lower_bound,
        scale_down=shrink.due,
        kept=shrink.kept,
        stranded=shrink.stranded,
        release=_leftovers(outlook),
        cloud=snapshot.cloud,
        candidates=_candidates(outlook, shrink, spare),
        steer=steer(snapshot, fleet, growth.seating.seated, policy, now),
        give_up=abandoned,
        groups=[pool.view(policy) for pool in fleet.pools],
        nodes=brakes.census,
        oddities=[
            *fleet.oddities,
            *drafts.roster.oddities,
            *quotas.oddities,
            *buffers.oddities,
            *spare.oddities,
            *(Oddity(name, f"turned off, because {why}") for name, why in snapshot.off.items()),
        ],
        halt=brakes.halt,
        pauses=brakes.pauses,
        cooling_down=shrink.timers.cooling_down,
        capacity=outlook.totals.capacity,
        assumed_labels=fleet.assumed,
        ranking=drafts.ranking,
        replacement=chosen.replacement,
        unplaced_spare=spare.unplaced,
        statuses=[*quotas.statuses, *buffers.statuses, *requests.statuses],
    )
    memory = replace(
        chosen.remembered(growth.muster.remembered(outlook.memory)),
        request_retries=requests.retries,
        bookings=growth.bookings,
        promises=growth.promises,
        unneeded_since=shrink.timers.unneeded_since,
        unmovable=shrink.unmovable,
    )
    return Decision(decided, memory, shrink.timers.wake_at)


def _abandoned(outlook: Outlook) -> list[GiveUp]:
    """These go even while the cluster is unhealthy: they run nothing."""
    late = (pool for pool in outlook.fleet.pools if pool.overdue or pool.unfilled_overdue)
    free = (p for p in late if not (outlook.brakes.paused("down", p.group) or p.group.name in outlook.brakes.unread))
    return [*filter(None, (give_up(p, outlook.fleet, outlook.memory, outlook.policy, outlook.now) for p in free))]


def _leftovers(outlook: Outlook) -> list[ScaleDown]:
    return [
        ScaleDown(member.host.node, member.group, member.instance, [])
        for member in outlook.fleet.unusual
        if member.group and member.health is not Health.LEAVING and member.host.node.marked_for_removal
    ]


def _candidates(outlook: Outlook, shrink: Shrink, spare: Spare) -> list[Candidate]:
    members, removals, unneeded = outlook.fleet.members, outlook.memory.removals, shrink.timers.unneeded_since
    # Evicted pods should land neither on spare room nor on a node that is next in line. No timer runs for those.
    shielded = list(outlook.evacuations)
    if len(spare.shielded) and any(m.host.workloads for m in members if m.name in unneeded or m.instance in removals):
        shielded += spare.shielded.tolist()
    wanted = {members[row].name: 0.0 for row in shielded} | unneeded if outlook.policy.max_bulk_soft_taint_count else {}
    tainted = (member.name for member in outlook.fleet.unusual if member.host.node.candidate_taint)
    concerned = (members[outlook.snapshot.nodes.rows[name]] for name in sorted({*wanted, *tainted}))
    return [Candidate(m.host.node, wanted.get(m.name)) for m in concerned if m.group and m.health is not Health.LEAVING]
