"""The taints and cordons that trimtab puts on a node and takes off again. Each edits a freshly read object."""

from trimtab.kube.codec import annotations
from trimtab.kube.codec.wire import Json
from trimtab.model.taint import CANDIDATE_TAINT, REMOVAL_TAINT, STEERING_TAINT, Effect


def mark(raw: Json, cordon: bool, at: float) -> None:
    _set_taint(raw, REMOVAL_TAINT, "NoSchedule", str(int(at)))
    if cordon and not raw["spec"].get("unschedulable"):
        raw["spec"]["unschedulable"] = True
        raw["metadata"].setdefault("annotations", {})[annotations.OUR_CORDON] = "true"


def release(raw: Json) -> None:
    _set_taint(raw, REMOVAL_TAINT, "NoSchedule", None)
    soft_taint(raw, None)
    if raw["metadata"].get("annotations", {}).pop(annotations.OUR_CORDON, None) or _cordoned_by_cluster_autoscaler(raw):
        raw["spec"].pop("unschedulable", None)


def soft_taint(raw: Json, since: float | None) -> None:
    _set_taint(raw, CANDIDATE_TAINT, "PreferNoSchedule", None if since is None else str(int(since)))


def hold_for_its_own(raw: Json) -> None:
    """A node that has been let go is never held again."""
    if any(taint["key"] == STEERING_TAINT for taint in raw["spec"].get("taints", ())):
        _set_taint(raw, STEERING_TAINT, "NoSchedule", raw["metadata"]["uid"])


def let_go(raw: Json) -> None:
    _set_taint(raw, STEERING_TAINT, "NoSchedule", None)


def _set_taint(raw: Json, key: str, effect: Effect, value: str | None) -> None:
    spec = raw.setdefault("spec", {})
    taints = [taint for taint in spec.pop("taints", []) if taint["key"] != key]
    if taints := taints + ([] if value is None else [{"key": key, "value": value, "effect": effect}]):
        spec["taints"] = taints


def _cordoned_by_cluster_autoscaler(raw: Json) -> bool:
    """It leaves no mark of its own, but the API server records which program set each field."""
    return any(
        each.get("manager") == "cluster-autoscaler" and "f:unschedulable" in each.get("fieldsV1", {}).get("f:spec", {})
        for each in raw["metadata"].get("managedFields", ())
    )
