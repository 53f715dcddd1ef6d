"""The kinds of Kubernetes object that trimtab follows, and how changes to them are reported."""

from collections.abc import Sequence
from typing import get_args

from msgspec import Struct

from trimtab.model.controls import Controls, Priorities
from trimtab.model.custom import PodTemplate
from trimtab.model.dra import DeviceClaim, DeviceClass, DeviceSlice
from trimtab.model.frozen import NO_LABELS, Labels
from trimtab.model.gang import CoschedulingGroup, ProvisioningRequest, VolcanoGroup
from trimtab.model.headroom import Buffer, CapacityQuota, ResourceQuota
from trimtab.model.node import Node
from trimtab.model.pod import Pod
from trimtab.model.selector import Selector, selects
from trimtab.model.storage import AttachLimits, Attachment, StorageClass, StorageDriver, Volume, VolumeClaim
from trimtab.model.workload import Deployment, Job, ReplicaSet, ReplicationController, StatefulSet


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


class Namespace(Struct, frozen=True):
    key: str
    labels: Labels = NO_LABELS


Object = (
    Pod
    | Node
    | DaemonSet
    | Budget
    | Namespace
    | VolumeClaim
    | Volume
    | StorageClass
    | StorageDriver
    | AttachLimits
    | Attachment
    | DeviceClaim
    | DeviceClass
    | DeviceSlice
    | ReplicaSet
    | ReplicationController
    | StatefulSet
    | Job
    | Deployment
    | PodTemplate
    | Buffer
    | CapacityQuota
    | ResourceQuota
    | VolcanoGroup
    | CoschedulingGroup
    | ProvisioningRequest
    | Controls
    | Priorities
)
Kind = type[Object]
KINDS: tuple[Kind, ...] = get_args(Object)

NAMESPACES, VOLUMES, ATTACH_LIMITS, DEVICES = "namespace selectors", "volume claims", "attach limits", "resource claims"
GANG_SIZES = "the sizes of gangs"
FEATURES: dict[Kind, str] = {
    Namespace: NAMESPACES,
    **dict.fromkeys((VolumeClaim, Volume, StorageClass, StorageDriver), VOLUMES),
    **dict.fromkeys((AttachLimits, Attachment), ATTACH_LIMITS),
    **dict.fromkeys((DeviceClaim, DeviceClass, DeviceSlice), DEVICES),
    **dict.fromkeys((ReplicaSet, ReplicationController, StatefulSet, Job), "checks on pods' controllers"),
    PodTemplate: "pod templates",
    Deployment: "buffers for Deployments",
    Buffer: "CapacityBuffers",
    CapacityQuota: "CapacityQuotas",
    ResourceQuota: "ResourceQuotas for buffers",
    **dict.fromkeys((VolcanoGroup, CoschedulingGroup), GANG_SIZES),
    ProvisioningRequest: "ProvisioningRequests",
    Controls: "pause and forget",
    Priorities: "priorities",
}
"""The kinds that trimtab can do without, and what goes with each."""


class Put(Struct, frozen=True, gc=False):
    object: Object


class Drop(Struct, frozen=True, gc=False):
    kind: Kind
    key: str


class Replace(Struct, frozen=True):
    """A whole listing: whatever it lacks is gone."""

    kind: Kind
    objects: Sequence[Object]
    unavailable: str = ""
    """Why the kind cannot be listed at all."""


class Release(Struct, frozen=True):
    """The control plane's minor version, or 0 if it is not known."""

    minor: int = 0


Change = Put | Drop | Replace | Release
