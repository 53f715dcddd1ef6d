"""A plan as the rows of the page. Each list has what needs attention first, since only its start is shown."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from trimtab.model.duration import format_duration
from trimtab.model.notices import Planned
from trimtab.model.plan import GroupView, Health, Kept, Plan, hourly_bill
from trimtab.report import Json
from trimtab.report.explain.folding import Cause, fold
from trimtab.report.plan.document import ROUTINE
from trimtab.report.status.history import Tone
from trimtab.report.words import counted, folded

Wanted = Callable[[str], bool]
"""Does a text pass the page's filter?"""

_URGENCY = {"bad": 0, "warn": 1}


class GroupRow(NamedTuple):
    view: GroupView
    cost: float
    tone: Tone
    state: str
    detail: str


class PodRow(NamedTuple):
    pods: int
    names: str
    tone: Tone
    state: str
    causes: list[Json]
    hint: str = ""


class KeptRows(NamedTuple):
    code: str
    routine: bool
    cost: float
    nodes: list[Kept]


def group_rows(planned: Planned, wanted: Wanted) -> list[GroupRow]:
    rows = [
        GroupRow(view, hourly_bill([view.group]), *_state(view, planned))
        for view in planned.plan.groups
        if any(map(wanted, (view.group.name, *(each.name for each in view.group.machines))))
    ]
    return sorted(rows, key=lambda row: (_URGENCY.get(row.tone, 2), -row.cost))


def _state(view: GroupView, planned: Planned) -> tuple[Tone, str, str]:
    group, nodes = view.group, Counter(view.nodes)
    backoff = planned.memory.backoffs.get(group.name)
    broken = [f"{nodes[each]:,} {each.value}" for each in (Health.UNREADY, Health.NO_DEVICES) if nodes[each]]
    if view.long_unregistered:
        broken.append(f"{view.long_unregistered:,} never joined")
    paused = sorted({each.direction for each in planned.plan.pauses if each.group in ("", group.name)})
    if not view.healthy:
        return "bad", "unhealthy", ", ".join(broken)
    if backoff and planned.at < backoff.until:
        return "bad", "backing off", f"for {format_duration(backoff.until - planned.at)}: {backoff.cause}"
    if group.cannot_grow or group.cannot_shrink:
        return "warn", "held", group.cannot_grow or group.cannot_shrink
    if broken:
        return "warn", "degraded", ", ".join(broken)
    if paused:
        return "warn", "paused", " and ".join(f"scale-{each}" for each in paused)
    if view.upcoming:
        return "good", "growing", f"{counted(view.upcoming, 'node')} on the way"
    if group.size >= group.max_size > group.min_size:
        return "warn", "at maximum", ""
    return ("good", "healthy", "") if group.size else ("muted", "empty", "")


def pod_rows(plan: Plan, hints: Mapping[str, str], wanted: Wanted, most: int) -> tuple[list[PodRow], int]:
    """Also how many pods are left out."""
    unplaced = [(each, pods) for each in plan.unplaced if (pods := list(filter(wanted, each.pods)))]
    unplaced.sort(key=lambda pair: -len(pair[1]))
    rows = []
    for each, pods in unplaced[:most]:
        causes = fold("group", ((name, [Cause(reason)]) for name, reason in each.reasons))
        rows.append(PodRow(len(pods), folded(pods, 2), "bad", "unplaced", causes, hints.get(each.pods[0], "")))
    waiting: dict[str, list[str]] = defaultdict(list)
    for state, pods in _placed(plan):
        waiting[state] += filter(wanted, pods)
    placed = [(state, pods) for state, pods in sorted(waiting.items()) if pods]
    rows += [PodRow(len(pods), folded(pods, 2), "good", state, []) for state, pods in placed[:most]]
    return rows, sum(len(pods) for _, pods in (*unplaced[most:], *placed[most:]))


def _placed(plan: Plan) -> Iterator[tuple[str, list[str]]]:
    for each in plan.scale_up:
        yield f"node coming in {each.group.name}", each.pods
    for seat in plan.seated:
        yield f"node coming in {seat.group}" if seat.upcoming else "fits on a node", list(seat.pods)


def kept_rows(plan: Plan, wanted: Wanted) -> list[KeptRows]:
    """By reason code. The nodes of each are the dearest first."""
    prices = {name: view.group.price.hourly for view in plan.groups for name in view.members}
    by_code: dict[str, list[Kept]] = defaultdict(list)
    for each in sorted(plan.kept, key=lambda each: -prices.get(each.node, 0)):
        if wanted(each.node) or wanted(str(each.reason)):
            by_code[each.reason.why.code].append(each)
    rows = (
        KeptRows(code, code in ROUTINE, sum(prices.get(each.node, 0) for each in nodes), nodes)
        for code, nodes in by_code.items()
    )
    return sorted(rows, key=lambda row: (row.routine, -row.cost))
