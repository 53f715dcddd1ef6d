"""Dynamic Resource Allocation: the devices that drivers publish, and the claims that ask for them."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from trimtab.model.frozen import FrozenMap
from trimtab.model.selector import Selector
from trimtab.model.taint import Taint, Toleration

DeviceId = tuple[str, str, str]
"""Driver, pool, device."""

Counters = FrozenMap[int]
"""Amounts by "set/counter", in billionths, which is as fine as a quantity gets."""

ONE = 10**9


class Unevaluable(Exception):
    """Whether a claim fits cannot be told. The message says why, in words for the pod's owner."""


def qualified(driver: str, name: str) -> str:
    """A name without a domain is in its driver's."""
    return name if "/" in name else f"{driver}/{name}"


class Attribute(Struct, frozen=True):
    """Text with a type, since Python takes 1 and True for the same value and the scheduler does not."""

    kind: Literal["string", "int", "bool", "version"]
    text: str


class Reach(Struct, frozen=True):
    """The nodes that can use something: one by name, those that meet any of the terms, or all."""

    node: str = ""
    terms: tuple[Selector, ...] = ()
    all_nodes: bool = False


class SliceDevice(Struct, frozen=True, cache_hash=True):
    name: str
    attributes: FrozenMap[Attribute] = FrozenMap()
    capacity: FrozenMap[str] = FrozenMap()
    """Quantities, as written. These two are keyed by "domain/name"."""
    consumes: Counters = FrozenMap()
    taints: tuple[Taint, ...] = ()
    reach: Reach | None = None
    """Set where the slice leaves the choice of nodes to each device, until `seen_from` settles it."""
    unknown: str = ""
    """A feature that trimtab cannot evaluate. A claim that would need this device is unevaluable."""


class DeviceSlice(Struct, frozen=True, cache_hash=True):
    key: str
    driver: str = ""
    pool: str = ""
    generation: int = 0
    slice_count: int = 1
    node: str = ""
    terms: tuple[Selector, ...] = ()
    """One of these must hold. With no node, no terms and neither flag, the slice reaches no node."""
    all_nodes: bool = False
    devices: tuple[SliceDevice, ...] = ()
    counters: Counters = FrozenMap()
    """What partitions of the same hardware draw on."""
    per_device: bool = False

    def seen_from(self, reaches: Callable[[Reach], bool]) -> "DeviceSlice | None":
        """The slice as one node sees it, if it does.

        Devices out of the node's reach stay, still marked, since they draw on the same counters.
        """
        if not self.per_device:
            return self if reaches(Reach(self.node, self.terms, self.all_nodes)) else None
        devices = tuple(replace(d, reach=None) if d.reach and reaches(d.reach) else d for d in self.devices)
        return replace(self, devices=devices) if any(d.reach is None for d in devices) else None


class DeviceClass(Struct, frozen=True, cache_hash=True):
    key: str
    selectors: tuple[str, ...] = ()
    """CEL expressions, all of which must hold."""
    unknown: str = ""


class Ask(Struct, frozen=True, cache_hash=True):
    """One way to meet a request."""

    device_class: str
    count: int | None = 1
    """None asks for every device that matches."""
    selectors: tuple[str, ...] = ()
    name: str = ""
    """Of the subrequest, if it is one."""
    tolerations: tuple[Toleration, ...] = ()
    admin: bool = False
    """Admin access takes a device whoever holds it, and keeps nobody from it afterwards."""


class DeviceRequest(Struct, frozen=True, cache_hash=True):
    name: str
    asks: tuple[Ask, ...] = ()
    """In order of preference. An exact request has one."""


class MatchAttribute(Struct, frozen=True, cache_hash=True):
    attribute: str
    requests: tuple[str, ...] = ()
    """Each is "request" or "request/subrequest". None at all means every request."""

    def covers(self, request: DeviceRequest, ask: Ask) -> bool:
        return not self.requests or request.name in self.requests or f"{request.name}/{ask.name}" in self.requests


class ClaimSpec(Struct, frozen=True, cache_hash=True):
    requests: tuple[DeviceRequest, ...] = ()
    constraints: tuple[MatchAttribute, ...] = ()
    unknown: str = ""
    """A feature that trimtab cannot evaluate."""


class DeviceClaim(Struct, frozen=True, cache_hash=True):
    key: str
    """namespace/name"""
    spec: ClaimSpec = ClaimSpec()
    allocated: bool = False
    devices: tuple[DeviceId, ...] = ()
    """Those that it keeps from other claims, so none held with admin access."""
    terms: tuple[Selector, ...] = ()
    """Where the allocation can be used: one of these must hold, if there are any."""
    reserved_for: tuple[str, ...] = ()
    """The uids of its users."""
    owner_uid: str = ""
    deleted: bool = False


class ClaimTemplate(Struct, frozen=True, cache_hash=True):
    key: str
    spec: ClaimSpec = ClaimSpec()


Matcher = Callable[[str, str, SliceDevice], bool]
"""Does this CEL expression select this driver's device? It raises `Unevaluable` if it cannot tell."""
