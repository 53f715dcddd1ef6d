"""Is a node usable, still on its way, or broken?

Ready is not enough. A device plugin comes up minutes after the kubelet, and an autoscaler that takes the node
at its word in between buys a second one for the same pod.
"""

from collections.abc import Mapping

from trimtab.fit.device_pools import complete_pools
from trimtab.model.frozen import NO_RESOURCES
from trimtab.model.group import NodeGroup
from trimtab.model.node import INSTANCE_TYPE, Node
from trimtab.model.plan import Health
from trimtab.model.policy import Policy
from trimtab.model.taint import CANDIDATE_TAINT, CORDON_TAINT, REMOVAL_TAINT, STEERING_TAINT, Taint
from trimtab.state.snapshot import Snapshot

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
    STEERING_TAINT,
    CORDON_TAINT,
    "node.kubernetes.io/memory-pressure",
    "node.kubernetes.io/pid-pressure",
    "node.kubernetes.io/out-of-service",
    "node.cloudprovider.kubernetes.io/shutdown",
    "NodeWithImpairedVolumes",
}


def _holds_back(taint: Taint, policy: Policy) -> bool:
    named = (*_NOT_READY_TAINTS, *policy.startup_taint, *policy.ignore_taint)
    return taint.key in named or taint.key.startswith((*_STARTUP_PREFIXES, *policy.startup_taint_prefix))


def is_passing(taint: Taint, policy: Policy) -> bool:
    """Does the taint describe one node's state, and not what its group's nodes are like?"""
    status = taint.key in _STATUS_TAINTS or taint.key.startswith("status-taint.cluster-autoscaler.kubernetes.io/")
    return status or taint.key in policy.status_taint or _holds_back(taint, policy)


def too_many_unready(nodes: Mapping[Health, int], policy: Policy) -> bool:
    """A node that lacks only its devices still runs other pods, so a bad driver does not halt the cluster."""
    unready, total = nodes.get(Health.UNREADY, 0), sum(nodes.values())
    return unready > policy.ok_total_unready_count and unready * 100 > total * policy.max_total_unready_percentage


def machine_of(node: Node, group: NodeGroup) -> str:
    """Its instance type, or nothing if that cannot be told. A group's only machine need not be a named type."""
    only, *others = group.machines
    if others:
        return node.labels.get(INSTANCE_TYPE, "")
    return node.labels.get(INSTANCE_TYPE, only.name) if INSTANCE_TYPE in only.labels else only.name


def drivers_of(node: Node, snapshot: Snapshot) -> set[str]:
    slices = snapshot.devices.by_node.get(node.key)
    return set(complete_pools(slices)) if slices else set()


class Expectation:
    """What the nodes of one group, or of none, must have to be of use."""

    def __init__(self, group: NodeGroup | None, snapshot: Snapshot, policy: Policy, now: float) -> None:
        self._snapshot, self._policy = snapshot, policy
        self._vendors = vendors = snapshot.vendors
        self._young_after = now - policy.for_group(group).max_node_startup_time
        self._devices: dict[str, list[str]] = {}
        """Accelerator resources, by instance type."""
        for machine in group.machines if group else ():
            amounts = vendors.overlay(vendors.advertised(machine.devices), group.resources if group else NO_RESOURCES)
            self._devices[machine.name] = [name for name, count in amounts.items() if count and vendors.owner(name)]

    def judge(self, node: Node) -> tuple[Health, str]:
        """The node's health, and what is amiss."""
        young = node.created > self._young_after
        if node.suspended:
            return Health.SUSPENDED, "it is suspended"
        if not node.ready:
            return Health.STARTING if young else Health.UNREADY, "it is not Ready"
        if taint := next((taint for taint in node.taints if _holds_back(taint, self._policy)), None):
            return Health.STARTING if young else Health.UNREADY, f"it has the taint {taint.key}"
        if missing := self._missing_device(node):
            return Health.STARTING if young else Health.NO_DEVICES, f"it advertises no {missing}"
        return Health.READY, ""

    def _missing_device(self, node: Node) -> str:
        """Any resource or driver of the right vendor will do, since partitioning and sharing rename them."""
        vendors = self._vendors
        offered = [vendors.owner(name) for name in vendors.devices_in(node.allocatable)]
        offered += filter(None, map(vendors.driver_owner, drivers_of(node, self._snapshot)))
        # Where the node does not say which type it is, expect only what holds for them all.
        own = self._devices.get(node.labels.get(INSTANCE_TYPE, ""))
        gaps = [
            next((name for name in names if vendors.owner(name) not in offered), "")
            for names in (self._devices.values() if own is None else [own])
        ]
        if gaps and all(gaps):
            return gaps[0]
        return "accelerator" if not offered and vendors.promised_by(node.labels) else ""
