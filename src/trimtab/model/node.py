"""A node: one that exists, or what a group's next one is expected to be."""

from msgspec import Struct

from trimtab.model.frozen import NO_LABELS, NO_RESOURCES, FrozenMap, Labels, Resources
from trimtab.model.taint import CANDIDATE_TAINT, REMOVAL_TAINT, Taint

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
ARCH = "kubernetes.io/arch"
OS = "kubernetes.io/os"

OLDER_LABELS = {
    ZONE: "failure-domain.beta.kubernetes.io/zone",
    REGION: "failure-domain.beta.kubernetes.io/region",
    INSTANCE_TYPE: "beta.kubernetes.io/instance-type",
    ARCH: "beta.kubernetes.io/arch",
    OS: "beta.kubernetes.io/os",
}
"""Deprecated twins that nodes still carry."""

NEW_NODE = "(a new node)"
"""The name of a node not yet bought. It is no valid name or label value, so no selector can pick it."""

Possible = tuple[str | None, ...]
"""The values that a label may turn out to have; None stands for no label."""


class Node(Struct, frozen=True, gc=False):
    key: str
    """The node's name."""
    allocatable: Resources = NO_RESOURCES
    capacity: Resources = NO_RESOURCES
    labels: Labels = NO_LABELS
    uncertain: FrozenMap[Possible] = FrozenMap()
    """For a node not yet bought: labels that depend on which type or zone the cloud picks."""
    taints: tuple[Taint, ...] = ()
    uid: str = ""
    provider_id: str = ""
    created: float = 0
    ready: bool = True
    ready_since: float = 0
    cordoned: bool = False
    deleted: bool = False
    held: bool = False
    """It has the steering taint. That is not among its taints, since it comes off before any pod is due there."""
    foreign: bool = False
    """Said to be no instance of this cloud, so that its health is none of our business."""
    suspended: bool = False
    scale_down_disabled: bool = False
    do_not_disrupt: bool = False
    deletion_delayed: bool = False
    """Some controller has asked for time before the instance ends."""
    fault: str = ""
    """Why the object could not be read. Such a node is neither used nor removed."""

    @property
    def marked_for_removal(self) -> bool:
        return any(taint.key == REMOVAL_TAINT for taint in self.taints)

    @property
    def candidate_taint(self) -> Taint | None:
        return next((taint for taint in self.taints if taint.key == CANDIDATE_TAINT), None)

    def possible(self, label: str) -> Possible:
        return self.uncertain.get(label) or (self.labels.get(label),)
