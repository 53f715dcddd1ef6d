"""Would a group that had gone to zero be taken for what its nodes really are? `doctor` asks."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from trimtab.model.finding import Code, Finding
from trimtab.model.group import Listing, NodeGroup
from trimtab.model.memory import Memory
from trimtab.model.node import HOSTNAME, INSTANCE_TYPE, Node
from trimtab.model.plan import Health
from trimtab.model.policy import Policy
from trimtab.model.quantity import CPU, DISK, MEMORY, MIB, PODS, format_amount
from trimtab.model.taint import Taint
from trimtab.plan.nodes.fleet import Fleet, Pool, survey
from trimtab.plan.nodes.health import is_passing
from trimtab.state.snapshot import Snapshot

Declare = Callable[[str, Mapping[str, int], Mapping[str, str], Sequence[Taint]], str]
"""The command that declares resources, labels and taints for a group. Empty if only its provider can."""

# A template errs small on purpose, and nodes of one type differ a little in memory and disk.
_TOO_LARGE, _TOO_SMALL = 1.01, 0.85
_AT_SOURCE = "correct the template that its provider sends"
_UNDECLARE = "declaring a {} does not apply it: have the kubelet register with it, or remove the declaration"


@dataclass(frozen=True)
class Interests:
    """What the cluster's workloads go by. A difference in anything else changes no decision."""

    resources: set[str]
    labels: set[str]


def interests(snapshot: Snapshot) -> Interests:
    shapes = {*snapshot.pending, *(pod.shape for host in snapshot.nodes.hosts for pod in host.pods.values())}
    selectors = {each for shape in shapes for each in (shape.constraints.selector, *shape.constraints.affinity)}
    return Interests(
        {CPU, MEMORY, PODS, *(name for shape in shapes for name in shape.demand)},
        {test.key for selector in selectors for test in selector} - {HOSTNAME},
    )


def known_resources(snapshot: Snapshot) -> set[str]:
    """Names that are not misspellings: Kubernetes' own, the vendors', and those that pods and nodes use."""
    vendors, groups = snapshot.vendors, snapshot.cloud.groups
    return {
        DISK,
        *interests(snapshot).resources,
        *(name for host in snapshot.nodes.hosts for name in host.node.allocatable),
        *(name for group in groups for machine in group.machines for name in vendors.advertised(machine.devices)),
        *(name for group in groups for name in group.resources if vendors.owner(name)),
    }


def witnesses(pool: Pool) -> list[Node]:
    """The nodes that say what the next one will be like."""
    return [m.host.node for m in pool.members if m.health is Health.READY and m.listed and not m.listed.outdated]


def check_templates(
    fleet: Fleet, snapshot: Snapshot, policy: Policy, now: float, declare: Declare
) -> Iterator[Finding]:
    emptied = Listing(tuple(structs.replace(pool.group, size=0, instances=()) for pool in fleet.pools))
    from_zero = survey(replace(snapshot, cloud=emptied), Memory(), policy, now)
    wanted = interests(snapshot)
    for pool, bare in zip(fleet.pools, from_zero.pools, strict=True):
        if not (nodes := witnesses(pool)):
            continue
        group, template, subject = pool.group, bare.template.node, f"group {pool.group.name}"
        if real := _resources(group, template, nodes, snapshot, wanted):
            told = [(n, _amount(n, template.allocatable.get(n, 0)), _amount(n, real[n])) for n in real]
            message, paste = _differs(told, bare), declare(group.name, real, {}, ())
            fix = "declare what they have" if paste else _AT_SOURCE
            yield Finding("warning", Code.ResourceMismatch, subject, message, fix, paste)
        if labels := _labels(group, template, nodes, wanted):
            told = [(key, template.labels.get(key, "none"), value or "none") for key, value in labels.items()]
            held = {key: value for key, value in labels.items() if value is not None}
            paste = declare(group.name, {}, held, ()) if held else ""
            fix = _UNDECLARE.format("label") if held != labels else "declare what they have" if paste else _AT_SOURCE
            yield Finding("warning", Code.LabelMismatch, subject, _differs(told, bare), fix, paste)
        lasting = [{taint for taint in node.taints if not is_passing(taint, policy)} for node in nodes]
        if undeclared := sorted(set.intersection(*lasting) - set(template.taints)):
            message = f"from zero it would be misjudged, since its nodes have the taint {_listed(undeclared)}"
            paste = declare(group.name, {}, {}, undeclared)
            yield Finding("warning", Code.TaintMismatch, subject, message, "declare it" if paste else _AT_SOURCE, paste)
        seen = {taint.key for taints in lasting for taint in taints}
        if unseen := [taint for taint in template.taints if taint.key not in seen]:
            message = f"the taint {_listed(unseen)} is declared, but none of its nodes has it"
            yield Finding("warning", Code.TaintMismatch, subject, message, _UNDECLARE.format("taint"))


def _resources(
    group: NodeGroup, template: Node, nodes: Sequence[Node], snapshot: Snapshot, wanted: Interests
) -> dict[str, int]:
    """What the nodes have, where the template is wrong."""
    by_type: dict[str, list[Node]] = defaultdict(list)
    for node in nodes:
        by_type[node.labels.get(INSTANCE_TYPE, "")].append(node)
    all_types_seen = len(by_type) >= len(group.machines)
    with_driver = any(snapshot.devices.by_node.get(node.key) for node in nodes)
    wrong = {}
    for name in sorted({*template.allocatable, *(name for node in nodes for name in node.allocatable)}):
        # The best of each type, since one node may have lost a device; then the least of the types.
        real = min(max(node.allocatable.get(name, 0) for node in alike) for alike in by_type.values())
        expected, device = template.allocatable.get(name, 0), snapshot.vendors.owner(name)
        if not (device or name in wanted.resources or name in group.resources) or (device and with_driver and not real):
            continue
        measured = name in (CPU, MEMORY, DISK, PODS)
        if expected > real * (_TOO_LARGE if measured else 1) or (
            all_types_seen and expected < real * (_TOO_SMALL if measured else 1)
        ):
            wrong[name] = real // MIB * MIB if name in (MEMORY, DISK) else real
    return wrong


def _labels(group: NodeGroup, template: Node, nodes: Sequence[Node], wanted: Interests) -> dict[str, str | None]:
    """What all the nodes agree on, where the template has something else. None is for a label that they lack."""
    wrong = {}
    for key in sorted({*group.labels, *wanted.labels}):
        value, *others = {node.labels.get(key) for node in nodes}
        # One type's nodes cannot vouch for a label that another type's may lack.
        vouched = key in template.labels or len({n.labels.get(INSTANCE_TYPE) for n in nodes}) >= len(group.machines)
        if vouched and not others and value not in template.possible(key):
            wrong[key] = value
    return wrong


def _amount(name: str, amount: int) -> str:
    return f"{amount // MIB}Mi" if name in (MEMORY, DISK) else format_amount(name, amount)


def _differs(rows: Sequence[tuple[str, str, str]], bare: Pool) -> str:
    sources = bare.sources
    told = ", ".join(f"{name} {real} ({sources.get(name, 'expected')}: {expected})" for name, expected, real in rows)
    return f"from zero it would be misjudged, since its nodes have {told}"


def _listed(taints: Sequence[Taint]) -> str:
    return " and ".join(map(str, taints))
