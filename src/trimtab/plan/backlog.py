"""Pending pods, in batches that the planner can treat as one shape and a count."""

from collections import defaultdict
from dataclasses import dataclass

from trimtab.fit.claim_state import trouble
from trimtab.model.memory import Memory
from trimtab.model.plan import Unplaced
from trimtab.model.pod import Shape
from trimtab.model.policy import Policy
from trimtab.model.reasons import Reason, Span, Why
from trimtab.state.snapshot import Snapshot


@dataclass(slots=True)
class Batch:
    shape: Shape
    digest: str
    queue: list[str]
    """Oldest first."""
    oldest: float
    wants_devices: bool
    taken: int = 0

    @property
    def left(self) -> int:
        return len(self.queue) - self.taken

    @property
    def pods(self) -> list[str]:
        """Those still without a place."""
        return self.queue[self.taken :]

    def take(self, count: int) -> list[str]:
        self.taken += count
        return self.queue[self.taken - count : self.taken]


def gather(snapshot: Snapshot, memory: Memory, policy: Policy, now: float) -> tuple[list[Batch], list[Unplaced]]:
    """The batches to find room for, and the pods that get none whatever the groups offer."""
    delay = 0 if memory.timers_run_out else policy.new_pod_scale_up_delay
    queues: dict[Shape, list[tuple[float, str]]] = defaultdict(list)
    held: dict[Reason, list[str]] = defaultdict(list)
    for pods in snapshot.pending.values():
        for pod in pods.values():
            if delay and now < pod.created + delay:
                held[Why.TOO_YOUNG(Span(delay))].append(pod.key)
            else:
                queues[snapshot.shape_of(pod)].append((pod.created, pod.key))
    batches = []
    for shape, queue in queues.items():
        queue.sort()
        keys = [key for _, key in queue]
        if reason := _hopeless(shape, policy):
            held[reason] += keys
        else:
            wants_devices = bool(shape.claims or snapshot.vendors.devices_in(shape.demand))
            batches.append(Batch(shape, shape.digest(), keys, queue[0][0], wants_devices))
    batches.sort(key=lambda batch: (-batch.shape.priority, batch.queue[0]))
    return batches, [Unplaced(sorted(pods), [("", reason)]) for reason, pods in held.items()]


def _hopeless(shape: Shape, policy: Policy) -> Reason | None:
    if shape.priority < policy.expendable_pods_priority_cutoff:
        return Why.EXPENDABLE(policy.expendable_pods_priority_cutoff)
    if shape.constraints.unknown:
        return Why.UNKNOWN_CONSTRAINT(shape.constraints.unknown)
    return Why.CLAIM_STATE(trouble(shape)) if trouble(shape) else None
