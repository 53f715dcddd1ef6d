"""ResourceSlices, DeviceClasses, ResourceClaims and their templates, as the model's values."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

from trimtab.kube.codec import dra_wire
from trimtab.kube.codec.selectors import node_terms
from trimtab.model.dra import (
    ONE,
    Ask,
    Attribute,
    ClaimSpec,
    ClaimTemplate,
    Counters,
    DeviceClaim,
    DeviceClass,
    DeviceRequest,
    DeviceSlice,
    MatchAttribute,
    Reach,
    SliceDevice,
    qualified,
)
from trimtab.model.errors import BadInput
from trimtab.model.frozen import FrozenMap, intern
from trimtab.model.quantity import parse_quantity
from trimtab.model.taint import Effect, Taint

T = TypeVar("T")

# The scheduler ignores a device taint with any other effect.
_EFFECTS: tuple[Effect, ...] = ("NoSchedule", "NoExecute")
_OTHER_SELECTOR = "a device selector that is not CEL"
_MOST_SELECTORS = 64
"""In one claim. Each runs on every device, and the API server allows 8,192."""


def decode_slice(raw: dra_wire.ResourceSlice) -> DeviceSlice:
    spec = raw.spec
    if not spec.driver or not spec.pool.name:
        raise BadInput("a ResourceSlice needs spec.driver and spec.pool.name; add them")
    if spec.pool.resource_slice_count < 1:
        raise BadInput("spec.pool.resourceSliceCount must be at least 1; correct it")
    reach = _reach(spec)
    if sum(map(bool, (reach.node, reach.terms, reach.all_nodes, spec.per_device_node_selection))) > 1:
        raise BadInput("set only one of nodeName, nodeSelector, allNodes and perDeviceNodeSelection")
    return DeviceSlice(
        key=raw.metadata.name,
        driver=spec.driver,
        pool=spec.pool.name,
        generation=spec.pool.generation,
        slice_count=spec.pool.resource_slice_count,
        node=reach.node,
        terms=reach.terms,
        all_nodes=reach.all_nodes,
        devices=tuple(_device(device, spec) for device in spec.devices or ()),
        counters=_counters((each.name, each.counters) for each in spec.shared_counters),
        per_device=spec.per_device_node_selection,
    )


def decode_class(raw: dra_wire.DeviceClass) -> DeviceClass:
    unknown = "" if all(selector.cel for selector in raw.spec.selectors) else _OTHER_SELECTOR
    return DeviceClass(raw.metadata.name, _expressions(raw.spec.selectors), unknown)


def decode_claim(raw: dra_wire.ResourceClaim) -> DeviceClaim:
    allocation = raw.status.allocation or dra_wire.Allocation()
    return DeviceClaim(
        key=raw.metadata.key,
        spec=_claim_spec(raw.spec.devices),
        allocated=raw.status.allocation is not None,
        devices=tuple((r.driver, r.pool, r.device) for r in allocation.devices.results if not r.admin_access),
        terms=node_terms(allocation.node_selector),
        reserved_for=tuple(consumer.uid for consumer in raw.status.reserved_for),
        owner_uid=next((owner.uid for owner in raw.metadata.owner_references if owner.controller), ""),
        deleted=raw.metadata.deletion_timestamp is not None,
    )


def decode_claim_template(raw: dra_wire.ResourceClaimTemplate) -> ClaimTemplate:
    return ClaimTemplate(raw.metadata.key, _claim_spec(raw.spec.spec.devices))


def _reach(raw: dra_wire.Placed) -> Reach:
    return Reach(raw.node_name, node_terms(raw.node_selector), raw.all_nodes)


def _device(raw: dra_wire.Device, spec: dra_wire.SliceSpec) -> SliceDevice:
    if not raw.name:
        raise BadInput("a device has no name; give it one")
    attributes = {name: _attribute(value) for name, value in _by_full_name(spec.driver, raw.attributes).items()}
    capacity = {name: str(amount.value) for name, amount in _by_full_name(spec.driver, raw.capacity).items()}
    for text in capacity.values():
        parse_quantity(text)
    features = {
        "the layout of resource.k8s.io/v1beta1": raw.basic,
        "allowMultipleAllocations": raw.allow_multiple_allocations,
        "bindingConditions": raw.binding_conditions,
        "bindsToNode": raw.binds_to_node and not (spec.node_name or raw.node_name),
        "compatibilityGroups": any(each.compatibility_groups for each in raw.consumes_counters),
        "nodeAllocatableResources": raw.node_allocatable_resources or raw.node_allocatable_resource_mappings,
        "an attribute that is not one int, bool, string or version": None in attributes.values(),
    }
    return SliceDevice(
        name=raw.name,
        attributes=FrozenMap({name: intern(value) for name, value in attributes.items() if value}),
        capacity=intern(FrozenMap(capacity)),
        consumes=_counters((each.counter_set, each.counters) for each in raw.consumes_counters),
        taints=tuple(Taint(t.key, effect, t.value) for t in raw.taints for effect in _EFFECTS if t.effect == effect),
        reach=_reach(raw) if spec.per_device_node_selection else None,
        unknown=next((name for name, used in features.items() if used), ""),
    )


def _by_full_name(driver: str, values: Mapping[str, T]) -> dict[str, T]:
    """A name that spells out the driver's domain beats the same name without it."""
    return {qualified(driver, name): values[name] for name in sorted(values, key=lambda name: "/" in name)}


def _attribute(raw: dra_wire.Attribute) -> Attribute | None:
    if raw.whole is not None:
        return Attribute("int", str(raw.whole))
    if raw.flag is not None:
        return Attribute("bool", str(raw.flag).lower())
    if raw.string is not None:
        return Attribute("string", raw.string)
    return None if raw.version is None else Attribute("version", raw.version)


def _counters(sets: Iterable[tuple[str, Mapping[str, dra_wire.Amount]]]) -> Counters:
    amounts: dict[str, int] = {}
    for set_name, counters in sets:
        for name, amount in counters.items():
            key, value = f"{set_name}/{name}", parse_quantity(amount.value)
            if value < 0:
                raise BadInput(f"the counter {key} is {amount.value}; it cannot be negative")
            amounts[key] = amounts.get(key, 0) + math.ceil(value * ONE)
    return intern(FrozenMap(amounts))


def _expressions(selectors: Iterable[dra_wire.DeviceSelector]) -> tuple[str, ...]:
    return tuple(selector.cel.expression for selector in selectors if selector.cel)


def _claim_spec(raw: dra_wire.Wanted) -> ClaimSpec:
    requests = tuple(_request(request) for request in raw.requests or ())
    names = {request.name for request in requests}
    if len(names) < len(requests):
        raise BadInput("two device requests have the same name; rename one")
    names |= {f"{request.name}/{ask.name}" for request in requests for ask in request.asks if ask.name}
    unknown = next(_unknown_features(raw), "")
    for constraint in raw.constraints:
        if not unknown and (strays := sorted(set(constraint.requests) - names)):
            raise BadInput(f"a constraint names the request {strays[0]!r}, which the claim lacks; correct the name")
        if constraint.match_attribute and "/" not in constraint.match_attribute:
            raise BadInput(f"matchAttribute {constraint.match_attribute!r} has no domain; write it like domain/name")
    constraints = (MatchAttribute(c.match_attribute, tuple(c.requests)) for c in raw.constraints if c.match_attribute)
    return intern(ClaimSpec(requests, tuple(constraints), unknown))


def _request(raw: dra_wire.Request) -> DeviceRequest:
    if raw.exactly and raw.first_available:
        raise BadInput(f"the device request {raw.name!r} has both exactly and firstAvailable; keep one")
    return DeviceRequest(raw.name, tuple(_ask(ask, raw.name) for ask in _asks(raw)))


def _asks(raw: dra_wire.Request) -> list[dra_wire.Ask]:
    return [raw.exactly] if raw.exactly else raw.first_available


def _ask(raw: dra_wire.Ask, request: str) -> Ask:
    if not raw.device_class_name:
        raise BadInput(f"the device request {request!r} has no deviceClassName; add one")
    if raw.count < 0 or (raw.count and raw.allocation_mode == "All"):
        raise BadInput(f"the device request {request!r} has a count of {raw.count}; give 1 or more, or none with All")
    return Ask(
        device_class=raw.device_class_name,
        count=None if raw.allocation_mode == "All" else raw.count or 1,
        selectors=_expressions(raw.selectors),
        name=raw.name,
        tolerations=tuple(sorted(raw.tolerations)),
        admin=raw.admin_access,
    )


def _unknown_features(raw: dra_wire.Wanted) -> Iterator[str]:
    asks = (ask for request in raw.requests or () for ask in _asks(request))
    if len({expression for ask in asks for expression in _expressions(ask.selectors)}) > _MOST_SELECTORS:
        yield f"over {_MOST_SELECTORS} different selectors"
    for request in raw.requests or ():
        if not _asks(request):
            yield "a device request with neither exactly nor firstAvailable"
        for ask in _asks(request):
            if ask.allocation_mode not in ("", "ExactCount", "All"):
                yield f"allocationMode {ask.allocation_mode}"
            if ask.capacity:
                yield "consumable capacity"
            if ask.derived_attributes:
                yield "derivedAttributes"
            if not all(selector.cel for selector in ask.selectors):
                yield _OTHER_SELECTOR
    for constraint in raw.constraints:
        if not constraint.match_attribute:
            yield "distinctAttribute" if constraint.distinct_attribute else "a device constraint of an unknown kind"
