"""Pending pods, in batches that the planner can treat as one shape and a count."""

from collections import defaultdict
from dataclasses import dataclass

from trimtab.model.memory import Memory
from trimtab.model.plan import Unplaced
from trimtab.model.pod import Shape
from trimtab.model.policy import Policy
from trimtab.model.reasons import Span, Why
from trimtab.state.snapshot import Snapshot


@dataclass(slots=True)
class Batch:
    shape: Shape
    priority: int
    pods: list[str]
    """Those still without a place, oldest first."""
    oldest: float
    wants_devices: bool
    digest: str

    def take(self, count: int) -> list[str]:
        taken = self.pods[:count]
        del self.pods[:count]
        return taken


def gather(snapshot: Snapshot, memory: Memory, policy: Policy, now: float) -> tuple[list[Batch], list[Unplaced]]:
    """The batches to find room for, and the pods that get none whatever the groups offer."""
    delay = 0 if memory.timers_run_out else policy.new_pod_scale_up_delay
    cutoff = policy.expendable_pods_priority_cutoff
    batches, held = [], defaultdict(list)
    for shape, pods in snapshot.pending.items():
        by_priority = defaultdict(list)
        for pod in pods.values():
            if pod.priority < cutoff:
                held[Why.EXPENDABLE(cutoff)].append(pod.key)
            elif shape.constraints.unknown:
                held[Why.UNKNOWN_CONSTRAINT(shape.constraints.unknown)].append(pod.key)
            elif delay and now < pod.created + delay:
                held[Why.TOO_YOUNG(Span(delay))].append(pod.key)
            else:
                by_priority[pod.priority].append((pod.created, pod.key))
        wants_devices = bool(snapshot.vendors.devices_in(shape.demand))
        for priority, queue in by_priority.items():
            queue.sort()
            keys = [key for _, key in queue]
            batches.append(Batch(shape, priority, keys, queue[0][0], wants_devices, f"{shape.digest()}{priority:+}"))
    batches.sort(key=lambda batch: (-batch.priority, batch.pods[0]))
    return batches, [Unplaced(sorted(pods), [("", reason)]) for reason, pods in held.items()]
