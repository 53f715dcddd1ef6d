"""Why a pod is not placed, or a node not removed. A refusal is a value; its text is built when read."""

from enum import Enum

from msgspec import Struct

from trimtab.model.duration import format_duration
from trimtab.model.quantity import format_amount


class Why(Enum):
    """A public code, and the message that goes with it."""

    SHORTFALL = "InsufficientResource", "needs {} {}, a node offers {}"
    SELECTOR = "NodeSelectorMismatch", "selects {}, but {}"
    AFFINITY = "NodeAffinityMismatch", "requires {}, but {}"
    TAINT = "UntoleratedTaint", "does not tolerate {}"
    CORDONED = "NodeCordoned", "the node is cordoned"
    PORT = "HostPortInUse", "needs host port {}, which is taken"
    NO_TOPOLOGY = "TopologyLabelMissing", "is placed by {}, but {}"
    NOT_ATTRACTED = "PodAffinityMismatch", "must share its {} with pods that are not there"
    REPELS = "PodAntiAffinity", "must not share its {} with a pod that is there"
    REPELLED = "ExistingPodAntiAffinity", "a pod that is there will not share its {} with it"
    SKEW = "TopologySpread", "would spread unevenly over {}, past a skew of {}"
    CLAIM_STATE = "ClaimNotReady", "{}"
    VOLUME_AFFINITY = "VolumeNodeAffinity", "its volume requires {}, but {}"
    VOLUME_ZONE = "VolumeZoneMismatch", "its volume is in {}, but {}"
    NO_VOLUME = "NoVolumeAvailable", "no volume for its claim is free there, or can be made there"
    VOLUME_IN_USE = "VolumeInUse", "another pod has its {}"
    ATTACH_LIMIT = "VolumeAttachLimit", "its volumes would take a node past its limit for {}"
    DEVICES_ELSEWHERE = "DevicesUnavailable", "its claim has devices on another node"
    NO_DEVICES = "DevicesUnavailable", "a node has no free devices that meet its claims"
    NOMINATED = "NominatedPod", "the room is held for {}"
    UNKNOWN_CONSTRAINT = "UnsupportedConstraint", "trimtab cannot evaluate {}"
    GROUP_AT_MAX = "MaxSizeReached", "the group is at its maximum size, {}"
    CLUSTER_AT_MAX = "MaxNodesTotalReached", "the cluster is at --max-nodes-total={}"
    OVER_TOTAL = "ResourceLimitReached", "another node would take the cluster past {2} {1} ({0})"
    OVER_QUOTA = "ResourceLimitReached", "another node would take {0} past {2} {1}"
    NEXT_LOOP = "MaxNodesPerScaleUp", "this loop has used up --max-nodes-per-scaleup={}"
    GROUP_UNHEALTHY = "GroupUnhealthy", "{} of the group's {} nodes are unready"
    GROUP_HELD = "GroupUnavailable", "{}"
    SHORTAGE = "Backoff", "the cloud is short of {}, so the group is passed over for another {}"
    BACKED_OFF = "Backoff", "the group is backing off for another {}: {}"
    STILLBORN = "Backoff", "the group has {} nodes that never came to work"
    UNHELPFUL = "NewNodeDidNotHelp", "{} joined while the pod waited, and would not take it: {}"
    NO_GAIN = "NewNodeDidNotHelp", "a new node would not let more of these pods run"
    TOO_YOUNG = "PodTooYoung", "the pod is younger than its scale-up delay, {}"
    EXPENDABLE = "Expendable", "its priority is below --expendable-pods-priority-cutoff={}"
    REJECTED = "RejectedByExpander", "the gRPC expander rejected every option"
    NO_GROUPS = "NoNodeGroups", "there is no node group to grow"

    GANG_SHORT = "GangDoesNotFit", "{} needs {} pods placed together{}, and there is room for {}"
    GANG_EXTRA = "GangDoesNotFit", "{} starts with its minimum, since there is no room for all its pods"
    GANG_INCOMPLETE = "GangIncomplete", "{} needs {} pods, and has {}"
    GANG_WAITS = "GangIncomplete", "{} cannot start without {}"
    GANG_HOLDING = "GangForming", "{} has only some of its nodes, which are held for another {}"
    GANG_ROOM = "GangForming", "it is held for {}"
    GANG_LET_DOWN = "Backoff", "the group has just failed to launch all the nodes of {}"
    SPANS_ZONES = "GroupSpansZones", "the gang needs one zone, and the group is not confined to one"
    CONSUMES = "ConsumesProvisioningRequest", "it waits for the room of ProvisioningRequest {}"

    PAUSED = "Paused", "scale-{} is paused{}"
    CLUSTER_UNHEALTHY = "ClusterUnhealthy", "{} of the cluster's {} nodes are unready"
    NO_READY_NODE = "ClusterUnhealthy", "no node is ready, and --scale-up-from-zero is false"

    UNMANAGED = "NotAutoscaled", "it is in no managed node group"
    UNREADABLE = "Unreadable", "{}"
    SCALE_DOWN_OFF = "ScaleDownDisabled", "--scale-down-enabled is false"
    UNREADY_OFF = "ScaleDownUnreadyDisabled", "it is unready, and --scale-down-unready-enabled is false"
    ANNOTATED = "ScaleDownDisabledAnnotation", "it is annotated scale-down-disabled"
    STARTING = "Starting", "it is still starting: {}"
    LEAVING = "BeingRemoved", "it is already being removed"
    BUSY = "NotUnderutilized", "{:.0%} of its {} is requested, above the threshold of {:.0%}"
    HOLDS_DEVICES = "DevicesInUse", "{} holds accelerators that the node no longer advertises"
    GROUP_AT_MIN = "MinSizeReached", "group {} would go below its minimum size, {}"
    UNDER_TOTAL = "MinimalResourceLimitExceeded", "the cluster would go below {2} {1} ({0})"
    AWAITED = "NeededByPendingPod", "{} is about to be scheduled on it"
    SPARE = "NeededByBuffer", "CapacityBuffer {} would lose spare room"
    DESTINATION = "ReceivesMovedPods", "it takes pods from {}"
    REPLACING = "AwaitingReplacement", "it is to be replaced, once there is a node for {}"
    DISRUPTED = "ConsolidationBudget", "it is to be replaced, but only {} nodes may be out at once"
    TIED = "TiedByAffinity", "{} is tied by pod affinity to a pod that is being placed or moved"
    NO_PLACE = "NoPlaceToMovePods", "{} fits on no other node"
    IMMOVABLE = "UnsupportedConstraint", "{} stays, since trimtab cannot evaluate {}"
    NOT_SAFE = "NotSafeToEvict", "{} is annotated as not safe to evict"
    IN_GANG = "GangMember", "{} is part of the gang {}"
    NO_CONTROLLER = "NoController", "{} has no controller to recreate it"
    CONTROLLER_GONE = "NoController", "{} belongs to {} {}, which no longer exists"
    FEW_REPLICAS = "MinReplicasReached", "{} has fewer replicas than --min-replica-count={}"
    COMPLETING = "BlockedByOnCompletionPod", "it is unneeded, but {} must run to completion"
    CUSTOM_CONTROLLER = "CustomController", "{} belongs to a {}, which may not recreate it"
    SYSTEM_POD = "SystemPod", "{} is a young kube-system pod with no disruption budget"
    LOCAL_STORAGE = "LocalStorage", "{} keeps data in its volume {}"
    RETURNS = "ToleratesRemoval", "{} tolerates every taint, so its replacement could come straight back"
    BUDGET = "DisruptionBudget", "{} allows {} disruptions"
    BUDGET_SPENT = "DisruptionBudget", "{} allows {}, and this removal would make it {}"
    BUDGETS_OVERLAP = "DisruptionBudget", "{} is under both {} and {}, so its eviction would be refused"
    WAITING = "NotUnneededLongEnough", "it is unneeded, and due for removal in {}"
    UNREADY_WAITING = "NotUnreadyLongEnough", "it is unready and unneeded, and due for removal in {}"
    COOLDOWN = "Cooldown", "removals pause for another {} after {}"

    __hash__ = object.__hash__  # Enum's own is written in Python, and a plan can hold a reason for each pod and group.

    @property
    def code(self) -> str:
        return self.value[0]

    def __call__(self, *facts: object) -> "Reason":
        return Reason(self, facts)


class Reason(Struct, frozen=True):
    why: Why
    facts: tuple[object, ...]

    def __str__(self) -> str:
        return self.why.value[1].format(*self.facts)


class Amount(Struct, frozen=True):
    resource: str
    value: int

    def __str__(self) -> str:
        return format_amount(self.resource, self.value)


class Span(Struct, frozen=True):
    seconds: float

    def __str__(self) -> str:
        return format_duration(self.seconds)
