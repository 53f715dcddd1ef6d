"""Cluster Autoscaler's flags that mean nothing here. They are accepted, so that its Deployment starts unchanged."""

from trimtab.cli.flags.flag import Flag
from trimtab.cli.flags.values import BOOLEAN, TEXT, Type


def _ignored(kind: Type, names: str) -> tuple[Flag, ...]:
    return tuple(Flag(name, kind, "", "", ignored=True) for name in names.split())


def _flags(switches: str, with_values: str) -> tuple[Flag, ...]:
    return *_ignored(BOOLEAN, switches), *_ignored(TEXT, with_values)


IGNORED = {
    "Go's logging and client libraries": _flags(
        """add-dir-header skip-headers skip-log-headers one-output log-json-split-stream log-text-split-stream
        legacy-stderr-threshold-behavior profiling""",
        """vmodule log-dir log-file-max-size log-backtrace-at log-flush-frequency log-json-info-buffer-size
        log-text-info-buffer-size alsologtostderrthreshold scheduler-verbosity feature-gates kube-api-content-type
        leader-elect-resource-lock leader-elect-resource-namespace""",
    ),
    "Limits on Cluster Autoscaler's simulation": _flags(
        """fastpath-binpacking-enabled enable-inter-pod-affinity-hostname-fast-path enable-graceful-degradation
        scaleup-simulation-for-skipped-node-groups-enabled max-node-skip-eval-time-tracker-enabled
        dynamic-node-delete-delay-after-taint-enabled check-capacity-batch-processing""",
        """estimator max-binpacking-time max-nodegroup-binpacking-duration predicate-parallelism
        cluster-snapshot-parallelism pending-pods-batching-timeout scale-down-non-empty-candidates-count
        scale-down-candidates-pool-ratio scale-down-candidates-pool-min-count scale-down-simulation-timeout
        provisioning-request-max-backoff-cache-size check-capacity-provisioning-request-max-batch-size
        check-capacity-provisioning-request-batch-timebox""",
    ),
    "Other clouds": _flags(
        "async-node-groups regional bulk-mig-instances-listing-enabled",
        """gce-concurrent-refreshes gce-mig-instances-min-refresh-wait-time cloud-provider-gce-lb-src-cidrs
        cloud-provider-gce-l7lb-src-cidrs""",
    ),
    "Removed from Cluster Autoscaler": _flags(
        "parallel-drain node-autoprovisioning-enabled gce-expander-ephemeral-storage-support",
        "max-empty-bulk-delete max-autoprovisioned-node-group-count lease-resource-name",
    ),
}
