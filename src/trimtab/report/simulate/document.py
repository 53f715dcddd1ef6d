"""Replays side by side, as the public JSON document. The table and the HTML report are made from the same one."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from trimtab.model.group import NodeGroup
from trimtab.model.reasons import Reason
from trimtab.model.trace import Replayed
from trimtab.report import Json
from trimtab.report.words import first_of, some
from trimtab.state.table import Floats

_STEPS = (1, 5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 2 * 3600, 3 * 3600, 6 * 3600, 12 * 3600)
_DAY = 24 * 3600
_MOST_POINTS = 200
_MOST_NAMED = 20


class Result(NamedTuple):
    """Of one variant."""

    name: str
    flags: str
    groups: Sequence[NodeGroup]
    replayed: Replayed

    @property
    def used(self) -> list[NodeGroup]:
        """The groups that ever had a node."""
        return [group for group in self.groups if len(self.replayed.sizes[group.name]) > 1]

    @property
    def estimated(self) -> bool:
        return any(group.price.estimated for group in self.used)


def comparison_document(trace: str, pods: int, variants: Sequence[Result], assumptions: Sequence[str]) -> Json:
    """All are measured until the last has finished, since a fleet's minimum costs money while another still works."""
    end = max(1, *(each.replayed.end for each in variants))
    step = next((s for s in _STEPS if end <= s * _MOST_POINTS), math.ceil(end / _MOST_POINTS / _DAY) * _DAY)
    edges = np.append(np.arange(0, end, step, dtype=float), end)
    return {
        "version": 1,
        "trace": trace,
        "pods": pods,
        "seconds": round(end, 3),
        "stepSeconds": step,
        "variants": [_variant(each, edges) for each in variants],
        "assumptions": list(dict.fromkeys(assumptions)),
    }


def _variant(variant: Result, edges: Floats) -> Json:
    replayed, end = variant.replayed, edges[-1]
    at, cost, nodes, accelerators, idle, pending = np.array(replayed.levels, float).T
    waits = np.array([min(until, end) - arrived for arrived, until in replayed.waits] or [0.0])
    ranked = np.percentile(waits, (50, 90, 99, 100), method="inverted_cdf").round(3).tolist()
    series = {"hourlyCost": cost, "nodes": nodes, "accelerators": accelerators, "idleAccelerators": idle}
    return {
        "name": variant.name,
        "flags": variant.flags,
        "cost": _hours(at, cost, end),
        "estimated": variant.estimated,
        "nodeHours": _hours(at, nodes, end),
        "peakNodes": int(nodes.max()),
        "nodesLaunched": sum(replayed.launched.values()),
        "acceleratorHours": _hours(at, accelerators, end),
        "idleAcceleratorHours": _hours(at, idle, end),
        "waitSeconds": dict(zip(("p50", "p90", "p99", "max"), ranked, strict=True), mean=round(float(waits.mean()), 3)),
        "evictions": replayed.evictions,
        "podsNeverRun": replayed.never_ran,
        "unplaced": _unplaced(replayed.unplaced),
        "groups": sorted((_group(group, replayed, end) for group in variant.used), key=lambda each: -each["cost"]),
        "series": {
            **{name: (np.diff(_area(at, v, edges)) / np.diff(edges)).round(4).tolist() for name, v in series.items()},
            "pendingPods": _peaks(at, pending, edges),
        },
    }


def _group(group: NodeGroup, replayed: Replayed, end: float) -> Json:
    at, size = np.array(replayed.sizes[group.name], float).T
    return {
        "name": group.name,
        "cost": _hours(at, np.maximum(size - group.reserved, 0) * group.price.hourly, end),
        "nodeHours": _hours(at, size, end),
        "peakNodes": int(size.max()),
        "nodesLaunched": replayed.launched.get(group.name, 0),
    }


def _unplaced(pods: Mapping[str, Sequence[tuple[str, Reason]]]) -> list[Json]:
    found = []
    for pod, reasons in list(pods.items())[:_MOST_NAMED]:
        groups: dict[str, list[str]] = {}
        for group, reason in reasons:
            groups.setdefault(str(reason), []).append(group)
        parts = [f"{some(names, 2)}: {text}" if any(names) else text for text, names in groups.items()]
        found.append({"pod": pod, "message": first_of(parts, 3)})
    return found


def _area(at: Floats, values: Floats, until: Floats) -> Floats:
    """Under the steps that take each value at its time, from 0 to each of `until`."""
    before = np.append(0, np.cumsum(values[:-1] * np.diff(at)))
    last = np.searchsorted(at, until, side="right") - 1
    area: Floats = before[last] + values[last] * (until - at[last])
    return area


def _hours(at: Floats, values: Floats, end: float) -> float:
    return round(float(_area(at, values, np.array([end]))[0]) / 3600, 4)


def _peaks(at: Floats, values: Floats, edges: Floats) -> list[int]:
    """The most between each edge and the next."""
    firsts, ends = np.searchsorted(at, edges[:-1], side="right") - 1, np.searchsorted(at, edges[1:])
    return [int(values[first:end].max()) for first, end in zip(firsts, ends, strict=True)]
