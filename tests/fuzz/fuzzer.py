"""JSON made from a wire type's own schema, so that a field added tomorrow is fuzzed too."""

import random
from functools import cache

from msgspec import inspect

from tests.builders import GPU, HOSTNAME, SAFE_TO_EVICT, ZONE
from trimtab.kube.codec import custom, gangs, headroom, wire
from trimtab.kube.codec.kinds import POD

CONTROL = 'x"\\\n\r\x00\x1b[2J\u2028\u202e level=error {0} %s'
ODD_TEXT = ("", " ", "/", "a/b/c", "-1", "1e999", "NaN", "9" * 400, "\u0663", CONTROL)
ODD_TIMES = ("0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00", "1970-01-01T00:00:00Z")
ODD_NUMBERS = (-1, 0, 1 << 31, (1 << 63) - 1, -(1 << 63), 10**30, 10**400)
ODD_VALUES = (None, True, 1.5, 1e308, "x", [], {}, [None], {"a": None})

_NAMES = ("a", "b")
_RESOURCES = ("cpu", "memory", "pods", "storage", GPU, "hugepages-2Mi", "requests.cpu", "nodes")
_KEYS = {
    "annotations": (
        SAFE_TO_EVICT,
        "cluster-autoscaler.kubernetes.io/pod-scale-up-delay",
        "scheduling.k8s.io/group-name",
        "autoscaling.x-k8s.io/consume-provisioning-request",
        "pv.kubernetes.io/bind-completed",
    ),
    "labels": ("a", HOSTNAME, ZONE, "scheduling.x-k8s.io/pod-group", "pod-group.scheduling.sigs.k8s.io/min-available"),
    **dict.fromkeys(("requests", "limits", "allocatable", "capacity", "overhead", "hard", "resources"), _RESOURCES),
}
_WORDS = {
    "namespace": ("ns",),
    "providerID": ("id:a", "id:b"),
    "topologyKey": (HOSTNAME, ZONE),
    "kind": ("ReplicaSet", "DaemonSet", "Job", "StatefulSet", "Deployment"),
    "apiGroup": ("apps",),
    "type": ("Ready", "PodScheduled", "PodResizePending", "Provisioned"),
    "reason": ("Unschedulable", "Infeasible"),
    "status": ("True", "False"),
    "allocationMode": ("ExactCount", "All"),
    "expression": ("true", "device.attributes['a'].a == 1"),
    "matchAttribute": ("a/a",),
    "provisioningClassName": (
        "best-effort-atomic-scale-up.autoscaling.x-k8s.io",
        "check-capacity.autoscaling.x-k8s.io",
    ),
    "volumeBindingMode": ("WaitForFirstConsumer",),
}
_SPECS = {
    "ProvisioningRequest": (gangs._Addressed, gangs._Asked),
    "CapacityBuffer": (headroom._BufferSpec,),
    "CapacityQuota": (headroom._QuotaSpec,),
}
_schema = cache(inspect.type_info)


class Fuzzer(random.Random):
    """Most values make sense, and name each other, so that an odd one gets deep into the planner."""

    oddness = 0.02

    def object_of(self, resource):
        body = self.make(_schema(wire.Pod if resource is POD else resource.wire), "")
        body = body if isinstance(body, dict) else {}
        if resource.wire is custom.CustomWire:
            parts = [self.make(_schema(each), "") for each in _SPECS.get(resource.name, ())]
            body["spec"] = {key: value for part in parts if isinstance(part, dict) for key, value in part.items()}
        # The API server vouches for these.
        known = {"name": self.choice(_NAMES), "namespace": "ns", "uid": "a", "resourceVersion": "1"}
        return body | {"metadata": (body["metadata"] if isinstance(body.get("metadata"), dict) else {}) | known}

    def mutated(self, value):
        """A copy, with some parts replaced."""
        if isinstance(value, dict | list) and not self._is_odd():
            if isinstance(value, list):
                return [self.mutated(each) for each in value]
            return {key: self.mutated(each) for key, each in value.items()}
        if not self._is_odd():
            return value
        pools = {str: ODD_TEXT, int: ODD_NUMBERS, float: (*ODD_NUMBERS, 1e308, -1e308)}
        return self.choice(pools.get(type(value), ODD_VALUES))

    def make(self, schema, name):
        if self.random() < self.oddness / 20:
            return self.choice(ODD_VALUES)
        match schema:
            case inspect.StructType(fields=fields):
                chosen = (each for each in fields if each.required or self.random() < self._chance(each))
                return {each.encode_name: self.make(each.type, each.encode_name) for each in chosen}
            case inspect.UnionType(types=types):
                if any(isinstance(each, inspect.FloatType) for each in types):
                    return self._pick(("1", "2", "500m", 1), (*ODD_TEXT, *ODD_NUMBERS, "8Ei", 1e308))
                return self.make(self.choice([each for each in types if not isinstance(each, inspect.NoneType)]), name)
            case inspect.ListType(item_type=item) | inspect.VarTupleType(item_type=item):
                return [self.make(item, name) for _ in range(self.choice((0, 1, 1, 2)))]
            case inspect.DictType(value_type=value):
                keys = [self._pick(_KEYS.get(name, _NAMES), ODD_TEXT) for _ in range(self.randrange(3))]
                return {key: self.make(value, "") for key in keys}
            case inspect.LiteralType(values=values):
                return self.choice(values)
            case inspect.IntType():
                return self._pick((1, 2, 3), ODD_NUMBERS)
            case inspect.BoolType():
                return self.random() < 0.5
        if name.endswith(("Time", "Timestamp")):
            return self._pick(("2027-01-15T07:00:00Z",), ODD_TIMES)
        return self._pick(_WORDS.get(name, _NAMES), ODD_TEXT)

    def _chance(self, field):
        if field.encode_name in ("metadata", "spec", "status", "containers", "resources", "requests", "template"):
            return 0.95
        return 0.05 if field.encode_name in ("deletionTimestamp", "gcePersistentDisk", "iscsi", "rbd") else 0.3

    def _pick(self, usual, odd):
        return self.choice(odd if self._is_odd() else usual)

    def _is_odd(self):
        return self.random() < self.oddness
