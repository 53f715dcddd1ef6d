"""The pods that wait for a node, in sets that a plan can take whole."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping

from trimtab.model.pod import Pod, Shape


def likeness(pod: Pod) -> Hashable:
    """Among pending pods for which this is equal, any one speaks for all: for `shape_of`, and for when they are due."""
    scope = pod.key if pod.volumes or pod.claims or pod.shape.constraints.disks else pod.namespace
    return pod.shape, scope, pod.labels, pod.scale_up_delay, pod.unschedulable


class Pending(dict[Shape, dict[str, Pod]]):
    """The store's pending pods. They carry their own index, so a what-if that swaps the pods cannot keep it."""

    def __init__(self) -> None:
        super().__init__()
        self.by_likeness: dict[Hashable, dict[str, Pod]] = {}


def by_likeness(pending: Mapping[Shape, Mapping[str, Pod]]) -> Collection[Mapping[str, Pod]]:
    if isinstance(pending, Pending):
        return pending.by_likeness.values()
    alike: dict[Hashable, dict[str, Pod]] = defaultdict(dict)
    for pods in pending.values():
        for key, pod in pods.items():
            alike[likeness(pod)][key] = pod
    return alike.values()
