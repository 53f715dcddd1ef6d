"""How busy a node is. One with accelerators is judged by them alone, since they are what it costs."""

from collections import Counter
from collections.abc import Iterable, Mapping

from msgspec import Struct

from trimtab.fit.device_pools import usage
from trimtab.model.frozen import NO_RESOURCES
from trimtab.model.pod import Pod, Role
from trimtab.model.policy import Policy
from trimtab.model.quantity import CPU, MEMORY
from trimtab.state.host import Host
from trimtab.state.snapshot import Snapshot

_Share = tuple[float, str]
"""How much is in use, and of what."""


class Use(Struct, frozen=True, gc=False):
    share: float
    resource: str
    threshold: float


def utilization(host: Host, snapshot: Snapshot, policy: Policy, now: float) -> Use:
    allocatable, requested = host.node.allocatable, host.requested
    if host.terminating:
        requested = requested - _demand(pod for pod in host.pods.values() if pod.overstays(now))
    accelerators, shares = _claimed(host, snapshot)
    if advertised := snapshot.vendors.usage(allocatable, requested):
        accelerators.append(advertised)
    if accelerators:
        return Use(*max(accelerators), policy.scale_down_gpu_utilization_threshold)
    ignored = _ignored(host, policy, now)
    for resource in (CPU, MEMORY):
        off = ignored.get(resource, 0)
        shares.append(((requested[resource] - off) / max(allocatable.get(resource, 0) - off, 1), resource))
    return Use(*max(shares), policy.scale_down_utilization_threshold)


def _claimed(host: Host, snapshot: Snapshot) -> tuple[list[_Share], list[_Share]]:
    """Of what DRA drivers publish: the accelerators, and the other devices."""
    accelerators: list[_Share] = []
    others: list[_Share] = []
    if slices := snapshot.devices.by_node.get(host.node.key):
        for shares, wanted in ((accelerators, True), (others, False)):
            chosen = [each for each in slices if bool(snapshot.vendors.driver_owner(each.driver)) == wanted]
            if chosen and (share := usage(chosen, snapshot.devices.in_use)):
                shares.append(share)
    return accelerators, others


def _ignored(host: Host, policy: Policy, now: float) -> Mapping[str, int]:
    if not (policy.ignore_daemonsets_utilization or policy.ignore_mirror_pods_utilization):
        return NO_RESOURCES
    ignored = {Role.DAEMON: policy.ignore_daemonsets_utilization, Role.MIRROR: policy.ignore_mirror_pods_utilization}
    return _demand(pod for pod in host.pods.values() if ignored.get(pod.role) and not pod.overstays(now))


def _demand(pods: Iterable[Pod]) -> Counter[str]:
    total: Counter[str] = Counter()
    for pod in pods:
        total.update(pod.shape.demand)
    return total
