"""The cluster as last heard of, indexed as changes arrive, so that a quiet loop costs what changed."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, TypeVar

from trimtab.accelerators.vendors import Vendors
from trimtab.model.advice import Adviser, no_adviser
from trimtab.model.controls import Controls, Priorities
from trimtab.model.custom import PodTemplate
from trimtab.model.dra import DeviceClaim, DeviceClass, DeviceSlice, Matcher
from trimtab.model.group import Listing
from trimtab.model.node import Node
from trimtab.model.objects import (
    DEVICES,
    FEATURES,
    GANG_SIZES,
    KINDS,
    Budget,
    Change,
    DaemonSet,
    Drop,
    Kind,
    Namespace,
    Object,
    Put,
    Release,
    Replace,
)
from trimtab.model.pod import Owner, Pod, Role
from trimtab.model.policy import Policy
from trimtab.model.storage import AttachLimits, Attachment, StorageClass, StorageDriver, Volume, VolumeClaim
from trimtab.model.workload import Job, ReplicaSet, ReplicationController, StatefulSet, Workload
from trimtab.state.census import Census
from trimtab.state.devices import Devices
from trimtab.state.gangs import Gangs
from trimtab.state.host import Host
from trimtab.state.memo import Memo
from trimtab.state.owners import Owners
from trimtab.state.pending import Pending, likeness
from trimtab.state.profiled import profiled
from trimtab.state.snapshot import Snapshot
from trimtab.state.table import NodeTable
from trimtab.state.volumes import Volumes

K = TypeVar("K", bound=Object)
H = TypeVar("H", bound=Hashable)


class Store:
    def __init__(self, policy: Policy, vendors: Vendors, matches: Matcher) -> None:
        self._policy = policy
        self.vendors, self._matches = vendors, matches
        self._objects: dict[type, dict[str, Any]] = {kind: {} for kind in KINDS}
        self._unavailable: dict[Kind, str] = {}
        """For each kind that has been listed or cannot be: why not."""
        self._pending = Pending()
        self._volume_users: dict[str, dict[str, Pod]] = {}
        self._attachments: dict[str, dict[str, Attachment]] = {}
        self._disk_volumes: dict[str, dict[str, Volume]] = {}
        self._claim_users: dict[str, dict[str, Pod]] = {}
        self._replicas: dict[tuple[str, Owner], dict[str, Pod]] = {}
        self._members: dict[str, dict[str, Pod]] = {}
        self._consumers: dict[str, dict[str, Pod]] = {}
        self._release = Release()
        self._census = Census()
        self._hosts: dict[str, Host] = {}
        self._homeless: dict[str, Host] = {}
        """Pods can be heard of before their node, and after it."""
        self._changed: set[str] = set()
        self._table, self._memo = NodeTable(), Memo()
        self.cloud = Listing()
        self.adviser: Adviser = no_adviser
        self.arrivals = 0
        """How often a pod has become pending, or a node that waits to be let go has been heard of."""
        self.former_pods: dict[str, Pod | None] | None = None
        """Once a reader has put a dict here: each pod that has changed since, as it was then. None if it is new."""

    def all(self, kind: type[K]) -> dict[str, K]:
        return self._objects[kind]

    def host(self, name: str) -> Host | None:
        return self._hosts.get(name)

    @property
    def facts(self) -> list[Change]:
        """What another store must be told, before the objects, to be like this one."""
        return [*(Replace(kind, (), why) for kind, why in self._unavailable.items()), self._release]

    @property
    def controls(self) -> Controls:
        return next(iter(self.all(Controls).values()), Controls())

    @property
    def owners(self) -> Owners:
        kinds = DaemonSet, ReplicaSet, ReplicationController, StatefulSet, Job
        listed = {kind.__name__ for kind in kinds if self._unavailable.get(kind) == ""}
        gangs = Gangs(self._members, self._consumers, self._objects, self._unavailable)
        return Owners({kind.__name__: self._objects[kind] for kind in kinds}, listed, self._replicas, gangs)

    def apply(self, change: Change) -> None:
        match change:
            case Put(new):
                self._set(type(new), new.key, new)
            case Drop(kind, key):
                self._set(kind, key, None)
            case Release():
                self._release = change
            case Replace(kind, objects, unavailable):
                self._unavailable[kind] = unavailable
                for key in self._objects[kind].keys() - {new.key for new in objects}:
                    self._set(kind, key, None)
                self.put(objects)

    def put(self, objects: Iterable[Object]) -> None:
        for new in objects:
            self._set(type(new), new.key, new)

    def snapshot(self) -> Snapshot:
        self._table.update(self._hosts, self._changed)
        self._changed.clear()
        self._memo = Memo(self._memo)
        namespaces = {name: each.labels for name, each in self.all(Namespace).items()}
        self._census.refresh(None if self._unavailable.get(Namespace) else namespaces, self._release.minor)
        off = {feature: why for kind, feature in FEATURES.items() if (why := self._unavailable.get(kind))}
        off.pop(GANG_SIZES, None)  # Most clusters have no PodGroups, so this is said only once a gang is seen.
        if not self._policy.enable_dynamic_resource_allocation:
            off[DEVICES] = "--enable-dynamic-resource-allocation is false"
        return Snapshot(
            nodes=self._table,
            pending=self._pending,
            daemon_sets=self._sorted(DaemonSet),
            budgets=self._sorted(Budget),
            census=self._census,
            volumes=Volumes(
                claims=self.all(VolumeClaim),
                volumes=self.all(Volume),
                classes=self.all(StorageClass),
                drivers=self.all(StorageDriver),
                limits=self.all(AttachLimits),
                attachments=self._attachments,
                of_disk=self._disk_volumes,
                users=self._volume_users,
            ),
            devices=Devices(
                self.all(DeviceClaim), self.all(DeviceClass), self.all(DeviceSlice), self._claim_users, self._matches
            ),
            owners=self.owners,
            controls=self.controls,
            priorities=next(iter(self.all(Priorities).values()), None),
            off=off,
            profile=self._policy.scheduler_config_file,
            cloud=self.cloud,
            vendors=self.vendors.with_kind_labels(frozenset(group.accelerator_label for group in self.cloud.groups)),
            adviser=self.adviser,
            objects=self._objects,
            memo=self._memo,
        )

    def _sorted(self, kind: type[K]) -> Sequence[K]:
        return [value for _, value in sorted(self.all(kind).items())]

    def _set(self, kind: Kind, key: str, new: Any) -> None:
        objects = self._objects[kind]
        old = objects.get(key)
        if kind is Pod and new is not None:
            new = profiled(new, self._policy.scheduler_config_file)
        if old == new:
            return
        if kind is Pod and self.former_pods is not None:
            self.former_pods.setdefault(key, old)
        if new is None:
            del objects[key]
        else:
            objects[key] = new
        if kind is Pod:
            self._set_pod(old, new)
        elif kind is Node:
            self._set_node(key, new)
        else:
            for each, sign in ((old, -1), (new, 1)):
                if isinstance(each, DaemonSet | PodTemplate):
                    self._census.note(each.pod.shape.constraints, sign)
                elif isinstance(each, Workload) and each.template:
                    self._census.note(each.template.shape.constraints, sign)
                elif isinstance(each, Attachment):
                    _file(self._attachments, each.node, each, sign)
                elif isinstance(each, Volume) and each.disk:
                    _file(self._disk_volumes, each.disk.handle, each, sign)

    def _set_pod(self, old: Pod | None, new: Pod | None) -> None:
        if old is not None:
            self._index(old, -1)
        if new is not None:
            self._index(new, 1)
            if not new.node and self._waits(new) and not (old is not None and self._waits(old)):
                self.arrivals += 1

    def _set_node(self, name: str, node: Node | None) -> None:
        self._changed.add(name)
        host = self._hosts.pop(name, None) or self._homeless.pop(name, None) or Host(Node(name))
        if node is not None:
            host.node = node
            self.arrivals += node.held
            self._hosts[name] = host
        elif host.has_pods:
            self._homeless[name] = host

    def _index(self, pod: Pod, sign: int) -> None:
        """Enter the pod (1) in every index, or take it out (-1)."""
        if pod.gang:
            _file(self._members, pod.gang.key, pod, sign)
        if pod.consumes and self._policy.enable_provisioning_requests:
            _file(self._consumers, pod.consumes, pod, sign)
        if pod.finished:
            return
        self._census.note(pod.shape.constraints, sign)
        if pod.volumes:
            for key in {pod.volume_claim(ref) for ref in pod.volumes}:
                _file(self._volume_users, key, pod, sign)
        if pod.claims:
            for key in {f"{pod.namespace}/{ref.claim}" for ref in pod.claims}:
                _file(self._claim_users, key, pod, sign)
        by_owner = self._policy.enable_proactive_scaleup or self._policy.capacity_buffer_controller_enabled
        if by_owner and pod.owner and pod.deleted is None and self._is_ours(pod):
            _file(self._replicas, (pod.namespace, pod.owner), pod, sign)
        if home := pod.node or pod.nominated:
            self._house(pod, home, sign)
        elif self._waits(pod):
            _file(self._pending, pod.shape, pod, sign)
            _file(self._pending.by_likeness, likeness(pod), pod, sign)

    def _is_ours(self, pod: Pod) -> bool:
        allowed = self._policy.allowed_scheduler_names
        return pod.role is Role.WORKLOAD and (not allowed or pod.scheduler in allowed)

    def _waits(self, pod: Pod) -> bool:
        refused = pod.unschedulable or (pod.untried and pod.scheduler in self._policy.bypassed_scheduler_names)
        return (
            refused and not (pod.node or pod.nominated or pod.finished) and pod.deleted is None and self._is_ours(pod)
        )

    def _house(self, pod: Pod, home: str, sign: int) -> None:
        self._changed.add(home)
        host = self._hosts.get(home) or self._homeless.get(home) or self._homeless.setdefault(home, Host(Node(home)))
        expendable = pod.shape.priority < self._policy.expendable_pods_priority_cutoff and pod.role is Role.WORKLOAD
        if expendable or not pod.node:
            aside = host.expendable if expendable else host.nominated
            if sign > 0:
                aside[pod.key] = pod
            else:
                del aside[pod.key]
        else:
            self._census.house(pod, sign)
            if sign > 0:
                host.add(pod)
            else:
                host.remove(pod.key)
        if sign < 0 and not host.has_pods:
            self._homeless.pop(home, None)


def _file(index: dict[H, dict[str, K]], under: H, value: K, sign: int) -> None:
    if sign > 0:
        index.setdefault(under, {})[value.key] = value
    else:
        del index[under][value.key]
        if not index[under]:
            del index[under]
