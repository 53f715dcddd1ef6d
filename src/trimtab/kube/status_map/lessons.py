"""Learned templates as they are stored on the status ConfigMap.

The structs here are the format, so the model can change without it. A node's labels and slices take some
kilobytes and differ little between groups, so the list is compressed.
"""

import zlib
from typing import Annotated, Literal

import msgspec

from trimtab.kube.codec.nesting import decode_json
from trimtab.model.dra import Attribute, DeviceSlice, SliceDevice
from trimtab.model.errors import Refused
from trimtab.model.frozen import FrozenMap
from trimtab.model.lesson import Lesson, Lessons
from trimtab.model.pod import Constraints, Owner, Pod, Role, Shape
from trimtab.model.quantity import LARGEST
from trimtab.model.storage import AttachLimits
from trimtab.model.taint import Effect, Taint
from trimtab.model.topology import HostPort
from trimtab.plan.nodes.learning import STAND_IN

MOST_BYTES = 600 << 10
"""A ConfigMap holds 1 MiB, and has other things to hold."""
_MOST_UNPACKED = 100 * MOST_BYTES

_Amounts = dict[str, Annotated[int, msgspec.Meta(ge=0, le=LARGEST)]]


class _Wire(msgspec.Struct, omit_defaults=True, rename="camel"):
    pass


class _Device(_Wire):
    name: str
    attributes: dict[str, tuple[Literal["string", "int", "bool", "version"], str]] = {}
    capacity: dict[str, str] = {}
    consumes: dict[str, str] = {}
    """Counters are text, since billionths of a byte do not fit 64 bits."""
    unknown: str = ""


class _Slice(_Wire):
    name: str
    driver: str
    pool: str
    generation: int
    slice_count: int
    devices: list[_Device] = []
    counters: dict[str, str] = {}


class _Resident(_Wire):
    name: str
    demand: _Amounts
    static: bool = False
    owner: tuple[str, str] | None = None
    labels: dict[str, str] = {}
    ports: list[tuple[str, int, str]] = []


class _Lesson(_Wire):
    group: str
    instance_type: str
    node: str
    allocatable: _Amounts
    created: float = 0
    revision: str = ""
    labels: dict[str, str] = {}
    taints: list[tuple[str, Effect, str]] = []
    slices: list[_Slice] = []
    attach_limits: _Amounts | None = None
    migrated: bool = False
    residents: list[_Resident] = []
    families: tuple[str, ...] = ()
    overrules: str = ""
    orphaned: float | None = None


class _Stored(msgspec.Struct):
    version: Literal[1]
    zlib: bytes


def encode_lessons(lessons: Lessons) -> str:
    """Where they do not all fit, those that live nodes can teach again go first, and then the oldest."""
    rows = [_encode(*key, lesson) for key, lesson in sorted(lessons.items()) if lesson.revision != STAND_IN]
    while len(text := msgspec.json.encode(_Stored(1, zlib.compress(msgspec.json.encode(rows))))) > MOST_BYTES:
        rows.sort(key=lambda row: -(row.orphaned or 0))
        del rows[len(rows) * 9 // 10 :]
    return text.decode()


def decode_lessons(text: str) -> Lessons:
    try:
        packed = decode_json(text, _Stored).zlib
        rows = decode_json(zlib.decompressobj().decompress(packed, _MOST_UNPACKED), list[_Lesson])
        return {(row.group, row.instance_type): _decode(row) for row in rows}
    except (msgspec.DecodeError, zlib.error, ValueError) as error:
        raise Refused(f"the stored templates cannot be read ({error}); they will be learned afresh") from error


def _encode(group: str, instance_type: str, lesson: Lesson) -> _Lesson:
    return _Lesson(
        group=group,
        instance_type=instance_type,
        node=lesson.node,
        allocatable=lesson.allocatable,
        created=lesson.created,
        revision=lesson.revision,
        labels=lesson.labels,
        taints=[(taint.key, taint.effect, taint.value) for taint in lesson.taints],
        slices=[_encode_slice(each) for each in lesson.slices],
        attach_limits=lesson.limits.limits if lesson.limits else None,
        migrated=bool(lesson.limits and lesson.limits.migrated),
        residents=[_encode_resident(pod) for pod in lesson.residents],
        families=lesson.families,
        overrules=lesson.overrules,
        orphaned=lesson.orphaned,
    )


def _decode(row: _Lesson) -> Lesson:
    limits = row.attach_limits
    return Lesson(
        node=row.node,
        created=row.created,
        revision=row.revision,
        allocatable=FrozenMap(row.allocatable),
        labels=FrozenMap(row.labels),
        taints=tuple(Taint(*each) for each in row.taints),
        slices=tuple(map(_decode_slice, row.slices)),
        limits=None if limits is None else AttachLimits(row.node, FrozenMap(limits), row.migrated),
        residents=tuple(map(_decode_resident, row.residents)),
        families=row.families,
        overrules=row.overrules,
        orphaned=row.orphaned,
    )


def _encode_slice(each: DeviceSlice) -> _Slice:
    def texts(counters: FrozenMap[int]) -> dict[str, str]:
        return {name: str(amount) for name, amount in counters.items()}

    def device(one: SliceDevice) -> _Device:
        attributes = {name: (value.kind, value.text) for name, value in one.attributes.items()}
        return _Device(one.name, attributes, one.capacity, texts(one.consumes), one.unknown)

    devices = [device(one) for one in each.devices]
    return _Slice(each.key, each.driver, each.pool, each.generation, each.slice_count, devices, texts(each.counters))


def _decode_slice(row: _Slice) -> DeviceSlice:
    def numbers(counters: dict[str, str]) -> FrozenMap[int]:
        return FrozenMap({name: int(text) for name, text in counters.items()})

    def device(one: _Device) -> SliceDevice:
        attributes = FrozenMap({name: Attribute(*value) for name, value in one.attributes.items()})
        return SliceDevice(one.name, attributes, FrozenMap(one.capacity), numbers(one.consumes), unknown=one.unknown)

    devices, counters = tuple(map(device, row.devices)), numbers(row.counters)
    return DeviceSlice(
        row.name, row.driver, row.pool, row.generation, row.slice_count, devices=devices, counters=counters
    )


def _encode_resident(pod: Pod) -> _Resident:
    owner = (pod.owner.kind, pod.owner.name) if pod.owner else None
    ports = [(each.protocol, each.port, each.address) for each in pod.shape.constraints.ports]
    return _Resident(pod.key, pod.shape.demand, pod.role is Role.MIRROR, owner, pod.labels, ports)


def _decode_resident(row: _Resident) -> Pod:
    return Pod(
        key=row.name,
        shape=Shape(FrozenMap(row.demand), Constraints(ports=tuple(HostPort(*each) for each in row.ports))),
        labels=FrozenMap(row.labels),
        owner=Owner(*row.owner) if row.owner else None,
        role=Role.MIRROR if row.static else Role.DAEMON,
    )
