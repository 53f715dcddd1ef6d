"""Everything that a decision rests on. It shares the store's data, so it is valid for one step only."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from msgspec.structs import replace

from trimtab.accelerators.vendors import Vendors
from trimtab.model.advice import Adviser
from trimtab.model.controls import Controls, Priorities
from trimtab.model.dra import Unevaluable
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Listing
from trimtab.model.objects import DEVICES, NAMESPACES, VOLUMES, Budget, DaemonSet, Object
from trimtab.model.pod import Pod, Shape
from trimtab.model.profile import Profile
from trimtab.state.census import Census
from trimtab.state.devices import Devices
from trimtab.state.host import Host
from trimtab.state.memo import Memo
from trimtab.state.owners import Owners
from trimtab.state.table import NodeTable
from trimtab.state.volumes import Volumes

K = TypeVar("K", bound=Object)


@dataclass(frozen=True, slots=True)
class Snapshot:
    nodes: NodeTable
    pending: Mapping[Shape, Mapping[str, Pod]]
    """In no fixed order, and by the part of their shape that pods state themselves."""
    daemon_sets: Sequence[DaemonSet]
    budgets: Sequence[Budget]
    census: Census
    volumes: Volumes
    devices: Devices
    owners: Owners
    controls: Controls
    priorities: Priorities | None
    profile: Profile
    off: Mapping[str, str]
    """Features whose objects cannot be read, and why."""
    cloud: Listing
    vendors: Vendors
    adviser: Adviser
    objects: Mapping[type, Mapping[str, Any]]
    memo: Memo
    _shapes: dict[tuple[object, ...], Shape] = field(default_factory=dict)

    def all(self, kind: type[K]) -> Mapping[str, K]:
        """By key, in no fixed order."""
        return self.objects[kind]

    def hardware(self, hosts: list[Host]) -> object:
        """For a memo: it is the same for as long as these nodes and their devices are, whatever their pods do."""
        slices = self.devices.by_node
        return hosts, [host.node for host in hosts], slices and [slices.get(h.node.key) for h in hosts], self.vendors

    def shape_of(self, pod: Pod) -> Shape:
        """All that the scheduler would go by. For a pod that has a node, that is of its replacement."""
        shape, matched = pod.shape, self.census.matched_by(pod)
        if self.profile.ignored_resources or self.profile.ignored_resource_groups:
            counted = {name: amount for name, amount in shape.demand.items() if not self.profile.ignores(name)}
            shape = replace(shape, demand=FrozenMap(counted))
        mounts = pod.volumes or shape.constraints.disks
        if not (matched or mounts or pod.claims or self.off):
            return shape
        try:
            self._require_features(pod)
            storage = self.volumes.resolve(pod) if mounts else None
            claims = self.devices.resolve(pod, moving=bool(pod.node)) if pod.claims else None
        except Unevaluable as error:
            return replace(shape, constraints=replace(shape.constraints, unknown=str(error)))
        key = shape, matched, storage, claims
        if (resolved := self._shapes.get(key)) is None:
            repelled_by = self.census.repelling(matched)
            resolved = replace(shape, matched=matched, repelled_by=repelled_by, storage=storage, claims=claims)
            self._shapes[key] = resolved
        return resolved

    def _require_features(self, pod: Pod) -> None:
        for feature in self.off:
            if (
                (feature == VOLUMES and pod.volumes)
                or (feature == DEVICES and pod.claims)
                or (feature == NAMESPACES and any(t.pods.reads_namespaces for t in pod.shape.constraints.terms))
            ):
                raise Unevaluable(f"{feature}, whose objects it cannot read")
