"""A plan for people."""

from collections import defaultdict

from trimtab.report.document import Json
from trimtab.report.terminal import columns, counted, per_hour, printable, some

_MOST_ROWS = 20


def plan_text(plan: Json) -> str:
    sections = {
        "Add": _added(plan),
        "No purchase needed": _seated(plan),
        "Cannot place": _unplaced(plan),
        "Remove": _removed(plan),
        "Replace": _replaced(plan),
        "Keep": _kept(plan),
        "Warnings": _capped([[each] for each in plan["warnings"] if "in no managed node group" not in each]),
        "Assumed": columns([[each] for each in plan["assumptions"]]),
    }
    blocks = ["\n  ".join([f"{title}:", *lines]) for title, lines in sections.items() if lines]
    return "\n\n".join([*blocks, _summary(plan)])


def _added(plan: Json) -> list[str]:
    groups, rows = {group["name"]: group for group in plan["groups"]}, []
    for each in plan["scaleUp"]:
        group = groups[each["group"]]
        types = some(group["instanceTypes"])
        rows.append(
            [
                f"+ {each['add']}",
                group["name"] + (f" ({types})" if types != group["name"] else ""),
                per_hour(each["hourlyCost"], estimated=group["priceEstimated"]),
                "for " + some([pod for node in each["nodes"] for pod in node["pods"]], 2),
            ]
        )
    return columns(rows)


def _seated(plan: Json) -> list[str]:
    by_node = defaultdict(list)
    for each in plan["fitExisting"]:
        by_node[f"{each['group']} (on its way)" if each.get("upcoming") else each["node"]].append(each["pod"])
    return columns([f"= {node}", f"has room for {some(pods)}"] for node, pods in sorted(by_node.items()))


def _unplaced(plan: Json) -> list[str]:
    by_reasons = defaultdict(list)
    for each in plan["unplaced"]:
        by_reasons[tuple((reason["group"], reason["message"]) for reason in each["reasons"])].append(each["pod"])
    lines = []
    for reasons, pods in by_reasons.items():
        by_message = defaultdict(list)
        for group, message in reasons:
            by_message[message].append(group or "any group")
        lines.append(printable(f"! {some(pods)}"))
        lines += columns(([f"{some(groups)}:", message] for message, groups in by_message.items()), "    ")
    return lines


def _removed(plan: Json) -> list[str]:
    return columns(
        [
            f"- {each['node']}",
            each["group"],
            "moves " + some([f"{m['pod']} to {m['to']}" for m in each["moves"]], 2) if each["moves"] else "empty",
        ]
        for each in plan["scaleDown"]
    )


def _replaced(plan: Json) -> list[str]:
    return columns(
        [
            f"~ {some(each['nodes'], 3)}",
            "by " + (", ".join(f"{count} x {group}" for group, count in each["add"].items()) or "room on other nodes"),
            f"saves {per_hour(each['hourlySaving'], estimated=plan['cost']['estimated'])}",
        ]
        for each in plan["replace"]
    )


def _kept(plan: Json) -> list[str]:
    # Busy nodes are the least surprising, so they are the ones left out of a long list.
    kept = sorted(plan["kept"], key=lambda each: each["reason"] in ("NotUnderutilized", "NotAutoscaled"))
    return _capped([[each["node"], each["message"]] for each in kept])


def _capped(rows: list[list[str]]) -> list[str]:
    more = len(rows) - _MOST_ROWS
    return columns(rows[:_MOST_ROWS]) + [f"and {more:,} more; -o json lists them all"] * (more > 0)


def _summary(plan: Json) -> str:
    cost, added, removed = plan["cost"], sum(each["add"] for each in plan["scaleUp"]), len(plan["scaleDown"])
    parts = []
    if added:
        parts.append(f"add {counted(added, 'node')} for {per_hour(cost['added'], estimated=cost['estimated'])}")
    if removed:
        saving = per_hour(cost["removed"], estimated=cost["estimated"])
        parts.append(f"remove {counted(removed, 'node')} to save {saving}")
    for each in plan["replace"]:
        saving = per_hour(each["hourlySaving"], estimated=cost["estimated"])
        parts.append(f"replace {counted(len(each['nodes']), 'node')} to save {saving} in all")
    pods = f"{counted(plan['pendingPods'], 'pod')} pending, {len(plan['unplaced']):,} unplaced."
    return f"Plan: {', '.join(parts) or 'no change'}. {pods}"
