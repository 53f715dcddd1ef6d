"""The status ConfigMap: a summary for people and their scripts, in Cluster Autoscaler's format."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import yaml

from trimtab.kube.codec.annotations import LAST_UPDATED
from trimtab.kube.codec.times import format_time, parse_time
from trimtab.kube.codec.wire import Json
from trimtab.model.controls import Pause
from trimtab.model.errors import BadInput
from trimtab.model.memory import Memory
from trimtab.model.plan import GroupView, Health, Plan

_CONDITIONS = "health", "scaleUp", "scaleDown"
_MOST_BYTES = 1000 << 10
"""Of all the data. A ConfigMap over 1 MiB is refused, and the state that is stored beside the status with it."""


class Summary(NamedTuple):
    text: str
    fields: Json


def write_status(
    config_map: Json, plan: Plan | None, memory: Memory, at: float, last: Summary | None = None
) -> Summary:
    """`config_map` is as it was just read, which is how each condition's last change is known.

    `last` is what an earlier call returned. If it is still there, a slow parse is spared."""
    data, time = config_map.get("data") or {}, format_time(at, "%Y-%m-%d %H:%M:%S.%f +0000 UTC")
    summary: Json = {"time": time, "autoscalerStatus": "Running" if plan else "Initializing"}
    if plan:
        summary |= _running(plan, memory, at)
        before, now = _transitions(data.get("status", ""), last), format_time(at)
        for scope, name, condition in _conditions(summary):
            changed = before.get((scope, name, condition["status"]), now)
            condition |= {"lastProbeTime": now, "lastTransitionTime": changed}
    config_map["metadata"].setdefault("annotations", {})[LAST_UPDATED] = time
    room = _MOST_BYTES - sum(len(text.encode()) for key, text in data.items() if key != "status")
    config_map["data"] = data | {"status": _within(room, summary)}
    return Summary(config_map["data"]["status"], summary)


def _within(room: int, summary: Json) -> str:
    """Where the groups do not all fit, those in which nothing is happening go first."""
    groups = summary.get("nodeGroups", [])
    count, dumper = len(groups), getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    while len(text := yaml.dump(summary, Dumper=dumper)) > room and count:
        count = max(count * room // len(text) - 1, 0)
        kept = sorted(groups, key=_quietness)[:count]
        summary |= {"nodeGroups": sorted(kept, key=lambda each: each["name"]), "nodeGroupsOmitted": len(groups) - count}
    return text


def _quietness(group: Json) -> tuple[bool, ...]:
    idle = group["scaleUp"]["status"] == "NoActivity", "candidates" not in group["scaleDown"]
    return *idle, not group["health"]["cloudProviderTarget"]


def _running(plan: Plan, memory: Memory, at: float) -> Json:
    growing = {each.group.name for each in plan.scale_up} | {g.group.name for g in plan.groups if g.upcoming}
    halted = [f"Scaling is halted: {plan.halt}."] if plan.halt else []
    optional = {
        "message": " ".join([*halted, *map(_sentence, plan.pauses)]),
        "pauses": [_pause(pause) for pause in plan.pauses],
        "nodeGroups": [_group(view, view.group.name in growing, memory, at) for view in plan.groups],
    }
    cluster = {
        "health": _health(plan.halt is None, plan.nodes, *plan.groups),
        "scaleUp": {"status": "InProgress" if growing else "NoActivity"},
        "scaleDown": _scale_down(len(memory.unneeded_since)),
    }
    return {"clusterWide": cluster} | _given(optional)


def _group(view: GroupView, growing: bool, memory: Memory, at: float) -> Json:
    group, backoff = view.group, memory.backoffs.get(view.group.name)
    status, info = "InProgress" if growing else "NoActivity" if view.healthy else "Unhealthy", {}
    if status == "NoActivity" and backoff and at < backoff.until:
        message = backoff.cause.encode(errors="replace")[:500].decode(errors="ignore")
        status, info = "Backoff", {"errorCode": backoff.code, "errorMessage": message}
    sizes = {"cloudProviderTarget": group.size, "minSize": group.min_size, "maxSize": group.max_size}
    return {
        "name": group.name,
        "health": _health(view.healthy, view.nodes, view) | sizes,
        "scaleUp": {"status": status, "backoffInfo": info},
        "scaleDown": _scale_down(sum(name in memory.unneeded_since for name in view.members)),
    }


def _health(healthy: bool, nodes: Mapping[Health, int], *groups: GroupView) -> Json:
    count = Counter(nodes)
    bare = count[Health.NO_DEVICES]
    registered = {
        "total": count.total(),
        "ready": count[Health.READY],
        "notStarted": count[Health.STARTING],
        "suspended": count[Health.SUSPENDED],
        "unready": {"total": count[Health.UNREADY] + bare, "resourceUnready": bare},
    }
    counts = {
        "registered": registered | _given({"beingDeleted": count[Health.LEAVING]}),
        "unregistered": sum(view.unregistered for view in groups),
        "longUnregistered": sum(view.long_unregistered for view in groups),
    }
    return {"status": "Healthy" if healthy else "Unhealthy", "nodeCounts": counts}


def _scale_down(candidates: int) -> Json:
    return {"status": "CandidatesPresent", "candidates": candidates} if candidates else {"status": "NoCandidates"}


def _pause(pause: Pause) -> Json:
    until = pause.until and format_time(pause.until)
    return _given({"direction": pause.direction, "nodeGroup": pause.group, "until": until, "reason": pause.reason})


def _sentence(pause: Pause) -> str:
    until = f" until {format_time(pause.until)}" if pause.until else ""
    reason = pause.reason and f": {pause.reason}"
    return f"Scale-{pause.direction} of {pause.group or 'all groups'} is paused{until}{reason}."


def _given(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value}


def _conditions(summary: Json) -> list[tuple[str, str, Json]]:
    scopes = {"": summary["clusterWide"]} | {group["name"]: group for group in summary.get("nodeGroups", ())}
    return [(scope, name, each[name]) for scope, each in scopes.items() for name in _CONDITIONS]


def _transitions(text: str, last: Summary | None) -> dict[tuple[str, str, str], str]:
    """When each condition took its status. The text may be Cluster Autoscaler's, of any release, or anything else."""
    try:
        loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        summary = last.fields if last and last.text == text else yaml.load(text, loader)
        return {
            (scope, name, condition["status"]): format_time(parse_time(condition["lastTransitionTime"]))
            for scope, name, condition in _conditions(summary)
            if condition["lastTransitionTime"] != "null"
        }
    except (yaml.YAMLError, BadInput, LookupError, TypeError, ValueError, OverflowError, RecursionError):
        return {}
