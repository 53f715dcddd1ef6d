"""Is a node usable, still on its way, or broken?

Ready is not enough. A device plugin comes up minutes after the kubelet, and an autoscaler that takes the node
at its word in between buys a second one for the same pod.
"""

from trimtab.accelerators.vendors import Vendors
from trimtab.model.group import NodeGroup
from trimtab.model.node import INSTANCE_TYPE, Node
from trimtab.model.plan import Health
from trimtab.model.policy import Policy
from trimtab.model.taint import CANDIDATE_TAINT, CORDON_TAINT, REMOVAL_TAINT, Taint

_STARTUP_PREFIXES = (
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
)
_NOT_READY_TAINTS = {
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/unreachable",
    "node.kubernetes.io/disk-pressure",
    "node.kubernetes.io/network-unavailable",
    "node.cloudprovider.kubernetes.io/uninitialized",
}
_STATUS_TAINTS = {
    REMOVAL_TAINT,
    CANDIDATE_TAINT,
    CORDON_TAINT,
    "node.kubernetes.io/memory-pressure",
    "node.kubernetes.io/pid-pressure",
    "node.cloudprovider.kubernetes.io/shutdown",
}


def _holds_back(taint: Taint, policy: Policy) -> bool:
    key = taint.key
    return key in _NOT_READY_TAINTS or key in policy.startup_taint or key.startswith(_STARTUP_PREFIXES)


def is_passing(taint: Taint, policy: Policy) -> bool:
    """Does the taint describe one node's state, and not what its group's nodes are like?"""
    status = taint.key in _STATUS_TAINTS or taint.key.startswith("status-taint.cluster-autoscaler.kubernetes.io/")
    return status or _holds_back(taint, policy)


def expected_devices(group: NodeGroup, vendors: Vendors) -> dict[str, tuple[str, ...]]:
    """By instance type, the accelerator resources that the group's nodes should come to offer."""
    expected = {}
    for machine in group.machines:
        amounts = vendors.overlay(vendors.advertised(machine.devices), group.resources)
        expected[machine.name] = tuple(name for name, n in amounts.items() if n and vendors.owner(name))
    return expected


def missing_device(node: Node, expected: dict[str, tuple[str, ...]], vendors: Vendors) -> str:
    """Any resource of the right vendor will do, since partitioning and sharing rename them."""
    offered = [vendors.owner(name) for name in vendors.devices_in(node.allocatable)]
    # Where the node does not say which type it is, expect only what holds for them all.
    own = expected.get(node.labels.get(INSTANCE_TYPE, ""))
    gaps = [
        next((name for name in names if vendors.owner(name) not in offered), "")
        for names in (expected.values() if own is None else [own])
    ]
    if gaps and all(gaps):
        return gaps[0]
    return "accelerator" if not offered and vendors.promised_by(node.labels) else ""


def judge(node: Node, missing: str, policy: Policy, now: float) -> tuple[Health, str]:
    """The node's health, and what is amiss."""
    young = now < node.created + policy.max_node_startup_time
    if not node.ready:
        return Health.STARTING if young else Health.UNREADY, "it is not Ready"
    if taint := next((taint for taint in node.taints if _holds_back(taint, policy)), None):
        return Health.STARTING if young else Health.UNREADY, f"it has the taint {taint.key}"
    if missing:
        return Health.STARTING if young else Health.NO_DEVICES, f"it advertises no {missing}"
    return Health.READY, ""
