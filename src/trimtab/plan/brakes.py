"""What stops a group from being scaled at all: an operator's pause, the cloud, or a cluster in trouble."""

from collections import Counter

from trimtab.model.controls import Direction, Pause
from trimtab.model.duration import format_duration
from trimtab.model.group import NodeGroup
from trimtab.model.plan import Health
from trimtab.model.policy import Policy
from trimtab.model.reasons import Reason, Why
from trimtab.plan.nodes.fleet import Fleet
from trimtab.plan.nodes.health import too_many_unready
from trimtab.state.snapshot import Snapshot


class Brakes:
    def __init__(self, fleet: Fleet, snapshot: Snapshot, policy: Policy, now: float) -> None:
        ailing = [member.health for member in fleet.unusual if member.health is not Health.READY]
        self.census = Counter({Health.READY: len(fleet.members) - len(ailing)}) + Counter(ailing)
        self.unread = dict(snapshot.cloud.unread)
        """Why nothing is sure of these groups."""
        self.pauses = snapshot.controls.in_force(now)
        self._paused = {(pause.direction, pause.group): _paused(pause, now) for pause in self.pauses}
        self.halt: Reason | None = None
        # So many unready nodes point to the network or the control plane, which scaling would not mend.
        ours = self.census - Counter(member.health for member in fleet.unusual if member.host.node.foreign)
        if too_many_unready(ours, policy):
            self.halt = Why.CLUSTER_UNHEALTHY(ours[Health.UNREADY], ours.total())
        elif not (policy.scale_up_from_zero or fleet.usable.any()):
            self.halt = Why.NO_READY_NODE()

    def paused(self, direction: Direction, group: NodeGroup) -> Reason | None:
        return self._paused.get((direction, group.name)) or self._paused.get((direction, ""))

    def on(self, direction: Direction, group: NodeGroup) -> Reason | None:
        held = self.unread.get(group.name) or (group.cannot_grow if direction == "up" else group.cannot_shrink)
        return self.paused(direction, group) or self.halt or (Why.GROUP_HELD(held) if held else None)


def _paused(pause: Pause, now: float) -> Reason:
    left = "" if pause.until is None else f" for another {format_duration(pause.until - now)}"
    return Why.PAUSED(pause.direction, left + (pause.reason and f": {pause.reason}"))
