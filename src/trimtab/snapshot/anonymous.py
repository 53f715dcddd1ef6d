"""A situation with its names replaced, and its decision kept.

Each word of a name gets a pseudonym that sorts as the word did. So names that were equal, made of one another or in
some order still are, and ties break as before. Text is replaced unless its field is known to describe hardware or to
hold Kubernetes' own words, so a new field of the model is hidden until someone says otherwise.
"""

import bisect
import re
from collections.abc import Hashable, Mapping
from functools import cache
from typing import Any, Literal, get_origin

from msgspec import Struct
from msgspec.structs import replace

from trimtab.accelerators.equipment import equipment
from trimtab.model.custom import Status
from trimtab.model.dra import DeviceClaim, DeviceClass, SliceDevice
from trimtab.model.frozen import FrozenMap, Labels, Resources
from trimtab.model.group import Device, Machine, NodeGroup, Offering
from trimtab.model.headroom import ACTIVE
from trimtab.model.memory import Memory
from trimtab.model.node import NEW_NODE, OLDER_LABELS, Possible
from trimtab.model.pod import Owner, Pod, Role, Shape
from trimtab.model.reasons import Reason
from trimtab.model.selector import NAME_FIELD, Requirement
from trimtab.model.storage import StorageDriver
from trimtab.model.taint import CANDIDATE_TAINT, REMOVAL_TAINT, STEERING_TAINT, Taint, Toleration
from trimtab.model.topology import Term
from trimtab.plan.nodes.learning import declarations
from trimtab.plan.up.ranking import pattern
from trimtab.snapshot.digests import pods_by_digest, with_current_digests
from trimtab.snapshot.fields import fields_of
from trimtab.snapshot.situation import Situation

WITHHELD = "(withheld)"

# Names of the model's fields: those that are kept, those that are withheld, and those that list label or taint keys.
_PUBLIC = {
    *("kind", "type", "operator", "effect", "modes", "protocol", "strategy", "provisioning_class", "code"),
    *("zone", "zones", "revision", "families", "seats", "overrules", "workload", "left", "options"),
    *("driver", "device_class", "selectors", "attribute", "attributes", "capacity", "accelerator_label"),
    *("expander", "node_label_families", "rules_off", "ignored_resources", "ignored_resource_groups"),
}
_PROSE = {"fault", "trouble", "unknown", "unavailable", "cause", "message", "reason", "cannot_grow", "cannot_shrink"}
_KEYS = {"own_labels", "startup_taint", "ignore_taint", "status_taint", "balancing_label", "balancing_ignore_label"}

_OWN_KEYS = {
    *(NAME_FIELD, REMOVAL_TAINT, CANDIDATE_TAINT, STEERING_TAINT),
    *("NodeWithImpairedVolumes", "type", "controller-revision-hash"),
}
_OWN_VALUES = {"true", "false", "virtual-kubelet", ACTIVE}
_KUBERNETES = re.compile(r"([a-z0-9.-]+\.)?(kubernetes|k8s)\.io")
_USERS_DOMAINS = re.compile(r"node-role|node-restriction|taint|feature")
_MEANINGFUL = re.compile(r"zone|instance-id$|timestamp$")
"""What the planner looks for in a label's key."""
_WORD = re.compile(rf"{re.escape(NEW_NODE)}|^\(like\) |^PodGroup |^ProvisioningRequest |(\w+)")
_SERIAL = re.compile(r"uuid|serial|guid|(^|/)(mac|ip(v[46])?)(address)?$", re.IGNORECASE)
_FIXED = ("kube", "system")
"""Words that stay, since the planner treats kube-system apart."""
_INITIALS = "anx"
"""Of the pseudonyms that must sort before, between and after those two."""


def anonymised(situation: Situation) -> Situation:
    pods = pods_by_digest(situation)
    mask = _Mask(situation)
    mask.apply(situation)  # This first pass only finds the words.
    mask.assign_pseudonyms()
    return with_current_digests(mask.apply(situation), {digest: mask.name(key) for digest, key in pods.items()})


@cache
def _private_fields(record: Any) -> list[tuple[str, Any]]:
    fields = (each for each in fields_of(record) if each.name not in _PUBLIC and get_origin(each.hint) is not Literal)
    return [(each.name, each.hint) for each in fields if each.hint not in (Resources, int, float, bool, Role)]


class _Mask:
    def __init__(self, situation: Situation) -> None:
        self._vendors, self._groups = situation.vendors(), situation.cloud.groups
        self._words: dict[str, str] = {}
        self._keys: set[str] = set()
        self._shared: dict[Hashable, Any] = {}
        """What has become of the values that many objects have."""
        self._kept_values = _OWN_VALUES.union(*(group.zones for group in self._groups))
        self._kept_labels = {*OLDER_LABELS, *OLDER_LABELS.values(), *(g.accelerator_label for g in self._groups)} - {""}
        """The labels whose values are kept: those that follow from a machine, and those compared as numbers."""
        for group in self._groups:
            for machine in group.machines:
                derived = equipment(machine, self._vendors, group.labels, group.resources).labels
                self._kept_labels.update(machine.likely_labels, derived)
        self._hardware = set(self._kept_labels)

    def assign_pseudonyms(self) -> None:
        words = sorted(self._words.keys() - set(_FIXED))
        width = len(str(len(words)))
        self._words = {word: f"{_INITIALS[bisect.bisect(_FIXED, word)]}{n:0{width}}" for n, word in enumerate(words)}
        self._shared.clear()

    def apply(self, situation: Situation) -> Situation:
        objects, cloud = self._masked(situation.objects), self._masked(replace(situation.cloud, oddities=()))
        prefixed = sorted(key for key in self._keys if key.startswith(situation.policy.startup_taint_prefix))
        return replace(
            situation,
            objects=objects,
            cloud=cloud,
            facts=self._masked(situation.facts),
            policy=replace(self._masked(situation.policy), startup_taint_prefix=tuple(map(self._key, prefixed))),
            memory=self._memory(situation.memory),
        )

    def name(self, text: str) -> str:
        """Until pseudonyms are assigned, this only notes the words."""
        return _WORD.sub(lambda found: self._words.setdefault(found[1], found[1]) if found[1] else found[0], text)

    def _is_hardware(self, key: str) -> bool:
        vendors = self._vendors
        names_kind = vendors.kind_of(FrozenMap({key: key}))
        return bool(key in self._hardware or names_kind or vendors.comes_late(key) or vendors.owner(key))

    def _key(self, key: str) -> str:
        self._keys.add(key)
        domain, _, name = key.partition("/")
        if key in _OWN_KEYS or self._is_hardware(key):
            return key
        if _KUBERNETES.fullmatch(domain):
            return f"{domain}/{self.name(name)}" if _USERS_DOMAINS.search(domain) or "/" in name else key
        return "-".join([self.name(key), *_MEANINGFUL.findall(key)])

    def _value(self, key: str, value: Any) -> Any:
        kept = value is None or value in self._kept_values or key in self._kept_labels or self._is_hardware(key)
        return value if kept else self.name(value)

    def _memory(self, memory: Memory) -> Memory:
        declared = {declarations(group): declarations(self._masked(group)) for group in self._groups}
        lessons = {
            (self.name(group), kind): replace(
                self._masked(each), overrules=declared.get(each.overrules, each.overrules)
            )
            for (group, kind), each in memory.lessons.items()
        }
        misfits = {(self.name(group), digest): self._masked(each) for (group, digest), each in memory.misfits.items()}
        rest: Memory = self._masked(replace(memory, lessons={}, misfits={}))
        return replace(rest, lessons=lessons, misfits=misfits)

    def _masked(self, value: Any) -> Any:
        match value:
            case str():
                return self.name(value)
            case Device() | Offering() | DeviceClass() | StorageDriver():
                return value
            case Pod():  # The commonest, so it need not try the rest.
                return self._record(value)
            case Requirement(key, operator, values):
                if operator in ("Gt", "Lt"):
                    self._kept_labels.add(key)
                return Requirement(self._key(key), operator, tuple(self._value(key, each) for each in values))
            case Taint() | Toleration():
                return replace(value, key=self._key(value.key), value=self._value(value.key, value.value))
            case Term(pods, key):
                return Term(self._masked(pods), self._key(key))
            case Machine():
                return replace(self._record(value), name=value.name)
            case SliceDevice(name, attributes):
                serials = {key: self._record(each) for key, each in attributes.items() if _SERIAL.search(key)}
                return replace(self._record(value), name=name, attributes=FrozenMap(attributes | serials))
            case DeviceClaim():
                return replace(self._record(value), devices=tuple((d, self.name(p), n) for d, p, n in value.devices))
            case Status(conditions, fields):
                return Status(self._masked(conditions), self._json(fields))
            case Reason(why, (name, *rest)):
                return why(self.name(str(name)), *(WITHHELD for _ in rest))
            case Mapping():
                return {self._masked(key): self._masked(each) for key, each in value.items()}
            case _ if isinstance(value, Struct) or hasattr(value, "_fields"):
                return self._record(value)
            case tuple() | list() | frozenset():
                return type(value)(map(self._masked, value))
        return value

    def _record(self, record: Any) -> Any:
        kind: Any = type(record)
        fields = {f.name: getattr(record, f.name) for f in fields_of(kind)}
        for name, hint in _private_fields(kind):
            if not (value := fields[name]):
                continue
            if type(value) in (Shape, Owner, FrozenMap):
                fields[name] = self._shared.get(value) or self._shared.setdefault(value, self._field(name, hint, value))
            else:
                fields[name] = self._field(name, hint, value)
        return kind(**fields)

    def _field(self, name: str, hint: Any, value: Any) -> Any:
        if hint is str:
            return WITHHELD if name in _PROSE else self.name(value)
        if hint == Labels:
            return FrozenMap({self._key(key): self._value(key, each) for key, each in value.items()})
        if hint == FrozenMap[Possible]:
            return FrozenMap({self._key(k): tuple(self._value(k, each) for each in all_) for k, all_ in value.items()})
        if name in _KEYS:
            return tuple(map(self._key, value))
        if name in ("tiers", "priorities"):
            return tuple((priority, self._patterns(texts)) for priority, texts in value)
        return self._masked(value)

    def _patterns(self, patterns: tuple[str, ...]) -> tuple[str, ...]:
        """Patterns for the pseudonyms of just the groups that these match."""

        def matches(group: NodeGroup) -> bool:
            return any(pattern(each).search(group.name) for each in patterns)

        return tuple(rf"^\Q{self.name(group.name)}\E$" for group in filter(matches, self._groups))

    def _json(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: self._json(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self._json(each) for each in value]
        return self._value("", value) if isinstance(value, str) else value
