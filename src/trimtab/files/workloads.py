"""Workloads become their pods, as their controllers would make them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from trimtab.files.documents import Document
from trimtab.fit.trial import node_refusal
from trimtab.kube import wire
from trimtab.kube.storage import decode_claim
from trimtab.model.errors import BadInput
from trimtab.model.frozen import FrozenMap
from trimtab.model.node import Node
from trimtab.model.objects import DaemonSet
from trimtab.model.pod import Owner, Pod
from trimtab.model.storage import VolumeClaim, VolumeRef

API_GROUPS = {
    "Deployment": "apps",
    "ReplicaSet": "apps",
    "StatefulSet": "apps",
    "ReplicationController": "",
    "Job": "batch",
    "CronJob": "batch",
}
_POD_OWNERS = {"Deployment": "ReplicaSet", "CronJob": "Job"}

_REVISION_LABELS = {"Deployment": "pod-template-hash", "StatefulSet": "controller-revision-hash"}

_Count = Annotated[int, Meta(ge=0, le=1_000_000)]


class _Spec(wire.Wire):
    template: wire.Pod | None = None
    job_template: "_Manifest | None" = None
    replicas: _Count | None = None
    parallelism: _Count = 1
    completions: Annotated[int, Meta(ge=0)] | None = None
    suspend: bool = False
    completion_mode: str = ""
    volume_claim_templates: list[wire.Claim] = []


class _Manifest(wire.Described, kw_only=True):
    spec: _Spec
    status: wire.PodStatus | None = None


@dataclass(frozen=True)
class Workload:
    kind: str
    metadata: wire.Metadata
    template: wire.Pod
    count: int
    indexed: bool
    claims: Sequence[VolumeClaim]
    """Templates, each under its own name."""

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
    meta = spec.template.metadata
    meta.namespace = manifest.metadata.namespace
    # Labels that the controller adds, and that selectors often rely on.
    if document.kind in ("Job", "CronJob"):
        meta.labels |= dict.fromkeys(("job-name", "batch.kubernetes.io/job-name"), manifest.metadata.name)
    elif revision := _REVISION_LABELS.get(document.kind):
        meta.labels[revision] = "(new)"
    indexed = document.kind == "StatefulSet" or spec.completion_mode == "Indexed"
    claims = [replace(decode_claim(each), key=each.metadata.name) for each in spec.volume_claim_templates]
    return Workload(document.kind, manifest.metadata, spec.template, count, indexed, claims)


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
    dumped = bool(existing and workload.metadata.uid)
    if dumped and workload.owner.kind == "Job":
        return  # It knows best how much work it has left.

    def unchanged(pod: Pod) -> bool:
        # Admission adds tolerations, so those cannot be compared; in a dump it may have added containers too.
        old, new = pod.shape.constraints, model.shape.constraints
        same = pod.shape.demand == model.shape.demand and replace(old, tolerations=()) == replace(new, tolerations=())
        same &= [ref.name for ref in pod.claims] == [ref.name for ref in model.claims]
        return dumped or (same and set(new.tolerations) <= set(old.tolerations))

    alive = [pod for pod in existing if unchanged(pod) and not pod.finished and pod.deleted is None]
    kept = alive if dumped else sorted(alive, key=lambda pod: not pod.node)[: workload.count]
    for key in () if dumped else {pod.key for pod in existing} - {pod.key for pod in kept}:
        pods.pop(key, None)
    if kept:  # New replicas are of the same revision as those that run.
        model = replace(model, labels=kept[0].labels, shape=kept[0].shape)
    missing, number = workload.count - len(kept), 0
    while missing > 0:
        name = f"{workload.name}-{number}"
        if (key := f"{workload.namespace}/{name}") not in pods:
            volumes = (*model.volumes, *(VolumeRef(f"{each.key}-{name}", False, each) for each in workload.claims))
            labels = FrozenMap(model.labels | _own_labels(workload, number)) if workload.indexed else model.labels
            pods[key] = replace(model, key=key, owner=workload.owner, volumes=volumes, labels=labels)
            missing -= 1
        number += 1


def _own_labels(workload: Workload, number: int) -> dict[str, str]:
    if workload.kind != "StatefulSet":
        return {"batch.kubernetes.io/job-completion-index": str(number)}
    return {
        "statefulset.kubernetes.io/pod-name": f"{workload.name}-{number}",
        "apps.kubernetes.io/pod-index": str(number),
    }


def daemon_pods(daemon_set: DaemonSet, nodes: Iterable[Node], pods: Iterable[Pod]) -> list[Pod]:
    """The pods that a new DaemonSet would add to the nodes there are."""
    model = daemon_set.pod
    served = {pod.node for pod in pods if (pod.namespace, pod.owner) == (model.namespace, model.owner)}
    # Its controller lets it onto cordoned nodes.
    wanting = (node for node in nodes if not node_refusal(model.shape, replace(node, cordoned=False)))
    return [replace(model, key=f"{model.key}-{node.key}", node=node.key) for node in wanting if node.key not in served]
