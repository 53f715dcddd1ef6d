"""Nodes that must go though their pods are wanted: the cloud is taking them away, or their devices are gone.

Their pods are planned for as if pending, so that replacements are bought first. A node is drained once they all have
a place and nothing blocks it, or regardless once the cloud leaves no more time.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from trimtab.model.group import NodeGroup
from trimtab.model.memory import Grounds, Memory
from trimtab.model.node import Node
from trimtab.model.plan import Health
from trimtab.model.pod import Pod
from trimtab.model.policy import Policy
from trimtab.plan.brakes import Brakes
from trimtab.plan.down.blockers import Evictions, displaced
from trimtab.plan.nodes.fleet import Fleet
from trimtab.plan.nodes.members import Member
from trimtab.state.snapshot import Snapshot

DAY = 24 * 3600


@dataclass(frozen=True, slots=True)
class Evacuation:
    member: Member
    group: NodeGroup
    grounds: Grounds
    pods: Sequence[Pod]
    """Those that will need a new place."""


def evacuations(
    snapshot: Snapshot, fleet: Fleet, brakes: Brakes, memory: Memory, policy: Policy, now: float
) -> dict[int, Evacuation]:
    evictions = Evictions(snapshot.budgets, snapshot.owners, policy, now)
    allowance = policy.max_broken_node_drains - sum(now < at + DAY for at in memory.broken_drains)
    found = {}
    for member in fleet.unusual:
        group, node = member.group, member.host.node
        if not (group and member.listed and (member.listed.interruption or member.health is Health.NO_DEVICES)):
            continue
        if node.fault or member.twinned or member.listed.leaving or brakes.paused("down", group):
            continue
        pods = displaced(member.host.sorted_pods(), policy, now)
        grounds = _grounds(member, policy.for_group(group), now)
        if grounds != "interrupted":
            # Replacing it may well bring another like it, so not in a group where that has just happened.
            worth_it = pods and allowance > 0 and group.name not in memory.backoffs
            if grounds is None or (grounds == "broken" and not worth_it):
                continue
            failed = memory.failed_drains.get(member.name, -math.inf) + policy.node_group_backoff_reset_timeout
            held = is_held(node, group, brakes, policy) or not policy.max_drain_parallelism
            if held or member.health is Health.LEAVING or now < failed:
                continue
            if evictions.blocker(pods) or evictions.orphan(member.host.sorted_pods()):
                continue
            evictions.promise(pods)
            allowance -= grounds == "broken"
        found[member.row] = Evacuation(member, group, grounds, [p for p in pods if p.owner and p.deleted is None])
    return found


def is_held(node: Node, group: NodeGroup, brakes: Brakes, policy: Policy) -> bool:
    """By its annotation, a flag or a brake. Only the cloud's taking it away overrides those."""
    return node.scale_down_disabled or not policy.scale_down_enabled or brakes.on("down", group) is not None


def _grounds(member: Member, policy: Policy, now: float) -> Grounds | None:
    notice = member.listed and member.listed.interruption
    if notice:
        left = math.inf if notice.deadline is None else notice.deadline - now
        to_drain = policy.max_pod_eviction_time + max(policy.max_graceful_termination_sec, 600)
        if notice.kind == "reclaim" or (notice.kind == "maintenance" and left <= to_drain):
            return "interrupted"
        time_to_replace = left <= to_drain + policy.max_node_provision_time
        if policy.drain_on_rebalance_advice if notice.kind == "advice" else time_to_replace:
            return "at-risk"
    return "broken" if member.health is Health.NO_DEVICES else None
