"""What a pod asks of a node, added up as the scheduler adds it."""

from collections import Counter

from trimtab.kube import wire
from trimtab.model.frozen import FrozenMap, Resources, intern
from trimtab.model.quantity import CPU, LARGEST, MEMORY, PODS, parse_amount


def _requests(resources: wire.Requirements) -> Counter[str]:
    # The API server fills a missing request from the limit. A manifest has not been through it yet.
    stated = resources.limits | resources.requests
    return Counter({name: parse_amount(name, text) for name, text in stated.items()})


def pod_demand(spec: wire.PodSpec) -> Resources:
    running: Counter[str] = Counter()
    peak: Counter[str] = Counter()
    for container in spec.init_containers:
        if container.restart_policy == "Always":
            running += _requests(container.resources)
        else:
            peak |= running + _requests(container.resources)
    for container in spec.containers:
        running += _requests(container.resources)
    total = running | peak
    if spec.resources:
        for name, amount in _requests(spec.resources).items():
            whole_pod = name in (CPU, MEMORY) or name.startswith("hugepages-")
            if whole_pod and (name in spec.resources.requests or name not in total):
                total[name] = amount
    total += _requests(wire.Requirements(requests=spec.overhead))
    total[PODS] = 1
    return intern(FrozenMap({name: min(amount, LARGEST) for name, amount in total.items()}))
