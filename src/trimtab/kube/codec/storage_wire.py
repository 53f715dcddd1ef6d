"""The fields of storage objects that trimtab reads. A claim's are in `wire`, since pods hold templates of them."""

from typing import Annotated

from msgspec import Meta, field

from trimtab.kube.codec.wire import Described, ElasticBlockStore, NodeSelector, Phased, Wire
from trimtab.model.quantity import Quantity


class Csi(Wire):
    driver: str = ""
    volume_handle: str = ""


class ClaimReference(Wire):
    namespace: str = ""
    name: str = ""
    uid: str = ""


class VolumeAffinity(Wire):
    required: NodeSelector | None = None


class VolumeSpec(Wire):
    capacity: dict[str, Quantity] = {}
    access_modes: list[str] = []
    storage_class_name: str = ""
    volume_attributes_class_name: str = ""
    volume_mode: str = ""
    claim_ref: ClaimReference | None = None
    node_affinity: VolumeAffinity = field(default_factory=VolumeAffinity)
    csi: Csi | None = None
    aws_elastic_block_store: ElasticBlockStore | None = None


class PersistentVolume(Described):
    spec: VolumeSpec = field(default_factory=VolumeSpec)
    status: Phased | None = None


class TopologyExpression(Wire):
    key: str
    values: list[str] = []


class TopologyTerm(Wire):
    match_label_expressions: list[TopologyExpression] = []


class StorageClass(Described):
    provisioner: str = ""
    volume_binding_mode: str = ""
    allowed_topologies: list[TopologyTerm] = []


class DriverSpec(Wire):
    storage_capacity: bool = False


class CsiDriver(Described):
    spec: DriverSpec = field(default_factory=DriverSpec)


class Allocatable(Wire):
    count: Annotated[int, Meta(ge=0, lt=1 << 31)] | None = None


class NodeDriver(Wire):
    name: str
    allocatable: Allocatable = field(default_factory=Allocatable)


class CsiNodeSpec(Wire):
    drivers: list[NodeDriver] | None = None


class CsiNode(Described):
    spec: CsiNodeSpec = field(default_factory=CsiNodeSpec)


class AttachmentSource(Wire):
    persistent_volume_name: str = ""


class AttachmentSpec(Wire):
    attacher: str = ""
    node_name: str = ""
    source: AttachmentSource = field(default_factory=AttachmentSource)


class VolumeAttachment(Described):
    spec: AttachmentSpec = field(default_factory=AttachmentSpec)
