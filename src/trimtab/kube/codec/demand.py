"""What a pod asks of a node, added up as the scheduler adds it: in thousandths, and rounded up at the end."""

from collections import Counter
from collections.abc import Mapping

from trimtab.kube.codec import wire
from trimtab.kube.codec.outsize import MOST_RESOURCES, resource_names
from trimtab.model.frozen import FrozenMap, Resources, intern
from trimtab.model.quantity import CPU, LARGEST, MEMORY, PODS, Quantity, parse_thousandths


def _amounts(stated: Mapping[str, Quantity]) -> Counter[str]:
    return Counter({name: parse_thousandths(name, text) for name, text in stated.items()})


def _requests(container: wire.Container, resized: Mapping[str, wire.ContainerStatus], infeasible: bool) -> Counter[str]:
    # The API server fills a missing request from the limit. A manifest has not been through it yet.
    asked = _amounts(container.resources.limits | container.resources.requests)
    status = resized.get(container.name)
    if status is None or status.resources is None:
        return asked
    # While it is resized in place, a container holds the larger of what it has and what it will have.
    held = _amounts(status.resources.requests) | _amounts(status.allocated_resources)
    return held if infeasible else held | asked


def cannot_be_resized(status: wire.PodStatus) -> bool:
    conditions = ((each.type, each.reason) for each in status.conditions)
    return status.resize == "Infeasible" or (wire.RESIZE_PENDING, "Infeasible") in conditions


def pod_demand(spec: wire.PodSpec, status: wire.PodStatus) -> Resources:
    resized = {each.name: each for each in (*status.container_statuses, *status.init_container_statuses)}
    infeasible = cannot_be_resized(status)
    if len(resource_names(spec)) > MOST_RESOURCES:
        return FrozenMap({PODS: 1})  # No node offers so many, so it takes no room on one.
    total: Counter[str] = Counter()
    peak: Counter[str] = Counter()
    for container in spec.init_containers:
        if container.restart_policy == "Always":
            total += _requests(container, resized, infeasible)
        else:
            peak |= total + _requests(container, {}, False)
    for container in spec.containers:
        total.update(_requests(container, resized, infeasible))
    if peak:
        total |= peak
    if spec.resources:
        stated = {
            name
            for c in (*spec.containers, *spec.init_containers)
            for name in c.resources.limits | c.resources.requests
        }
        for name, amount in _amounts(spec.resources.limits | spec.resources.requests).items():
            # A pod-level limit stands in for the request only where no container has one.
            own = name in spec.resources.requests or name not in stated
            if name.startswith("hugepages-") or (own and name in (CPU, MEMORY)):
                total[name] = amount
    total.update(_amounts(spec.overhead))
    whole = {
        name: min(amount if name == CPU else -(-amount // 1000), LARGEST) for name, amount in total.items() if amount
    }
    return intern(FrozenMap(whole | {PODS: 1}))
