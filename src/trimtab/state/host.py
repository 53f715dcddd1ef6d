"""A node together with the running totals of what is on it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from trimtab.model.dra import DeviceSlice
from trimtab.model.node import Node
from trimtab.model.pod import Pod, Role
from trimtab.model.storage import AttachLimits
from trimtab.state.memo import Memo


class Host:
    __slots__ = ("expendable", "memo", "node", "nominated", "pods", "requested", "terminating", "workloads")

    def __init__(self, node: Node, pods: Iterable[Pod] = ()) -> None:
        self.node = node
        self.pods: dict[str, Pod] = {}
        self.requested: Counter[str] = Counter()
        self.workloads = 0
        """How many of the pods are there for their own sake, and not the node's."""
        self.terminating = 0
        self.nominated: dict[str, Pod] = {}
        """Pods that wait for others to be preempted here."""
        self.expendable: dict[str, Pod] = {}
        """Pods that take no room, since they would be preempted."""
        self.memo = Memo()
        """Emptied for each snapshot in which the node or any of its pods has changed."""
        for pod in pods:
            self.add(pod)

    def add(self, pod: Pod) -> None:
        self.pods[pod.key] = pod
        self._count(pod, 1)

    def remove(self, key: str) -> None:
        self._count(self.pods.pop(key), -1)

    def _count(self, pod: Pod, sign: int) -> None:
        self.workloads += sign * (pod.role is Role.WORKLOAD)
        self.terminating += sign * (pod.deleted is not None)
        for resource, amount in pod.shape.demand.items():
            self.requested[resource] += sign * amount

    @property
    def has_pods(self) -> bool:
        return bool(self.pods or self.nominated or self.expendable)

    def free(self, resource: str) -> int:
        return self.node.allocatable.get(resource, 0) - self.requested.get(resource, 0)

    def sorted_pods(self) -> list[Pod]:
        return [self.pods[key] for key in sorted(self.pods)]

    def residents(self) -> tuple[Pod, ...]:
        """Its daemons and static pods."""
        return tuple(pod for pod in self.sorted_pods() if pod.role is not Role.WORKLOAD and pod.deleted is None)


class Model(Host):
    """A node that does not exist yet, with what the cluster's other objects will come to say of it."""

    __slots__ = ("limits", "slices", "zone_sizes")

    def __init__(
        self,
        node: Node,
        pods: Iterable[Pod] = (),
        slices: Sequence[DeviceSlice] = (),
        limits: AttachLimits | None = None,
        zone_sizes: Mapping[str, int] | None = None,
    ) -> None:
        super().__init__(node, pods)
        self.slices, self.limits = tuple(slices), limits
        self.zone_sizes = zone_sizes or {}
        """How many nodes its group has in each zone."""
