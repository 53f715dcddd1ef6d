"""How busy a node is. One with accelerators is judged by them alone, since they are what it costs."""

from collections import Counter
from dataclasses import dataclass

from trimtab.fit.device_pools import usage
from trimtab.model.pod import Role
from trimtab.model.policy import Policy
from trimtab.model.quantity import CPU, MEMORY
from trimtab.state.host import Host
from trimtab.state.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Use:
    share: float
    resource: str
    threshold: float


def utilization(host: Host, snapshot: Snapshot, policy: Policy, now: float) -> Use:
    vendors, slices = snapshot.vendors, snapshot.devices.by_node.get(host.node.key, ())

    def claimed(*, accelerators: bool) -> tuple[float, str] | None:
        chosen = [each for each in slices if bool(vendors.driver_owner(each.driver)) == accelerators]
        return usage(chosen, snapshot.devices.in_use) if chosen else None

    requested = host.requested
    for pod in host.pods.values():
        if pod.deleted is not None and pod.overstays(now):
            requested = requested - Counter(pod.shape.demand)
    if devices := [*filter(None, (vendors.usage(host.node.allocatable, requested), claimed(accelerators=True)))]:
        return Use(*max(devices), policy.scale_down_gpu_utilization_threshold)
    roles = [Role.DAEMON] * policy.ignore_daemonsets_utilization + [Role.MIRROR] * policy.ignore_mirror_pods_utilization
    ignored = [pod for pod in host.pods.values() if pod.role in roles and not pod.overstays(now)] if roles else []

    def share(resource: str) -> float:
        off = sum(pod.shape.demand.get(resource, 0) for pod in ignored)
        return (requested[resource] - off) / max(host.node.allocatable.get(resource, 0) - off, 1)

    shares = [(share(CPU), CPU), (share(MEMORY), MEMORY), claimed(accelerators=False)]
    return Use(*max(filter(None, shares)), policy.scale_down_utilization_threshold)
