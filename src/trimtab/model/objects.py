"""The kinds of Kubernetes object that trimtab follows, and how changes to them are reported."""

from collections.abc import Sequence

from msgspec import Struct

from trimtab.model.node import Node
from trimtab.model.pod import Pod
from trimtab.model.selector import Selector, selects


class DaemonSet(Struct, frozen=True):
    key: str
    pod: Pod
    """The pod that it would put on a node."""


class Budget(Struct, frozen=True):
    """A PodDisruptionBudget."""

    key: str
    selector: Selector
    allowed: int

    def covers(self, pod: Pod) -> bool:
        return self.key.partition("/")[0] == pod.namespace and selects(self.selector, pod.labels)


Object = Pod | Node | DaemonSet | Budget
Kind = type[Object]
KINDS: tuple[Kind, ...] = (Pod, Node, DaemonSet, Budget)


class Put(Struct, frozen=True, gc=False):
    object: Object


class Drop(Struct, frozen=True, gc=False):
    kind: Kind
    key: str


class Replace(Struct, frozen=True):
    """A whole listing: whatever it lacks is gone."""

    kind: Kind
    objects: Sequence[Object]


Change = Put | Drop | Replace
