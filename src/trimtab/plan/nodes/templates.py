"""What a group's next node will be like. A group of several types offers the least of them, and the labels that they
share."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from trimtab.accelerators.slices import derived_slices
from trimtab.accelerators.vendors import Vendors
from trimtab.fit import labels
from trimtab.fit.selection import own_choice
from trimtab.fit.taints import TAINTS
from trimtab.model.dra import DeviceSlice
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import NodeGroup
from trimtab.model.lesson import Lesson
from trimtab.model.node import HOSTNAME, NEW_NODE, OLDER_LABELS, Node, Possible
from trimtab.model.objects import DaemonSet
from trimtab.model.pod import Pod, Role
from trimtab.model.policy import Policy
from trimtab.plan.nodes.families import Families
from trimtab.plan.nodes.health import is_passing
from trimtab.plan.nodes.offers import Offer, newest, offer_of
from trimtab.state.host import Host, Model
from trimtab.state.snapshot import Snapshot


def build_template(
    group: NodeGroup, lessons: Mapping[str, Lesson], families: Families, snapshot: Snapshot, policy: Policy
) -> Model:
    """The next node, with the pods that every node of its kind gets. `lessons` is by instance type."""
    sample, vendors = newest(lessons), snapshot.vendors
    offer = _least([offer_of(group, machine, lessons, families, vendors) for machine in group.machines])
    possible = {**offer.labels, HOSTNAME: (NEW_NODE,)}
    possible |= {old: possible[new] for new, old in OLDER_LABELS.items() if new in possible}
    all_taints = {(t.key, t.effect): t for t in (*(sample.taints if sample else ()), *group.taints)}
    node = Node(
        key=NEW_NODE,
        allocatable=FrozenMap({name: amount for name, amount in offer.allocatable.items() if amount}),
        labels=FrozenMap({k: v[0] for k, v in possible.items() if len(v) == 1 and v[0] is not None}),
        uncertain=FrozenMap({key: values for key, values in possible.items() if len(values) > 1}),
        taints=tuple(sorted(taint for taint in all_taints.values() if not is_passing(taint, policy))),
    )
    return Model(
        node,
        _residents(node, sample, snapshot.daemon_sets, policy),
        _slices(group, lessons, families, vendors),
        (sample or group.machines[0]).limits if policy.enable_csi_node_aware_scheduling else None,
    )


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


def _least(offers: Sequence[Offer]) -> Offer:
    if len(offers) == 1:
        return offers[0]
    allocatable = {name: min(each.allocatable.get(name, 0) for each in offers) for name in offers[0].allocatable}
    possible: dict[str, Possible] = {
        key: tuple(dict.fromkeys(value for each in offers for value in each.labels.get(key, (None,))))
        for key in {key for each in offers for key in each.labels}
    }
    return Offer(allocatable, possible)


def _slices(
    group: NodeGroup, lessons: Mapping[str, Lesson], families: Families, vendors: Vendors
) -> Sequence[DeviceSlice]:
    """A node runs a device plugin or a DRA driver, not both. Until one has been seen, it may be either."""
    if len(group.machines) == 1 and (own := lessons.get(group.machines[0].name)):
        return own.slices or group.machines[0].slices
    if not all(machine.devices for machine in group.machines):
        return group.machines[0].slices
    least = min(group.machines, key=lambda each: sum(device.count for device in each.devices))
    if not families.equipment(group, least).whole:
        return ()
    with_plugin = any(map(vendors.devices_in, (group.resources, *(each.allocatable for each in lessons.values()))))
    models = {tuple(device.model for device in machine.devices) for machine in group.machines}
    return () if with_plugin or len(models) > 1 else derived_slices(least, vendors)


def _lands_on(node: Node, daemon: Pod) -> bool:
    """One that wants a device that the node lacks stays pending, and takes no room. One that is merely too large
    still counts, so that no node is bought on which it could not run."""
    if daemon.node or any("/" in name and name not in node.allocatable for name in daemon.shape.demand):
        return False
    return labels.may_meet(own_choice(daemon.shape.constraints), node) and not TAINTS.refusal(daemon.shape, node)


def _residents(node: Node, sample: Lesson | None, daemon_sets: Sequence[DaemonSet], policy: Policy) -> list[Pod]:
    due = [each.pod for each in daemon_sets if _lands_on(node, each.pod)]
    if sample is None:
        return due
    seen = {(pod.namespace, pod.owner) for pod in sample.residents}
    if not policy.force_ds:
        free = Counter(sample.allocatable)
        for pod in sample.residents:
            free.subtract(pod.shape.demand)
        fitting = (all(amount <= free[name] for name, amount in pod.shape.demand.items()) for pod in due)
        due = [pod for pod, fits in zip(due, fitting, strict=True) if fits or (pod.namespace, pod.owner) in seen]
    known = {(each.pod.namespace, each.pod.owner) for each in daemon_sets}
    # Static pods, and daemons whose DaemonSet we were not shown, are known only from a node. Once that has gone,
    # a DaemonSet that is missing has been deleted.
    others = [
        pod
        for pod in sample.residents
        if (pod.namespace, pod.owner) not in known
        and (sample.orphaned is None or not pod.owner or pod.owner.kind != "DaemonSet")
    ]
    if sample.overrules:  # Admission can make a daemon larger than its DaemonSet says.
        due = [pod for pod in due if (pod.namespace, pod.owner) not in seen]
        others += [pod for pod in sample.residents if (pod.namespace, pod.owner) in known]
    return [*due, *others]
