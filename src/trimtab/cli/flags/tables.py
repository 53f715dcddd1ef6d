"""Every flag and command, declared once. Parsing, help and the reference page all come from these tables."""

from collections.abc import Mapping
from dataclasses import replace

from trimtab.cli.flags import values
from trimtab.cli.flags.flag import Command, Flag
from trimtab.cli.flags.ignored import IGNORED
from trimtab.cli.flags.values import (
    BOOLEAN,
    DURATION,
    FILE,
    NAMES,
    PERIOD,
    RATIO,
    TEXT,
    THRESHOLD,
    one_of,
    repeated,
    whole,
)
from trimtab.cli.wiring.plugins import PROVIDER

CATALOG = Flag("catalog", FILE, "Instance types to use on top of the bundled ones.", "", own=True)
ACCELERATORS = Flag("accelerators", FILE, "Vendor rows to use on top of the bundled ones.", "", own=True)
CLOUD_CONFIG = Flag("cloud-config", FILE, "The provider's file; for Cluster API, the management kubeconfig.", "")
OUTPUT = Flag("output", one_of("text", "json"), "How to print the result.", "text", short="o")

CLUSTER = (
    Flag("kubeconfig", FILE, "Default: $KUBECONFIG, the pod's service account, ~/.kube/config.", ""),
    Flag("context", TEXT, "The kubeconfig's context, in place of its current one.", "", own=True),
    Flag("kubernetes", values.URL, "The API server, to reach with no credentials if there is no --kubeconfig.", ""),
    Flag("kube-client-qps", values.RATE, "Requests a second to the API server, watches and the Lease aside.", 5.0),
    Flag("kube-client-burst", whole(1), "How many may go at once after a lull.", 10),
    Flag("namespace", values.NAMESPACE, "Where the Lease and the ConfigMaps live.", "kube-system"),
    Flag("status-config-map-name", values.NAME, "The status ConfigMap.", "cluster-autoscaler-status"),
)

CLOUD = (
    Flag("cloud-provider", PROVIDER, "Where the nodes come from: aws, clusterapi, externalgrpc or a plugin.", "aws"),
    Flag("node-group-auto-discovery", repeated("RULE"), "Manage what matches asg:tag=KEY or clusterapi:KEY=VALUE.", ()),
    Flag("nodes", repeated("MIN:MAX:NAME"), "Manage this Auto Scaling group, within these bounds.", ()),
    CLOUD_CONFIG,
    Flag("clusterapi-cloud-config-authoritative", BOOLEAN, "With no --cloud-config, use this pod's cluster.", False),
    Flag("user-agent", values.HEADER, "Added to the User-Agent of cloud calls.", "cluster-autoscaler"),
    Flag("aws-use-static-instance-list", BOOLEAN, "Take instance types from the catalog, and never ask EC2.", False),
    CATALOG,
    ACCELERATORS,
    Flag("prices", FILE, "CSV of instance_type,usd_per_hour. It overrides the cloud's prices.", "", own=True),
    Flag(
        "discounts",
        values.DISCOUNTS,
        "Percent off on-demand prices, by instance type. The last match wins.",
        (),
        own=True,
    ),
    Flag(
        "interruption-queue", TEXT, "An SQS queue, by name or URL, that gets EC2's interruption notices.", "", own=True
    ),
)

PODS = (
    Flag("new-pod-scale-up-delay", DURATION, "Buy nothing for pods younger than this."),
    Flag("expendable-pods-priority-cutoff", whole(), "Pods below this priority neither add nor keep nodes."),
    Flag("bypassed-scheduler-names", NAMES, "These schedulers' pods are pending before they have been tried."),
    Flag("allowed-scheduler-names", NAMES, "Buy only for these schedulers' pods. Default: for all."),
    Flag("enable-proactive-scaleup", BOOLEAN, "Buy for replicas that their controllers have yet to create."),
    Flag("pod-injection-limit", whole(0), "Count such replicas only up to this many pending pods in all."),
    Flag("enable-dynamic-resource-allocation", BOOLEAN, "If false, pods with claims are not placed or moved."),
    Flag("scheduler-config-file", values.PROFILE, "The scheduler's KubeSchedulerConfiguration, if not the default."),
)

TEMPLATES = (
    Flag("startup-taint", repeated("KEY"), "A node with this taint is still starting."),
    Flag("startup-taint-prefix", repeated("PREFIX"), "The same, for every key that begins so."),
    Flag("ignore-taint", repeated("KEY"), "The older name of --startup-taint."),
    Flag("status-taint", repeated("KEY"), "A node with this taint is ready, and new nodes will not have it."),
    Flag("force-ds", BOOLEAN, "Count a DaemonSet even where a group's nodes are seen to be too small for it."),
    Flag("scale-from-unschedulable", BOOLEAN, "Learn what a group's nodes are like from cordoned ones too."),
    Flag("node-info-cache-expire-time", DURATION, "How long what was learned from a node outlives it."),
    Flag("enable-csi-node-aware-scheduling", BOOLEAN, "Apply volume attach limits to new nodes."),
    Flag("node-label-families", NAMES, "Labels that some tool adds to new nodes, by domain or key; or all.", own=True),
)

SCALE_UP = (
    Flag("expander", values.EXPANDER_CHAIN, f"How to choose groups: {', '.join(values.EXPANDERS)}."),
    Flag("grpc-expander-url", TEXT, "The server that `grpc` asks, as HOST:PORT.", ""),
    Flag("grpc-expander-cert", FILE, "The certificate by which to trust that server.", ""),
    Flag(
        "placement",
        one_of("robust", "tight", "steered"),
        "How `cheapest` allows for the scheduler's own order.",
        own=True,
    ),
    Flag("balance-similar-node-groups", BOOLEAN, "Spread a purchase over groups that differ only in zone."),
    Flag("balancing-ignore-label", repeated("KEY"), "Similar groups may differ in this label."),
    Flag("balancing-label", repeated("KEY"), "Groups are similar if they agree on these labels, whatever else."),
    Flag("memory-difference-ratio", RATIO, "How far similar groups may differ in memory."),
    Flag("max-allocatable-difference-ratio", RATIO, "How far in anything allocatable."),
    Flag("max-free-difference-ratio", RATIO, "How far in what their DaemonSets leave free."),
    Flag("parallel-scale-up", BOOLEAN, "Resize the groups of one plan at once, and not in turn."),
    Flag("salvo-scale-up", BOOLEAN, "Apply --max-nodes-per-scaleup to each group, and not to the whole loop."),
    Flag("salvo-scale-up-budget", DURATION, "Plan afresh if a resize has waited longer than this for its turn."),
    Flag("scale-up-from-zero", BOOLEAN, "Keep working when the cluster has no ready node."),
)

GANGS = (
    Flag("gang-hold-time", PERIOD, "How long a gang keeps some of its nodes while it waits for the rest.", own=True),
    Flag("enable-provisioning-requests", BOOLEAN, "Serve ProvisioningRequests."),
    Flag("provisioning-request-initial-backoff-time", DURATION, "How long a request waits after finding no room."),
    Flag("provisioning-request-max-backoff-time", DURATION, "That time doubles up to this."),
    Flag("check-capacity-processor-instance", TEXT, "Serve only the check-capacity requests that name this instance."),
)

LIMITS = (
    Flag("max-nodes-total", whole(0), "Never grow the cluster past this many nodes; 0 is no limit."),
    Flag("max-nodes-per-scaleup", whole(0), "Most nodes to add in one loop; 0 is no limit."),
    Flag("cores-total", values.BOUNDS, "Keep the cluster's CPU cores within these bounds."),
    Flag("memory-total", values.BOUNDS, "The same for its memory, in GiB."),
    Flag("gpu-total", values.KIND_BOUNDS, "The same for the devices of nodes whose accelerator label is TYPE."),
    Flag("enforce-node-group-min-size", BOOLEAN, "Grow groups that are below their minimum size."),
)

HEADROOM = (
    Flag("capacity-buffer-controller-enabled", BOOLEAN, "Work out each CapacityBuffer's size, and write its status."),
    Flag("capacity-buffer-pod-injection-enabled", BOOLEAN, "Keep spare room for the CapacityBuffers that are ready."),
    Flag("capacity-buffer-pod-dry-run-enabled", BOOLEAN, "Only warns that buffer pods do not go through admission."),
    Flag("capacity-quotas-enabled", BOOLEAN, "Grow within the CapacityQuotas, and write their status."),
)

HEALTH = (
    Flag("max-node-provision-time", DURATION, "Give up on a node that has not registered by then."),
    Flag("max-node-startup-time", DURATION, "How long a registered node may take to become usable."),
    Flag("max-total-unready-percentage", values.PERCENT, "Halt while more of the cluster or a group is unready."),
    Flag("ok-total-unready-count", whole(0), "This many unready nodes never cause that halt."),
    Flag("initial-node-group-backoff-duration", DURATION, "How long a group is passed over after a failure."),
    Flag("max-node-group-backoff-duration", DURATION, "That time doubles up to this."),
    Flag("node-group-backoff-reset-timeout", DURATION, "It starts small again after this long."),
    Flag("force-delete-unregistered-nodes", BOOLEAN, "End instances that never joined, even at a group's minimum."),
    Flag("force-delete-failed-nodes", BOOLEAN, "Withdraw failed launches, even below a minimum set by --nodes."),
    Flag(
        "max-broken-node-drains", whole(0), "Drain up to this many nodes a day that have lost their devices.", own=True
    ),
    Flag("drain-on-rebalance-advice", BOOLEAN, "Replace a spot node that the cloud says is at risk.", own=True),
)

SCALE_DOWN = (
    Flag("scale-down-enabled", BOOLEAN, "Remove nodes that are not needed."),
    Flag("scale-down-unready-enabled", BOOLEAN, "Remove unready ones too."),
    Flag("scale-down-utilization-threshold", THRESHOLD, "Keep nodes with more of their CPU or memory requested."),
    Flag("scale-down-gpu-utilization-threshold", THRESHOLD, "Keep nodes with more of their accelerators requested."),
    Flag("ignore-daemonsets-utilization", BOOLEAN, "Leave DaemonSet pods out of utilisation."),
    Flag("ignore-mirror-pods-utilization", BOOLEAN, "Leave static pods out of utilisation."),
    Flag("scale-down-unneeded-time", DURATION, "How long a node must be unneeded before it goes."),
    Flag("scale-down-unready-time", DURATION, "The same, for a node that is not ready."),
    Flag("scale-down-delay-after-add", DURATION, "Remove nothing for this long after a scale-up."),
    Flag("scale-down-delay-after-delete", DURATION, "Remove nothing for this long after a removal starts."),
    Flag("scale-down-delay-after-failure", DURATION, "Remove nothing for this long after a removal fails."),
    Flag("scale-down-delay-type-local", BOOLEAN, "Apply those three delays only to the group concerned."),
    Flag("skip-nodes-with-system-pods", BOOLEAN, "Keep nodes with young kube-system pods that have no budget."),
    Flag("blocking-system-pod-distruption-timeout", DURATION, "How long such a pod counts as young."),
    Flag("skip-nodes-with-local-storage", BOOLEAN, "Keep nodes whose pods use hostPath or a disk emptyDir."),
    Flag("skip-nodes-with-custom-controller-pods", BOOLEAN, "Keep nodes whose pods' controller is custom or gone."),
    Flag("evict-in-turn", BOOLEAN, "Drain a node even if a budget lets only one of its pods go at a time.", own=True),
    Flag("min-replica-count", whole(0), "Keep nodes with pods of a ReplicaSet that has fewer replicas."),
    Flag("unremovable-node-recheck-timeout", DURATION, "How long a finding that a node's pods fit nowhere stands."),
)

CONSOLIDATION = (
    Flag("consolidate", BOOLEAN, "Replace nodes by cheaper ones.", own=True),
    Flag(
        "consolidation-min-saving", values.PERCENT, "The least saving, in percent of what those nodes cost.", own=True
    ),
    Flag("consolidation-budget", values.PORTION, "Drain for it only while fewer managed nodes are out.", own=True),
    Flag("consolidation-windows", values.WINDOWS, "Only at these times in UTC, like Mon-Fri 22:00-06:00.", own=True),
)

DRAINS = (
    Flag("max-bulk-soft-taint-count", whole(0), "Most soft taints to change in a loop; 0 turns them off."),
    Flag("max-bulk-soft-taint-time", DURATION, "Most time to spend on that."),
    Flag("node-deletion-candidate-ttl", DURATION, "After a restart, soft taints this young restore their timers."),
    Flag("max-scale-down-parallelism", whole(1), "Most removals at once."),
    Flag("max-drain-parallelism", whole(0), "Most removals at once that evict pods."),
    Flag("cordon-node-before-terminating", BOOLEAN, "Cordon a node as well as tainting it."),
    Flag("node-delete-delay-after-taint", DURATION, "Pause between tainting a node and re-reading it."),
    Flag("max-graceful-termination-sec", whole(0), "Cap on an evicted pod's grace period; 0 is none."),
    Flag("drain-priority-config", values.BANDS, "Evict in bands of priority, the lowest first, each with that cap."),
    Flag("max-pod-eviction-time", DURATION, "How long a refused eviction is retried."),
    Flag("daemonset-eviction-for-empty-nodes", BOOLEAN, "Evict DaemonSet pods from an empty node."),
    Flag("daemonset-eviction-for-occupied-nodes", BOOLEAN, "Evict DaemonSet pods from a drained node."),
    Flag("node-deletion-delay-timeout", DURATION, "Longest wait for delay-deletion annotations to go."),
    Flag("node-deletion-batcher-interval", DURATION, "Gather a group's terminations for this long."),
)

PROCESS = (
    Flag("dry-run", BOOLEAN, "Take no Lease and write nothing; report what would have been done.", own=True),
    Flag("scan-interval", PERIOD, "Longest pause between loops."),
    Flag("frequent-loops-enabled", BOOLEAN, "Do not wait that long when a pod becomes pending."),
    Flag("leader-elect", BOOLEAN, "Act only while holding the Lease.", True),
    Flag("leader-elect-resource-name", values.NAME, "The Lease.", "cluster-autoscaler"),
    Flag("leader-elect-lease-duration", PERIOD, "How long a standby waits for a silent leader.", 15),
    Flag("leader-elect-renew-deadline", PERIOD, "A leader that cannot renew for this long stops.", 10),
    Flag("leader-elect-retry-period", PERIOD, "Pause between tries at the Lease.", 2),
)

REPORTS = (
    Flag("address", values.ADDRESS, "Where to serve /metrics, /health-check and the status page.", ("", 8085)),
    Flag(
        "status-page",
        one_of("loopback", "open", "off"),
        "Who may see the page at /, which names workloads and has no login.",
        "loopback",
        own=True,
    ),
    Flag("max-inactivity", PERIOD, "The health check fails after this long with no loop.", 600),
    Flag("max-failing-time", PERIOD, "The health check fails after this long with no plan.", 900),
    Flag("max-startup-time", PERIOD, "Stands in for both until the first plan.", 1200),
    Flag("record", FILE, "Append pods' requests and lifetimes to this file, for `trimtab simulate`.", "", own=True),
    Flag("debugging-snapshot-enabled", BOOLEAN, "Serve /snapshotz.", False),
    Flag("cluster-name", TEXT, "Shown in trimtab_build_info and on every log line.", ""),
    Flag("emit-per-nodegroup-metrics", BOOLEAN, "Serve each group's size, bounds, health and backoff.", False),
    Flag("node-removal-latency-tracking-enabled", BOOLEAN, "Serve node_removal_latency_seconds.", False),
    Flag("write-status-configmap", BOOLEAN, "Keep the status ConfigMap, which also holds what must survive a restart."),
    Flag("record-duplicated-events", BOOLEAN, "Repeat events, and not only once in five minutes.", False),
    Flag("v", whole(0), "Log verbosity; 4 and above add a line for each loop.", 0, short="v"),
    Flag("logging-format", one_of("text", "json"), "How log lines are written.", "text"),
    Flag("logtostderr", BOOLEAN, "Log to stderr only. If false, the next two apply.", True),
    Flag("log-file", FILE, "Append the log to this file.", ""),
    Flag("alsologtostderr", BOOLEAN, "Log everything to stderr as well as to the file.", False),
    Flag("stderrthreshold", values.SEVERITY, "Otherwise, the lowest severity that goes to stderr.", "info"),
)

INPUTS = (
    Flag("filename", repeated("FILE"), "A file, a folder, or - for stdin.", (), short="f"),
    Flag("live", BOOLEAN, "Read the live cluster and cloud too. The default without -f.", False),
    Flag("default-namespace", values.NAMESPACE, "For the objects in files that name none.", "default"),
)
PLAN = (*INPUTS, OUTPUT, Flag("fail-on-unplaced", BOOLEAN, "Exit with 3 if any pod has no place.", False))
EXPLAIN = (*INPUTS, OUTPUT)
SNAPSHOT = (*INPUTS, Flag("anonymise", BOOLEAN, "Replace names and labels, and keep the decision.", False))

SIMULATE = (
    Flag("filename", repeated("FILE"), "The node groups and DaemonSets: a file, a folder, or -.", (), short="f"),
    Flag("compare", repeated("'[NAME:] FLAGS'"), "Replay once more, with these flags or -f files instead.", ()),
    Flag("boot-delay", DURATION, "From a node's launch until it is Ready.", 60),
    Flag("plugin-delay", DURATION, "From then until it advertises its accelerators.", 45),
    OUTPUT,
    Flag("html", FILE, "Also write a report with charts to this file.", ""),
)

CATALOG_FLAGS = (
    Flag("refresh", BOOLEAN, "Add this region's types from EC2 to --catalog, or else to the bundled file.", False),
    Flag("accelerated", BOOLEAN, "List only the types with accelerators.", False),
    CATALOG,
    ACCELERATORS,
    CLOUD_CONFIG,
)

DIRECTION = Flag("direction", one_of("up", "down", "both"), "Scale-up, scale-down or both.", "both")
PAUSE = (
    Flag("for", values.EXPIRY, "Resume after this long. Default: only when told.", 0),
    Flag("reason", TEXT, "Shown with the pause.", ""),
)

_DECISIONS = {
    "Cloud": CLOUD,
    "Pending pods": PODS,
    "New nodes": TEMPLATES,
    "Scale-up": SCALE_UP,
    "Gangs": GANGS,
    "Limits": LIMITS,
    "Headroom": HEADROOM,
    "Health": HEALTH,
    "Scale-down": SCALE_DOWN,
    "Consolidation": CONSOLIDATION,
}
_RUN = Command(
    "run",
    "Scale a cluster.",
    {"Cluster": CLUSTER} | _DECISIONS | {"Drains": DRAINS, "Process": PROCESS, "Reports": REPORTS},
    also_takes=tuple(flag for flags in IGNORED.values() for flag in flags),
)


def _beside_run(name: str, summary: str, sections: Mapping[str, tuple[Flag, ...]], operands: str = "") -> Command:
    """One that also accepts every flag of `run`, so that a Deployment's arguments can be pasted after it."""
    own = {flag.name for flags in sections.values() for flag in flags}
    return Command(name, summary, sections, operands, tuple(flag for flag in _RUN.flags if flag.name not in own))


def _one_decision(name: str, summary: str, flags: tuple[Flag, ...], operands: str = "") -> Command:
    """No later loop follows it to buy the rest, so by default one loop may buy any number of nodes."""
    command = _beside_run(name, summary, {name.title(): flags, "Cluster": CLUSTER} | _DECISIONS, operands)
    return replace(command, defaults={"max-nodes-per-scaleup": 0})


_COMMANDS = (
    _RUN,
    _one_decision("plan", "Show one decision, and change nothing.", PLAN),
    _beside_run(
        "simulate",
        "Replay a trace of pods, and compare settings or groups.",
        {"Simulate": SIMULATE} | _DECISIONS | {"Drains": DRAINS},
        "TRACE",
    ),
    _one_decision(
        "explain", "Say why a pod, node or group fares so, and what would change it.", EXPLAIN, "pod|node|group NAME"
    ),
    _one_decision("snapshot", "Print all that a decision rests on, for `plan -f`.", SNAPSHOT),
    _beside_run(
        "pause",
        "Stop the controller from scaling some groups, or all.",
        {"Direction": (DIRECTION,), "Pause": PAUSE, "Cluster": CLUSTER},
        "[GROUP]...",
    ),
    _beside_run("resume", "End a pause.", {"Direction": (DIRECTION,), "Cluster": CLUSTER}, "[GROUP]..."),
    _beside_run(
        "forget",
        "Clear a backoff or a learned template, of some groups or all.",
        {"Cluster": CLUSTER},
        "backoff|template [GROUP]...",
    ),
    _beside_run(
        "doctor", "Check a set-up, and say how to fix it.", {"Doctor": (OUTPUT,), "Cluster": CLUSTER, "Cloud": CLOUD}
    ),
    Command("demo", "Watch the controller scale a simulated fleet.", {}),
    Command("catalog", "List or refresh instance types.", {"Catalog": CATALOG_FLAGS}, "[PATTERN]..."),
    Command("completion", "Print a shell's completion script.", {}, "bash|zsh|fish"),
)
COMMANDS = {command.name: command for command in _COMMANDS}

AS_CLUSTER_AUTOSCALER = replace(
    _RUN, defaults={"expander": ("least-waste",), "enable-csi-node-aware-scheduling": False}
)
"""For `cluster-autoscaler`, and for flags with no command."""
