"""The annotations that trimtab reads or writes."""

_CA = "cluster-autoscaler.kubernetes.io/"

SAFE_TO_EVICT = _CA + "safe-to-evict"
EXPENDABLE_VOLUMES = _CA + "safe-to-evict-local-volumes"
DAEMON = _CA + "daemonset-pod"
EVICT_DAEMON = _CA + "enable-ds-eviction"
SCALE_UP_DELAY = _CA + "pod-scale-up-delay"
CONSUMES = "autoscaling.x-k8s.io/consume-provisioning-request"
OLDER_CONSUMES = _CA + "consume-provisioning-request"
MIRROR = "kubernetes.io/config.mirror"
DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
VOLCANO_GROUP = "scheduling.k8s.io/group-name"
REQUIRED_TOPOLOGY = "kueue.x-k8s.io/podset-required-topology"
OF_PODS = frozenset(
    {
        SAFE_TO_EVICT,
        EXPENDABLE_VOLUMES,
        DAEMON,
        EVICT_DAEMON,
        SCALE_UP_DELAY,
        CONSUMES,
        OLDER_CONSUMES,
        MIRROR,
        DO_NOT_DISRUPT,
        VOLCANO_GROUP,
        REQUIRED_TOPOLOGY,
    }
)
"""A pod's others are dropped before it is decoded."""

MANAGED = "k8s.io/cluster-autoscaler-enabled"
SCALE_DOWN_DISABLED = _CA + "scale-down-disabled"
DELAY_DELETION_PREFIX = "delay-deletion." + _CA
OUR_CORDON = "trimtab/cordoned"

LAST_UPDATED = _CA + "last-updated"
