"""The cluster as last heard of, indexed as changes arrive, so that a quiet loop costs what changed."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from trimtab.accelerators.vendors import Vendors
from trimtab.model.group import Listing
from trimtab.model.node import Node
from trimtab.model.objects import KINDS, Budget, Change, DaemonSet, Drop, Kind, Object, Put, Replace
from trimtab.model.pod import Pod, Role, Shape
from trimtab.model.policy import Policy
from trimtab.state.host import Host
from trimtab.state.snapshot import Snapshot
from trimtab.state.table import NodeTable

K = TypeVar("K", bound=Object)


class Store:
    def __init__(self, policy: Policy, vendors: Vendors) -> None:
        self._cutoff = policy.expendable_pods_priority_cutoff
        self._vendors = vendors
        self._objects: dict[type, dict[str, Any]] = {kind: {} for kind in KINDS}
        self._pending: dict[Shape, dict[str, Pod]] = {}
        self._hosts: dict[str, Host] = {}
        self._homeless: dict[str, Host] = {}
        """Pods can be heard of before their node, and after it."""
        self._changed: set[str] = set()
        self._table = NodeTable()
        self.cloud = Listing()
        self.arrivals = 0
        """How many pods have ever become pending."""

    def all(self, kind: type[K]) -> dict[str, K]:
        return self._objects[kind]

    def host(self, name: str) -> Host | None:
        return self._hosts.get(name)

    def apply(self, change: Change) -> None:
        match change:
            case Put(new):
                self._set(type(new), new.key, new)
            case Drop(kind, key):
                self._set(kind, key, None)
            case Replace(kind, objects):
                for key in self._objects[kind].keys() - {new.key for new in objects}:
                    self._set(kind, key, None)
                self.put(objects)

    def put(self, objects: Iterable[Object]) -> None:
        for new in objects:
            self._set(type(new), new.key, new)

    def snapshot(self) -> Snapshot:
        self._table.update(self._hosts, self._changed)
        self._changed.clear()
        return Snapshot(
            nodes=self._table,
            pending=self._pending,
            daemon_sets=self._sorted(DaemonSet),
            budgets=self._sorted(Budget),
            cloud=self.cloud,
            vendors=self._vendors,
        )

    def _sorted(self, kind: type[K]) -> Sequence[K]:
        return [value for _, value in sorted(self.all(kind).items())]

    def _set(self, kind: Kind, key: str, new: Any) -> None:
        objects = self._objects[kind]
        old = objects.get(key)
        if old == new:
            return
        if new is None:
            del objects[key]
        else:
            objects[key] = new
        if kind is Pod:
            was_pending = old is not None and self._unindex(old)
            if new is not None and self._index(new) and not was_pending:
                self.arrivals += 1
        elif kind is Node:
            self._set_node(key, new)

    def _set_node(self, name: str, node: Node | None) -> None:
        self._changed.add(name)
        host = self._hosts.pop(name, None) or self._homeless.pop(name, None) or Host(Node(name))
        if node is not None:
            host.node = node
            self._hosts[name] = host
        elif host.pods:
            self._homeless[name] = host

    def _home(self, pod: Pod) -> str:
        """The node whose room the pod takes. An expendable one takes none, since it would be preempted."""
        if pod.finished or (pod.priority < self._cutoff and pod.role is Role.WORKLOAD):
            return ""
        return pod.node or pod.nominated

    def _index(self, pod: Pod) -> bool:
        if home := self._home(pod):
            if home not in self._hosts and home not in self._homeless:
                self._homeless[home] = Host(Node(home))
            (self._hosts.get(home) or self._homeless[home]).add(pod)
            self._changed.add(home)
        elif _waits(pod):
            self._pending.setdefault(pod.shape, {})[pod.key] = pod
            return True
        return False

    def _unindex(self, pod: Pod) -> bool:
        if home := self._home(pod):
            host = self._hosts.get(home) or self._homeless[home]
            host.remove(pod.key)
            if not host.pods:
                self._homeless.pop(home, None)
            self._changed.add(home)
        elif _waits(pod):
            del self._pending[pod.shape][pod.key]
            if not self._pending[pod.shape]:
                del self._pending[pod.shape]
            return True
        return False


def _waits(pod: Pod) -> bool:
    unbound = not (pod.node or pod.nominated or pod.finished)
    return unbound and pod.unschedulable and pod.deleted is None and pod.role is Role.WORKLOAD
