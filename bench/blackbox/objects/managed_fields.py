"""The record of who wrote which field, which is about two fifths of a real object's bytes."""

import json
from typing import Any

from bench.blackbox.objects.item import CREATED
from tests.rig.kube import Json

_MERGE_KEYS = {
    "addresses": "type",
    "conditions": "type",
    "containers": "name",
    "env": "name",
    "ownerReferences": "uid",
    "podIPs": "ip",
    "ports": "containerPort",
    "volumeMounts": "mountPath",
    "volumes": "name",
}
_RECORDED = ("annotations", "generateName", "labels", "ownerReferences")


def managed(body: Json, manager: str, status_manager: str = "") -> Json:
    """The object with its `managedFields`."""
    metadata = {name: value for name, value in body["metadata"].items() if name in _RECORDED}
    entries = [_entry(manager, {"metadata": metadata, "spec": body["spec"]})]
    if "status" in body:
        entries.append(_entry(status_manager or manager, {"status": body["status"]}) | {"subresource": "status"})
    return body | {"metadata": body["metadata"] | {"managedFields": entries}}


def _entry(manager: str, written: Json) -> Json:
    who = {"manager": manager, "operation": "Update", "apiVersion": "v1", "time": CREATED}
    return who | {"fieldsType": "FieldsV1", "fieldsV1": {f"f:{name}": _fields(part) for name, part in written.items()}}


def _fields(value: Any, name: str = "") -> Json:
    if isinstance(value, dict):
        inner = {f"f:{field}": _fields(value[field], field) for field in sorted(value)}
    elif isinstance(value, list) and (key := _MERGE_KEYS.get(name)):
        inner = {f'k:{{"{key}":{json.dumps(each[key])}}}': _fields(each) for each in value}
    else:
        return {}
    return {".": {}} | inner if inner else {}
