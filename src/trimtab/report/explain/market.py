"""For a pod that no group's nodes would do for: the instance types that would, and what they cost."""

import itertools
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from trimtab.fit.trial import Trial
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import NodeGroup
from trimtab.model.memory import Memory
from trimtab.model.node import ARCH, ZONE, Node, Possible
from trimtab.model.pod import Shape
from trimtab.model.quantity import DISK
from trimtab.model.reasons import Amount, Reason, Why
from trimtab.model.selector import NAME_FIELD, Requirement
from trimtab.plan.nodes.families import ALL
from trimtab.plan.up.coupling import on_one_host
from trimtab.report.explain.case import Case
from trimtab.report.explain.search import Change
from trimtab.report.explain.template import price_of
from trimtab.state.snapshot import Snapshot
from trimtab.state.table import NodeTable

Market = Callable[[Snapshot, Shape], Sequence[NodeGroup]]
"""An empty group of each instance type that may do for a pod, set up as the pod asks."""

_AT_ONCE = 50
_MOST_TRIED = 200


def objections(case: Case, shape: Shape) -> list[list[Reason]]:
    """By group: all that a new node has against the pod, as far as the node alone decides."""
    pools, local = case.fleet.pools, on_one_host(shape)
    trial = Trial(case.snapshot, [pool.template for pool in pools])
    return [[why for _, why in trial.refusals(local, trial.first_model + row)] for row in range(len(pools))]


def new_groups(case: Case, shape: Shape, market: Market) -> Iterator[Change]:
    """The cheapest type, and the cheapest with another accelerator."""
    causes = [list(filter(_needs_another_type, own)) for own in objections(case, shape)]
    if not all(causes):
        return
    models: set[tuple[str, ...]] = set()
    for group, node in _fitting(case, shape, market(case.snapshot, shape)):
        model = tuple(each.model for each in group.machines[0].devices)
        if model not in models:
            yield _addition(group, node, shape, _lack(case, shape, causes, group), len(models))
            models.add(model)
        if not model or len(models) > 1:
            return


def _needs_another_type(reason: Reason) -> bool:
    """A toleration or a larger disk can be had without one."""
    return reason.why is not Why.TAINT and DISK not in reason.facts


def _fitting(case: Case, shape: Shape, offers: Sequence[NodeGroup]) -> Iterator[tuple[NodeGroup, Node]]:
    """The cheapest first, each in the zone and with the labels of the user's own that the pod needs.

    If none fits, the one that would once the pod asked for a little less CPU or memory."""
    vendors, tests = case.snapshot.vendors, _tests(shape)
    machines = [machine for group in case.groups.values() for machine in group.machines]
    derived = {key for each in offers for key in (*each.machines[0].labels, *each.machines[0].likely_labels)}
    wanted = {test.key: test.values[0] for test in tests if test.operator == "In" and test.values}
    zones = min((group.zones for group in case.groups.values() if group.zones), default=())
    place: dict[str, Possible] = {ZONE: zones[:1]} if zones else {}
    place |= {key: (value,) for key, value in wanted.items() if "zone" in key or "region" in key}
    hardware = {key for key in wanted if key in derived or "/instance-" in key or vendors.comes_late(key)}
    labels = FrozenMap({key: wanted[key] for key in wanted.keys() - hardware - place.keys() - {NAME_FIELD}})
    # A pod that names no architecture may well have an image for only the ones in use.
    chosen = any(test.key == ARCH or "/instance-type" in test.key for test in tests)
    architectures = {machine.labels.get(ARCH) for machine in machines} or {"amd64"}

    def may_do(group: NodeGroup) -> bool:
        machine = group.machines[0]
        stated = machine.likely_labels | machine.labels
        return (
            all(test.allows(stated[test.key]) for test in tests if test.key in stated)
            and (chosen or machine.labels.get(ARCH) in architectures)
            and all(device.share == 1 for device in machine.devices)
        )

    likely = sorted(filter(may_do, offers), key=lambda each: (bool(each.machines[0].devices), each.price.hourly))
    bare = case.with_snapshot(nodes=NodeTable()).with_policy(node_label_families=(ALL,))
    near: list[tuple[float, NodeGroup, Node]] = []
    fits = False
    for start in range(0, min(len(likely), _MOST_TRIED), _AT_ONCE):
        groups = [
            replace(g, labels=FrozenMap(g.labels | labels), placement=FrozenMap(place))
            for g in likely[start : start + _AT_ONCE]
        ]
        trial = Case(bare.with_groups(groups).snapshot, Memory(), bare.policy, case.now, case.edited)
        verdicts = zip(trial.fleet.pools, objections(trial, shape), strict=True)
        for pool, against in sorted(verdicts, key=lambda each: groups.index(each[0].group)):
            match against:
                case []:
                    fits = True
                    yield pool.group, pool.template.node
                case [Reason(Why.SHORTFALL, (Amount("cpu" | "memory", asked), _, Amount(_, offered)))]:
                    near.append((offered / asked, pool.group, pool.template.node))
    if near and not fits:
        yield max(near, key=lambda each: each[0])[1:]


def _tests(shape: Shape) -> list[Requirement]:
    """Of terms that are alternatives, the first."""
    own, storage = shape.constraints, shape.storage
    choices = [own.affinity, *((*storage.affinity, *storage.zones) if storage else ())]
    return list(itertools.chain(own.selector, *(terms[0] for terms in choices if terms)))


def _addition(group: NodeGroup, node: Node, shape: Shape, lack: str, rank: int) -> Change:
    """`rank` counts the additions before it. Only the first says what the groups lack."""
    fit = f"{group.name} would fit, at {price_of(group)}"
    selected = group.labels | {test.key: node.labels[test.key] for test in _tests(shape) if test.key in node.labels}
    new = replace(group, name="the new group", labels=FrozenMap(selected))
    needs = ", ".join(f"{key}={value}" for key, value in selected.items() if key not in group.machines[0].labels)
    return Change(
        "AddGroup",
        fit if rank else f"{lack}; {fit}",
        4 + rank / 2,
        lambda case: case.with_groups([*case.groups.values(), new]),
        frozenset([new.name]),
        note=f"its nodes must be labelled {needs}" if needs else "",
    )


def _lack(case: Case, shape: Shape, causes: list[list[Reason]], found: NodeGroup) -> str:
    """What the groups all lack, or else that each lacks something."""
    subjects = [[(each.why, each.facts[:1]) for each in own] for own in causes]
    common = [each for each in (subjects[0] if subjects else ()) if all(each in own for own in subjects)]
    device = next(iter(found.machines[0].devices), None)
    present = [each for group in case.groups.values() for machine in group.machines for each in machine.devices]
    for why, facts in common:
        names_memory = why is not Why.SHORTFALL and any(word in str(facts) for word in ("memory", "vram"))
        about_size = why is Why.NO_DEVICES or names_memory
        if about_size and device and all(each.memory_mib < device.memory_mib for each in present):
            noun = "GPUs" if "gpu" in str((shape.demand, shape.claims)) else "accelerators"
            return f"no group has {round(device.memory_mib / 1024)} GiB {noun}"
        if facts and isinstance(facts[0], Requirement) and facts[0].key not in found.labels:
            return f"no group has {facts[0]}"
    templates = [pool.template for pool in case.fleet.pools]
    for name in sorted(shape.demand.keys() - {DISK}, key=lambda name: ("/" not in name, name)):
        if templates and all(each.free(name) < shape.demand[name] for each in templates):
            if any(name in each.node.allocatable for each in templates):
                return f"no group has {Amount(name, shape.demand[name])} {name} on one node"
            return f"no group has {name}"
    return "no group has all that it needs"
