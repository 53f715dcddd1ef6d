"""Letting go of nodes that registered behind the steering taint, each with the pods that it was bought for.

Left to itself, the scheduler fills a new node with whichever pods come up, and breaks a tight packing.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from trimtab.model.group import Oddity
from trimtab.model.plan import Health, Seated, Steer
from trimtab.model.policy import Policy
from trimtab.model.taint import STEERING_TAINT
from trimtab.plan.nodes.fleet import Fleet
from trimtab.state.snapshot import Snapshot

_MOST_PODS = 200
"""No decision is made while pods are being steered, so further nodes wait for the next."""


def steer(snapshot: Snapshot, fleet: Fleet, seated: Sequence[Seated], policy: Policy, now: float) -> list[Steer]:
    """A node that has started is let go whatever the flags and the brakes say."""
    held = []
    for member in (each for each in fleet.unusual if each.host.node.held):
        if member.health is not Health.STARTING:
            held.append(member)
        elif now > member.host.node.created + policy.for_group(member.group).max_node_startup_time / 3:
            held.append(member)
            advice = f"let go unsteered, as {member.trouble}; check that its DaemonSets tolerate {STEERING_TAINT}"
            fleet.oddities.append(Oddity(f"node {member.name}", advice))
    pods: dict[str, list[str]] = defaultdict(list)
    if held and policy.placement == "steered":
        waiting = {key for alike in snapshot.pending.values() for key, pod in alike.items() if not pod.gang}
        for seat in seated:
            pods[seat.node] += () if seat.upcoming else waiting.intersection(seat.pods)
    ahead = accumulate((len(pods[member.name]) for member in held), initial=0)
    turn = (member for member, others in zip(held, ahead, strict=False) if others < _MOST_PODS)
    return [Steer(member.name, member.host.node.uid, sorted(pods[member.name])) for member in turn]
