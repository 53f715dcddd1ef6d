"""CapacityBuffers, which ask for spare room, and the two kinds of quota that cap it."""

from typing import NamedTuple

from msgspec import Struct

from trimtab.model.custom import Custom
from trimtab.model.frozen import NO_RESOURCES, Resources
from trimtab.model.selector import Selector

ACTIVE = "buffer.x-k8s.io/active-capacity"
"""The only provisioning strategy that is served."""


class Source(NamedTuple):
    """The object, in a buffer's namespace, that its pods are modelled on."""

    kind: str
    name: str


class Buffer(Custom, frozen=True, kw_only=True):
    strategy: str = ACTIVE
    source: Source = Source("", "")
    replicas: int | None = None
    percentage: int | None = None
    limits: Resources = NO_RESOURCES


class CapacityQuota(Custom, frozen=True, kw_only=True):
    selector: Selector = ()
    limits: Resources = NO_RESOURCES


class ResourceQuota(Struct, frozen=True):
    key: str
    left: tuple[tuple[str, int], ...] = ()
    """What its namespace may still request, of each resource."""
