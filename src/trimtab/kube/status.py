"""The status ConfigMap: Cluster Autoscaler's summary for people."""

from collections.abc import Mapping
from typing import Any

import yaml

from trimtab.kube.pods import ANNOTATION
from trimtab.kube.times import format_time
from trimtab.model.memory import Memory
from trimtab.model.plan import GroupView, Health, Plan


def write_status(config_map: dict[str, Any], plan: Plan, memory: Memory, at: float) -> None:
    time = format_time(at, "%Y-%m-%d %H:%M:%S.%f +0000 UTC")
    probed = {"lastProbeTime": format_time(at)}
    growing = {each.group.name for each in plan.scale_up} | {g.group.name for g in plan.groups if g.upcoming}
    unneeded = len(memory.unneeded_since)
    candidates = {"status": "CandidatesPresent", "candidates": unneeded} if unneeded else {"status": "NoCandidates"}
    summary = {
        "time": time,
        "autoscalerStatus": "Running",
        "clusterWide": {
            "health": {"nodeCounts": _counts(plan.nodes, *plan.groups), **probed},
            "scaleUp": {"status": "InProgress" if growing else "NoActivity", **probed},
            "scaleDown": candidates | probed,
        },
        "nodeGroups": [_group(view, view.group.name in growing, memory, at) for view in plan.groups],
    }
    config_map["metadata"].setdefault("annotations", {})[ANNOTATION + "last-updated"] = time
    config_map["data"] = (config_map.get("data") or {}) | {
        "status": yaml.dump(summary, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper)),
    }


def _group(view: GroupView, growing: bool, memory: Memory, at: float) -> dict[str, Any]:
    group = view.group
    backoff = memory.backoffs.get(group.name)
    scale_up: dict[str, Any] = {"status": "InProgress" if growing else "NoActivity"}
    if backoff and at < backoff.until and not growing:
        scale_up = {"status": "Backoff", "backoffInfo": {"errorMessage": backoff.cause[:500]}}
    sizes = {"cloudProviderTarget": group.size, "minSize": group.min_size, "maxSize": group.max_size}
    return {
        "name": group.name,
        "health": {"nodeCounts": _counts(view.nodes, view), **sizes},
        "scaleUp": scale_up,
    }


def _counts(nodes: Mapping[Health, int], *groups: GroupView) -> dict[str, Any]:
    count = {health: nodes.get(health, 0) for health in Health}
    return {
        "unregistered": sum(view.unregistered for view in groups),
        "longUnregistered": sum(view.long_unregistered for view in groups),
        "registered": {
            "total": sum(count.values()),
            "ready": count[Health.READY],
            "notStarted": count[Health.STARTING],
            "beingDeleted": count[Health.LEAVING],
            "unready": {
                "total": count[Health.UNREADY] + count[Health.NO_DEVICES],
                "resourceUnready": count[Health.NO_DEVICES],
            },
        },
    }
