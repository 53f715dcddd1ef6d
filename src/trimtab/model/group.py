"""Node groups as any cloud can describe them."""

from typing import Literal

from msgspec import Struct

from trimtab.model.dra import DeviceSlice
from trimtab.model.frozen import NO_LABELS, NO_RESOURCES, FrozenMap, Labels, Resources
from trimtab.model.node import INSTANCE_TYPE, Possible
from trimtab.model.storage import AttachLimits
from trimtab.model.taint import Taint

CapacityType = Literal["on-demand", "spot", "reserved"]


class Device(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """Accelerators of one model, in the cloud's words. The vendor data turns them into resources."""

    manufacturer: str
    model: str
    count: int
    cores: int = 0
    """In each device."""
    memory_mib: int = 0
    share: float = 1
    """How much of a physical device each one is."""


class Machine(Struct, frozen=True):
    """An instance type."""

    name: str
    capacity: Resources
    allocatable: Resources
    """An estimate that errs small, without the devices."""
    labels: Labels = NO_LABELS
    devices: tuple[Device, ...] = ()
    likely_labels: Labels = NO_LABELS
    """Labels that its nodes have only where some tool adds that family of them."""
    slices: tuple[DeviceSlice, ...] = ()
    limits: AttachLimits | None = None
    """These two only where the provider states them."""


class Price(Struct, frozen=True):
    hourly: float
    estimated: bool = False


class Interruption(Struct, frozen=True):
    """The cloud's notice that it will, or may, take an instance away."""

    kind: Literal["reclaim", "maintenance", "advice"]
    deadline: float | None = None


class Offering(Struct, frozen=True, order=True):
    """What a cloud can run out of."""

    machine: str
    zone: str
    capacity_type: CapacityType


class LaunchFailure(Struct, frozen=True):
    code: str
    """The cloud's own word for it."""
    message: str
    short_of: tuple[Offering, ...] = ()
    """Empty unless the cause would stop other groups too."""


class Instance(Struct, frozen=True, gc=False):
    id: str
    provider_id: str
    """As its Node will state it."""
    leaving: bool = False
    """On its way out, and no longer counted in the group's size."""
    outdated: bool = False
    """Launched from an earlier revision of its group."""
    interruption: Interruption | None = None


class NodeGroup(Struct, frozen=True):
    name: str
    machines: tuple[Machine, ...]
    """Every type that the cloud may launch."""
    price: Price
    """Of one node, at its dearest."""
    min_size: int = 0
    max_size: int = 1000
    size: int = 0
    instances: tuple[Instance, ...] = ()
    zones: tuple[str, ...] = ()
    capacity_type: CapacityType = "on-demand"
    placement: FrozenMap[Possible] = FrozenMap()
    """Labels that say where a new node is, with each value they may take."""
    labels: Labels = NO_LABELS
    taints: tuple[Taint, ...] = ()
    resources: Resources = NO_RESOURCES
    """These three are what the user declared, and beat every other source."""
    own_labels: tuple[str, ...] = ()
    """Label keys that differ between groups that are otherwise alike."""
    options: FrozenMap[float] = FrozenMap()
    """Fields of `Policy` that this group sets for itself."""
    revision: str = ""
    """Changes whenever a new node may differ from the last."""
    floor: int = 0
    """The cloud's own minimum size. `min_size` differs where a flag set it."""
    failure: LaunchFailure | None = None
    """Why part of its size has not been launched. None while a launch may still be under way."""
    reserved: int = 0
    """How many of its nodes, running or not, are already paid for. `price` is of the others."""
    cannot_grow: str = ""
    cannot_shrink: str = ""
    """Why not, for now."""
    rebalances: bool = False
    """The cloud ends nodes by itself, undrained, to keep the group's zones even."""
    accelerator_label: str = ""
    """The label by which its provider marks nodes that have accelerators, if the vendor data cannot know it."""

    @property
    def described(self) -> bool:
        """Its provider knows no instance types, and says only what a new node will look like."""
        return INSTANCE_TYPE not in self.machines[0].labels


LEFT_ALONE = "it is in no managed node group, so it is left alone"
"""The message of an `Oddity` that reports leave out, since they list the node among those that are kept."""


class Oddity(Struct, frozen=True):
    """Something that is skipped, to be reported once."""

    subject: str
    message: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.message}"


class Listing(Struct, frozen=True):
    """Every managed group. A provider that cannot even name them all raises instead."""

    groups: tuple[NodeGroup, ...] = ()
    oddities: tuple[Oddity, ...] = ()
    unread: tuple[tuple[str, str], ...] = ()
    """The name of each group that exists but could not be read this time, and why. If it is among `groups` too, that
    is as it last was, and it is not scaled."""
