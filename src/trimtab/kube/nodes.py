"""Nodes, from the wire to the model, and the edits that mark one for removal."""

import sys
from typing import Any

from trimtab.kube import annotations, wire
from trimtab.kube.pods import do_not_disrupt
from trimtab.kube.times import parse_time
from trimtab.model.frozen import FrozenMap, intern
from trimtab.model.node import Node
from trimtab.model.quantity import parse_resources
from trimtab.model.taint import CANDIDATE_TAINT, REMOVAL_TAINT, STEERING_TAINT, Effect


def decode_node(node: wire.Node) -> Node:
    meta, status = node.metadata, node.status
    conditions = {condition.type: condition for condition in status.conditions}
    holds = {name for name, condition in conditions.items() if condition.status == "True"}
    created = parse_time(meta.creation_timestamp) if meta.creation_timestamp else 0
    changed = conditions.get("Ready", wire.Condition()).last_transition_time
    return Node(
        key=meta.name,
        allocatable=intern(parse_resources(status.capacity if status.allocatable is None else status.allocatable)),
        capacity=intern(parse_resources(status.capacity or status.allocatable or {})),
        labels=FrozenMap({sys.intern(key): sys.intern(value) for key, value in meta.labels.items()}),
        taints=intern(tuple(taint for taint in node.spec.taints if taint.key != STEERING_TAINT)),
        held=any(taint.key == STEERING_TAINT for taint in node.spec.taints),
        uid=meta.uid,
        provider_id=node.spec.provider_id,
        created=created,
        ready="Ready" in holds and not holds & {"DiskPressure", "NetworkUnavailable"},
        ready_since=parse_time(changed) if changed else created,
        cordoned=node.spec.unschedulable,
        deleted=meta.deletion_timestamp is not None,
        foreign=meta.annotations.get(annotations.MANAGED) == "false",
        suspended="Suspended" in holds,
        scale_down_disabled=meta.annotations.get(annotations.SCALE_DOWN_DISABLED) == "true",
        do_not_disrupt=do_not_disrupt(meta),
        deletion_delayed=any(key.startswith(annotations.DELAY_DELETION_PREFIX) for key in meta.annotations),
    )


def mark(raw: dict[str, Any], cordon: bool, at: float) -> None:
    _set_taint(raw, REMOVAL_TAINT, "NoSchedule", str(int(at)))
    if cordon and not raw["spec"].get("unschedulable"):
        raw["spec"]["unschedulable"] = True
        raw["metadata"].setdefault("annotations", {})[annotations.OUR_CORDON] = "true"


def release(raw: dict[str, Any]) -> None:
    _set_taint(raw, REMOVAL_TAINT, "NoSchedule", None)
    soft_taint(raw, None)
    if raw["metadata"].get("annotations", {}).pop(annotations.OUR_CORDON, None) or _cordoned_by_cluster_autoscaler(raw):
        raw["spec"].pop("unschedulable", None)


def soft_taint(raw: dict[str, Any], since: float | None) -> None:
    _set_taint(raw, CANDIDATE_TAINT, "PreferNoSchedule", None if since is None else str(int(since)))


def hold_for_its_own(raw: dict[str, Any]) -> None:
    """A node that has been let go is never held again."""
    if any(taint["key"] == STEERING_TAINT for taint in raw["spec"].get("taints", ())):
        _set_taint(raw, STEERING_TAINT, "NoSchedule", raw["metadata"]["uid"])


def let_go(raw: dict[str, Any]) -> None:
    _set_taint(raw, STEERING_TAINT, "NoSchedule", None)


def _set_taint(raw: dict[str, Any], key: str, effect: Effect, value: str | None) -> None:
    spec = raw.setdefault("spec", {})
    taints = [taint for taint in spec.pop("taints", []) if taint["key"] != key]
    if taints := taints + ([] if value is None else [{"key": key, "value": value, "effect": effect}]):
        spec["taints"] = taints


def _cordoned_by_cluster_autoscaler(raw: dict[str, Any]) -> bool:
    """It leaves no mark of its own, but the API server records which program set each field."""
    return any(
        each.get("manager") == "cluster-autoscaler" and "f:unschedulable" in each.get("fieldsV1", {}).get("f:spec", {})
        for each in raw["metadata"].get("managedFields", ())
    )
