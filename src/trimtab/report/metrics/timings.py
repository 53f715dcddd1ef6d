"""How long things take, in Cluster Autoscaler's buckets so that recorded quantiles carry on."""

from collections import deque
from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, Histogram, Summary
from prometheus_client.core import Metric

from trimtab.model.memory import Memory
from trimtab.model.plan import Plan
from trimtab.model.reasons import Why
from trimtab.report.metrics.labels import unremovable_reason

_WINDOW = 3600
_BUCKETS = [0.1 * 18_000 ** (step / 149) for step in range(150)]
"""Geometric, from 0.1 s to 30 minutes."""


class Durations:
    """A histogram, and a summary with the quantiles of the last hour, which the client library's own lacks."""

    def __init__(self, prefix: str, registry: CollectorRegistry) -> None:
        name, text = f"{prefix}function_duration", "Time taken by the loop and by its calls."
        self._histogram = Histogram(f"{name}_seconds", text, ["function"], buckets=_BUCKETS, registry=registry)
        self._summary = Summary(f"{name}_quantile_seconds", text, ["function"], registry=None)
        self._recent: dict[str, deque[tuple[float, float]]] = {}
        self._now = 0.0
        registry.register(self)

    def observe(self, function: str, seconds: float, now: float) -> None:
        self._histogram.labels(function).observe(seconds)
        self._summary.labels(function).observe(seconds)
        self._recent.setdefault(function, deque(maxlen=4096)).append((now, seconds))
        self._now = now

    def collect(self) -> Iterator[Metric]:
        [family] = self._summary.collect()
        for function, recent in self._recent.copy().items():
            times = sorted(seconds for at, seconds in recent.copy() if at > self._now - _WINDOW) or [float("nan")]
            for quantile in (0.5, 0.9, 0.99):
                labels = {"function": function, "quantile": str(quantile)}
                family.add_sample(family.name, labels, times[int(quantile * len(times))])
        yield family


class RemovalLatency:
    """From when a node has been unneeded for long enough, to when its removal starts or it is needed again."""

    def __init__(self, prefix: str, registry: CollectorRegistry) -> None:
        self._histogram = Histogram(
            f"{prefix}node_removal_latency_seconds",
            "Time from a node's being unneeded for long enough, to its removal or reprieve.",
            ["deleted", "delay_reason"],
            buckets=[1.5**step for step in range(19)],
            registry=registry,
        )
        self._overdue: Mapping[str, tuple[float, str]] = {}
        """By node: since when, and what last held it up."""

    def planned(self, plan: Plan, memory: Memory, now: float) -> None:
        held = {each.node: each.reason for each in plan.kept if each.node in memory.unneeded_since}
        overdue = {}
        for node in memory.unneeded_since:
            since, delay = self._overdue.get(node, (now, "none"))
            if node not in held:
                overdue[node] = since, delay
            elif held[node].why not in (Why.WAITING, Why.UNREADY_WAITING):
                overdue[node] = since, unremovable_reason(held[node])
        removing = {removal.node for removal in memory.removals.values()}
        for node, (since, delay) in {**self._overdue, **overdue}.items():
            if node in removing or node not in overdue:
                self._histogram.labels(str(node in removing).lower(), delay).observe(now - since)
        self._overdue = {node: each for node, each in overdue.items() if node not in removing}
