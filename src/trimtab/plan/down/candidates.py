"""Which nodes are worth simulating the removal of, and in what order."""

import math
from collections import Counter, defaultdict

from trimtab.model.group import NodeGroup
from trimtab.model.node import ZONE
from trimtab.model.plan import Health, Kept, hourly_cost
from trimtab.model.pod import Role
from trimtab.model.policy import Policy
from trimtab.model.reasons import Reason, Why
from trimtab.plan.down.timers import Timers
from trimtab.plan.down.utilization import Use, utilization
from trimtab.plan.nodes.fleet import Member
from trimtab.plan.outlook import Outlook


def shortlist(outlook: Outlook, timers: Timers) -> tuple[list[tuple[Member, NodeGroup]], list[Kept]]:
    """The candidates, the first to go first; and why each other node is none."""
    policies = {pool.group.name: outlook.policy.for_group(pool.group) for pool in outlook.fleet.pools}
    zones: dict[str, Counter[str | None]] = defaultdict(Counter)
    used, kept = [], []
    for member in outlook.fleet.members:
        group = member.group
        if group and group.rebalances and member.health is not Health.LEAVING:
            zones[group.name][member.host.node.labels.get(ZONE)] += 1
        if member.row in outlook.evacuations:
            continue
        use = _use(member, outlook, policies[group.name] if group else outlook.policy, timers)
        if isinstance(use, Reason):
            kept.append(Kept(member.name, use))
        elif group:
            used.append((member, group, use))

    def rank(member: Member, group: NodeGroup, use: Use) -> tuple[object, ...]:
        sizes = zones[group.name]
        return (
            member.host.workloads > 0,
            not (member.listed and member.listed.outdated),
            # From the fullest zone, or the cloud evens them out by ending a node of its own choice.
            max(sizes.values(), default=0) - sizes[member.host.node.labels.get(ZONE)],
            # Those already counting down, so that the choice is stable.
            outlook.memory.unneeded_since.get(member.name, math.inf),
            hourly_cost(group, -1),
            use.share,
            member.name,
        )

    return [(member, group) for member, group, _ in sorted(used, key=lambda each: rank(*each))], kept


def _use(member: Member, outlook: Outlook, policy: Policy, timers: Timers) -> Use | Reason:
    """How little the node is used, or why it is no candidate."""
    node = member.host.node
    if node.fault:
        return Why.UNREADABLE(node.fault)
    if member.twinned:
        return Why.UNREADABLE("another Node has the same providerID")
    if member.health is Health.LEAVING:
        return Why.LEAVING()
    if member.group is None:
        return Why.UNMANAGED()
    if not policy.scale_down_enabled:
        return Why.SCALE_DOWN_OFF()
    if node.scale_down_disabled:
        return Why.ANNOTATED()
    if reason := outlook.brakes.on("down", member.group):
        return reason
    if member.health is Health.STARTING:
        return Why.STARTING(member.trouble)
    if member.health in (Health.UNREADY, Health.SUSPENDED) and not policy.scale_down_unready_enabled:
        return Why.UNREADY_OFF()
    if member.host.nominated:
        return Why.AWAITED(min(member.host.nominated))
    if member.health is Health.NO_DEVICES:
        devices_in = outlook.snapshot.vendors.devices_in
        if holder := next(
            (
                p
                for p in member.host.sorted_pods()
                if p.role is Role.WORKLOAD and (p.claims or devices_in(p.shape.demand))
            ),
            None,
        ):
            return Why.HOLDS_DEVICES(holder.key)
    use = utilization(member.host, outlook.snapshot, policy, outlook.now)
    if use.share > use.threshold and not (member.health is Health.NO_DEVICES and not member.host.workloads):
        return Why.BUSY(use.share, use.resource, use.threshold)
    return timers.own_cooldown(member, member.group) or use
