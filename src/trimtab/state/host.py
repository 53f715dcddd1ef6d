"""A node together with the running totals of what is on it."""

from collections import Counter
from collections.abc import Iterable

from trimtab.model.node import Node
from trimtab.model.pod import Pod, Role


class Host:
    __slots__ = ("node", "pods", "requested", "workloads")

    def __init__(self, node: Node, pods: Iterable[Pod] = ()) -> None:
        self.node = node
        self.pods: dict[str, Pod] = {}
        self.requested: Counter[str] = Counter()
        self.workloads = 0
        """How many of the pods are there for their own sake, and not the node's."""
        for pod in pods:
            self.add(pod)

    def add(self, pod: Pod) -> None:
        self.pods[pod.key] = pod
        self._count(pod, 1)

    def remove(self, key: str) -> None:
        self._count(self.pods.pop(key), -1)

    def _count(self, pod: Pod, sign: int) -> None:
        self.workloads += sign * (pod.role is Role.WORKLOAD)
        for resource, amount in pod.shape.demand.items():
            self.requested[resource] += sign * amount

    def free(self, resource: str) -> int:
        return self.node.allocatable.get(resource, 0) - self.requested[resource]

    def sorted_pods(self) -> list[Pod]:
        return [self.pods[key] for key in sorted(self.pods)]
