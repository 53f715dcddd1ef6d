"""PodGroups and ProvisioningRequests, from the wire to the model."""

from typing import Annotated

import msgspec
from msgspec import Meta, field

from trimtab.kube.codec import wire
from trimtab.kube.codec.custom import CustomWire
from trimtab.kube.codec.times import parse_time
from trimtab.model.gang import CoschedulingGroup, ProvisioningRequest, VolcanoGroup

_MOST_PODS = 100_000
"""In one request. Each is given a name in the plan."""


class _NetworkTopology(wire.Wire):
    mode: str = "hard"


class _GroupSpec(wire.Wire):
    min_member: Annotated[int, Meta(ge=0)] = 0
    network_topology: _NetworkTopology | None = None


class PodGroupWire(wire.Described):
    spec: _GroupSpec = field(default_factory=_GroupSpec)


def decode_volcano_group(each: PodGroupWire) -> VolcanoGroup:
    topology = each.spec.network_topology
    return VolcanoGroup(each.metadata.key, each.spec.min_member, bool(topology and topology.mode == "hard"))


def decode_coscheduling_group(each: PodGroupWire) -> CoschedulingGroup:
    return CoschedulingGroup(each.metadata.key, each.spec.min_member)


class _Reference(wire.Wire):
    name: Annotated[str, Meta(min_length=1)]


class _PodSet(wire.Wire):
    pod_template_ref: _Reference
    count: wire.Positive


class _Addressed(wire.Wire):
    """Whom a request is for. That is read first, so that another's malformed request is left alone too."""

    provisioning_class_name: str
    parameters: dict[str, object] = {}


class _Asked(wire.Wire):
    pod_sets: Annotated[list[_PodSet], Meta(min_length=1, max_length=32)]


def decode_request(each: CustomWire) -> ProvisioningRequest:
    meta, addressed, pod_sets, fault = each.metadata, _Addressed(""), list[_PodSet](), ""
    try:
        addressed = msgspec.convert(each.spec, _Addressed)
        pod_sets = msgspec.convert(each.spec, _Asked, strict=False).pod_sets
    except msgspec.ValidationError as error:
        fault = f"its spec is malformed: {error}; correct that, and create it again"
    if sum(pod_set.count for pod_set in pod_sets) > _MOST_PODS:
        fault = f"it asks for more than {_MOST_PODS:,} pods; split it"
    namespace = meta.key.partition("/")[0]
    return ProvisioningRequest(
        **each.common(),
        fault=fault,
        created=parse_time(meta.creation_timestamp) if meta.creation_timestamp else 0,
        provisioning_class=addressed.provisioning_class_name,
        pod_sets=tuple((f"{namespace}/{s.pod_template_ref.name}", s.count) for s in pod_sets),
        retries=addressed.parameters.get("noRetry") != "true",
        processor=str(addressed.parameters.get("processorInstance", "")),
    )
