"""A plan's document as text for people. Long lists are cut, and say so."""

import re
from collections import defaultdict

from trimtab.model.group import LEFT_ALONE
from trimtab.model.quantity import CPU, DISK, GIB, MEMORY, PODS, parse_resources
from trimtab.report import Json
from trimtab.report.plan.document import ROUTINE
from trimtab.report.terminal import Terminal
from trimtab.report.words import counted, folded, in_gib, per_hour, roughly, some

_MOST_ROWS = 20
_HOURS_A_MONTH = 730
_ITEM, _DETAIL = " " * 2, " " * 6


def plan_text(plan: Json, terminal: Terminal) -> str:
    sections = {
        "Add": _added(plan, terminal),
        "No purchase needed": _seated(plan, terminal),
        "Cannot place": _unplaced(plan, terminal),
        "Remove": _removed(plan, terminal),
        "Replace": _replaced(plan, terminal),
        "Keep": _kept(plan, terminal),
        "Warnings": _warnings(plan, terminal),
        "Assumed": [line for each in plan["assumptions"] for line in terminal.wrap(each, _ITEM, _ITEM, "dim")],
    }
    blocks = [[terminal.paint(f"{title}:", "bold"), *lines] for title, lines in sections.items() if lines]
    if plan["unplaced"] and terminal.width:
        hint = f"For a fix, give the same flags to: trimtab explain pod {plan['unplaced'][0]['pod']}"
        blocks.append(terminal.wrap(hint, "", _ITEM, "dim"))
    return "\n\n".join("\n".join(lines) for lines in [*blocks, terminal.wrap(_summary(plan), "", _DETAIL, "bold")])


def _added(plan: Json, terminal: Terminal) -> list[str]:
    groups = {group["name"]: group for group in plan["groups"]}
    lines = []
    for each in plan["scaleUp"]:
        group = groups[each["group"]]
        pods = [pod for node in each["nodes"] for pod in node["pods"]]
        cost = per_hour(each["hourlyCost"], estimated=group["priceEstimated"])
        size = f", from {counted(group['size'], 'node')} to {group['size'] + each['add']:,}" if group["size"] else ""
        lines += terminal.wrap(f"+ {each['add']:,} x {_named(group)} at {cost}{size}", _ITEM, _DETAIL, "green")
        lines += terminal.wrap(f"for {folded(pods) or 'its minimum size'}", _DETAIL, _ITEM)
        lines += terminal.wrap(f"a node offers {_offer(group['allocatable'])}", _DETAIL, _ITEM, "dim")
    return lines


def _named(group: Json) -> str:
    types, market = some(group["instanceTypes"], 2), group["capacityType"]
    about = [] if group["name"].startswith(types) else [types]
    if market != "on-demand":
        about.append(market)
    return f"{group['name']} ({', '.join(about)})" if about else str(group["name"])


def _offer(allocatable: Json) -> str:
    amounts = parse_resources(allocatable)
    usual = [f"{amounts.get(CPU, 0) / 1000:g} CPUs", f"{amounts.get(MEMORY, 0) / GIB:,.1f} GiB"]
    extended = [f"{name}={n}" for name, n in allocatable.items() if name not in (CPU, MEMORY, DISK, PODS)]
    return ", ".join(usual + extended)


def _seated(plan: Json, terminal: Terminal) -> list[str]:
    by_node = defaultdict(list)
    for each in plan["fitExisting"]:
        by_node[f"{each['group']} (on its way)" if each.get("upcoming") else each["node"]].append(each["pod"])
    return _capped([[f"= {node}", f"has room for {folded(pods)}"] for node, pods in sorted(by_node.items())], terminal)


def _unplaced(plan: Json, terminal: Terminal) -> list[str]:
    by_reasons = defaultdict(list)
    for each in plan["unplaced"]:
        by_reasons[tuple((_who(reason), in_gib(reason["message"])) for reason in each["reasons"])].append(each["pod"])
    lines = []
    for reasons, pods in list(by_reasons.items())[:_MOST_ROWS]:
        by_message = defaultdict(list)
        for who, message in reasons:
            by_message[message].append(who)
        lines += terminal.wrap(f"! {folded(pods)}", _ITEM, _ITEM, "yellow")
        lines += _capped([[f"{some(who)}:", message] for message, who in by_message.items()], terminal, _DETAIL)
    return lines + _more(sum(map(len, list(by_reasons.values())[_MOST_ROWS:])), _ITEM)


def _who(reason: Json) -> str:
    """Over the whole catalog, a type is worth naming only if it has some of what is needed."""
    types = reason.get("types", 1)
    if not reason["group"] or types == 1:
        return reason["group"] or "any group"
    near = re.search(r"a node offers (?!0$)|but the node has (?!no such label)", reason["message"])
    return f"{reason['group']}, best of {types:,} types" if near else f"{types:,} types"


def _removed(plan: Json, terminal: Terminal) -> list[str]:
    rows = []
    for each in plan["scaleDown"]:
        moves = [f"{move['pod']} to {move['to']}" for move in each["moves"]]
        rows.append([f"- {each['node']}", each["group"], f"moves {some(moves, 2)}" if moves else "empty"])
    return terminal.table(rows, _ITEM, {0: "red"})


def _replaced(plan: Json, terminal: Terminal) -> list[str]:
    lines = []
    for each in plan["replace"]:
        added = ", ".join(f"{count} x {group}" for group, count in each["add"].items()) or "room on other nodes"
        saving = per_hour(each["hourlySaving"], estimated=plan["cost"]["estimated"])
        lines += terminal.wrap(f"~ {some(each['nodes'], 3)}", _ITEM, _ITEM, "cyan")
        lines += terminal.wrap(f"by {added}, which saves {saving}", _DETAIL, _ITEM)
    return lines


def _kept(plan: Json, terminal: Terminal) -> list[str]:
    kept = sorted(plan["kept"], key=lambda each: each["reason"] in ROUTINE)
    return _capped([[each["node"], each["message"]] for each in kept], terminal)


def _warnings(plan: Json, terminal: Terminal) -> list[str]:
    subjects = defaultdict(list)
    for subject, _, message in (each.partition(": ") for each in plan["warnings"]):
        if message != LEFT_ALONE:
            subjects[message].append(subject)
    texts = [f"{some(own, 2)}: {message}" for message, own in subjects.items()]
    lines = [line for text in texts[:_MOST_ROWS] for line in terminal.wrap(text, _ITEM, _ITEM)]
    return lines + _more(len(texts) - _MOST_ROWS, _ITEM)


def _capped(rows: list[list[str]], terminal: Terminal, indent: str = _ITEM) -> list[str]:
    return terminal.table(rows[:_MOST_ROWS], indent) + _more(len(rows) - _MOST_ROWS, indent)


def _more(count: int, indent: str) -> list[str]:
    return [f"{indent}and {count:,} more; -o json lists them all"] if count > 0 else []


def _summary(plan: Json) -> str:
    cost = plan["cost"]

    def money(hourly: float) -> str:
        monthly = roughly(f"${hourly * _HOURS_A_MONTH:,.0f}/month", cost["estimated"])
        return f"{per_hour(hourly, estimated=cost['estimated'])} ({monthly})"

    parts = []
    if added := sum(each["add"] for each in plan["scaleUp"]):
        parts.append(f"add {counted(added, 'node')} for {money(cost['added'])}")
    if removed := len(plan["scaleDown"]):
        parts.append(f"remove {counted(removed, 'node')} to save {money(cost['removed'])}")
    for each in plan["replace"]:
        parts.append(f"replace {counted(len(each['nodes']), 'node')} to save {money(each['hourlySaving'])} in all")
    pods = f"{counted(plan['pendingPods'], 'pod')} pending, {len(plan['unplaced']):,} unplaced."
    return f"Plan: {', '.join(parts) or 'no change'}. {pods}"
