"""Letting go of nodes that registered behind the steering taint, each with the pods that it was bought for.

Left to itself, the scheduler fills a new node with whichever pods come up, and breaks a tight packing.
"""

from collections import defaultdict
from collections.abc import Sequence

from trimtab.model.plan import Health, Seated, Steer
from trimtab.model.policy import Policy
from trimtab.plan.fleet import Fleet
from trimtab.state.snapshot import Snapshot


def steer(snapshot: Snapshot, fleet: Fleet, seated: Sequence[Seated], policy: Policy) -> list[Steer]:
    """A node that has started is let go whatever the flags and the brakes say."""
    held = [member for member in fleet.members if member.host.node.held and member.health is not Health.STARTING]
    pods: dict[str, list[str]] = defaultdict(list)
    if held and policy.placement == "steered":
        waiting = {key for alike in snapshot.pending.values() for key, pod in alike.items() if not pod.gang}
        for seat in seated:
            pods[seat.node] += waiting.intersection(seat.pods)
    return [Steer(member.name, member.host.node.uid, sorted(pods[member.name])) for member in held]
