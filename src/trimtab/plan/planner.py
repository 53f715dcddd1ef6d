"""The one decision function. It does no I/O and reads no clock, so every caller gets the same answer."""

from msgspec.structs import replace

from trimtab.model.group import Oddity
from trimtab.model.memory import Memory, Replacement
from trimtab.model.plan import Candidate, Decision, GiveUp, Health, Plan, ScaleDown
from trimtab.model.policy import Policy
from trimtab.plan.down.consolidation import Consolidation
from trimtab.plan.down.scale_down import Shrink
from trimtab.plan.draft import Draft, Drafts
from trimtab.plan.headroom.spare import Spare
from trimtab.plan.nodes.fleet import survey
from trimtab.plan.nodes.overdue import give_up, note_overdue, note_stillborn
from trimtab.plan.outlook import Outlook
from trimtab.plan.up.ranking import tiers_in_force
from trimtab.plan.up.steering import steer
from trimtab.state.snapshot import Snapshot


def plan(snapshot: Snapshot, memory: Memory, policy: Policy, now: float) -> Decision:
    fleet = survey(snapshot, memory, policy, now)
    memory = note_overdue(fleet, memory, policy, now)
    memory = note_stillborn(fleet, memory, policy, now)
    memory = replace(memory, lessons=fleet.lessons, priorities=tiers_in_force(snapshot.priorities, memory.priorities))

    drafts = Drafts(snapshot, fleet, memory, policy, now)
    consolidation = Consolidation(drafts)
    draft = consolidation.resume() or drafts.draft({})
    shrink = draft.shrink()
    if cheaper := consolidation.improve_on(draft, shrink):
        draft, shrink = cheaper, cheaper.shrink()
    drafts.requests.answer(draft.growth.muster)

    decided = _written_up(drafts, draft, shrink, consolidation.replacement)
    memory = consolidation.remembered(_remembered(drafts, draft, shrink))
    return Decision(decided, memory, shrink.timers.wake_at)


def _written_up(drafts: Drafts, draft: Draft, shrink: Shrink, replacement: Replacement | None) -> Plan:
    outlook, backlog, growth = draft.outlook, draft.backlog, draft.growth
    snapshot, fleet = outlook.snapshot, outlook.fleet
    return Plan(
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
        candidates=_candidates(outlook, shrink, draft.spare),
        give_up=_abandoned(outlook),  # These two add to the fleet's oddities.
        steer=steer(snapshot, fleet, growth.seating.seated, outlook.policy, outlook.now),
        groups=[pool.view(outlook.policy) for pool in fleet.pools],
        nodes=outlook.brakes.census,
        oddities=[
            *fleet.oddities,
            *drafts.roster.oddities,
            *drafts.quotas.oddities,
            *drafts.buffers.oddities,
            *draft.spare.oddities,
            *(Oddity(name, f"turned off, because {why}") for name, why in snapshot.off.items()),
        ],
        halt=outlook.brakes.halt,
        pauses=outlook.brakes.pauses,
        cooling_down=shrink.timers.cooling_down,
        capacity=outlook.totals.capacity,
        assumed_labels=fleet.assumed,
        ranking=drafts.ranking,
        replacement=replacement,
        unplaced_spare=draft.spare.unplaced,
        statuses=[*drafts.quotas.statuses, *drafts.buffers.statuses, *drafts.requests.statuses],
    )


def _remembered(drafts: Drafts, draft: Draft, shrink: Shrink) -> Memory:
    return replace(
        draft.growth.muster.remembered(draft.outlook.memory),
        request_retries=drafts.requests.retries,
        bookings=draft.growth.bookings,
        promises=draft.growth.promises,
        unneeded_since=shrink.timers.unneeded_since,
        unmovable=shrink.unmovable,
    )


def _abandoned(outlook: Outlook) -> list[GiveUp]:
    """These go even while the cluster is unhealthy: they run nothing."""
    brakes, abandoned = outlook.brakes, []
    for pool in outlook.fleet.pools:
        late = pool.overdue or pool.unfilled_overdue
        if late and not (brakes.paused("down", pool.group) or pool.group.name in brakes.unread):
            abandoned.append(give_up(pool, outlook.fleet, outlook.memory, outlook.policy, outlook.now))
    return [each for each in abandoned if each]


def _leftovers(outlook: Outlook) -> list[ScaleDown]:
    """Nodes with the removal taint that nobody is removing."""
    return [
        ScaleDown(member.host.node, member.group, member.instance, [])
        for member in outlook.fleet.unusual
        if member.group and member.health is not Health.LEAVING and member.host.node.marked_for_removal
    ]


def _candidates(outlook: Outlook, shrink: Shrink, spare: Spare) -> list[Candidate]:
    """The nodes that should have the soft taint, and those that have it."""
    members, rows, unneeded = outlook.fleet.members, outlook.snapshot.nodes.rows, shrink.timers.unneeded_since
    going = [members[rows[name]] for name in unneeded]
    going += [member for member in outlook.fleet.unusual if member.instance in outlook.memory.removals]
    # Evicted pods should land neither on spare room nor on a node that is next in line. No timer runs for those.
    shielded = [*outlook.evacuations, *(spare.shielded if any(member.host.workloads for member in going) else ())]
    wanted = {members[row].name: 0.0 for row in shielded} | unneeded if outlook.policy.max_bulk_soft_taint_count else {}
    tainted = (member.name for member in outlook.fleet.unusual if member.host.node.candidate_taint)
    concerned = (members[rows[name]] for name in sorted({*wanted, *tainted}))
    return [Candidate(m.host.node, wanted.get(m.name)) for m in concerned if m.group and m.health is not Health.LEAVING]
