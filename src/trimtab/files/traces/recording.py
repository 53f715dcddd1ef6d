"""The file that `run --record` appends to: JSON lines, each a whole frame of what has changed.

It holds names, requests and where pods may run, and so no image, command, environment, annotation or pod label.
"""

from collections.abc import Iterator
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from trimtab.cloud.options import OPTIONS
from trimtab.model.errors import BadInput
from trimtab.model.frozen import FrozenMap, intern
from trimtab.model.group import Device, Machine, NodeGroup, Price
from trimtab.model.objects import DaemonSet
from trimtab.model.pod import Constraints, Owner, Pod, Role, Shape
from trimtab.model.quantity import LARGEST
from trimtab.model.selector import Selector
from trimtab.model.taint import Taint, Toleration
from trimtab.model.trace import Task, Trace

_VERSION = 1
_Amount = Annotated[int, Meta(ge=0, le=LARGEST)]
_Time = Annotated[float, Meta(ge=0, le=1e10)]


class _Header(Struct):
    kind: Literal["TrimtabRecording"]
    version: int


HEADER = msgspec.json.encode(_Header("TrimtabRecording", _VERSION)) + b"\n"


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


def read_recording(name: str, text: str) -> Trace:
    notes: list[str] = []
    frames = list(_frames(name, text, notes))
    began = last = frames[0].at if frames else 0
    tasks: dict[str, Task] = {}
    alive: dict[str, float | None] = {}
    """By UID: when it started, if that was seen."""
    simplified, elsewhere = set[str](), set[str]()
    for frame in frames:
        now = max(frame.at, last) - began
        for uid in alive.keys() - frame.arrived.keys() if frame.whole else ():
            tasks[uid] = replace(tasks[uid], ends=last - began)
            del alive[uid]
        for uid, each in frame.arrived.items():
            if uid not in tasks:
                arrives = min(max(each.created, last) - began, now)
                tasks[uid], alive[uid] = Task(each.pod(), arrives), None
                simplified |= {uid} if each.simplified else set()
        for uid in (uid for uid in frame.started if alive.get(uid, 0) is None):
            alive[uid] = now
            if frame is frames[0]:
                tasks[uid] = replace(tasks[uid], arrives=-1)
        finished = set(frame.finished)
        for uid in (uid for uid in (*frame.finished, *frame.deleted) if uid in alive):
            task, started = tasks[uid], alive.pop(uid)
            if uid in finished and task.arrives >= 0:
                tasks[uid] = replace(task, runs=now - (task.arrives if started is None else started))
            else:
                tasks[uid] = replace(task, ends=now)
        elsewhere.update(frame.elsewhere)
        last = began + now
    kept = [task for uid, task in tasks.items() if uid not in elsewhere]
    if not kept or last == began:
        raise BadInput(f"{name} has yet to record a pod on a managed node over any time; let it run for longer")
    if elsewhere:
        notes.append(f"Pods that ran outside the managed groups are left out ({len(elsewhere):,}).")
    if count := len(simplified - elsewhere):
        notes.append(
            f"Pod affinity, spread, ports, volumes, claims and gangs are not replayed ({count:,} pods have some)."
        )
    groups = {each.name: each for frame in frames for each in frame.groups}
    daemons = {each.name: replace(each.pod(), role=Role.DAEMON) for frame in frames for each in frame.daemon_sets}
    return Trace(
        tasks=kept,
        began=began,
        stops=last - began,
        groups=tuple(each.group() for each in groups.values()),
        daemon_sets=tuple(DaemonSet(key, pod) for key, pod in daemons.items()),
        assumptions=notes,
    )


def _frames(name: str, text: str, notes: list[str]) -> Iterator[Frame]:
    lines, decoder = text.lstrip().split("\n"), msgspec.json.Decoder(Frame)
    try:
        version = msgspec.json.decode(lines[0], type=_Header).version
    except msgspec.DecodeError as error:
        raise BadInput(f"{name}:1: this is no trace; give a CSV file, or one from `run --record`") from error
    if version != _VERSION:
        raise BadInput(f"{name}:1: this recording is of version {version}; upgrade trimtab")
    for number, line in enumerate(lines, 1):
        try:
            if line.strip() not in ("", lines[0].strip()):  # Files may have been joined.
                yield decoder.decode(line)
        except msgspec.DecodeError as error:
            if number < len(lines):
                raise BadInput(f"{name}:{number}: this frame is damaged ({error}); delete the line") from error
            notes.append("The recording's last line was cut short, and is left out.")
