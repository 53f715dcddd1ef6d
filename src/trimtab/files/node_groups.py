"""The NodeGroup file, `trimtab/v1`."""

import difflib
from collections.abc import Mapping
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from trimtab.cloud.aws.catalog import Catalog
from trimtab.cloud.aws.discovery import Discovery
from trimtab.cloud.aws.groups import describe_group
from trimtab.cloud.prices import PriceList
from trimtab.kube import wire
from trimtab.model.errors import BadInput
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import CapacityType, Instance, Listing, NodeGroup, Oddity, Price
from trimtab.model.quantity import Quantity, parse_resources
from trimtab.model.taint import Taint

_Size = Annotated[int, Meta(ge=0, le=100_000)]


class Spec(Struct, rename="camel", forbid_unknown_fields=True):
    instance_types: Annotated[list[str], Meta(min_length=1)]
    zones: list[str] = []
    min_size: _Size = 0
    max_size: _Size = 1000
    nodes: list[str] = []
    size: _Size | None = None
    capacity_type: CapacityType = "on-demand"
    hourly_price: Annotated[float, Meta(ge=0, le=1e6)] | None = None
    labels: dict[str, str] = {}
    taints: list[Taint] = []
    allocatable: dict[str, Quantity] = {}
    tags: dict[str, str] = {}


class NodeGroupFile(Struct, rename="camel", forbid_unknown_fields=True):
    api_version: Literal["trimtab/v1"]
    kind: str
    metadata: wire.Metadata
    spec: Spec


def decode_group(
    file: NodeGroupFile,
    provider_ids: Mapping[str, str],
    catalog: Catalog,
    prices: PriceList,
    discovery: Discovery,
) -> Listing:
    """The group, unless it is skipped. `provider_ids` is by node name."""
    name, spec = file.metadata.name, file.spec
    if not name:
        raise BadInput("it has no name; set metadata.name")
    if spec.min_size > spec.max_size:
        raise BadInput(f"minSize {spec.min_size} is above maxSize {spec.max_size}; lower it")
    if discovery and not discovery.matches(name, spec.tags):
        return Listing()
    if unknown := next((each for each in spec.instance_types if each not in catalog), None):
        close = difflib.get_close_matches(unknown, catalog, n=1, cutoff=0.8)
        fix = f"did you mean {close[0]}?" if close else "add it with `trimtab catalog --refresh`"
        return Listing((), (Oddity(f"group {name}", f"skipped, because the catalog has no type {unknown!r}; {fix}"),))
    types = [catalog[each] for each in spec.instance_types]
    group, oddities = describe_group(
        name,
        types,
        prices,
        zones=spec.zones,
        capacity_type=spec.capacity_type,
        tags=spec.tags,
        resources=FrozenMap(parse_resources(spec.allocatable)),
    )
    members = list(dict.fromkeys(spec.nodes))
    least, most = discovery.named.get(name, (spec.min_size, spec.max_size))
    group = replace(
        group,
        price=group.price if spec.hourly_price is None else Price(spec.hourly_price),
        min_size=least,
        max_size=most,
        floor=spec.min_size,
        reserved=most if spec.capacity_type == "reserved" else 0,
        size=len(members) if spec.size is None else spec.size,
        instances=tuple(Instance(node, provider_ids.get(node, f"absent:{node}")) for node in members),
        labels=FrozenMap(group.labels | spec.labels),
        taints=(*(t for t in group.taints if all(t.key != own.key for own in spec.taints)), *spec.taints),
    )
    return Listing((group,), tuple(oddities))


def catalog_groups(catalog: Catalog, prices: PriceList) -> tuple[NodeGroup, ...]:
    """An empty group of each instance type, with no limit to speak of."""
    kinds = [kind for kind in catalog.values() if kind.runs_linux]
    return tuple(replace(describe_group(kind.name, [kind], prices)[0], max_size=1_000_000) for kind in kinds)
