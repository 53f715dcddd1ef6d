"""The file that `run --record` appends to: JSON lines, each a whole frame of what has changed.

It holds names, requests and where pods may run, and so no image, command, environment, annotation or pod label.
"""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from trimtab.cloud.options import OPTIONS
from trimtab.model.frozen import FrozenMap, intern
from trimtab.model.group import Device, Machine, NodeGroup, Price
from trimtab.model.pod import Constraints, Owner, Pod, Shape
from trimtab.model.quantity import LARGEST
from trimtab.model.selector import Selector
from trimtab.model.taint import Taint, Toleration

VERSION = 1
_Amount = Annotated[int, Meta(ge=0, le=LARGEST)]
_Time = Annotated[float, Meta(ge=0, le=1e10)]


class Header(Struct):
    kind: Literal["TrimtabRecording"]
    version: int


HEADER = msgspec.json.encode(Header("TrimtabRecording", VERSION)) + b"\n"


class _Stored(Struct, frozen=True, omit_defaults=True, rename="camel"):
    pass


class RecordedPod(_Stored, frozen=True):
    name: str
    requests: dict[str, _Amount]
    selector: Selector = ()
    affinity: tuple[Selector, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    priority: int = 0
    owner: Owner | None = None
    safe_to_evict: bool | None = None
    runs_to_completion: bool = False
    do_not_disrupt: bool = False
    local_volume: str = ""
    scale_up_delay: _Time = 0
    simplified: bool = False
    """It has constraints that a replay does not follow."""
    created: _Time = 0

    def pod(self) -> Pod:
        constraints = Constraints(self.selector, self.affinity, self.tolerations)
        return Pod(
            self.name,
            intern(Shape(FrozenMap(self.requests), constraints, self.priority)),
            owner=self.owner,
            safe_to_evict=self.safe_to_evict,
            runs_to_completion=self.runs_to_completion,
            do_not_disrupt=self.do_not_disrupt,
            local_volume=self.local_volume,
            scale_up_delay=self.scale_up_delay,
        )


class RecordedGroup(_Stored, frozen=True):
    """As its next node was expected to be."""

    name: str
    instance_type: str
    price: Price
    min_size: _Amount
    max_size: _Amount
    capacity: dict[str, _Amount]
    allocatable: dict[str, _Amount]
    labels: dict[str, str] = {}
    taints: tuple[Taint, ...] = ()
    devices: tuple[Device, ...] = ()
    reserved: _Amount = 0
    options: dict[str, _Time] = {}

    def __post_init__(self) -> None:
        if unknown := self.options.keys() - OPTIONS.values():
            raise ValueError(f"a group has no option {min(unknown)!r}")

    def group(self) -> NodeGroup:
        allocatable = FrozenMap(self.allocatable)
        machine = Machine(self.instance_type, FrozenMap(self.capacity), FrozenMap(), devices=self.devices)
        return NodeGroup(
            self.name,
            (machine,),
            self.price,
            min_size=min(self.min_size, self.max_size),
            max_size=self.max_size,
            labels=FrozenMap(self.labels),
            taints=self.taints,
            resources=allocatable,
            reserved=self.reserved,
            options=FrozenMap(self.options),
        )


class Frame(_Stored, frozen=True):
    """Pods go by their UIDs."""

    at: _Time
    whole: bool = False
    """It follows a gap, so any pod that it does not list has gone."""
    groups: tuple[RecordedGroup, ...] = ()
    daemon_sets: tuple[RecordedPod, ...] = ()
    """These two list what is new or has changed."""
    arrived: dict[str, RecordedPod] = {}
    started: tuple[str, ...] = ()
    elsewhere: tuple[str, ...] = ()
    """Started on a node of no managed group."""
    finished: tuple[str, ...] = ()
    deleted: tuple[str, ...] = ()
