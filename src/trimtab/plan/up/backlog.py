"""Pending pods, in batches that the planner can treat as one shape and a count."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import groupby, zip_longest
from operator import attrgetter

import numpy as np
from msgspec.structs import replace

from trimtab.fit.claim_state import trouble
from trimtab.model.memory import Memory
from trimtab.model.plan import Unplaced
from trimtab.model.pod import Pod, Shape
from trimtab.model.policy import Policy
from trimtab.model.reasons import Reason, Span, Why
from trimtab.state.pending import by_likeness
from trimtab.state.snapshot import Snapshot
from trimtab.state.table import Floats

_KEY, _CREATED = attrgetter("key"), attrgetter("created")


@dataclass(slots=True)
class Batch:
    shape: Shape
    digest: str
    queue: list[str]
    """Oldest first."""
    oldest: float
    wants_devices: bool
    taken: int = 0
    created: Sequence[float] = ()
    """Of each pod in the queue, where that is known."""

    @classmethod
    def of(
        cls, shape: Shape, queue: list[str], oldest: float, snapshot: Snapshot, created: Sequence[float] = ()
    ) -> "Batch":
        wants_devices = bool(shape.claims) or any(map(snapshot.vendors.owner, shape.demand))
        return cls(shape, shape.digest(), queue, oldest, wants_devices, created=created)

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


@dataclass(slots=True)
class Backlog:
    batches: list[Batch] = field(default_factory=list)
    held: list[Unplaced] = field(default_factory=list)
    """The pods that get no room whatever the groups offer."""
    pending: int = 0
    untried: int = 0
    foreseen: int = 0
    unforeseen: int = 0


def gather(
    snapshot: Snapshot, movers: Sequence[Pod], memory: Memory, policy: Policy, now: float, apart: Collection[str] = ()
) -> Backlog:
    """The pending pods, then those that are about to lose their node, then replicas that do not exist yet."""
    backlog = Backlog(pending=sum(map(len, snapshot.pending.values())))
    queues: dict[Shape, tuple[list[Pod], list[Pod]]] = defaultdict(lambda: ([], []))
    held: dict[Reason, list[str]] = defaultdict(list)

    def too_young(pod: Pod) -> Reason | None:
        delay = max(policy.new_pod_scale_up_delay, pod.scale_up_delay)
        return Why.TOO_YOUNG(Span(delay)) if delay and not memory.timers_run_out and now < pod.created + delay else None

    for alike in by_likeness(snapshot.pending):
        pods = list(alike.values())
        first = pods[0]
        backlog.untried += 0 if first.unschedulable else len(pods)
        due = [pod for pod in pods if pod.key not in apart] if apart else pods
        if policy.new_pod_scale_up_delay or first.scale_up_delay:
            for pod in due:
                if reason := too_young(pod):
                    held[reason].append(pod.key)
            due = [pod for pod in due if not too_young(pod)]
        if due:
            queues[snapshot.shape_of(first)][0].extend(due)
    for pod in movers:
        queues[snapshot.shape_of(pod)][1].append(pod)
    for like, missing in snapshot.owners.missing_replicas() if policy.enable_proactive_scaleup else ():
        allowed = 0 if too_young(like) else max(policy.pod_injection_limit - backlog.pending - backlog.foreseen, 0)
        names = [f"{like.key} (+{number + 1})" for number in range(min(missing, allowed))]
        backlog.foreseen, backlog.unforeseen = backlog.foreseen + len(names), backlog.unforeseen + missing - len(names)
        if names:
            queues[snapshot.shape_of(like)][1].extend(replace(like, key=name) for name in names)

    for shape, (pending, others) in queues.items():
        queue = _oldest_first(pending)
        queue += _oldest_first(others)
        keys, created = list(map(_KEY, queue)), list(map(_CREATED, queue))
        if reason := _hopeless(shape, policy):
            held[reason] += keys
        else:
            backlog.batches.append(Batch.of(shape, keys, min(created), snapshot, created))
    backlog.batches.sort(key=lambda batch: (-batch.shape.priority, batch.queue[0]))
    backlog.held = [Unplaced(sorted(pods), [("", reason)]) for reason, pods in held.items()]
    return backlog


def _oldest_first(pods: list[Pod]) -> list[Pod]:
    pods.sort(key=_KEY)
    pods.sort(key=_CREATED)
    return pods


def streaks(batches: Sequence[Batch]) -> Floats:
    """How many pods of each batch stand together in the scheduler's queue, on average."""
    queue = sorted(
        (created, pod, index)
        for index, batch in enumerate(batches)
        for pod, created in zip_longest(batch.queue, batch.created, fillvalue=batch.oldest)
    )
    runs = Counter(index for index, _ in groupby(index for *_, index in queue))
    return np.array([len(batch.queue) / runs[index] for index, batch in enumerate(batches)])


def _hopeless(shape: Shape, policy: Policy) -> Reason | None:
    if shape.priority < policy.expendable_pods_priority_cutoff:
        return Why.EXPENDABLE(policy.expendable_pods_priority_cutoff)
    if shape.constraints.unknown:
        return Why.UNKNOWN_CONSTRAINT(shape.constraints.unknown)
    return Why.CLAIM_STATE(trouble(shape)) if trouble(shape) else None
