"""How busy a node is. One with accelerators is judged by them alone, since they are what it costs."""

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


def utilization(host: Host, snapshot: Snapshot, policy: Policy) -> Use:
    vendors, slices = snapshot.vendors, snapshot.devices.by_node.get(host.node.key, ())

    def claimed(*, accelerators: bool) -> tuple[float, str] | None:
        chosen = [each for each in slices if bool(vendors.driver_owner(each.driver)) == accelerators]
        return usage(chosen, snapshot.devices.in_use) if chosen else None

    if devices := [*filter(None, (vendors.usage(host.node.allocatable, host.requested), claimed(accelerators=True)))]:
        return Use(*max(devices), policy.scale_down_gpu_utilization_threshold)
    ignored = [p for p in host.pods.values() if p.role is Role.DAEMON] if policy.ignore_daemonsets_utilization else []

    def share(resource: str) -> float:
        off = sum(pod.shape.demand.get(resource, 0) for pod in ignored)
        return (host.requested[resource] - off) / max(host.node.allocatable.get(resource, 0) - off, 1)

    shares = [(share(CPU), CPU), (share(MEMORY), MEMORY), claimed(accelerators=False)]
    return Use(*max(filter(None, shares)), policy.scale_down_utilization_threshold)
