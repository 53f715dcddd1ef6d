"""What a group's next node will be like.

The sources, best first: what the user declared; a healthy node of the group; the instance type, erring small.
A group of several types offers the least of them, and the labels that they share.
"""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from trimtab.accelerators.slices import derived_slices
from trimtab.accelerators.vendors import Vendors
from trimtab.fit import labels
from trimtab.fit.selection import own_choice
from trimtab.fit.taints import TAINTS
from trimtab.model.dra import DeviceSlice
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Machine, NodeGroup
from trimtab.model.node import HOSTNAME, INSTANCE_TYPE, NEW_NODE, OLDER_LABELS, Node, Possible
from trimtab.model.objects import DaemonSet
from trimtab.model.pod import Owner, Pod, Role
from trimtab.model.policy import Policy
from trimtab.plan.health import is_passing
from trimtab.state.host import Host, Model
from trimtab.state.snapshot import Snapshot

SETTLE_TIME = 60
"""Labels and taints keep changing for a while after Ready."""


def build_template(group: NodeGroup, healthy: Iterable[Host], snapshot: Snapshot, policy: Policy, now: float) -> Model:
    """The next node, with the pods that every node of its kind gets."""
    newest_first = sorted(healthy, key=lambda host: (-host.node.created, host.node.key))
    sample = next((h for h in newest_first if h.node.ready_since <= now - SETTLE_TIME), None)
    offers = [_offer(group, machine, newest_first, snapshot.vendors) for machine in group.machines]
    possible = _labels(group, sample, snapshot.vendors)
    all_taints = {(t.key, t.effect): t for t in (*(sample.node.taints if sample else ()), *group.taints)}
    node = Node(
        key=NEW_NODE,
        allocatable=FrozenMap(
            {name: least for name in offers[0] if (least := min(offer.get(name, 0) for offer in offers))}
        ),
        labels=FrozenMap({k: v[0] for k, v in possible.items() if len(v) == 1 and v[0] is not None}),
        uncertain=FrozenMap({key: values for key, values in possible.items() if len(values) > 1}),
        taints=tuple(sorted(taint for taint in all_taints.values() if not is_passing(taint, policy))),
    )
    limits = next(filter(None, (snapshot.volumes.limits.get(host.node.key) for host in newest_first)), None)
    slices = _slices(group, newest_first, snapshot)
    return Model(node, _residents(node, sample, snapshot.daemon_sets), slices, limits)


def once_started(starting: Host, template: Model) -> Model:
    """A starting node as it will be, with the workloads that it has already been given."""
    known = starting.node.labels
    node = replace(
        template.node,
        key=starting.node.key,
        labels=FrozenMap(template.node.labels | known),
        uncertain=FrozenMap({k: v for k, v in template.node.uncertain.items() if k not in known}),
        cordoned=starting.node.cordoned,
    )
    workloads = [pod for pod in starting.pods.values() if pod.role is Role.WORKLOAD]
    return Model(node, [*template.pods.values(), *workloads], template.slices, template.limits)


def _offer(group: NodeGroup, machine: Machine, healthy: Sequence[Host], vendors: Vendors) -> dict[str, int]:
    devices = vendors.advertised(machine.devices)
    for host in healthy:
        only_type = machine.name if len(group.machines) == 1 else None
        if host.node.labels.get(INSTANCE_TYPE, only_type) != machine.name:
            continue
        # A node with a failed device says nothing about the next one.
        offered = host.node.allocatable
        unsplit = all(name in devices for name in vendors.devices_in(offered))
        if not (unsplit and any(0 < offered.get(name, 0) < count for name, count in devices.items())):
            return vendors.overlay(offered, group.resources)
    return vendors.overlay(machine.allocatable | devices, group.resources)


def _slices(group: NodeGroup, healthy: Sequence[Host], snapshot: Snapshot) -> Sequence[DeviceSlice]:
    """A node runs a device plugin or a DRA driver, not both. Until one has been seen, it may be either."""
    vendors = snapshot.vendors
    if len(group.machines) == 1 and healthy:
        return snapshot.devices.unnamed(healthy[0])
    seen_with_plugin = healthy and vendors.devices_in(healthy[0].node.allocatable)
    models = {tuple(device.model for device in machine.devices) for machine in group.machines}
    if seen_with_plugin or vendors.devices_in(group.resources) or len(models) > 1:
        return ()
    return derived_slices(min(group.machines, key=lambda each: sum(d.count for d in each.devices)), vendors)


def _labels(group: NodeGroup, sample: Host | None, vendors: Vendors) -> Mapping[str, Possible]:
    possible: dict[str, Possible] = {}
    if sample:
        # What a vendor's tools say of one node's hardware holds only for its own type.
        alike = [machine.name for machine in group.machines] == [
            sample.node.labels.get(INSTANCE_TYPE, group.machines[0].name)
        ]
        stale = () if alike else (*vendors.label_prefixes, *OLDER_LABELS.values())
        possible = {key: (value,) for key, value in sample.node.labels.items() if not key.startswith(stale)}
    for key in {key for machine in group.machines for key in machine.labels}:
        values = tuple(dict.fromkeys(machine.labels.get(key) for machine in group.machines))
        if key == INSTANCE_TYPE or key not in possible or len(values) > 1:
            possible[key] = values
    possible |= group.placement
    possible |= {key: (value,) for key, value in group.labels.items()}
    possible |= {old: possible[new] for new, old in OLDER_LABELS.items() if new in possible}
    return possible | {HOSTNAME: (NEW_NODE,)}


def _lands_on(node: Node, daemon: Pod) -> bool:
    """One that wants a device that the node lacks stays pending, and takes no room. One that is merely too large
    still counts, so that no node is bought on which it could not run."""
    if daemon.node or any("/" in name and name not in node.allocatable for name in daemon.shape.demand):
        return False
    return labels.may_meet(own_choice(daemon.shape.constraints), node) and not TAINTS.refusal(daemon.shape, node)


def _residents(node: Node, sample: Host | None, daemon_sets: Sequence[DaemonSet]) -> list[Pod]:
    pods = [each.pod for each in daemon_sets if _lands_on(node, each.pod)]
    if sample:
        # Static pods, and daemons whose DaemonSet we were not shown, are known only from a node.
        known: set[tuple[str, Owner | None]] = {(each.pod.namespace, each.pod.owner) for each in daemon_sets}
        pods += [
            pod
            for pod in sample.sorted_pods()
            if pod.role is not Role.WORKLOAD and pod.deleted is None and (pod.namespace, pod.owner) not in known
        ]
    return pods
