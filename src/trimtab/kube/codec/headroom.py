"""CapacityBuffers, CapacityQuotas and ResourceQuotas, from the wire to the model."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, field

from trimtab.kube.codec import wire
from trimtab.kube.codec.custom import CustomWire
from trimtab.kube.codec.selectors import label_selector
from trimtab.model.errors import BadInput
from trimtab.model.headroom import ACTIVE, Buffer, CapacityQuota, ResourceQuota, Source
from trimtab.model.quantity import PODS, Quantity, parse_amount, parse_quantity, parse_resources

_Count = Annotated[int, Meta(ge=0)]
_SCALABLE = {
    "Deployment": "apps",
    "ReplicaSet": "apps",
    "StatefulSet": "apps",
    "Job": "batch",
    "ReplicationController": "",
}


class _Reference(wire.Wire):
    name: str
    kind: str = ""
    api_group: str = ""


class _BufferSpec(wire.Wire):
    pod_template_ref: _Reference | None = None
    scalable_ref: _Reference | None = None
    replicas: _Count | None = None
    percentage: _Count | None = None
    limits: dict[str, Quantity] = {}


class _QuotaLimits(wire.Wire):
    resources: dict[str, Quantity]


class _QuotaSpec(wire.Wire):
    limits: _QuotaLimits
    selector: wire.LabelSelector | None = None


def decode_buffer(each: CustomWire) -> Buffer:
    strategy = each.spec.get("provisioningStrategy") if isinstance(each.spec, dict) else None
    common: dict[str, Any] = each.common() | {"strategy": str(strategy or ACTIVE)}
    try:
        spec = msgspec.convert(each.spec, _BufferSpec, strict=False)
        source, limits = _source(spec), parse_resources(spec.limits)
        if spec.replicas is None and not limits and (spec.percentage is None or spec.pod_template_ref):
            raise BadInput("it has no size; set replicas or limits, or percentage with a scalableRef")
        return Buffer(source=source, replicas=spec.replicas, percentage=spec.percentage, limits=limits, **common)
    except (msgspec.ValidationError, BadInput) as error:
        return Buffer(fault=f"its spec is malformed: {error}", **common)


def _source(spec: _BufferSpec) -> Source:
    template, scalable = spec.pod_template_ref, spec.scalable_ref
    if template and not scalable:
        return Source("PodTemplate", template.name)
    if template or not scalable:
        raise BadInput("set either podTemplateRef or scalableRef, and not both")
    if _SCALABLE.get(scalable.kind) != scalable.api_group:
        kinds = ", ".join(f"{kind}.{group}".rstrip(".") for kind, group in _SCALABLE.items())
        raise BadInput(f"give scalableRef the kind and apiGroup of one of {kinds}; or use podTemplateRef")
    return Source(scalable.kind, scalable.name)


def decode_capacity_quota(each: CustomWire) -> CapacityQuota:
    common = each.common(namespaced=False)
    try:
        spec = msgspec.convert(each.spec, _QuotaSpec, strict=False)
        for name, text in spec.limits.resources.items():
            if parse_quantity(text).denominator != 1:
                raise BadInput(f"{name} is {text}; make it a whole number")
        selector = label_selector(spec.selector or wire.LabelSelector())
        for test in selector:
            if test.operator not in (("In", "NotIn") if test.values else ("Exists", "DoesNotExist")):
                raise BadInput(f"it selects {test}; use In or NotIn with values, or Exists or DoesNotExist without")
        return CapacityQuota(selector=selector, limits=parse_resources(spec.limits.resources), **common)
    except (msgspec.ValidationError, BadInput) as error:
        return CapacityQuota(fault=f"its spec is malformed: {error}", **common)


class _Allowance(wire.Wire):
    hard: dict[str, Quantity] = {}
    used: dict[str, Quantity] = {}
    scopes: list[str] = []
    scope_selector: dict[str, Any] = {}


class ResourceQuotaWire(wire.Described):
    spec: _Allowance = field(default_factory=_Allowance)
    status: _Allowance | None = None


def decode_resource_quota(each: ResourceQuotaWire) -> ResourceQuota:
    """One with a scope that may not cover a buffer's pods is left out."""
    spec, used = each.spec, each.status.used if each.status else {}
    if spec.scope_selector or set(spec.scopes) - {"NotTerminating", "NotBestEffort"}:
        return ResourceQuota(each.metadata.key)
    names = {key: key.removeprefix("requests.") for key in sorted(spec.hard) if key != PODS}
    left = ((n, parse_amount(n, spec.hard[key]) - parse_amount(n, used.get(key, 0))) for key, n in names.items())
    return ResourceQuota(each.metadata.key, tuple(left))
