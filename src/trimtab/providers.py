"""All that a provider in another package may import. These names are for ever; see docs/reference/plugins.md."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from trimtab.cloud.conformance import check_provider
from trimtab.cloud.described import describe_template, parse_taint
from trimtab.model.errors import BadInput, Refused, TryLater, Unreachable
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Instance, LaunchFailure, Listing, NodeGroup
from trimtab.model.protocols import Provider, Settings
from trimtab.model.quantity import parse_resources

__all__ = [
    "BadInput",
    "Instance",
    "Listing",
    "NodeGroup",
    "Provider",
    "Refused",
    "Settings",
    "TryLater",
    "Unreachable",
    "check_provider",
    "node_group",
]


def node_group(
    name: str,
    *,
    size: int,
    max_size: int,
    min_size: int = 0,
    instances: Iterable[Instance] = (),
    resources: Mapping[str, str | int] = FrozenMap(),
    labels: Mapping[str, str] = FrozenMap(),
    taints: Iterable[str] = (),
    hourly_price: float | None = None,
    failure: str = "",
) -> NodeGroup:
    """A group, for a `Listing`. What is inside the result is not public.

    `size` counts the machines asked for, launched or not. `resources`, `labels` and `taints` describe a new node, as
    kubectl writes them. `failure` says why the machines that are missing will not come. Raises `BadInput` for a
    quantity or a taint that is not one."""
    capacity = parse_resources(resources)
    return replace(
        describe_template(name, capacity, labels=labels, taints=map(parse_taint, taints), hourly=hourly_price),
        size=size,
        min_size=min_size,
        max_size=max_size,
        floor=min_size,
        instances=tuple(instances),
        failure=LaunchFailure("LaunchFailed", failure) if failure else None,
    )
