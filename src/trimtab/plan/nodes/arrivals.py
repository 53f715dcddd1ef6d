"""What a young node has yet to get, after Ready and its first device: other resources, DRA drivers, labels.

A pod that waits for one of these would otherwise be bought a second node.
"""

from collections.abc import Mapping

from msgspec.structs import replace

from trimtab.model.group import NodeGroup
from trimtab.model.lesson import Lesson, Shelf
from trimtab.model.memory import Memory
from trimtab.model.node import Node
from trimtab.model.plan import Health
from trimtab.model.policy import Policy
from trimtab.plan.nodes.families import Families
from trimtab.plan.nodes.health import drivers_of, machine_of
from trimtab.plan.nodes.learning import School, still_true
from trimtab.plan.nodes.members import Member, Roll, is_typical
from trimtab.state.snapshot import Snapshot


def study(
    snapshot: Snapshot, rolls: Mapping[str | None, Roll], memory: Memory, policy: Policy, now: float
) -> tuple[Shelf, dict[str | None, Roll]]:
    """The lessons, and the rolls with every node that still waits for something as starting. A group's older nodes show
    what the young ones should come to have, and the young ones that have it all teach too."""
    groups = {roll.group.name: roll.group for roll in rolls.values() if roll.group}
    stored = still_true(memory.lessons, groups, policy, now)
    families = Families(snapshot, groups, stored, policy)
    school = School(snapshot, families.known, {each.reason.facts[0] for each in memory.misfits.values()}, policy, now)
    lessons, rolls = dict(stored), dict(rolls)
    for name, group in groups.items():
        if not (roll := rolls[name]).members:
            continue
        born = now - policy.for_group(group).max_node_startup_time
        typical, before = roll.typical, stored.get(name, {})
        lessons[name] = school.learn(group, [host for host in typical if host.node.created <= born], before)
        if young := [each for each in roll.ready if each.host.node.created > born and not _is_outdated(each)]:
            waits = {each: _awaited(each.host.node, group, lessons[name], families, snapshot) for each in young}
            members = [
                replace(m, health=Health.STARTING, trouble=waits[m]) if waits.get(m) else m for m in roll.members
            ]
            if any(waits.values()):
                rolls[name] = Roll(group, members, policy)
            typical = rolls[name].typical
            lessons[name] = school.learn(group, typical, before)
        if not lessons[name]:
            outdated = [m.host for m in roll.ready if _is_outdated(m) and is_typical(m.host.node, None, policy)]
            lessons[name] = school.stand_ins(group, typical, outdated)
    return lessons, rolls


def _is_outdated(member: Member) -> bool:
    return member.listed is not None and member.listed.outdated


def _awaited(
    node: Node, group: NodeGroup, lessons: Mapping[str, Lesson], families: Families, snapshot: Snapshot
) -> str:
    """Empty if nothing is. A lesson tells what comes and what never does; without one, all that is promised counts."""
    vendors, kind = snapshot.vendors, machine_of(node, group)
    machine, lesson = next((each for each in group.machines if each.name == kind), None), lessons.get(kind)
    if label := vendors.unsettled(node.labels):
        return f"it has the label {label}"
    if machine is None:
        return ""
    equipment = families.equipment(group, machine)
    promised = vendors.overlay(machine.allocatable | equipment.resources, group.resources)
    resources = [name for name, amount in (lesson.allocatable if lesson else promised).items() if amount]
    lacking = [n for n in resources if ("/" in n or n.startswith("hugepages-")) and not node.allocatable.get(n)]
    if companion := next((name for name in lacking if not vendors.owner(name)), None):
        return f"it advertises no {companion}"
    # Whole devices are advertised for a while before they are partitioned.
    devices, drivers = [name for name in resources if vendors.owner(name)], drivers_of(node, snapshot)
    whole = vendors.advertised(machine.devices)
    if devices and not drivers and all(name in lacking and name not in whole for name in devices):
        return f"it advertises no {devices[0]}"
    if silent := {each.driver for each in (*machine.slices, *(lesson.slices if lesson else ()))} - drivers:
        return f"{min(silent)} has not published its devices"

    keys = {key for key in (lesson or group).labels if vendors.comes_late(key)}
    # Which labels a tool adds varies with its version, so any one of a family that was only derived will do.
    # A presence label, which is a family by itself, comes before the devices or never.
    there = {vendors.family(key) for key in vendors.late_labels if key in node.labels}
    supplied = [key for key, values in families.supply(group, machine, lesson).items() if None not in values]
    keys |= {key for key in supplied if key in vendors.late_labels and vendors.family(key) not in {key, *there}}
    missing = keys - node.labels.keys()
    return f"it lacks the label {min(missing)}" if missing else ""
