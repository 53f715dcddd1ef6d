"""Stop waiting for nodes that do not come, so that their pods can try elsewhere."""

from msgspec.structs import replace

from trimtab.model.duration import format_duration
from trimtab.model.group import Oddity
from trimtab.model.memory import TIMEOUT, Backoff, Memory, back_off
from trimtab.model.plan import GiveUp, Health
from trimtab.model.policy import Policy
from trimtab.plan.nodes.fleet import Fleet, Pool


def note_overdue(fleet: Fleet, memory: Memory, policy: Policy, now: float) -> Memory:
    """Marks the pools' broken promises, and backs their groups off."""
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
    shortages = {offering: until for offering, until in memory.shortages.items() if now < until}
    for pool in (pool for pool in fleet.pools if pool.unregistered or pool.unfilled):
        group, limit = pool.group, policy.for_group(pool.group).max_node_provision_time
        pool.overdue = [instance for instance in pool.unregistered if now >= unregistered[instance] + limit]
        late = [unregistered[instance] for instance in pool.overdue]
        if pool.unfilled and now >= unfilled[group.name] + limit:
            late.append(unfilled[group.name])
        failure, last = group.failure if pool.unfilled else None, backoffs.get(group.name)
        pool.unfilled_overdue = bool(failure or group.cannot_grow or len(late) > len(pool.overdue))
        if failure:
            backoffs[group.name] = backoff = back_off(last, failure.message, failure.code, policy, now)
            shortages |= dict.fromkeys(failure.short_of, backoff.until)
        elif late and (last is None or last.failed_at < max(late) + limit):
            cause = f"a node did not arrive within {format_duration(limit)}"
            backoffs[group.name] = back_off(last, cause, TIMEOUT, policy, now)
    return replace(
        memory, unregistered_since=unregistered, unfilled_since=unfilled, backoffs=backoffs, shortages=shortages
    )


def give_up(pool: Pool, fleet: Fleet, memory: Memory, policy: Policy, now: float) -> GiveUp | None:
    """As much of what is overdue as the group's minimum lets go."""
    group = pool.group
    size = group.size - sum(each.id in memory.removals for each in group.instances if not each.leaving)
    least = group.floor if group.failure and policy.force_delete_failed_nodes else group.min_size
    withdrawn = min(pool.unfilled, max(size - least, 0)) if pool.unfilled_overdue else 0
    doomed = [instance for instance in pool.overdue if instance not in memory.removals]
    if not policy.force_delete_unregistered_nodes:
        doomed = doomed[: max(size - withdrawn - group.min_size, 0)]
    if (refused := memory.refused_removals.get(group.name)) and now < refused.until:
        doomed = []
    # A node with no providerID may be one of these instances, and may be running workloads.
    if pool.overdue and any(not member.host.node.provider_id for member in fleet.unusual):
        message = "some instances never became nodes, but stay while any node lacks a providerID"
        fleet.oddities.append(Oddity(f"group {group.name}", message))
        doomed = []
    return GiveUp(group, doomed, withdrawn) if doomed or withdrawn else None


def note_stillborn(fleet: Fleet, memory: Memory, policy: Policy, now: float) -> Memory:
    """One node that never works is bad luck, and is replaced at once. Another pauses its group."""
    watched = memory.starting | memory.stillborn
    broken = [m for m in fleet.unusual if m.name in watched and m.health in (Health.UNREADY, Health.NO_DEVICES)]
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
        starting=frozenset(member.name for member in fleet.unusual if member.health is Health.STARTING),
        stillborn=frozenset(member.name for member in broken),
    )
