"""Custom resource definitions of our own writing. They take any spec, so that a test can store a malformed one."""

from collections.abc import Iterator
from contextlib import contextmanager

from tests.rig.kube import Kube
from tests.rig.waiting import wait_for

_DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
_CONDITION = _ANYTHING | {
    "required": ["type", "status", "reason", "message", "lastTransitionTime"],
    "properties": {
        "status": {"type": "string", "enum": ["True", "False", "Unknown"]},
        "reason": {"type": "string", "pattern": "^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$"},
        "lastTransitionTime": {"type": "string", "format": "date-time"},
    },
}
_STATUS = _ANYTHING | {"properties": {"conditions": {"type": "array", "items": _CONDITION}}}


@contextmanager
def installed(kube: Kube, api_version: str, kind: str, *, namespace: str = "") -> Iterator[str]:
    """Serve a kind for a while, and give the path of its objects. Without a namespace it is cluster-scoped."""
    (group, version), plural = api_version.split("/"), f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": _ANYTHING, "status": _STATUS}}}
    served = {"name": version, "served": True, "storage": True, "subresources": {"status": {}}, "schema": schema}
    # Groups under k8s.io must have this annotation.
    metadata = {"name": f"{plural}.{group}", "annotations": {"api-approved.kubernetes.io": "unapproved, for tests"}}
    names, scope = {"kind": kind, "plural": plural}, "Namespaced" if namespace else "Cluster"
    kube.create(
        _DEFINITIONS,
        {"metadata": metadata, "spec": {"group": group, "names": names, "scope": scope, "versions": [served]}},
    )
    path = f"/apis/{api_version}{namespace and '/namespaces/' + namespace}/{plural}"
    try:
        wait_for(lambda: kube.find(path), f"{plural} to be served")
        yield path
    finally:
        kube.delete(f"{_DEFINITIONS}/{plural}.{group}")
        wait_for(lambda: not kube.find(f"{_DEFINITIONS}/{plural}.{group}"), f"{plural} to go")
