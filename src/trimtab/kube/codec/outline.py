"""A pod as the API server sends it, read so that a workload's replicas are decoded once between them.

The parser leaves most fields as JSON. Written out again without what is the pod's own, such as its name and node, they
make a pod that is the same for every replica, byte for byte. Only the first of those is decoded in full.
"""

import sys
from types import GenericAlias
from typing import Any

import msgspec
from msgspec.structs import astuple, replace

from trimtab.kube.codec import annotations, wire
from trimtab.kube.codec.nesting import decode_json
from trimtab.kube.codec.pods import decode_pod
from trimtab.kube.codec.recent import Recent
from trimtab.kube.codec.times import parse_time
from trimtab.model.pod import Pod, Shape
from trimtab.model.selector import NAME_FIELD, Requirement


def _outline(of: type[wire.Wire], *parsed: str, **outlined: Any) -> Any:
    """A struct with the same fields. All but those named stay JSON."""
    fields = []
    for each in msgspec.structs.fields(of):
        if each.name in outlined:
            kind = outlined[each.name]
            default = {"default_factory": each.default_factory if each.default_factory is list else kind}
        elif each.name in parsed:
            kind = each.type
            default = {"default": each.default, "default_factory": each.default_factory}
        else:
            kind, default = msgspec.Raw, {"default": None}
        fields.append((each.name, kind, msgspec.field(name=each.encode_name, **default)))
    return msgspec.defstruct(of.__name__, fields, omit_defaults=True, gc=False)


_Containers = GenericAlias(list, _outline(wire.Container))
_Statuses = GenericAlias(list, _outline(wire.ContainerStatus))
_OWN = "name", "uid", "resource_version", "creation_timestamp", "deletion_timestamp"
PodOutline = _outline(
    wire.Pod,
    metadata=_outline(wire.Metadata, *_OWN, "annotations"),
    spec=_outline(wire.PodSpec, "node_name", "volumes", containers=_Containers, init_containers=_Containers),
    status=_outline(wire.PodStatus, "conditions", container_statuses=_Statuses, init_container_statuses=_Statuses),
)

_SOME = "some"
_ANY_VOLUME = wire.Volume()
"""For one of which only the name is read. That of the token's volume is different in every pod."""
_alike = Recent[Pod]()


def decode_outline(pod: Any) -> Pod:
    """Takes a `PodOutline`, and gives what `decode_pod` would."""
    meta, node = pod.metadata, pod.spec.node_name
    pinned = pod.spec.affinity is not None and pod.spec.affinity == _pin(node)
    alike = _alike.recall(_without_its_own(pod, pinned), _decode_in_full)
    node = sys.intern(node)
    return replace(
        alike,
        key=alike.key + meta.name,
        shape=_pinned_to(node, alike.shape) if pinned else alike.shape,
        uid=meta.uid,
        created=parse_time(meta.creation_timestamp) if meta.creation_timestamp else 0,
        deleted=parse_time(meta.deletion_timestamp) if meta.deletion_timestamp else None,
        node=node,
    )


def _without_its_own(pod: Any, pinned: bool) -> bytes:
    """It matters whether a pod has a UID and a node, but not which."""
    meta, spec, status = replace(pod.metadata), replace(pod.spec), replace(pod.status)
    meta.name = meta.resource_version = ""
    meta.creation_timestamp = meta.deletion_timestamp = None
    meta.uid = meta.uid and _SOME
    meta.annotations = {key: value for key, value in meta.annotations.items() if key in annotations.OF_PODS}
    spec.node_name = spec.node_name and _SOME
    spec.volumes = [each if any(astuple(each)[1:]) else _ANY_VOLUME for each in spec.volumes]
    if pinned:
        spec.affinity = _pin(_SOME)
    status.conditions = [each for each in status.conditions if each.type in wire.POD_CONDITIONS]
    return msgspec.json.encode(PodOutline(meta, spec, status))


def _decode_in_full(text: bytes) -> Pod:
    return decode_pod(decode_json(text, wire.Pod))


def _pin(node: str) -> msgspec.Raw:
    """The affinity that the DaemonSet controller gives each of its pods."""
    return msgspec.Raw(
        b'{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":'
        b'[{"matchFields":[{"key":"metadata.name","operator":"In","values":[%b]}]}]}}}' % msgspec.json.encode(node)
    )


def _pinned_to(node: str, shape: Shape) -> Shape:
    if not shape.constraints.affinity:  # It has too many rules for any to be read.
        return shape
    return replace(shape, constraints=replace(shape.constraints, affinity=((Requirement(NAME_FIELD, "In", (node,)),),)))
