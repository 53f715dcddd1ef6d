"""The --scheduler-config-file: the parts of a KubeSchedulerConfiguration that decide where a pod fits."""

import msgspec

from trimtab.files.documents import read_documents
from trimtab.kube.codec import wire
from trimtab.kube.codec.constraints import decode_constraints
from trimtab.kube.codec.selectors import node_terms
from trimtab.model.errors import BadInput
from trimtab.model.profile import Profile

_RULES = {
    "NodeUnschedulable": ("cordon",),
    "TaintToleration": ("taints",),
    "NodeAffinity": ("node-selector", "node-affinity"),
    "NodePorts": ("host-ports",),
    "VolumeRestrictions": ("read-write-once-pod",),
    "NodeVolumeLimits": ("attach-limits",),
    "VolumeBinding": ("volume-affinity", "migrated-volume-affinity", "volume-provisioning"),
    "VolumeZone": ("volume-zone",),
    "PodTopologySpread": ("topology-spread",),
    "InterPodAffinity": ("pod-affinity", "pod-anti-affinity", "existing-anti-affinity"),
    "DynamicResources": ("allocated-devices", "device-claims"),
}
"""By filter plugin. NodeResourcesFit is not here: without it, a node would take any number of pods."""


class _Plugin(wire.Wire):
    name: str


class _ExtensionPoint(wire.Wire):
    enabled: list[_Plugin] = []
    disabled: list[_Plugin] = []

    def applied_to(self, plugins: set[str]) -> set[str]:
        off = {each.name for each in self.disabled}
        return (set() if "*" in off else plugins - off) | {each.name for each in self.enabled}


class _Plugins(wire.Wire):
    multi_point: _ExtensionPoint = msgspec.field(default_factory=_ExtensionPoint)
    filter: _ExtensionPoint = msgspec.field(default_factory=_ExtensionPoint)


class _Arguments(wire.Wire):
    ignored_resources: tuple[str, ...] = ()
    ignored_resource_groups: tuple[str, ...] = ()
    added_affinity: wire.NodeAffinity | None = None
    default_constraints: list[wire.SpreadConstraint] = []


class _Configured(_Plugin):
    args: _Arguments = msgspec.field(default_factory=_Arguments)


class _Profile(wire.Wire):
    scheduler_name: str = "default-scheduler"
    plugins: _Plugins = msgspec.field(default_factory=_Plugins)
    plugin_config: list[_Configured] = []


class _Configuration(wire.Wire):
    profiles: list[_Profile] = []


def read_profile(path: str) -> Profile:
    """The default scheduler's profile, or else the first."""
    document = next((each for each in read_documents([path]) if each.kind == "KubeSchedulerConfiguration"), None)
    if document is None:
        raise BadInput("this is not a KubeSchedulerConfiguration; give the scheduler's own file")
    with document.blamed():
        return _profile(document.parse(_Configuration).profiles)


def _profile(profiles: list[_Profile]) -> Profile:
    profile = min(profiles, key=lambda each: each.scheduler_name != "default-scheduler", default=_Profile())
    on = profile.plugins.filter.applied_to(profile.plugins.multi_point.applied_to(set(_RULES)))
    given = {each.name: each.args for each in profile.plugin_config}
    resources = given.get("NodeResourcesFit", _Arguments())
    affinity = given.get("NodeAffinity", _Arguments())
    spread = given.get("PodTopologySpread", _Arguments())
    spec = wire.PodSpec(topology_spread_constraints=spread.default_constraints)
    return Profile(
        rules_off=frozenset(rule for plugin, rules in _RULES.items() if plugin not in on for rule in rules),
        ignored_resources=resources.ignored_resources,
        ignored_resource_groups=resources.ignored_resource_groups,
        added_affinity=node_terms(affinity.added_affinity.required if affinity.added_affinity else None),
        default_spread=decode_constraints(wire.Metadata(), spec).spread,
    )
