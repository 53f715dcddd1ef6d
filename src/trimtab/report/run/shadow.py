"""A dry run beside a live autoscaler: what trimtab would have done, and what the live one did.

The live one is seen only through group sizes and removal taints, from one plan to the next. Our own wishes come
back in every plan until it acts, so each is reported once.
"""

import math
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import prometheus_client
import structlog
from prometheus_client.core import Metric

from trimtab.control.controller import Controller
from trimtab.model.memory import Memory
from trimtab.model.node import Node
from trimtab.model.plan import Plan, hourly_cost
from trimtab.model.reasons import Why
from trimtab.report.metrics.gauges import gauge
from trimtab.report.run.journal import log_purchase

log = structlog.get_logger()

_TIME_TO_GROW, _TIME_TO_REMOVE = 120, 600
"""How long the live autoscaler gets. It grows one group in a loop, and drains one node at a time."""
_OUTCOMES = {
    "up": {
        "same": "live autoscaler added the same",
        "different": "live autoscaler added otherwise",
        "only_live": "live autoscaler added nodes that trimtab would not",
        "only_trimtab": "live autoscaler has not added",
        "sooner": "live autoscaler added nodes before trimtab had planned for their pods",
    },
    "down": {
        "same": "live autoscaler removed the same",
        "only_live": "live autoscaler removed a node that trimtab would keep",
        "only_trimtab": "live autoscaler has not removed",
        "sooner": "live autoscaler removed a node that trimtab would remove later",
    },
}


@dataclass
class _Round:
    """The live autoscaler's answer to one plan, which may take it several loops."""

    plan: Plan
    since: float
    grown: Counter[str] = field(default_factory=Counter)
    unplanned: bool = False
    """It has bought for pods that the plan had yet to see."""


class Shadow:
    def __init__(self, controller: Controller, registry: prometheus_client.CollectorRegistry) -> None:
        def counter(name: str, text: str, *labels: str) -> prometheus_client.Counter:
            return prometheus_client.Counter(f"trimtab_shadow_{name}_total", text, labels, registry=registry)

        self._store = controller.store
        self._last: tuple[Plan, Memory] | None = None
        self._round: _Round | None = None
        self._announced: dict[str, int] = {}
        """By group, the largest purchase that has been logged."""
        self._add_by: float | None = None
        self._remove_by: dict[str, float] = {}
        """These two say when the live autoscaler's time is up; infinity once that has been reported."""
        self._outcomes = counter("comparisons", "How the live autoscaler compares.", "direction", "outcome")
        self._costs = counter("added_hourly_cost_dollars", "Hourly cost of the purchases that were compared.", "by")
        for direction, outcomes in _OUTCOMES.items():
            for outcome in outcomes:
                self._outcomes.labels(direction, outcome)
        for who in ("live", "trimtab"):
            self._costs.labels(who)
        registry.register(self)

    def planned(self, plan: Plan, memory: Memory, now: float) -> None:
        last, self._last = self._last, (plan, memory)
        if last:
            self._compare_growth(last[0], plan, now)
            self._compare_removals(*last, plan)
        self._wish_to_add(plan, now)
        self._wish_to_remove(plan, memory, now)

    def collect(self) -> Iterator[Metric]:
        if last := self._last:
            plan = last[0]
            zeros = {view.group.name: 0 for view in plan.groups}
            add = zeros | _purchases(plan)
            remove = zeros | Counter(each.group.name for each in plan.scale_down)
            yield gauge("trimtab_shadow_would_add_nodes", "What the latest plan buys.", add, "node_group")
            yield gauge("trimtab_shadow_would_remove_nodes", "What the latest plan removes.", remove, "node_group")

    def _compare_growth(self, last: Plan, plan: Plan, now: float) -> None:
        if grown := _growth(last, plan):
            self._round = self._round or _Round(last, now)
            self._round.grown += grown
            seated = {pod for seat in plan.seated if seat.upcoming and seat.group in grown for pod in seat.pods}
            self._round.unplanned |= bool(seated.difference(_planned_for(self._round.plan)))
            left = _purchases(plan)
            self._announced = {name: left.get(name, 0) for name in self._announced}
            self._add_by = None
        if self._round:
            still_waiting = not _bought_for(self._round.plan).isdisjoint(_bought_for(plan))
            if not still_waiting or now >= self._round.since + _TIME_TO_GROW:
                self._close(self._round)
                self._round = None
                self._add_by = math.inf if still_waiting else None

    def _close(self, done: _Round) -> None:
        ours = _purchases(done.plan)
        our_cost = sum(each.hourly_cost for each in done.plan.scale_up)
        live_cost = sum(hourly_cost(view.group, done.grown[view.group.name]) for view in done.plan.groups)
        if ours == done.grown:
            outcome = "same"
        elif done.unplanned:
            outcome = "sooner"
        else:
            outcome = "different" if ours else "only_live"
        facts: dict[str, object] = {"live": _listed(done.grown), "live_usd_per_hour": round(live_cost, 4)}
        if outcome != "sooner":
            facts |= {"trimtab": _listed(ours), "trimtab_usd_per_hour": round(our_cost, 4)}
            self._costs.labels("live").inc(live_cost)
            self._costs.labels("trimtab").inc(our_cost)
        self._report("up", outcome, **facts)

    def _wish_to_add(self, plan: Plan, now: float) -> None:
        if not plan.scale_up:
            self._add_by, self._announced = None, {}
            return
        for purchase in plan.scale_up:
            if len(purchase.nodes) > self._announced.get(purchase.group.name, 0):
                self._announced[purchase.group.name] = len(purchase.nodes)
                log_purchase("would add", purchase)
        self._add_by = self._add_by or now + _TIME_TO_GROW
        if now >= self._add_by:
            self._add_by = math.inf
            self._report("up", "only_trimtab", trimtab=_listed(_purchases(plan)))

    def _compare_removals(self, last: Plan, memory: Memory, plan: Plan) -> None:
        nodes, leaving = self._store.all(Node), _leaving(plan)
        taken = {name for name in leaving if nodes[name].marked_for_removal}
        # It may have tainted a node and ended it between two plans. An instance that just died leaves the size alone.
        shrunk = _growth(plan, last)
        taken |= _members(last, shrunk) - (_members(plan, shrunk) - leaving)
        taken -= _leaving(last)
        if not taken:
            return
        kept = {each.node: each.reason for each in last.kept if each.node in taken}
        for node in sorted(taken & {each.node.key for each in last.scale_down}):
            self._report("down", "same", node=node)
        for node, reason in kept.items():
            self._report("down", "sooner" if node in memory.unneeded_since else "only_live", node=node, why=reason)

    def _wish_to_remove(self, plan: Plan, memory: Memory, now: float) -> None:
        due = {each.node.key: each for each in plan.scale_down}
        # A cooldown does not make it a new wish, but it holds the live autoscaler back too.
        self._remove_by = {
            node: by if node in due else max(by, now + _TIME_TO_REMOVE)
            for node, by in self._remove_by.items()
            if node in due or node in memory.unneeded_since
        }
        for node, each in due.items():
            facts = {"node": node, "group": each.group.name, "usd_per_hour": round(-hourly_cost(each.group, -1), 4)}
            if node not in self._remove_by:
                self._remove_by[node] = now + _TIME_TO_REMOVE
                log.info("would remove", **facts, grounds=each.grounds, pods=len(each.moves))
            elif now >= self._remove_by[node]:
                self._remove_by[node] = math.inf
                self._report("down", "only_trimtab", **facts)

    def _report(self, direction: str, outcome: str, **facts: object) -> None:
        self._outcomes.labels(direction, outcome).inc()
        log.info(_OUTCOMES[direction][outcome], outcome=outcome, **facts)


def _purchases(plan: Plan) -> dict[str, int]:
    return {each.group.name: len(each.nodes) for each in plan.scale_up}


def _bought_for(plan: Plan) -> set[str]:
    return {pod for each in plan.scale_up for pod in each.pods}


def _planned_for(plan: Plan) -> Iterable[str]:
    """The pending pods on which the plan has passed a verdict."""
    refused = [each for each in plan.unplaced if all(reason.why is not Why.TOO_YOUNG for _, reason in each.reasons)]
    return _bought_for(plan).union(*(each.pods for each in plan.seated), *(each.pods for each in refused))


def _leaving(plan: Plan) -> set[str]:
    return {each.node for each in plan.kept if each.reason.why is Why.LEAVING}


def _members(plan: Plan, groups: Container[str]) -> set[str]:
    return {name for view in plan.groups if view.group.name in groups for name in view.members}


def _growth(before: Plan, after: Plan) -> Counter[str]:
    """Of the groups that are in both, and are larger in `after`."""
    sizes = {view.group.name: view.group.size for view in before.groups}
    groups = (view.group for view in after.groups if view.group.name in sizes)
    return Counter({group.name: group.size - sizes[group.name] for group in groups if group.size > sizes[group.name]})


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} x {name}" for name, count in sorted(counts.items())) or "nothing"
