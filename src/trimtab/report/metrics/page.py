"""The /metrics page: which series this process serves, and what feeds them.

Cluster Autoscaler's series come from the leader alone, so that sums over replicas stay right. A dry run stands beside
a live autoscaler that serves those names, so it serves the same series under a prefix of its own.
"""

import re
from collections.abc import Iterator, Sequence
from importlib.metadata import version

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import Metric

from trimtab.control.controller import Controller
from trimtab.model import notices
from trimtab.model.commands import ListGroups, Resize, SoftTaints, Terminate
from trimtab.model.node import Node
from trimtab.model.notices import Notice
from trimtab.model.plan import Plan
from trimtab.report.metrics.counters import Counters
from trimtab.report.metrics.gauges import Latest, cluster_gauges, gauge, group_gauges, own_gauges
from trimtab.report.metrics.timings import Durations, RemovalLatency

_FUNCTIONS: dict[type, str] = {
    ListGroups: "cloudProviderRefresh",
    Resize: "scaleUp",
    Terminate: "scaleDown:nodeDeletion",
    SoftTaints: "scaleDown:softTaintUnneeded",
}
_CALL_BUCKETS = (0.05, *(tenths / 10 for tenths in range(1, 11)), 2, 5, 10, 20, 30, 60)
# The client library adds _total to every counter, and two of Cluster Autoscaler's end in _count.
_MISNAMED = re.compile(rb"^((?:# \w+ )?\w+_count)_total", re.MULTILINE)
# It also writes le="1.0" where Go's writes le="1", and to Prometheus 2 those are different series.
_WHOLE_BOUND = re.compile(rb'^(cluster_autoscaler_.*le="\d+)\.0"', re.MULTILINE)


class Metrics:
    def __init__(self, controller: Controller, *, cluster: str, per_group: bool, removal_latency: bool) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._controller, self._per_group = controller, per_group
        self._prefix = prefix = "trimtab_shadow_" if controller.policy.dry_run else "cluster_autoscaler_"
        self._latest: Latest | None = None
        self._groups: set[str] = set()

        self.every_replica = own = CollectorRegistry()
        ProcessCollector(registry=own)
        build = Gauge("trimtab_build_info", "Always 1.", ["version", "cluster"], registry=own)
        build.labels(version("trimtab"), cluster).set(1)
        leader = Gauge("trimtab_leader", "1 on the replica that plans, 0 on a standby.", registry=own)
        leader.set_function(lambda: controller.leading)
        self._added = Counter("trimtab_nodes_added_total", "Nodes bought.", ["node_group"], registry=own)
        self._removed = Counter("trimtab_nodes_removed_total", "Instances terminated.", ["node_group"], registry=own)
        self._failures = Counter("trimtab_failed_calls_total", "Calls that failed.", ["call"], registry=own)
        self._seconds = Histogram("trimtab_loop_seconds", "Time taken by steps that plan.", registry=own)

        self._leader_only = leader_only = CollectorRegistry()
        self._counters = Counters(prefix, leader_only, controller.store)
        self._durations = Durations(prefix, leader_only)
        self._latency = RemovalLatency(prefix, leader_only) if removal_latency else None
        self._activity: dict[str, float] = {}
        self._calls = Histogram(
            f"{prefix}aws_request_duration_seconds",
            "Time taken by calls to AWS.",
            ["endpoint", "status"],
            buckets=_CALL_BUCKETS,
            registry=leader_only,
        )

    def cloud_call(self, action: str, status: str, seconds: float) -> None:
        self._calls.labels(action, status).observe(seconds)

    def stepped(self, now: float) -> None:
        self._activity["main"] = int(now)

    def record(self, told: Sequence[Notice], seconds: float, now: float) -> None:
        for notice in told:
            match notice:
                case notices.Planned(plan):
                    self._planned(plan, seconds, now)
                case notices.Took(command, took) if type(command) in _FUNCTIONS:
                    self._durations.observe(_FUNCTIONS[type(command)], took, now)
                case notices.Resized(group, old, new) if new > old:
                    self._added.labels(group).inc(new - old)
                case notices.Removed(removal) if removal.group in self._groups:
                    self._removed.labels(removal.group).inc()
                case notices.Failed(command):
                    self._failures.labels(type(command).__name__).inc()
        self._counters.record(told)

    def _planned(self, plan: Plan, seconds: float, now: float) -> None:
        # The controller's memory, unlike the notice's, has the removals that this plan started.
        memory = self._controller.memory
        self._latest = Latest(plan, memory, list(self._controller.store.all(Node).values()), now)
        self._counters.planned(plan)
        self._follow_groups({view.group.name for view in plan.groups})
        if self._latency:
            self._latency.planned(plan, memory, now)
        ran = {
            "mainSuccessful": True,
            "autoscaling": not plan.halt,
            "scaleUp": plan.pending and not plan.halt,
            "scaleDown": self._controller.policy.scale_down_enabled and not (plan.halt or plan.cooling_down),
        }
        self._activity |= {activity: int(now) for activity, did in ran.items() if did}
        self._durations.observe("main", seconds, now)
        self._seconds.observe(seconds)

    def _follow_groups(self, groups: set[str]) -> None:
        """A counter that starts at zero shows its first increase."""
        for counter in (self._added, self._removed):
            for name in sorted(groups - self._groups):
                counter.labels(name)
            for name in self._groups - groups:
                counter.remove(name)
        self._groups = groups

    def collect(self) -> Iterator[Metric]:
        yield from self.every_replica.collect()
        if not self._controller.leading:
            return
        yield from self._leader_only.collect()
        yield gauge(f"{self._prefix}last_activity", "When each part last ran.", self._activity.copy(), "activity")
        if latest := self._latest:
            yield from cluster_gauges(self._prefix, latest, self._controller.policy)
            if self._per_group:
                yield from group_gauges(self._prefix, latest)
            yield from own_gauges(latest)

    def page(self) -> bytes:
        """Safe from any thread."""
        return _WHOLE_BOUND.sub(rb'\1"', _MISNAMED.sub(rb"\1", generate_latest(self)))
