"""The fields of Cluster API's objects that trimtab reads, in one shape for v1beta1 and v1beta2."""

from typing import TypeVar

import msgspec
from msgspec import Struct, field

from trimtab.kube.codec.nesting import decode_json
from trimtab.kube.codec.wire import Described, LabelSelector, Metadata, Wire
from trimtab.model.quantity import Quantity
from trimtab.model.taint import Taint

DEPLOYMENT, SET, POOL, MACHINE = "MachineDeployment", "MachineSet", "MachinePool", "Machine"
GROUP_KINDS = (DEPLOYMENT, SET, POOL)


class Object(Described):
    kind: str = ""
    fault: str = ""
    """Why only its metadata could be read."""

    @property
    def id(self) -> str:
        return f"{self.kind}/{self.metadata.key}"

    @property
    def owner(self) -> str:
        """The id of the group that it belongs to, or of its control plane, if it says."""
        owners = (each for each in self.metadata.owner_references if each.controller or each.kind in GROUP_KINDS)
        return next((f"{each.kind}/{self.metadata.namespace}/{each.name}" for each in owners), "")


T = TypeVar("T", bound=Object)


def decode(raw: bytes | msgspec.Raw, shape: type[T]) -> T:
    try:
        return decode_json(raw, shape)
    except msgspec.ValidationError as error:
        bare = decode_json(raw, Object)
        return shape(bare.metadata, bare.kind, f"{bare.kind} {bare.metadata.name} cannot be read ({error})")


class Reference(Struct, frozen=True, rename="camel"):
    kind: str = ""
    name: str = ""
    api_version: str = ""
    api_group: str = ""
    """v1beta2 has this in place of `api_version`."""


class Bootstrap(Wire):
    config_ref: Reference = Reference()


class MachineSpec(Wire):
    cluster_name: str = ""
    provider_id: str | None = field(default=None, name="providerID")
    version: str | None = None
    infrastructure_ref: Reference = Reference()
    bootstrap: Bootstrap = field(default_factory=Bootstrap)
    taints: list[Taint] = []


class Failure(Wire):
    failure_reason: str | None = None
    failure_message: str | None = None


class Deprecated(Wire):
    v1beta1: Failure | None = None


class MachineStatus(Failure):
    phase: str = ""
    node_ref: Reference | None = None
    deprecated: Deprecated | None = None

    @property
    def failure(self) -> Failure | None:
        """v1beta2 has no phase Failed, and keeps the old fields under `deprecated`."""
        found = self.deprecated.v1beta1 if self.deprecated else None
        if self.phase == "Failed":
            found = self
        return found if found and found.failure_message else None


class Machine(Object):
    spec: MachineSpec = field(default_factory=MachineSpec)
    status: MachineStatus = field(default_factory=MachineStatus)


class MachineTemplate(Wire):
    metadata: Metadata = field(default_factory=Metadata)
    spec: MachineSpec = field(default_factory=MachineSpec)


class ScalableSpec(Wire):
    cluster_name: str = ""
    replicas: int | None = None
    selector: LabelSelector = field(default_factory=LabelSelector)
    template: MachineTemplate = field(default_factory=MachineTemplate)
    provider_ids: list[str] = field(default=[], name="providerIDList")


class Scalable(Object):
    """A group, of any of the three kinds."""

    spec: ScalableSpec = field(default_factory=ScalableSpec)


class NodeInfo(Wire):
    architecture: str = ""
    operating_system: str = ""


class InfrastructureStatus(Wire):
    capacity: dict[str, Quantity] = {}
    node_info: NodeInfo = field(default_factory=NodeInfo)


class Infrastructure(Object):
    """A machine template of some infrastructure provider's."""

    status: InfrastructureStatus = field(default_factory=InfrastructureStatus)
