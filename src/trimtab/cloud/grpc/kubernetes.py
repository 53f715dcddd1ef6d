"""Kubernetes' Node and Pod in their protobuf form, to and from the model."""

from collections.abc import Mapping
from typing import Any, get_args

from trimtab.cloud.described import describe_template
from trimtab.cloud.grpc.schema import wire
from trimtab.model.errors import BadInput
from trimtab.model.frozen import Resources
from trimtab.model.group import NodeGroup
from trimtab.model.node import ARCH, OLDER_LABELS, OS, Node
from trimtab.model.pod import Pod
from trimtab.model.quantity import CPU, MEMORY, PODS, format_amount, parse_resources
from trimtab.model.selector import NAME_FIELD, Selector
from trimtab.model.taint import Effect, Taint


def decode_template(group: str, node: Any) -> NodeGroup:
    status, stated = node.status, dict(node.metadata.labels)
    capacity, allocatable = _amounts(status.capacity), _amounts(status.allocatable)
    if lacking := [name for name in (CPU, MEMORY) if not (allocatable.get(name) or capacity.get(name))]:
        raise BadInput(f"it has no {lacking[0]}")
    if odd := [each.effect for each in node.spec.taints if each.effect not in get_args(Effect)]:
        raise BadInput(f"one of its taints has the effect {odd[0]!r}")
    implied = {key: value for key, value in ((ARCH, status.system.arch), (OS, status.system.os)) if value}
    implied |= {new: stated[old] for new, old in OLDER_LABELS.items() if old in stated}
    taints = (Taint(each.key, each.effect, each.value) for each in node.spec.taints)
    return describe_template(group, capacity, allocatable, implied | stated, taints)


def encode_node(name: str, node: Node, capacity: Resources) -> bytes:
    message = wire.Node(
        metadata={"name": name, "labels": node.labels},
        spec={"taints": [{"key": each.key, "value": each.value, "effect": each.effect} for each in node.taints]},
        status={"capacity": _quantities(node.allocatable | capacity), "allocatable": _quantities(node.allocatable)},
    )
    return bytes(message.SerializeToString())


def encode_pod(pod: Pod) -> bytes:
    """trimtab keeps only the sum of a pod's requests, so it has one container."""
    constraints = pod.shape.constraints
    owners = [pod.owner] if pod.owner else []
    requests = {name: amount for name, amount in pod.shape.demand.items() if name != PODS}
    limits = {name: amount for name, amount in requests.items() if "/" in name}
    message = wire.Pod(
        metadata={
            "name": pod.name,
            "namespace": pod.namespace,
            "uid": pod.uid,
            "created": {"seconds": int(pod.created)},
            "labels": pod.labels,
            "owners": [{"kind": each.kind, "name": each.name, "controller": True} for each in owners],
        },
        spec={
            "containers": [
                {"name": "main", "resources": {"requests": _quantities(requests), "limits": _quantities(limits)}}
            ],
            "selector": {each.key: each.values[0] for each in constraints.selector if each.values},
            "affinity": _affinity(constraints.affinity),
            "scheduler": pod.scheduler,
            "tolerations": [
                {"key": each.key, "operator": each.operator, "value": each.value, "effect": each.effect}
                for each in constraints.tolerations
            ],
            "priority": pod.priority,
        },
    )
    return bytes(message.SerializeToString())


def _affinity(terms: tuple[Selector, ...]) -> Any:
    affinity = wire.Affinity()
    for selector in terms:
        term = affinity.node.required.terms.add()
        for each in selector:
            tests = term.fields if each.key == NAME_FIELD else term.labels
            tests.add(key=each.key.removeprefix("field:"), operator=each.operator, values=each.values)
    return affinity if terms else None


def _amounts(quantities: Mapping[str, Any]) -> Resources:
    return parse_resources({name: each.text for name, each in quantities.items()})


def _quantities(amounts: Mapping[str, int]) -> dict[str, Any]:
    return {name: wire.Text(text=format_amount(name, amount)) for name, amount in amounts.items()}
