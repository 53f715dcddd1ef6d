"""Cluster Autoscaler's counters, with its names and labels and the series that it starts at zero."""

from collections.abc import Mapping, Sequence

from prometheus_client import CollectorRegistry, Counter

from trimtab.model import notices
from trimtab.model.commands import Evict, ListGroups, Resize, Terminate
from trimtab.model.errors import TryLater
from trimtab.model.memory import CLOUD_ERROR, TIMEOUT
from trimtab.model.notices import Notice
from trimtab.model.plan import GroupView, Plan
from trimtab.model.reasons import Why
from trimtab.report.metrics.labels import Hardware, hardware_of
from trimtab.report.run.failures import abandoned_evictions, nodes_not_delivered
from trimtab.state.store import Store

_ERRORS = (
    "cloudProviderError",
    "apiCallError",
    "internalError",
    "transientError",
    "configurationError",
    "nodeGroupDoesNotExistError",
    "unexpectedScaleDownStateError",
)
_LIMITS = {"--cores-total": "CpuResourceLimit", "--memory-total": "MemoryResourceLimit"}


class _ByHardware:
    """A counter of all nodes, and its older twin of accelerator nodes only, whose name has `gpu_` at the {}."""

    def __init__(self, name: str, text: str, labels: Sequence[str], registry: CollectorRegistry) -> None:
        self._all = Counter(name.format(""), text, [*labels, *Hardware._fields], registry=registry)
        older = [*labels, "gpu_resource_name", "gpu_name"]
        self._accelerated = Counter(name.format("gpu_"), f"{text} Accelerators only.", older, registry=registry)

    def add(self, amount: int, hardware: Hardware, *labels: str) -> None:
        self._all.labels(*labels, *hardware).inc(amount)
        if hardware.gpu_name:
            self._accelerated.labels(*labels, hardware.gpu_resource_name, hardware.gpu_name).inc(amount)


class Counters:
    def __init__(self, prefix: str, registry: CollectorRegistry, store: Store) -> None:
        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(prefix + name, text, labels, registry=registry)

        self._store, self._vendors = store, store.snapshot().vendors
        self._views: Mapping[str, GroupView] = {}
        self._added = _ByHardware(prefix + "scaled_up_{}nodes_total", "Nodes bought.", [], registry)
        self._removed = _ByHardware(prefix + "scaled_down_{}nodes_total", "Nodes removed.", ["reason"], registry)
        self._failed = _ByHardware(prefix + "failed_{}scale_ups_total", "Scale-ups that failed.", ["reason"], registry)
        self._undelivered = counter("failed_node_creations_total", "Nodes asked for in vain.", "reason")
        self._errors = counter("errors_total", "Calls and loops that failed.", "type")
        self._evicted = counter("evicted_pods_total", "Evictions.", "eviction_result")
        self._unregistered = counter("old_unregistered_nodes_removed_count", "Instances ended for never joining.")
        self._skipped = counter("skipped_scale_events_count", "Refusals by a cluster limit.", "direction", "reason")
        self._start_at_zero()

    def _start_at_zero(self) -> None:
        """So that a rate shows a series' first increase."""
        self._added.add(0, Hardware())
        for kind in _ERRORS:
            self._errors.labels(kind)
        for reason in ("underutilized", "empty", "unready"):
            self._removed.add(0, Hardware(), reason)
        for reason in (CLOUD_ERROR, "apiCallError", TIMEOUT):
            self._failed.add(0, Hardware(), reason)
            self._undelivered.labels(reason)
        for result in ("succeeded", "failed"):
            self._evicted.labels(result)
        for limit in _LIMITS.values():
            self._skipped.labels("up", limit)
            self._skipped.labels("down", limit)

    def planned(self, plan: Plan) -> None:
        self._views = {view.group.name: view for view in plan.groups}
        over_total, under_total = Why.OVER_TOTAL, Why.UNDER_TOTAL  # An enum's members are slow to look up.
        over = {(group, r) for each in plan.unplaced for group, r in each.reasons if r.why is over_total}
        under = [(each.node, each.reason) for each in plan.kept if each.reason.why is under_total]
        for direction, refusals in (("up", over), ("down", under)):
            for _, reason in refusals:
                if limit := _LIMITS.get(str(reason.facts[0])):
                    self._skipped.labels(direction, limit).inc()

    def record(self, told: Sequence[Notice]) -> None:
        for notice in told:
            match notice:
                case notices.Resized(group, old, new) if new > old:
                    self._added.add(new - old, self._hardware(group))
                case notices.Removed(removal) if removal.node:
                    self._removed.add(1, self._hardware(removal.group), removal.grounds)
                case notices.Removed():
                    self._unregistered.inc()
                case notices.BackedOff(group, backoff) if group in self._views:
                    self._failed.add(1, self._hardware(group), backoff.code)
                    self._undelivered.labels(backoff.code).inc(nodes_not_delivered(self._views[group], told))
                case notices.Evicted():
                    self._evicted.labels("succeeded").inc()
                case notices.Failed(command) if not isinstance(command, Evict):
                    self._errors.labels(_error_type(notice)).inc()
                case notices.Holding(bug=bug):
                    self._errors.labels("internalError" if bug else "transientError").inc()
        self._evicted.labels("failed").inc(len(abandoned_evictions(told)))

    def _hardware(self, group: str) -> Hardware:
        return hardware_of(self._views[group], self._vendors, self._store) if group in self._views else Hardware()


def _error_type(failed: notices.Failed) -> str:
    if isinstance(failed.error, TryLater):
        return "transientError"
    return CLOUD_ERROR if isinstance(failed.command, ListGroups | Resize | Terminate) else "apiCallError"
