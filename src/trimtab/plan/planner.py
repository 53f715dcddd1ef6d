"""The one decision function. It does no I/O and reads no clock, so every caller gets the same answer."""

from msgspec.structs import replace

from trimtab.model.group import Oddity
from trimtab.model.memory import Memory
from trimtab.model.plan import Candidate, Decision, GiveUp, Health, Plan, ScaleDown
from trimtab.model.policy import Policy
from trimtab.plan.backlog import gather
from trimtab.plan.brakes import Brakes
from trimtab.plan.buffers import Buffers
from trimtab.plan.evacuation import evacuations
from trimtab.plan.fleet import survey
from trimtab.plan.gangs import enlist
from trimtab.plan.misfits import find_misfits
from trimtab.plan.outlook import Outlook
from trimtab.plan.overdue import give_up, note_overdue, note_stillborn
from trimtab.plan.provisioning import Requests
from trimtab.plan.quotas import Quotas
from trimtab.plan.ranking import rank, tiers_in_force
from trimtab.plan.scale_down import Shrink
from trimtab.plan.scale_up import grow
from trimtab.plan.spare import Spare
from trimtab.plan.steering import steer
from trimtab.plan.totals import Totals
from trimtab.state.snapshot import Snapshot


def plan(snapshot: Snapshot, memory: Memory, policy: Policy, now: float) -> Decision:
    fleet = survey(snapshot, memory, policy, now)
    memory = note_stillborn(fleet, note_overdue(fleet, memory, policy, now), policy, now)
    quotas, buffers = Quotas(snapshot, fleet, policy), Buffers(snapshot, policy, now)
    brakes, totals = Brakes(fleet, snapshot.controls, policy, now), Totals(fleet, snapshot.vendors, policy, quotas.caps)
    leaving = evacuations(snapshot, fleet, brakes, memory, policy, now)
    roster = enlist(snapshot, memory, policy, now)
    requests = Requests(roster, snapshot, memory, policy, now)
    fleet.oddities += roster.oddities
    movers = [pod for each in leaving.values() for pod in each.pods]
    backlog = gather(snapshot, movers, memory, policy, now, roster.apart)
    waiting = [*backlog.batches, *(batch for gang in roster.gangs for batch in gang.batches)]
    memory = replace(
        memory,
        lessons=fleet.lessons,
        misfits=find_misfits(snapshot, fleet, [*waiting, *buffers.batches.values()], memory, policy, now),
        priorities=tiers_in_force(snapshot.priorities, memory.priorities),
    )
    ranking = rank(fleet, snapshot.priorities, memory.priorities) if "priority" in policy.expander else None
    outlook = Outlook(snapshot, memory, policy, now, fleet, brakes, totals, leaving, ranking.ranks if ranking else {})

    spare = Spare(outlook, grow(outlook, backlog.batches, roster.gangs), waiting, buffers.batches)
    growth = spare.growth
    requests.answer(growth.muster)
    shrink = Shrink(outlook, growth, spare)
    shrink.run()
    abandoned = _abandoned(outlook)

    decided = Plan(
        pending=backlog.pending,
        untried=backlog.untried,
        foreseen=backlog.foreseen,
        unforeseen=backlog.unforeseen,
        scale_up=growth.scale_up,
        seated=growth.seating.seated,
        unplaced=sorted([*backlog.held, *roster.held, *growth.unplaced], key=lambda each: each.pods[0]),
        lower_bound=growth.lower_bound,
        scale_down=shrink.due,
        kept=shrink.kept,
        stranded=shrink.stranded,
        release=_leftovers(outlook),
        candidates=_candidates(outlook, shrink, spare),
        steer=steer(snapshot, fleet, growth.seating.seated, policy),
        give_up=abandoned,
        groups=[pool.view(policy) for pool in fleet.pools],
        nodes=brakes.census,
        oddities=[
            *fleet.oddities,
            *quotas.oddities,
            *buffers.oddities,
            *spare.oddities,
            *(Oddity(name, f"turned off, because {why}") for name, why in snapshot.off.items()),
        ],
        halt=brakes.halt,
        pauses=brakes.pauses,
        cooling_down=shrink.timers.cooling_down,
        capacity=totals.capacity,
        assumed_labels=fleet.assumed,
        ranking=ranking,
        unplaced_spare=spare.unplaced,
        statuses=[*quotas.statuses, *buffers.statuses, *requests.statuses],
    )
    memory = replace(
        growth.muster.remembered(memory),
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
    free = (pool for pool in late if not outlook.brakes.paused("down", pool.group))
    return [*filter(None, (give_up(p, outlook.fleet, outlook.memory, outlook.policy, outlook.now) for p in free))]


def _leftovers(outlook: Outlook) -> list[ScaleDown]:
    return [
        ScaleDown(member.host.node, member.group, member.instance, [])
        for member in outlook.fleet.members
        if member.group and member.health is not Health.LEAVING and member.host.node.marked_for_removal
    ]


def _candidates(outlook: Outlook, shrink: Shrink, spare: Spare) -> list[Candidate]:
    wanted = shrink.timers.unneeded_since if outlook.policy.max_bulk_soft_taint_count else {}
    members, removals = outlook.fleet.members, outlook.memory.removals
    if len(shielded := spare.shielded) and any(
        m.host.workloads for m in members if m.name in wanted or m.instance in removals
    ):
        wanted = {
            members[row].name: 0.0 for row in shielded
        } | wanted  # With no time, since they are not counting down.
    nodes = (each.host.node for each in members if each.group and each.health is not Health.LEAVING)
    return [Candidate(node, wanted.get(node.key)) for node in nodes if node.key in wanted or node.candidate_taint]
