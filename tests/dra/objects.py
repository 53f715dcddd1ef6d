"""Builders for resource.k8s.io objects as JSON, and the allocator fed through the decoders."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from trimtab.fit.allocator import allocate
from trimtab.kube.cel.evaluate import matches
from trimtab.kube.codec import dra_wire
from trimtab.kube.codec.dra import decode_claim, decode_class, decode_slice
from trimtab.model.dra import ClaimSpec, DeviceId, DeviceSlice

Json = dict[str, Any]

DRIVER = "x.example"
ANY = {"metadata": {"name": "any"}, "spec": {}}


def amounts(values: dict[str, object]) -> Json:
    return {name: {"value": str(value)} for name, value in values.items()}


def device(name: str, draws: dict[str, Json] | None = None, fields: Json | None = None, **attributes: object) -> Json:
    kinds = {str: "string", int: "int", bool: "bool"}
    return {
        "name": name,
        "attributes": {key: {kinds[type(value)]: value} for key, value in attributes.items()},
        "consumesCounters": [{"counterSet": key, "counters": amounts(each)} for key, each in (draws or {}).items()],
    } | (fields or {})


def devices(count: int) -> list[Json]:
    return [device(f"d{n}", index=n, pair=n // 2) for n in range(count)]


def slice_of(
    members: Iterable[Json],
    *,
    name: str = "s",
    pool: str = "p",
    generation: int = 1,
    of: int = 1,
    counters: dict[str, Json] | None = None,
) -> Json:
    spec = {
        "driver": DRIVER,
        "nodeName": "n",
        "pool": {"name": pool, "generation": generation, "resourceSliceCount": of},
        "devices": list(members),
        "sharedCounters": [{"name": key, "counters": amounts(each)} for key, each in (counters or {}).items()],
    }
    return {"metadata": {"name": name}, "spec": spec}


def ask(count: int | None = 1, where: str = "", **fields: object) -> Json:
    """`where` is CEL, in which `a` is the device's attributes. A count of None is All."""
    mode = {"allocationMode": "All"} if count is None else {"allocationMode": "ExactCount", "count": count}
    selectors = [{"cel": {"expression": f"cel.bind(a, device.attributes['{DRIVER}'], {where})"}}] if where else []
    return {"deviceClassName": "any", "selectors": selectors} | mode | fields


def same(attribute: str, *requests: str) -> Json:
    return {"matchAttribute": f"{DRIVER}/{attribute}", "requests": list(requests)}


def claim(*requests: Json | list[Json], constraints: Sequence[Json] = ()) -> Json:
    """Requests are named r0, r1... A list is firstAvailable, with subrequests s0, s1..."""
    named = [
        {"name": f"r{n}", "firstAvailable": [sub | {"name": f"s{m}"} for m, sub in enumerate(request)]}
        if isinstance(request, list)
        else {"name": f"r{n}", "exactly": request}
        for n, request in enumerate(requests)
    ]
    return {"metadata": {"name": "c"}, "spec": {"devices": {"requests": named, "constraints": list(constraints)}}}


def decoded(slices: Iterable[Json]) -> list[DeviceSlice]:
    return [decode_slice(msgspec.convert(each, dra_wire.ResourceSlice)) for each in slices]


def spec_of(raw: Json) -> ClaimSpec:
    return decode_claim(msgspec.convert(raw, dra_wire.ResourceClaim)).spec


def ids(names: str) -> set[DeviceId]:
    return {(DRIVER, "p", name) for name in names.split()}


def picks(claims: Iterable[Json], slices: Iterable[Json], used: str = "") -> list[str] | None:
    """For each claim, the names of its devices."""
    classes = {"any": decode_class(msgspec.convert(ANY, dra_wire.DeviceClass))}
    seen = [s for each in decoded(slices) if (s := each.seen_from(lambda reach: reach.node == "n"))]
    found = allocate([spec_of(each) for each in claims], classes, seen, ids(used), matches)
    return None if found is None else [" ".join(name for _, _, name in each) for each in found]
