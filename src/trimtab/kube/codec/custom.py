"""Pod templates, and the status of custom resources, to and from the wire."""

from contextlib import suppress
from typing import Any

from msgspec import field

from trimtab.kube.codec import wire
from trimtab.kube.codec.pods import template_pod
from trimtab.kube.codec.times import format_time, parse_time
from trimtab.model.custom import Condition, PodTemplate, Status, StatusUpdate
from trimtab.model.errors import BadInput


class PodTemplateWire(wire.Described):
    template: wire.Pod = field(default_factory=wire.Pod)


class CustomWire(wire.Described):
    """It takes any spec, so that a malformed object still has a status in which to say so."""

    spec: Any = {}
    status: dict[str, Any] | None = None

    def common(self, *, namespaced: bool = True) -> dict[str, Any]:
        """The fields of `Custom`."""
        meta = self.metadata
        key = meta.key if namespaced else meta.name
        return {"key": key, "uid": meta.uid, "generation": meta.generation, "status": decode_status(self.status or {})}


def decode_pod_template(each: PodTemplateWire) -> PodTemplate:
    return PodTemplate(each.metadata.key, template_pod(each.template, each.metadata), each.metadata.generation)


def decode_status(raw: dict[str, Any]) -> Status:
    conditions = tuple(map(_decode_condition, _conditions(raw)))
    return Status(conditions, {name: value for name, value in raw.items() if name != "conditions"})


def write_status(raw: wire.Json, update: StatusUpdate, at: float) -> None:
    """Edit a freshly read object. Conditions that do not change are left exactly as they are."""
    meta, stored = raw["metadata"], raw.get("status") or {}
    if (meta["uid"], meta.get("generation", 0)) != (update.of.uid, update.of.generation):
        return
    old = decode_status(stored)
    new = old.updated(update.status, update.of.generation, at)
    untouched = dict(zip(old.conditions, _conditions(stored), strict=True))
    conditions = [untouched.get(each) or _encode_condition(each) for each in new.conditions]
    raw["status"] = {**new.fields, "conditions": conditions}


def _conditions(status: dict[str, Any]) -> list[dict[str, Any]]:
    listed = status.get("conditions")
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def _decode_condition(raw: dict[str, Any]) -> Condition:
    name, reason, message, moment = (str(raw.get(k, "")) for k in ("type", "reason", "message", "lastTransitionTime"))
    since, generation = 0.0, raw.get("observedGeneration")
    with suppress(BadInput):
        since = parse_time(moment)
    holds = raw.get("status") == "True"
    return Condition(name, holds, reason, message, since, generation if isinstance(generation, int) else 0)


def _encode_condition(each: Condition) -> dict[str, Any]:
    return {
        "type": each.type,
        "status": str(each.holds),
        "reason": each.reason,
        "message": each.message,
        "lastTransitionTime": format_time(each.since),
        "observedGeneration": each.generation,
    }
