"""Persistent storage, as far as it decides where a pod can run."""

from msgspec import Struct

from trimtab.model.frozen import NO_LABELS, FrozenMap, Labels
from trimtab.model.selector import Selector
from trimtab.model.topology import Uses

Terms = tuple[Selector, ...]
"""A node must meet one of them, if there are any."""


class Disk(Struct, frozen=True, order=True):
    """Something that takes one of a node's attachments."""

    driver: str
    handle: str

    @property
    def mark(self) -> Uses:
        """What a pod that names the disk itself leaves on its node."""
        return Uses(f"disk {self.handle}")


class VolumeClaim(Struct, frozen=True, cache_hash=True):
    key: str
    uid: str = ""
    volume: str = ""
    bound: bool = False
    storage_class: str = ""
    size: int = 0
    modes: tuple[str, ...] = ()
    block: bool = False
    attributes_class: str = ""
    selector: Selector = ()
    selected_node: str = ""
    owner_uid: str = ""
    trouble: str = ""
    """Why no pod can use it."""
    assumed: bool = False
    """It has not been through a server, so whatever is not known of it is taken to work out."""


class Volume(Struct, frozen=True, cache_hash=True):
    key: str
    terms: Terms = ()
    zones: tuple[Terms, ...] = ()
    """What its zone and region labels ask of a node."""
    disk: Disk | None = None
    translated: Terms | None = None
    """For a volume of an in-tree plugin: its terms in the labels of the CSI driver that replaces that."""
    storage_class: str = ""
    size: int = 0
    modes: tuple[str, ...] = ()
    block: bool = False
    attributes_class: str = ""
    labels: Labels = NO_LABELS
    available: bool = False
    deleted: bool = False
    claim: str = ""
    claim_uid: str = ""


class StorageClass(Struct, frozen=True):
    key: str
    driver: str = ""
    """Empty if it provisions nothing."""
    waits_for_pod: bool = False
    topologies: Terms = ()
    default: bool = False


class StorageDriver(Struct, frozen=True):
    key: str
    tracks_capacity: bool = False


class AttachLimits(Struct, frozen=True):
    """A CSINode."""

    key: str
    limits: FrozenMap[int] = FrozenMap()
    migrated: bool = False


class Attachment(Struct, frozen=True):
    key: str
    node: str = ""
    driver: str = ""
    volume: str = ""


class VolumeRef(Struct, frozen=True):
    name: str
    ephemeral: bool = False
    """Then `name` is the volume's, and the claim is named after the pod."""
    template: VolumeClaim | None = None


class Unbound(Struct, frozen=True, cache_hash=True):
    """A claim that waits for its pod's node."""

    volumes: tuple[Volume, ...]
    """Free ones that would do, the smallest first."""
    provisioned: Terms
    """Where one can be made instead."""
    shared: str = ""
    """Its name, if other pods wait for it too and its volume will be in one zone."""


class Storage(Struct, frozen=True, cache_hash=True):
    """What a pod's volumes come to. It names none that is the pod's alone, so that replicas share a shape."""

    trouble: str = ""
    affinity: tuple[Terms, ...] = ()
    zones: tuple[Terms, ...] = ()
    in_tree: tuple[tuple[Terms, Terms], ...] = ()
    """Node affinity before and after migration."""
    unbound: tuple[Unbound, ...] = ()
    exclusive: tuple[str, ...] = ()
    """ReadWriteOncePod claims that other pods name too."""
    disks: tuple[Disk, ...] = ()
    """The handle is empty where no other pod has the disk."""
