"""Documents by kind. Whatever is left out of a plan, and could have had a bearing on it, is named."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from trimtab.files.documents import Document
from trimtab.files.groups.answers import answers_in
from trimtab.files.workloads.misplaced import misplaced_fields
from trimtab.files.workloads.readers import READERS
from trimtab.files.workloads.replicas import AUTOSCALER
from trimtab.kube.codec.kinds import RESOURCES
from trimtab.kube.codec.resource import Resource
from trimtab.model.group import Oddity
from trimtab.model.wording import closest, first_few


def full_kind(resource: Resource) -> str:
    return f"{resource.name.partition('.')[0]}.{resource.group_version.rpartition('/')[0]}".rstrip(".")


_KNOWN = {
    *READERS,
    *map(full_kind, RESOURCES),
    AUTOSCALER,
    "ClusterConfig.eksctl.io",
    "ConfigMap",
    "NodeGroup.trimtab",
    "PriorityClass.scheduling.k8s.io",
    "ResourceClaimTemplate.resource.k8s.io",
}
_WITH_PODS = {*READERS, "Pod", "DaemonSet.apps"}
_NO_BEARING = {
    *("Endpoints", "Event", "Secret", "Service", "ServiceAccount"),
    *("Ingress.networking.k8s.io", "NetworkPolicy.networking.k8s.io"),
    *(f"{kind}.rbac.authorization.k8s.io" for kind in ("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding")),
}
_FLAGS = {
    "Accelerators": "--accelerators",
    "KubeSchedulerConfiguration": "--scheduler-config-file",
    "InstanceCatalog": "--catalog",
}
_INSTALLING = {"pre-install", "post-install", "pre-upgrade", "post-upgrade"}
"""The Helm hooks that run on the way to a working release."""


@dataclass
class SortedDocuments:
    by_kind: dict[str, list[Document]] = field(default_factory=lambda: defaultdict(list))
    assumptions: list[str] = field(default_factory=list)
    warnings: list[Oddity] = field(default_factory=list)


def sort_documents(documents: Iterable[Document], namespace: str) -> SortedDocuments:
    """`namespace` is for the objects that name none."""
    found = SortedDocuments()
    skipped: dict[str, list[str]] = defaultdict(list)
    for document in documents:
        kind = document.full_kind
        metadata = _mapping(document.body.get("metadata"))
        hooks = str(_mapping(metadata.get("annotations")).get("helm.sh/hook", "pre-install"))
        found.assumptions += document.notes
        if kind == "Kustomization.kustomize.config.k8s.io" or Path(document.file).stem.lower() == "kustomization":
            message = f"it is not applied; pipe in `kubectl kustomize {Path(document.file).parent}` instead"
            found.warnings.append(Oddity(document.file, message))
        elif not document.kind:
            _sort_answers(document, found)
        elif kind in _KNOWN and _INSTALLING.isdisjoint(map(str.strip, hooks.split(","))):
            found.assumptions.append(f"Skipped {document.title}: Helm makes it only for {hooks}.")
        elif kind in _KNOWN:
            if namespace and metadata and not metadata.get("namespace"):
                document = replace(document, body=document.body | {"metadata": metadata | {"namespace": namespace}})
            found.by_kind[kind].append(document)
            if kind in _WITH_PODS and not metadata.get("uid"):  # A server has checked those that have one.
                found.warnings += misplaced_fields(document)
        elif kind not in _NO_BEARING:
            _refuse_if_misspelt(document)
            if _holds_containers(document.body.get("spec")) and document.kind != "CustomResourceDefinition":
                found.warnings.append(Oddity(document.title, f"trimtab does not read {kind}, so its pods are left out"))
            skipped[kind].append(str(metadata.get("name", "")))
    for kind, names in sorted(skipped.items()):
        which = f" ({first_few(names)})" if all(names) else ""
        found.assumptions.append(f"Skipped {len(names)} {kind}{which}: trimtab does not read that kind.")
    return found


def _sort_answers(document: Document, found: SortedDocuments) -> None:
    if document.body.keys() <= {"Pulled", "Digest"}:
        return  # `helm template` prints these before a chart from a registry.
    if not (answers := answers_in(document)):
        raise document.wrong(
            "this has no kind; give Kubernetes objects, NodeGroups, eksctl's ClusterConfig, or the JSON of "
            "`aws autoscaling describe-auto-scaling-groups`"
        )
    kind, entries = answers
    found.by_kind[kind] += entries
    if document.body.get("NextToken"):
        found.warnings.append(Oddity(document.file, "it is one page of several; run the command with no --max-items"))


def _refuse_if_misspelt(document: Document) -> None:
    if flag := _FLAGS.get(document.kind):
        raise document.wrong(f"this is not a cluster's object or a group; give it with {flag}")
    # Of two kinds with one name, such as Job, the one that sorts first is offered.
    candidates = [each for each in sorted({*_KNOWN, "List"}, reverse=True) if _may_be_of(document.api_group, each)]
    full_kinds = {each.partition(".")[0]: each for each in candidates}
    meant = closest(unicodedata.normalize("NFKC", document.kind[:100]), full_kinds, 0.88)
    if meant == document.kind:
        raise document.wrong(f"its apiVersion is missing or wrong; use {_version(full_kinds[meant])}", ("apiVersion",))
    if meant:
        raise document.wrong(f"there is no such kind; did you mean {meant}?", ("kind",))


def _may_be_of(group: str, kind: str) -> bool:
    """Another project may have a kind of the same name, but its API group has a dot in it."""
    return "." not in group or group == kind.partition(".")[2]


def _version(kind: str) -> str:
    group = kind.partition(".")[2]
    for resource in RESOURCES:
        if full_kind(resource) == kind:
            return resource.group_version
    return f"a version of {group}" if "." in group else f"{group}/v1".lstrip("/")


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _holds_containers(value: Any) -> bool:
    if isinstance(value, dict):
        return "containers" in value or any(map(_holds_containers, value.values()))
    return isinstance(value, list) and any(map(_holds_containers, value))
