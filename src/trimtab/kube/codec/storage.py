"""Claims, volumes, classes and CSI objects, from the wire to the model."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from trimtab.kube.codec import storage_wire, wire
from trimtab.kube.codec.selectors import label_selector, node_terms
from trimtab.model.frozen import FrozenMap, intern
from trimtab.model.node import OLDER_LABELS, REGION, ZONE
from trimtab.model.quantity import parse_amount
from trimtab.model.selector import NAME_FIELD, NOTHING, Requirement
from trimtab.model.storage import (
    AttachLimits,
    Attachment,
    Disk,
    StorageClass,
    StorageDriver,
    Terms,
    Volume,
    VolumeClaim,
)

_CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class"
_IN_TREE_EBS, _EBS_DRIVER, _EBS_ZONE = "kubernetes.io/aws-ebs", "ebs.csi.aws.com", "topology.ebs.csi.aws.com/zone"
_PLACE_LABELS = {ZONE: None, REGION: None, OLDER_LABELS[ZONE]: ZONE, OLDER_LABELS[REGION]: REGION}
"""Each with the newer label that may stand in for it on a node."""


def decode_claim(claim: wire.Claim) -> VolumeClaim:
    meta, spec = claim.metadata, claim.spec
    lost = claim.status is not None and claim.status.phase == "Lost"
    return VolumeClaim(
        key=meta.key,
        uid=meta.uid,
        volume=spec.volume_name,
        bound=bool(spec.volume_name) and "pv.kubernetes.io/bind-completed" in meta.annotations,
        storage_class=meta.annotations.get(_CLASS_ANNOTATION, spec.storage_class_name or ""),
        size=parse_amount("storage", spec.resources.requests.get("storage", 0)),
        modes=intern(tuple(spec.access_modes)),
        block=spec.volume_mode == "Block",
        attributes_class=spec.volume_attributes_class_name,
        selector=label_selector(spec.selector) if spec.selector else (),
        selected_node=meta.annotations.get("volume.kubernetes.io/selected-node", ""),
        owner_uid=next((owner.uid for owner in meta.owner_references if owner.controller), ""),
        trouble="has lost its volume" if lost else "is being deleted" if meta.deletion_timestamp else "",
    )


def inline_disk(source: wire.ElasticBlockStore) -> Disk:
    return Disk(_EBS_DRIVER, source.volume_id.rpartition("/")[2])


def decode_volume(volume: storage_wire.PersistentVolume) -> Volume:
    meta, spec = volume.metadata, volume.spec
    disk = Disk(spec.csi.driver, spec.csi.volume_handle) if spec.csi else None
    # A volume is matched against a node's labels alone.
    terms = tuple(tuple(t for t in term if t.key != NAME_FIELD) for term in node_terms(spec.node_affinity.required))
    return Volume(
        key=meta.name,
        terms=intern(terms),
        zones=intern(tuple(_zones(meta.labels))),
        disk=inline_disk(spec.aws_elastic_block_store) if spec.aws_elastic_block_store else disk,
        translated=_translated(terms, meta.labels) if spec.aws_elastic_block_store else None,
        storage_class=meta.annotations.get(_CLASS_ANNOTATION, spec.storage_class_name),
        size=parse_amount("storage", spec.capacity.get("storage", 0)),
        modes=intern(tuple(spec.access_modes)),
        block=spec.volume_mode == "Block",
        attributes_class=spec.volume_attributes_class_name,
        labels=intern(FrozenMap(meta.labels)),
        available=volume.status is None or volume.status.phase == "Available",
        deleted=meta.deletion_timestamp is not None,
        claim=f"{spec.claim_ref.namespace}/{spec.claim_ref.name}" if spec.claim_ref else "",
        claim_uid=spec.claim_ref.uid if spec.claim_ref else "",
    )


def _translated(terms: Terms, labels: Mapping[str, str]) -> Terms:
    keys, older = {test.key for term in terms for test in term}, OLDER_LABELS[ZONE]
    zone = next((key for where in (keys, labels) for key in (ZONE, older) if key in where), ZONE)
    renamed = {zone: _EBS_ZONE} | ({OLDER_LABELS[REGION]: REGION} if zone == older else {})
    terms = tuple(tuple(replace(test, key=renamed.get(test.key, test.key)) for test in term) for term in terms)
    if zone in keys or zone not in labels:
        return terms
    return tuple((*term, Requirement(_EBS_ZONE, "In", tuple(labels[zone].split("__")))) for term in terms or ((),))


def _zones(labels: Mapping[str, str]) -> Iterator[Terms]:
    """A node with none of these labels is taken to be in every zone."""
    nowhere = tuple(Requirement(key, "DoesNotExist") for key in _PLACE_LABELS)
    for key, newer in _PLACE_LABELS.items():
        if all(places := tuple(labels.get(key, "").split("__"))):
            standing_in = [(Requirement(key, "DoesNotExist"), Requirement(newer, "In", places))] if newer else []
            yield (Requirement(key, "In", places),), *standing_in, nowhere


def decode_class(kind: storage_wire.StorageClass) -> StorageClass:
    drivers = {"kubernetes.io/no-provisioner": "", _IN_TREE_EBS: _EBS_DRIVER}
    return StorageClass(
        key=kind.metadata.name,
        driver=drivers.get(kind.provisioner, kind.provisioner),
        waits_for_pod=kind.volume_binding_mode == "WaitForFirstConsumer",
        topologies=tuple(
            tuple(Requirement(each.key, "In", tuple(each.values)) for each in term.match_label_expressions) or NOTHING
            for term in kind.allowed_topologies
        ),
        default=kind.metadata.annotations.get("storageclass.kubernetes.io/is-default-class") == "true",
    )


def decode_driver(driver: storage_wire.CsiDriver) -> StorageDriver:
    return StorageDriver(driver.metadata.name, driver.spec.storage_capacity)


def decode_limits(node: storage_wire.CsiNode) -> AttachLimits:
    limits = {
        each.name: each.allocatable.count for each in node.spec.drivers or () if each.allocatable.count is not None
    }
    migrated = node.metadata.annotations.get("storage.alpha.kubernetes.io/migrated-plugins", "").split(",")
    return AttachLimits(node.metadata.name, intern(FrozenMap(limits)), _IN_TREE_EBS in migrated)


def decode_attachment(attachment: storage_wire.VolumeAttachment) -> Attachment:
    spec = attachment.spec
    return Attachment(attachment.metadata.name, spec.node_name, spec.attacher, spec.source.persistent_volume_name)
