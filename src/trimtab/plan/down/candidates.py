"""Which nodes are worth simulating the removal of, and in what order."""

import math
from collections.abc import Iterator

from trimtab.model.group import NodeGroup
from trimtab.model.node import ZONE
from trimtab.model.plan import Health, Kept, hourly_cost
from trimtab.model.pod import Role
from trimtab.model.policy import Policy
from trimtab.model.reasons import Reason, Why
from trimtab.plan.down.timers import Timers
from trimtab.plan.down.utilization import Use, utilization
from trimtab.plan.nodes.members import Member, Roll
from trimtab.plan.outlook import Outlook


def shortlist(outlook: Outlook, timers: Timers) -> tuple[list[tuple[Member, NodeGroup]], list[Kept]]:
    """The candidates, the first to go first; and why each other node is none."""
    ranked, kept = [], []
    for roll in outlook.fleet.rolls:
        group = roll.group
        for member, use in _uses(roll, outlook):
            if isinstance(use, Kept):
                kept.append(use)
            elif group and (cooldown := timers.own_cooldown(member, group)):
                kept.append(Kept(member.name, cooldown))
            elif group:
                ranked.append((_rank(member, group, roll, use, outlook), member, group))
    return [(member, group) for _, member, group in sorted(ranked, key=lambda each: each[0])], kept


def _rank(member: Member, group: NodeGroup, roll: Roll, use: Use, outlook: Outlook) -> tuple[float | str, ...]:
    sizes = roll.zone_sizes
    return (
        member.host.workloads > 0,
        not (member.listed and member.listed.outdated),
        # From the fullest zone, or the cloud evens them out by ending a node of its own choice.
        max(sizes.values()) - sizes[member.host.node.labels.get(ZONE, "")] if group.rebalances else 0,
        # Those already counting down, so that the choice is stable.
        outlook.memory.unneeded_since.get(member.name, math.inf),
        hourly_cost(group, -1),
        use.share,
        member.name,
    )


def _uses(roll: Roll, outlook: Outlook) -> Iterator[tuple[Member, Use | Kept]]:
    """For most nodes the answer of the last plan stands: all but those where time or claimed devices bear on it."""
    policy, slices = outlook.policy.for_group(roll.group), outlook.snapshot.devices.by_node
    brake = outlook.brakes.on("down", roll.group) if roll.group else None
    inputs = roll, brake  # A roll is made anew for another policy.

    def work_out() -> Use | Kept:
        use = _use(member, outlook, policy, brake)
        return Kept(member.name, use) if isinstance(use, Reason) else use

    for member in roll.members:
        if member.row not in outlook.evacuations:
            steady = not (member.host.terminating or member.name in slices)
            yield member, member.host.memo.of("use", inputs, work_out) if steady else work_out()


def _use(member: Member, outlook: Outlook, policy: Policy, brake: Reason | None) -> Use | Reason:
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
    if brake:
        return brake
    if member.health is Health.STARTING:
        return Why.STARTING(member.trouble)
    if member.health in (Health.UNREADY, Health.SUSPENDED) and not policy.scale_down_unready_enabled:
        return Why.UNREADY_OFF()
    if member.host.nominated:
        return Why.AWAITED(min(member.host.nominated))
    if member.health is Health.NO_DEVICES:
        devices_in = outlook.snapshot.vendors.devices_in
        workloads = (pod for pod in member.host.sorted_pods() if pod.role is Role.WORKLOAD)
        if holder := next((pod for pod in workloads if pod.claims or devices_in(pod.shape.demand)), None):
            return Why.HOLDS_DEVICES(holder.key)
    use = utilization(member.host, outlook.snapshot, policy, outlook.now)
    if use.share > use.threshold and not (member.health is Health.NO_DEVICES and not member.host.workloads):
        return Why.BUSY(use.share, use.resource, use.threshold)
    return use
