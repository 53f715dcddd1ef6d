"""Set-ups that work, but that waste money or strand pods sooner or later. `doctor` lists them."""

import json
from collections.abc import Iterator

from trimtab.accelerators.vendors import Vendors
from trimtab.model.finding import Code, Finding, command
from trimtab.model.group import Machine, NodeGroup
from trimtab.model.plan import Health
from trimtab.model.quantity import CPU, GIB, MEMORY
from trimtab.model.taint import Taint
from trimtab.plan.checks.templates import Declare
from trimtab.plan.nodes.fleet import Fleet, Pool

# Sister families differ by a few percent, as c4's 7.5 GiB does from c5's 8.
_ALIKE = 0.9


def check_hazards(fleet: Fleet, vendors: Vendors, declare: Declare) -> Iterator[Finding]:
    for pool in fleet.pools:
        yield from _unlike_types(pool.group)
        yield from _untainted(pool, vendors, declare)
        yield from _unknown_makers(pool.group, vendors)
    for member in fleet.members:
        if member.health is Health.NO_DEVICES:
            yield Finding(
                "warning",
                Code.MissingDevices,
                f"node {member.name}",
                f"{member.trouble}, though its start-up time is over",
                "see whether its driver and device plugin run, and tolerate its taints",
                command("kubectl", "get", "pods", "-A", "-o", "wide", f"--field-selector=spec.nodeName={member.name}"),
            )
    yield from _estimates([pool.group for pool in fleet.pools if pool.group.price.estimated])


def _unlike_types(group: NodeGroup) -> Iterator[Finding]:
    sizes = [[machine.capacity[name] for machine in group.machines] for name in (CPU, MEMORY)]
    if len({machine.devices for machine in group.machines}) > 1 or any(min(s) < _ALIKE * max(s) for s in sizes):
        least, *_, most = sorted(group.machines, key=_size)
        yield Finding(
            "warning",
            Code.UnlikeTypes,
            f"group {group.name}",
            f"it may launch {_described(least)} or {_described(most)}, so it counts as the least and costs as the most",
            "give each size and each accelerator a group of its own",
        )


def _size(machine: Machine) -> tuple[object, ...]:
    return (
        [(each.count * each.share, each.model) for each in machine.devices],
        machine.capacity[MEMORY],
        machine.capacity[CPU],
    )


def _described(machine: Machine) -> str:
    devices = "".join(f", {each.count * each.share:g} {each.model}" for each in machine.devices)
    return f"{machine.name} ({machine.capacity[CPU] // 1000} vCPU, {machine.capacity[MEMORY] / GIB:g} GiB{devices})"


def _untainted(pool: Pool, vendors: Vendors, declare: Declare) -> Iterator[Finding]:
    node = pool.template.node
    if pool.has_devices and all(taint.effect == "PreferNoSchedule" for taint in node.taints):
        taint = Taint(min(vendors.devices_in(node.allocatable), default="accelerator"), "NoSchedule")
        paste = declare(pool.group.name, {}, {}, [taint])
        then = "declare it" if paste else "add it to the template that its provider sends"
        yield Finding(
            "warning",
            Code.UntaintedAccelerators,
            f"group {pool.group.name}",
            "it has accelerators and no taint, so any pod may take up its nodes and keep them running",
            f"let accelerator pods tolerate {taint}, register its kubelets with that taint, then {then}",
            paste,
        )


def _unknown_makers(group: NodeGroup, vendors: Vendors) -> Iterator[Finding]:
    for maker in sorted({d.manufacturer for m in group.machines for d in m.devices if not vendors.maker(d)}):
        yield Finding(
            "warning",
            Code.UnknownManufacturer,
            f"group {group.name}",
            f"no vendor row knows accelerators made by {maker!r}, so only a declaration or a node can show them",
            "pass this as --accelerators, with the resource that their device plugin advertises",
            "apiVersion: trimtab/v1\nkind: Accelerators\nvendors:\n"
            f"  - name: {json.dumps(maker.lower())}\n"
            f"    manufacturers: [{json.dumps(maker)}]\n"
            "    advertises: {example.com/device: device}",
        )


def _estimates(groups: list[NodeGroup]) -> Iterator[Finding]:
    if groups:
        rows = {(machine.name, group.capacity_type) for group in groups for machine in group.machines}
        yield Finding(
            "warning",
            Code.EstimatedPrice,
            "prices",
            f"they are estimates for {', '.join(group.name for group in groups)}, so the cheapest may be misjudged",
            "allow the cloud's price calls, or fill this in and pass it as --prices",
            "\n".join(
                ["instance_type,capacity_type,usd_per_hour", *(f"{name},{market}," for name, market in sorted(rows))]
            ),
        )
