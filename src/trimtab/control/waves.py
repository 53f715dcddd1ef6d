"""The order in which a node's pods are evicted: by band of priority, and within each the daemons last, since
workloads need their network and their log shipper to stop cleanly."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from trimtab.model.memory import Removal
from trimtab.model.pod import Pod, Role
from trimtab.model.policy import Band, Policy


@dataclass(frozen=True, slots=True)
class Wave:
    number: int
    pods: Sequence[Pod]
    cap: int

    @property
    def of_daemons(self) -> bool:
        return self.pods[0].role is Role.DAEMON

    def grace(self, pod: Pod) -> int:
        return min(pod.grace, self.cap or pod.grace)

    def patience(self, policy: Policy) -> float:
        longest = max(map(self.grace, self.pods))
        return longest if self.of_daemons else policy.max_pod_eviction_time + (self.cap or longest) + 30


def next_wave(pods: Sequence[Pod], policy: Policy) -> Wave:
    bands = policy.drain_priority_config or (Band(0, policy.max_graceful_termination_sec),)
    floors = [band.priority for band in bands[1:]]
    numbers = [2 * bisect_right(floors, pod.priority) + (pod.role is Role.DAEMON) for pod in pods]
    first = min(numbers)
    return Wave(first, [pod for pod, n in zip(pods, numbers, strict=True) if n == first], bands[first // 2].grace)


def daemons_to_evict(removal: Removal, pods: Iterable[Pod], policy: Policy) -> tuple[str, ...]:
    usual = policy.daemonset_eviction_for_occupied_nodes if removal.pods else policy.daemonset_eviction_for_empty_nodes
    daemons = (pod for pod in pods if pod.role is Role.DAEMON and not pod.finished and pod.deleted is None)
    return tuple(pod.key for pod in daemons if (usual if pod.evict_daemon is None else pod.evict_daemon))
