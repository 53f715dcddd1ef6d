"""The snapshot file. docs/snapshot.schema.json is its record, and a test holds the model to that.

A change of the model that `fields.RENAMED` cannot absorb needs a new version, and a step in `UPGRADES` that turns
the JSON of the last version into it.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from trimtab.model.errors import BadInput
from trimtab.model.group import Listing
from trimtab.model.memory import Memory
from trimtab.model.objects import KINDS, Release, Replace
from trimtab.model.pod import Pod
from trimtab.model.policy import Policy
from trimtab.model.quantity import LARGEST
from trimtab.snapshot.digests import pods_by_digest, with_current_digests
from trimtab.snapshot.fields import stored_name
from trimtab.snapshot.forms import Malformed, form_of
from trimtab.snapshot.situation import Situation

Json = dict[str, Any]

UPGRADES: list[Callable[[Json], Json]] = []
"""The first takes version 1 to version 2."""
HEADER = {"apiVersion": "trimtab/v1", "kind": "Snapshot", "version": len(UPGRADES) + 1}

_NAMES = {kind: stored_name(kind.__name__) for kind in KINDS}
_Objects: Any = msgspec.defstruct("Objects", [(name, Sequence[kind], ()) for kind, name in _NAMES.items()])  # type: ignore[valid-type]
_LATEST = 1 << 37
"""Seconds. A later time has no date."""


class File(msgspec.Struct, kw_only=True):
    at: float
    policy: Policy
    memory: Memory
    cloud: Listing
    accelerators: Sequence[Any] = ()
    release: int = 0
    listed: Mapping[str, str] = {}
    """For each kind that was asked for: why it could not be listed, or nothing."""
    shapes: Mapping[str, str] = {}
    """A pod for each digest that memory holds."""
    objects: _Objects = msgspec.field(default_factory=_Objects)


def encode(situation: Situation) -> Json:
    by_kind: dict[str, list[Any]] = {name: [] for name in _NAMES.values()}
    for each in sorted(situation.objects, key=lambda each: each.key):
        by_kind[_NAMES[type(each)]].append(each)
    file = File(
        at=situation.at,
        policy=situation.policy,
        memory=situation.memory,
        cloud=situation.cloud,
        accelerators=tuple(situation.accelerators),
        release=max((each.minor for each in situation.facts if isinstance(each, Release)), default=0),
        listed={_NAMES[each.kind]: each.unavailable for each in situation.facts if isinstance(each, Replace)},
        shapes=pods_by_digest(situation),
        objects=_Objects(**{name: objects for name, objects in by_kind.items() if objects}),
    )
    written: Json = form_of(File).write(file)
    return HEADER | written


def decode(document: Json) -> tuple[Situation, list[str]]:
    """Also what the reader should be told."""
    version = str(document.get("version"))
    if version not in map(str, range(1, len(UPGRADES) + 2)):
        raise BadInput(f"this release cannot read a snapshot of version {version}; upgrade trimtab")
    for upgrade in UPGRADES[int(version) - 1 :]:
        document = upgrade(document)
    # /snapshotz adds Cluster Autoscaler's keys, which start with a capital.
    body = {key: value for key, value in document.items() if key not in HEADER and not key[:1].isupper()}
    unknown: set[str] = set()
    try:
        file: File = form_of(File).read(body, unknown)
    except Malformed as error:
        raise _damaged(f"{error.path[1:] or 'it'} should be {error}") from error
    listed = (Replace(kind, (), file.listed[name]) for kind, name in _NAMES.items() if name in file.listed)
    situation = Situation(
        at=file.at,
        policy=file.policy,
        memory=file.memory,
        cloud=file.cloud,
        accelerators=file.accelerators,
        objects=[each for objects in msgspec.structs.astuple(file.objects) for each in objects],
        facts=[*listed, Release(file.release)],
    )
    if flaw := next(_flaws(situation), None):
        raise _damaged(flaw)
    skipped = f"Skipped the fields {', '.join(sorted(unknown))}, which may be from a later release of trimtab."
    return with_current_digests(situation, file.shapes), [skipped] if unknown else []


def _damaged(flaw: str) -> BadInput:
    return BadInput(f"the snapshot is damaged: {flaw}; correct that, or take another")


def _flaws(situation: Situation) -> Iterator[str]:
    """What the planner takes for granted, and an edit by hand is most likely to break."""
    if not 0 <= situation.at < _LATEST:
        yield "at should be a time in seconds"
    for group in situation.cloud.groups:
        if not (group.machines and all(0 <= n < 1 << 31 for n in (group.size, group.min_size, group.max_size))):
            yield f"group {group.name} should have a machine, and sizes of 0 or more"
        if odd := group.options.keys() - set(Policy.__struct_fields__):
            yield f"group {group.name} has the unknown option {min(odd)}"
    for shape, key in {each.shape: each.key for each in situation.objects if isinstance(each, Pod)}.items():
        if not all(0 < amount <= LARGEST for amount in shape.demand.values()):
            yield f"pod {key} should demand amounts above 0"
    try:
        situation.vendors()
    except msgspec.ValidationError as error:
        yield f"accelerators: {error}"
