"""The NodeGroup file, `trimtab/v1`."""

from functools import partial
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from trimtab.cloud.aws.groups import describe_group
from trimtab.files.documents import Document
from trimtab.files.groups.context import Context, FoundGroup, Size
from trimtab.files.mistakes import Mistake
from trimtab.files.prices import MOST_PRICE
from trimtab.kube.codec import wire
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import CapacityType, NodeGroup, Oddity, Price
from trimtab.model.quantity import Quantity, parse_resources
from trimtab.model.taint import Taint


class _Spec(Struct, rename="camel", forbid_unknown_fields=True):
    instance_types: Annotated[list[str], Meta(min_length=1)]
    zones: list[str] = []
    min_size: Size = 0
    max_size: Size = 1000
    nodes: list[str] = []
    size: Size | None = None
    capacity_type: CapacityType = "on-demand"
    hourly_price: Annotated[float, Meta(ge=0, le=MOST_PRICE)] | None = None
    labels: dict[str, str] = {}
    taints: list[Taint] = []
    allocatable: dict[str, Quantity] = {}
    tags: dict[str, str] = {}


class _File(Struct, rename="camel", forbid_unknown_fields=True):
    api_version: Literal["trimtab/v1"]
    kind: str
    metadata: wire.Metadata
    spec: _Spec


def find_node_group(document: Document, context: Context) -> FoundGroup:
    with document.blamed():
        file = document.parse(_File)
        name, spec = file.metadata.name, file.spec
        if not name:
            raise Mistake(("metadata",), "it has no name; set metadata.name")
        if spec.min_size > spec.max_size:
            raise Mistake(("spec", "minSize"), f"minSize {spec.min_size} is above maxSize {spec.max_size}; lower it")
    return FoundGroup(document, name, spec.tags, partial(_describe, name, spec, context))


def _describe(name: str, spec: _Spec, context: Context) -> tuple[NodeGroup, list[Oddity]]:
    group, oddities = describe_group(
        name,
        [context.instance_type(each) for each in spec.instance_types],
        context.prices,
        zones=spec.zones,
        capacity_type=spec.capacity_type,
        tags=spec.tags,
        resources=FrozenMap(parse_resources(spec.allocatable)),
    )
    members = list(dict.fromkeys(spec.nodes))
    if absent := [member for member in members if member not in context.nodes]:
        context.assume(f"{absent[0]}, of group {name}, is not in the input.")
    least, most = context.discovery.bounds(name, spec.min_size, spec.max_size)
    group = replace(
        group,
        price=group.price if spec.hourly_price is None else Price(spec.hourly_price),
        min_size=least,
        max_size=most,
        floor=spec.min_size,
        reserved=most if spec.capacity_type == "reserved" else 0,
        size=len(members) if spec.size is None else spec.size,
        instances=tuple(map(context.member, members)),
        labels=FrozenMap(group.labels | spec.labels),
        taints=(*(t for t in group.taints if all(t.key != own.key for own in spec.taints)), *spec.taints),
    )
    return group, oddities
