"""How busy a node is. One with accelerators is judged by them alone, since they are what it costs."""

from dataclasses import dataclass

from trimtab.accelerators.vendors import Vendors
from trimtab.model.pod import Role
from trimtab.model.policy import Policy
from trimtab.model.quantity import CPU, MEMORY
from trimtab.state.host import Host


@dataclass(frozen=True, slots=True)
class Use:
    share: float
    resource: str
    threshold: float


def utilization(host: Host, vendors: Vendors, policy: Policy) -> Use:
    if devices := vendors.usage(host.node.allocatable, host.requested):
        return Use(*devices, policy.scale_down_gpu_utilization_threshold)
    ignored = [p for p in host.pods.values() if p.role is Role.DAEMON] if policy.ignore_daemonsets_utilization else []

    def share(resource: str) -> float:
        off = sum(pod.shape.demand.get(resource, 0) for pod in ignored)
        return (host.requested[resource] - off) / max(host.node.allocatable.get(resource, 0) - off, 1)

    return Use(*max((share(name), name) for name in (CPU, MEMORY)), policy.scale_down_utilization_threshold)
