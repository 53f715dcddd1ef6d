"""Prometheus metrics. Those that Cluster Autoscaler also has keep its names and labels."""

import time

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)

from trimtab.model import notices
from trimtab.model.commands import Evict
from trimtab.model.memory import Memory
from trimtab.model.notices import Notice
from trimtab.model.plan import Health, Plan


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)

        def gauge(name: str, text: str, *labels: str) -> Gauge:
            return Gauge(name, text, labels, registry=self.registry)

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(name, text, labels, registry=self.registry)

        self._nodes = gauge("cluster_autoscaler_nodes_count", "Nodes by state.", "state")
        self._groups = gauge("cluster_autoscaler_node_groups_count", "Managed groups.", "node_group_type")
        self._pending = gauge("cluster_autoscaler_unschedulable_pods_count", "Pending pods.", "type")
        self._unneeded = gauge("cluster_autoscaler_unneeded_nodes_count", "Nodes counting down to removal.")
        self._activity = gauge("cluster_autoscaler_last_activity", "Unix time of the last loop.", "activity")
        self._evicted = counter("cluster_autoscaler_evicted_pods_total", "Evictions.", "eviction_result")
        self._unplaced = gauge("trimtab_unplaced_pods", "Pending pods that no purchase would help.")
        self._cost = gauge("trimtab_hourly_cost_dollars", "What the managed groups cost at their present sizes.")
        self._added = counter("trimtab_nodes_added_total", "Nodes bought.", "node_group")
        self._removed = counter("trimtab_nodes_removed_total", "Instances terminated.", "node_group")
        self._failures = counter("trimtab_failed_calls_total", "Calls that failed.", "call")
        self._seconds = Histogram("trimtab_loop_seconds", "Time taken by steps that plan.", registry=self.registry)
        for result in ("succeeded", "failed"):
            self._evicted.labels(result)

    def record(self, notice: Notice, seconds: float) -> None:
        match notice:
            case notices.Planned(plan, memory):
                self._planned(plan, memory)
                self._seconds.observe(seconds)
            case notices.Resized(group, old, new) if new > old:
                self._added.labels(group).inc(new - old)
            case notices.Removed(removal):
                self._removed.labels(removal.group).inc()
            case notices.Evicted():
                self._evicted.labels("succeeded").inc()
            case notices.Failed(command):
                self._failures.labels(type(command).__name__).inc()
                if isinstance(command, Evict):
                    self._evicted.labels("failed").inc()

    def _planned(self, plan: Plan, memory: Memory) -> None:
        states = {
            "ready": plan.nodes.get(Health.READY, 0),
            "notStarted": plan.nodes.get(Health.STARTING, 0),
            "unready": plan.nodes.get(Health.UNREADY, 0) + plan.nodes.get(Health.NO_DEVICES, 0),
            "unregistered": sum(view.unregistered for view in plan.groups),
            "longUnregistered": sum(view.long_unregistered for view in plan.groups),
        }
        for state, count in states.items():
            self._nodes.labels(state).set(count)
        self._groups.labels("autoscaled").set(len(plan.groups))
        self._pending.labels("unschedulable").set(plan.pending)
        self._unneeded.set(len(memory.unneeded_since))
        self._unplaced.set(sum(len(each.pods) for each in plan.unplaced))
        self._cost.set(sum(view.group.size * view.group.price.hourly for view in plan.groups))
        self._activity.labels("main").set(time.time())
