"""Workloads become their pods, as their controllers would make them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from trimtab.files.documents import Document
from trimtab.kube import wire
from trimtab.model.errors import BadInput
from trimtab.model.pod import Owner, Pod

API_GROUPS = {
    "Deployment": "apps",
    "ReplicaSet": "apps",
    "StatefulSet": "apps",
    "ReplicationController": "",
    "Job": "batch",
    "CronJob": "batch",
}
_POD_OWNERS = {"Deployment": "ReplicaSet", "CronJob": "Job"}

_Count = Annotated[int, Meta(ge=0, le=1_000_000)]


class _ClaimTemplate(wire.Described):
    pass


class _Spec(wire.Wire):
    template: wire.Pod | None = None
    job_template: "_Manifest | None" = None
    replicas: _Count | None = None
    parallelism: _Count = 1
    completions: Annotated[int, Meta(ge=0)] | None = None
    suspend: bool = False
    volume_claim_templates: list[_ClaimTemplate] = []


class _Manifest(wire.Described, kw_only=True):
    spec: _Spec
    status: wire.PodStatus | None = None


@dataclass(frozen=True)
class Workload:
    kind: str
    metadata: wire.Metadata
    template: wire.Pod
    count: int

    @property
    def name(self) -> str:
        return self.metadata.name or self.metadata.generate_name.rstrip("-")

    @property
    def namespace(self) -> str:
        return self.metadata.namespace or "default"

    @property
    def owner(self) -> Owner:
        return Owner(_POD_OWNERS.get(self.kind, self.kind), self.name)


def read_workload(document: Document) -> Workload:
    manifest = document.parse(_Manifest)
    spec = manifest.spec.job_template.spec if manifest.spec.job_template else manifest.spec
    if spec.template is None:
        raise BadInput("it has no pod template; add spec.template")
    if not (manifest.metadata.name or manifest.metadata.generate_name):
        raise BadInput("it has no name; set metadata.name")
    count = 1 if spec.replicas is None else spec.replicas
    if document.kind in ("Job", "CronJob"):
        conditions = manifest.status.conditions if manifest.status else []
        over = any(each.type in ("Complete", "Failed") and each.status == "True" for each in conditions)
        # A CronJob that came from a server has Jobs of its own when it is running.
        idle = over or spec.suspend or manifest.spec.suspend or (manifest.spec.job_template and manifest.metadata.uid)
        count = 0 if idle else min(spec.parallelism, spec.parallelism if spec.completions is None else spec.completions)
    if spec.volume_claim_templates:
        spec.template.spec.volumes += [wire.Volume(persistent_volume_claim=wire.Present())]
    return Workload(document.kind, manifest.metadata, spec.template, count)


def workload_of(pod: Pod) -> list[tuple[str, str, str]]:
    """The namespace, kind and name of each workload that the pod may belong to."""
    if pod.owner is None:
        return []
    kind, name = pod.owner.kind, pod.owner.name
    owners = [(pod.namespace, kind, name)]
    if kind == "ReplicaSet":
        owners.append((pod.namespace, "Deployment", name.rpartition("-")[0]))
    elif kind == "Job" and re.search(r"-\d{8,}$", name):
        owners.append((pod.namespace, "CronJob", name.rpartition("-")[0]))
    return owners


def reconcile(workload: Workload, model: Pod, existing: Sequence[Pod], pods: dict[str, Pod]) -> None:
    """Make `pods` hold the workload's. `existing` are those of its pods that are there already."""
    if existing and workload.metadata.uid:
        return  # Both came from a server, so its pods are the whole truth.

    def unchanged(pod: Pod) -> bool:
        # Admission adds tolerations, so those cannot be compared.
        old, new = pod.shape.constraints, model.shape.constraints
        same = pod.shape.demand == model.shape.demand and (old.selector, old.affinity) == (
            new.selector,
            new.affinity,
        )
        return same and set(new.tolerations) <= set(old.tolerations) and not pod.finished and pod.deleted is None

    kept = {pod.key for pod in sorted(filter(unchanged, existing), key=lambda pod: not pod.node)[: workload.count]}
    for pod in existing:
        if pod.key not in kept:
            pods.pop(pod.key, None)
    missing, number = workload.count - len(kept), 0
    while missing:
        key = f"{workload.namespace}/{workload.name}-{number}"
        if key not in pods:
            pods[key] = replace(model, key=key, owner=workload.owner)
            missing -= 1
        number += 1
