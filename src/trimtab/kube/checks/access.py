"""Whether the API server would let the controller do its work, asked without doing any."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from trimtab.kube.client.api import Api
from trimtab.kube.codec.paths import collection_path
from trimtab.kube.codec.resource import Resource
from trimtab.model.custom import Custom
from trimtab.model.errors import Forbidden, NotFound
from trimtab.model.finding import Code, Finding
from trimtab.model.objects import FEATURES, GANG_SIZES


@dataclass(frozen=True)
class Need:
    group: str
    resource: str
    verbs: tuple[str, ...]
    purpose: str = ""
    """What is lost without it. Empty if the controller cannot do without."""
    namespace: str = ""
    name: str = ""


def needs(followed: Sequence[Resource], namespace: str, *, lease: str, status: str) -> Iterator[Need]:
    """`lease` and `status` name the objects that are written; an empty one is not."""
    for each in followed:
        group, purpose = each.group_version.rpartition("/")[0], FEATURES.get(each.kind, "")
        if purpose != GANG_SIZES:  # Few clusters have PodGroups. The controller says so if it comes to need them.
            yield Need(group, each.plural, ("get",) if each.only else ("list", "watch"), purpose, *each.only or ())
        if issubclass(each.kind, Custom):
            yield Need(group, each.plural, ("get",), f"the status of {purpose}")
            yield Need(group, f"{each.plural}/status", ("update",), f"the status of {purpose}")
    yield Need("", "nodes", ("get", "update"))
    yield Need("", "pods", ("get",))
    yield Need("", "pods/eviction", ("create",))
    yield Need("", "events", ("create",), "events")
    if lease:
        yield Need("coordination.k8s.io", "leases", ("create",), "", namespace)
        yield Need("coordination.k8s.io", "leases", ("get", "update"), "", namespace, lease)
    if status:
        yield Need("", "configmaps", ("create",), "status and saved state", namespace)
        yield Need("", "configmaps", ("update",), "status and saved state", namespace, status)


def who_am_i(api: Api) -> str:
    try:
        reply = _review(api, "authentication.k8s.io/v1", "SelfSubjectReview", {})
    except (NotFound, Forbidden):
        return "an unnamed user"
    return str(reply.get("userInfo", {}).get("username", "an unnamed user"))


def check_access(api: Api, wanted: Sequence[Need]) -> Iterator[Finding]:
    for need in wanted:
        if denied := [verb for verb in need.verbs if not _allowed(api, need, verb)]:
            yield _missing(need, denied)


def _allowed(api: Api, need: Need, verb: str) -> bool:
    resource, _, subresource = need.resource.partition("/")
    what = {"group": need.group, "resource": resource, "subresource": subresource, "verb": verb}
    spec = {"resourceAttributes": what | {"namespace": need.namespace, "name": need.name}}
    return _review(api, "authorization.k8s.io/v1", "SelfSubjectAccessReview", spec).get("allowed") is True


def _review(api: Api, version: str, kind: str, spec: dict[str, Any]) -> dict[str, Any]:
    body = {"apiVersion": version, "kind": kind} | ({"spec": spec} if spec else {})
    return dict(api.review(collection_path(version, f"{kind.lower()}s"), body).get("status", {}))


def _missing(need: Need, denied: list[str]) -> Finding:
    rule = {"apiGroups": [need.group], "resources": [need.resource], "verbs": denied}
    rule |= {"resourceNames": [need.name]} if need.name else {}
    return Finding(
        "warning" if need.purpose else "error",
        Code.MissingOptionalPermission if need.purpose else Code.MissingPermission,
        f"{need.resource} {need.name}".strip(),
        f"this user may not {' or '.join(denied)} {'it' if need.name else 'them'}, "
        + (f"so trimtab would do without {need.purpose}" if need.purpose else "and trimtab must"),
        f"add this rule to its {f'Role in {need.namespace}' if need.namespace else 'ClusterRole'}",
        "- " + "\n  ".join(f"{key}: {json.dumps(value)}" for key, value in rule.items()),
    )
