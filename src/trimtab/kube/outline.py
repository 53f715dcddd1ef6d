"""A pod as the API server sends it, read so that a workload's replicas are decoded once between them.

The parser leaves most fields as JSON. Written out again without what is the pod's own, such as its name and node, they
make a pod that is the same for every replica, byte for byte. Only the first of those is decoded in full.
"""

import sys
from types import GenericAlias
from typing import Any

import msgspec
from msgspec.structs import astuple, replace

from trimtab.kube import annotations, wire
from trimtab.kube.nesting import decode_json
from trimtab.kube.pods import decode_pod
from trimtab.kube.recent import Recent
from trimtab.kube.times import parse_time
from trimtab.model.pod import Pod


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

_ANY_VOLUME = wire.Volume()
"""For one of which only the name is read. That of the token's volume is different in every pod."""
_alike = Recent[Pod]()


def decode_outline(pod: wire.Pod) -> Pod:
    """Takes a `PodOutline`, and gives what `decode_pod` would."""
    meta, spec = pod.metadata, pod.spec
    read = {key: value for key, value in meta.annotations.items() if key in annotations.OF_PODS}
    # It matters whether a pod has a UID and a node, but not which.
    shared = msgspec.json.encode(
        {
            "metadata": replace(
                meta,
                name="",
                uid=meta.uid and "some",
                resource_version="",
                creation_timestamp=None,
                deletion_timestamp=None,
                annotations=read,
            ),
            "spec": replace(
                spec,
                node_name=spec.node_name and "some",
                volumes=[each if any(astuple(each)[1:]) else _ANY_VOLUME for each in spec.volumes],
            ),
            "status": pod.status,
        }
    )
    alike = _alike.get(shared) or _alike.add(shared, lambda: decode_pod(decode_json(shared, wire.Pod)))
    return replace(
        alike,
        key=alike.key + meta.name,
        uid=meta.uid,
        created=parse_time(meta.creation_timestamp) if meta.creation_timestamp else 0,
        deleted=parse_time(meta.deletion_timestamp) if meta.deletion_timestamp else None,
        node=sys.intern(spec.node_name),
    )
