"""The gauges, worked out from the latest plan when they are scraped.

A plan is frozen, so the HTTP thread may read it. The loop pays nothing, and a group that has gone leaves no series.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from prometheus_client.core import GaugeMetricFamily

from trimtab.model.memory import Memory, Phase
from trimtab.model.node import Node
from trimtab.model.plan import Health, Plan, hourly_bill
from trimtab.model.policy import Bounds, Policy
from trimtab.model.quantity import CPU, GIB, MEMORY
from trimtab.report.metrics.labels import UNREMOVABLE_REASONS, taint_type, unremovable_reason


class Latest(NamedTuple):
    """A plan, and what stood beside it when it was made."""

    plan: Plan
    memory: Memory
    nodes: Sequence[Node]
    at: float

    @property
    def backoffs(self) -> dict[str, str]:
        """The code of each one in force, by group."""
        return {name: each.code for name, each in self.memory.backoffs.items() if self.at < each.until}


def gauge(name: str, text: str, values: float | Mapping[str, float], label: str = "") -> GaugeMetricFamily:
    if not isinstance(values, Mapping):
        return GaugeMetricFamily(name, text, values)
    return _table(name, text, [label], {(key,): value for key, value in values.items()})


def _table(name: str, text: str, labels: Sequence[str], rows: Mapping[tuple[str, ...], float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(name, text, labels=labels)
    for key, value in rows.items():
        family.add_metric(key, value)
    return family


def cluster_gauges(prefix: str, latest: Latest, policy: Policy) -> Iterator[GaugeMetricFamily]:
    plan, memory = latest.plan, latest.memory
    nodes = Counter(plan.nodes)
    states = {
        "ready": nodes[Health.READY],
        "unready": nodes[Health.UNREADY] + nodes[Health.NO_DEVICES],
        "notStarted": nodes[Health.STARTING],
        "suspended": nodes[Health.SUSPENDED],
        "unregistered": sum(view.unregistered for view in plan.groups),
        "longUnregistered": sum(view.long_unregistered for view in plan.groups),
    }
    pods = {"unschedulable": plan.pending - plan.untried, "scheduler_unprocessed": plan.untried}
    if policy.enable_proactive_scaleup:
        pods |= {"injected": plan.foreseen, "skipped_injection": plan.unforeseen}
    groups = {"autoscaled": len(plan.groups), "autoprovisioned": 0}
    most = sum(view.group.max_size for view in plan.groups)
    kept = dict.fromkeys(UNREMOVABLE_REASONS, 0) | Counter(unremovable_reason(each.reason) for each in plan.kept)
    taints = Counter(taint_type(taint.key, policy) for node in latest.nodes for taint in node.taints)
    deleting = sum(each.phase not in (Phase.RELEASING, Phase.RELEASED) for each in memory.removals.values())

    yield gauge(f"{prefix}cluster_safe_to_autoscale", "0 while too many nodes are unready.", plan.halt is None)
    yield gauge(f"{prefix}nodes_count", "Nodes by state.", states, "state")
    yield gauge(f"{prefix}node_groups_count", "Managed groups.", groups, "node_group_type")
    yield gauge(f"{prefix}unschedulable_pods_count", "Pending pods.", pods, "type")
    yield gauge(f"{prefix}max_nodes_count", "The most nodes allowed.", min(policy.max_nodes_total or most, most))
    yield gauge(f"{prefix}cluster_cpu_current_cores", "Cores in the cluster.", plan.capacity.get(CPU, 0) / 1000)
    yield gauge(f"{prefix}cluster_memory_current_bytes", "Memory in the cluster.", plan.capacity.get(MEMORY, 0))
    yield gauge(f"{prefix}cpu_limits_cores", "--cores-total.", _limits(policy.cores_total, 1), "direction")
    yield gauge(f"{prefix}memory_limits_bytes", "--memory-total.", _limits(policy.memory_total, GIB), "direction")
    yield gauge(f"{prefix}unneeded_nodes_count", "Nodes counting down to removal.", len(memory.unneeded_since))
    yield gauge(f"{prefix}unremovable_nodes_count", "Nodes that stay, by reason.", kept, "reason")
    yield gauge(f"{prefix}scale_down_in_cooldown", "1 while removals wait out a delay.", plan.cooling_down)
    yield gauge(f"{prefix}pending_node_deletions", "Removals under way.", deleting)
    yield gauge(f"{prefix}node_taints_count", "Taints on nodes.", taints, "type")


def _limits(bounds: Bounds, unit: int) -> dict[str, int]:
    return {"minimum": bounds.least * unit, "maximum": bounds.most * unit}


def group_gauges(prefix: str, latest: Latest) -> Iterator[GaugeMetricFamily]:
    views, backoffs = {view.group.name: view for view in latest.plan.groups}, latest.backoffs
    for name, text, values in (
        ("min_count", "Minimum size.", [view.group.min_size for view in views.values()]),
        ("max_count", "Maximum size.", [view.group.max_size for view in views.values()]),
        ("target_count", "Desired size.", [view.group.size for view in views.values()]),
        ("healthiness", "0 while too many of its nodes are unready.", [view.healthy for view in views.values()]),
    ):
        yield gauge(f"{prefix}node_group_{name}", text, dict(zip(views, values, strict=True)), "node_group")
    yield _table(
        f"{prefix}node_group_backoff_status",
        "1 while a failed scale-up keeps the group from growing.",
        ["node_group", "reason"],
        {(name, backoffs.get(name, "")): name in backoffs for name in views},
    )


def own_gauges(latest: Latest) -> Iterator[GaugeMetricFamily]:
    plan, backoffs = latest.plan, latest.backoffs
    groups = [view.group for view in plan.groups]
    cost = hourly_bill(groups)
    backed_off = {group.name: group.name in backoffs for group in groups}
    paused: dict[tuple[str, ...], float] = {("", "up"): 0, ("", "down"): 0}
    paused |= {(pause.group, pause.direction): 1 for pause in plan.pauses}
    deviceless = plan.nodes.get(Health.NO_DEVICES, 0)

    yield gauge("trimtab_unplaced_pods", "Pending pods that no purchase would help.", plan.unplaced_count)
    yield gauge("trimtab_hourly_cost_dollars", "What the managed groups cost, reserved nodes aside.", cost)
    yield gauge(
        "trimtab_nodes_without_devices", "Nodes past their start-up time that lack their accelerators.", deviceless
    )
    yield gauge("trimtab_group_backoff", "1 while a failed scale-up keeps it from growing.", backed_off, "node_group")
    yield _table("trimtab_paused", "1 while paused. An empty group is all.", ["node_group", "direction"], paused)
