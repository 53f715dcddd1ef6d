"""Every flag, declared once. Parsing, help and the reference page all come from these tables.

A flag that shares its name with a field of `Policy` sets that field, and takes its default from there.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from trimtab.cli import values
from trimtab.cli.values import BOOLEAN, DURATION, FILE, PERIOD, SHARE, Type, one_of, repeated, whole
from trimtab.model.policy import Policy

Options = Mapping[str, Any]


@dataclass(frozen=True)
class Flag:
    name: str
    type: Type
    help: str
    default: Any = None
    short: str = ""
    own: bool = False
    """Cluster Autoscaler lacks it, so it can also come from a TRIMTAB_* variable."""

    @property
    def field(self) -> str:
        return self.name.replace("-", "_")

    @property
    def variable(self) -> str:
        return f"TRIMTAB_{self.field.upper()}"

    @property
    def initial(self) -> Any:
        return getattr(Policy(), self.field) if self.default is None else self.default


def policy_from(options: Options) -> Policy:
    return Policy(**{name: value for name, value in options.items() if name in Policy.__struct_fields__})


CATALOG = Flag("catalog", FILE, "Instance types to use on top of the bundled ones.", "", own=True)
CLOUD_CONFIG = Flag("cloud-config", FILE, "AWS endpoint overrides, in Cluster Autoscaler's format.", "")
OUTPUT = Flag("output", one_of("text", "json"), "How to print the result.", "text", short="o")

SOURCES = (
    Flag("kubeconfig", FILE, "Default: $KUBECONFIG, the pod's service account, ~/.kube/config.", ""),
    Flag("cloud-provider", one_of("aws"), "Where the nodes come from.", "aws"),
    CLOUD_CONFIG,
    Flag(
        "node-group-auto-discovery",
        repeated("RULE"),
        "Manage the groups that have all the tags in asg:tag=KEY[=VALUE],KEY.",
        (),
    ),
    Flag("nodes", repeated("MIN:MAX:NAME"), "Manage this group, within these bounds.", ()),
    Flag("prices", FILE, "CSV of instance_type,usd_per_hour. Types that it lacks are estimated.", "", own=True),
    CATALOG,
    Flag("namespace", values.NAMESPACE, "Where the Lease and the status ConfigMap live.", "kube-system"),
)

SCALE_UP = (
    Flag("expander", values.CHAIN, f"How to choose groups: {', '.join(values.EXPANDERS)}."),
    Flag("balance-similar-node-groups", BOOLEAN, "Spread a purchase over groups that differ only in zone."),
    Flag("max-nodes-total", whole(0), "Never grow the cluster past this many nodes; 0 is no limit."),
    Flag("new-pod-scale-up-delay", DURATION, "Buy nothing for pods younger than this."),
    Flag("expendable-pods-priority-cutoff", whole(), "Pods below this priority neither add nor keep nodes."),
    Flag("startup-taint", repeated("KEY"), "A node with this taint is still starting."),
    Flag("max-node-provision-time", DURATION, "Give up on a node that has not registered by then."),
    Flag("max-node-startup-time", DURATION, "How long a registered node may take to become usable."),
    Flag("initial-node-group-backoff-duration", PERIOD, "How long a group is paused after a failure."),
    Flag("max-node-group-backoff-duration", PERIOD, "The pause doubles up to this."),
    Flag("node-group-backoff-reset-timeout", DURATION, "The pause starts small again after this long."),
)

SCALE_DOWN = (
    Flag("scale-down-enabled", BOOLEAN, "Remove nodes that are not needed."),
    Flag("scale-down-utilization-threshold", SHARE, "Keep nodes with more of their CPU or memory requested."),
    Flag("scale-down-gpu-utilization-threshold", SHARE, "Keep nodes with more of their accelerators requested."),
    Flag("ignore-daemonsets-utilization", BOOLEAN, "Leave DaemonSet pods out of utilisation."),
    Flag("scale-down-unneeded-time", DURATION, "How long a node must be unneeded before it goes."),
    Flag("scale-down-unready-time", DURATION, "The same, for a node that is not ready."),
    Flag("scale-down-delay-after-add", DURATION, "Remove nothing for this long after a scale-up."),
    Flag("scale-down-delay-after-delete", DURATION, "Remove nothing for this long after a removal starts."),
    Flag("scale-down-delay-after-failure", DURATION, "Remove nothing for this long after a removal fails."),
    Flag("skip-nodes-with-system-pods", BOOLEAN, "Keep nodes with young kube-system pods that have no budget."),
    Flag("blocking-system-pod-distruption-timeout", DURATION, "How long such a pod counts as young."),
    Flag("skip-nodes-with-local-storage", BOOLEAN, "Keep nodes whose pods use hostPath or a disk emptyDir."),
    Flag("skip-nodes-with-custom-controller-pods", BOOLEAN, "Keep nodes whose pods have a custom controller."),
    Flag("max-scale-down-parallelism", whole(1), "Most removals at once."),
    Flag("max-drain-parallelism", whole(0), "Most removals at once that evict pods."),
    Flag("cordon-node-before-terminating", BOOLEAN, "Cordon a node as well as tainting it."),
    Flag("node-delete-delay-after-taint", DURATION, "Pause between tainting a node and re-reading it."),
    Flag("max-graceful-termination-sec", whole(0), "Cap on an evicted pod's grace period."),
    Flag("max-pod-eviction-time", DURATION, "How long a refused eviction is retried."),
)

PROCESS = (
    Flag("scan-interval", PERIOD, "Longest pause between loops."),
    Flag("address", values.ADDRESS, "Where to serve /metrics and /health-check.", ("", 8085)),
    Flag("max-inactivity", PERIOD, "The health check fails after this long with no loop.", 600),
    Flag("max-failing-time", PERIOD, "The health check fails after this long with no plan.", 900),
    Flag("max-startup-time", PERIOD, "Stands in for both until the first plan.", 1200),
    Flag("write-status-configmap", BOOLEAN, "Keep the status ConfigMap, which also holds purchases in flight."),
    Flag("leader-elect", BOOLEAN, "Act only while holding the Lease.", True),
    Flag("leader-elect-lease-duration", PERIOD, "How long a standby waits for a silent leader.", 15),
    Flag("leader-elect-renew-deadline", PERIOD, "A leader that cannot renew for this long stops.", 10),
    Flag("leader-elect-retry-period", PERIOD, "Pause between tries at the Lease.", 2),
    Flag("v", whole(0), "Log verbosity; 4 and above add a line for each loop.", 0, short="v"),
    Flag("logtostderr", BOOLEAN, "Logs always go to stderr; false applies --stderrthreshold.", True),
    Flag("stderrthreshold", values.SEVERITY, "The lowest severity logged, if --logtostderr=false.", "info"),
)

PLAN = (
    Flag("filename", repeated("FILE"), "A file, a folder, or - for stdin.", (), short="f"),
    Flag("live", BOOLEAN, "Read the live cluster and cloud too. The default without -f.", False),
    OUTPUT,
    Flag("fail-on-unplaced", BOOLEAN, "Exit with 3 if any pod has no place.", False),
)

CATALOG_FLAGS = (
    Flag(
        "refresh",
        BOOLEAN,
        "Add this region's types from EC2 to --catalog, or else to the bundled file.",
        False,
    ),
    Flag("accelerated", BOOLEAN, "List only the types with accelerators.", False),
    CATALOG,
    CLOUD_CONFIG,
)


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    sections: Mapping[str, tuple[Flag, ...]]
    operands: str = ""
    also_takes: tuple[Flag, ...] = ()
    """Accepted without effect, so that one list of flags serves for `run` and `plan` alike."""

    @property
    def flags(self) -> list[Flag]:
        return [*(flag for section in self.sections.values() for flag in section), *self.also_takes]


_DECISIONS = {"Cluster and cloud": SOURCES, "Scale-up": SCALE_UP, "Scale-down": SCALE_DOWN}
COMMANDS = {
    command.name: command
    for command in (
        Command("run", "Scale a cluster.", _DECISIONS | {"Process": PROCESS}),
        Command("plan", "Show one decision, and change nothing.", {"Plan": PLAN} | _DECISIONS, also_takes=PROCESS),
        Command("demo", "Watch the controller scale a simulated fleet.", {}),
        Command("catalog", "List or refresh instance types.", {"Catalog": CATALOG_FLAGS}, operands="[PATTERN]..."),
    )
}
