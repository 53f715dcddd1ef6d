"""Stop waiting for nodes that do not come, so that their pods can try elsewhere."""

from msgspec.structs import replace

from trimtab.model.duration import format_duration
from trimtab.model.group import Oddity
from trimtab.model.memory import TIMEOUT, Backoff, Memory, back_off
from trimtab.model.plan import GiveUp, Health
from trimtab.model.policy import Policy
from trimtab.plan.fleet import Fleet


def give_up_on_overdue(fleet: Fleet, memory: Memory, policy: Policy, now: float) -> tuple[list[GiveUp], Memory]:
    """Marks the pools' overdue promises, and pauses their groups."""
    limit = policy.max_node_provision_time
    unregistered = {i: memory.unregistered_since.get(i, now) for p in fleet.pools for i in p.unregistered}
    # A launch shows that the group is getting somewhere, so the rest of it gets the full time again.
    launching = {p.group.name for p in fleet.pools if any(i not in memory.unregistered_since for i in p.unregistered)}
    waits = {name: since for name, since in memory.unfilled_since.items() if name not in launching}
    unfilled = {p.group.name: waits.get(p.group.name, now) for p in fleet.pools if p.unfilled}
    backoffs = {
        name: backoff
        for name, backoff in memory.backoffs.items()
        if now < max(backoff.until, backoff.failed_at + policy.node_group_backoff_reset_timeout)
    }
    # A node with no providerID may be one of these instances, and may be running workloads.
    in_doubt = any(not member.host.node.provider_id for member in fleet.members)
    give_up = []
    for pool in fleet.pools:
        group = pool.group
        pool.overdue = [instance for instance in pool.unregistered if now >= unregistered[instance] + limit]
        pool.unfilled_overdue = now >= unfilled.get(group.name, float("inf")) + limit
        late = [unregistered[instance] for instance in pool.overdue]
        if pool.unfilled_overdue:
            late.append(unfilled[group.name])
        if not late:
            continue
        last = backoffs.get(group.name)
        if last is None or last.failed_at < max(late) + limit:
            cause = f"a node did not arrive within {format_duration(limit)}"
            backoffs[group.name] = back_off(last, cause, TIMEOUT, policy, now)
        going = sum(i.id in memory.removals for i in group.instances if not i.leaving)
        spare = max(group.size - going - group.min_size, 0)
        withdrawn = min(pool.unfilled, spare) if pool.unfilled_overdue else 0
        refused = memory.refused_removals.get(group.name)
        doomed = (
            []
            if in_doubt or (refused and now < refused.until)
            else [i for i in pool.overdue if i not in memory.removals][: spare - withdrawn]
        )
        if doomed or withdrawn:
            give_up.append(GiveUp(group, doomed, withdrawn))
        if pool.overdue and in_doubt:
            message = "some instances never became nodes, but stay while any node lacks a providerID"
            fleet.oddities.append(Oddity(f"group {group.name}", message))
    return give_up, replace(memory, unregistered_since=unregistered, unfilled_since=unfilled, backoffs=backoffs)


def note_stillborn(fleet: Fleet, memory: Memory, policy: Policy, now: float) -> Memory:
    """One node that never works is bad luck, and is replaced at once. Another pauses its group."""
    watched = memory.starting | memory.stillborn
    broken = [m for m in fleet.members if m.name in watched and m.health in (Health.UNREADY, Health.NO_DEVICES)]
    backoffs = dict(memory.backoffs)
    for member in broken:
        if member.group and member.name in memory.starting:
            last, cause = memory.backoffs.get(member.group.name), f"{member.name} never came to work"
            backoffs[member.group.name] = (
                back_off(last, cause, TIMEOUT, policy, now) if last else Backoff(now, 0, cause, TIMEOUT)
            )
    return replace(
        memory,
        backoffs=backoffs,
        starting=frozenset(member.name for member in fleet.members if member.health is Health.STARTING),
        stillborn=frozenset(member.name for member in broken),
    )
