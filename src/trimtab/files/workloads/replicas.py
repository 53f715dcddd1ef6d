"""Bringing the pods there are into line with the workloads in the files."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from trimtab.files.documents import Document
from trimtab.files.mistakes import Mistake
from trimtab.files.workloads import built_in, ray, sets, training
from trimtab.files.workloads.workload import MOST_PODS, Ceiling, Count, Manifest, Role, Workload, labelled
from trimtab.kube import wire
from trimtab.model.frozen import FrozenMap
from trimtab.model.pod import Membership, Pod
from trimtab.model.storage import VolumeRef

READERS: dict[str, Callable[[Document], Workload]] = {
    **dict.fromkeys(("Deployment.apps", "ReplicaSet.apps", "StatefulSet.apps"), built_in.read_replicated),
    "ReplicationController": built_in.read_replicated,
    "Job.batch": built_in.read_job,
    "CronJob.batch": built_in.read_cron_job,
    "JobSet.jobset.x-k8s.io": sets.read_job_set,
    "LeaderWorkerSet.leaderworkerset.x-k8s.io": sets.read_leader_worker_set,
    "RayCluster.ray.io": ray.read_ray_cluster,
    **dict.fromkeys(("RayJob.ray.io", "RayService.ray.io"), ray.read_ray_holder),
    **{f"{kind}.kubeflow.org": training.read_kubeflow_job for kind in training.KUBEFLOW_FIELDS},
    "TrainJob.trainer.kubeflow.org": training.read_train_job,
    "Job.batch.volcano.sh": training.read_volcano_job,
}
AUTOSCALER = "HorizontalPodAutoscaler.autoscaling"

_Key = tuple[str, str, str]
"""A namespace, a kind or a name label, and a name."""


class _Bounds(wire.Wire):
    scale_target_ref: wire.OwnerReference
    max_replicas: Ceiling
    min_replicas: Count = 1


class _Autoscaler(wire.Described, kw_only=True):
    spec: _Bounds


class Replicas:
    def __init__(self, pods: dict[str, Pod], admit: Callable[[wire.Pod], Pod], assume: Callable[[str], None]) -> None:
        """`pods` is changed in place."""
        self._pods, self._admit, self._assume = pods, admit, assume
        self._bounds: dict[_Key, _Bounds] = {}

    def bound(self, document: Document) -> None:
        each = document.parse(_Autoscaler)
        target = each.spec.scale_target_ref
        self._bounds[each.metadata.namespace or "default", target.kind, target.name] = each.spec

    def apply(self, documents: Iterable[Document]) -> None:
        found = self._read(documents)
        labels = {workload.name_label for _, _, workload in found.values()} - {""}
        owned = defaultdict(list)
        for pod in self._pods.values():
            for key in _workloads_of(pod, labels):
                owned[key].append(pod)
        for key, (document, manifest, workload) in found.items():
            meta = manifest.metadata
            parents = [(key[0], each.kind, each.name) for each in meta.owner_references if each.kind == "Deployment"]
            parents += [(key[0], label, meta.labels.get(label, "")) for label in labels - {key[1]}]
            # A dump of a job knows best how much work it has left.
            if not (any(parent in found for parent in parents) or (meta.uid and workload.ends and owned[key])):
                with document.blamed():
                    self._reconcile(key, manifest, self._sized(key, workload, owned[key]), owned[key])

    def _read(self, documents: Iterable[Document]) -> dict[_Key, tuple[Document, Manifest, Workload]]:
        found, total = {}, 0
        for document in documents:
            with document.blamed():
                manifest, workload = document.parse(Manifest), READERS[document.full_kind](document)
                if not manifest.name:
                    raise Mistake(("metadata",), "it has no name; set metadata.name")
                key = manifest.metadata.namespace or "default", workload.name_label or document.kind, manifest.name
                total += sum(max(role.count, 1) for role in self._sized(key, workload, ()).roles)
                if total > MOST_PODS:
                    raise Mistake(("spec",), f"with it the files pass the limit of {MOST_PODS:,} pods; plan fewer")
            if self._idle(document.title, manifest, workload):
                workload = replace(workload, roles=[])
            elif workload.note:
                self._assume(workload.note)
            found[key] = document, manifest, workload
        return found

    def _idle(self, title: str, manifest: Manifest, workload: Workload) -> bool:
        if not workload.suspended or manifest.metadata.uid:
            return workload.suspended or (workload.ends and manifest.over)
        queued = "kueue.x-k8s.io/queue-name" in manifest.metadata.labels
        self._assume(f"{title} is admitted by Kueue." if queued else f"{title} is suspended, so it has no pods.")
        return not queued

    def _sized(self, key: _Key, workload: Workload, existing: Sequence[Pod]) -> Workload:
        """Applying a manifest with no `replicas` leaves their number as it is."""
        if not workload.scales:
            return workload
        count = sum(map(_alive, existing)) or 1
        if bounds := self._bounds.get(key):
            count = min(max(count, bounds.min_replicas), bounds.max_replicas)
        return replace(workload, roles=[replace(role, count=count) for role in workload.roles])

    def _reconcile(self, key: _Key, manifest: Manifest, workload: Workload, existing: Sequence[Pod]) -> None:
        dumped = bool(existing and manifest.metadata.uid)
        family = {workload.name_label: manifest.name} if workload.name_label else {}
        wanted = []
        for role, own in zip(workload.roles, _by_role(workload.roles, existing), strict=True):
            template = labelled(role.template, {**family, **role.marks})
            template.metadata.namespace, template.metadata.name = key[0], role.stem
            model = self._admit(template)
            model = replace(model, owner=workload.owner, one_zone=model.one_zone or workload.one_zone)
            if workload.gang and role.in_gang and not model.gang:
                model = replace(model, gang=Membership("volcano", f"{key[0]}/{manifest.name}", workload.gang))
            alive = [pod for pod in own if _alive(pod) and (dumped or _unchanged(pod, model))]
            wanted.append((role, model, alive if dumped else sorted(alive, key=lambda pod: not pod.node)[: role.count]))
        for gone in () if dumped else {pod.key for pod in existing} - {pod.key for *_, kept in wanted for pod in kept}:
            self._pods.pop(gone, None)
        gang = next((pod.gang for *_, kept in wanted for pod in kept if pod.gang), None)
        for role, model, kept in wanted:
            if kept:  # New replicas are of the same revision as those that run.
                model = replace(model, labels=kept[0].labels, shape=kept[0].shape)
            self._make(role, replace(model, gang=(role.in_gang and gang) or model.gang), role.count - len(kept))

    def _make(self, role: Role, model: Pod, missing: int) -> None:
        number = role.first
        while missing > 0:
            name, labels = f"{role.stem}-{number}", model.labels
            if (key := f"{model.namespace}/{name}") not in self._pods:
                if role.index_label:
                    own = {"statefulset.kubernetes.io/pod-name": name} if role.index_label == built_in.POD_INDEX else {}
                    labels = FrozenMap(labels | own | {role.index_label: str(number)})
                volumes = (*model.volumes, *(VolumeRef(f"{each.key}-{name}", False, each) for each in role.claims))
                self._pods[key] = replace(model, key=key, volumes=volumes, labels=labels)
                missing -= 1
            number += 1


def _alive(pod: Pod) -> bool:
    return not pod.finished and pod.deleted is None


def _unchanged(pod: Pod, model: Pod) -> bool:
    """Admission adds tolerations, so the pod may have more."""
    old, new = pod.shape.constraints, model.shape.constraints
    same = pod.shape.demand == model.shape.demand and replace(old, tolerations=()) == replace(new, tolerations=())
    same &= [ref.name for ref in pod.claims] == [ref.name for ref in model.claims]
    return same and set(new.tolerations) <= set(old.tolerations)


def _by_role(roles: Sequence[Role], pods: Iterable[Pod]) -> list[list[Pod]]:
    """Each pod goes to the role with the most marks that it has."""
    index = {tuple(role.marks.items()): number for number, role in enumerate(roles)}
    key_sets = sorted({tuple(role.marks) for role in roles}, key=len, reverse=True)
    own: list[list[Pod]] = [[] for _ in roles]
    for pod in pods:
        shown = (tuple((key, pod.labels.get(key, "")) for key in keys) for keys in key_sets)
        if (marks := next((each for each in shown if each in index), None)) is not None:
            own[index[marks]].append(pod)
    return own


def _workloads_of(pod: Pod, name_labels: Iterable[str]) -> Iterator[_Key]:
    yield from ((pod.namespace, label, pod.labels[label]) for label in name_labels if label in pod.labels)
    if pod.owner and not pod.owner.custom:
        kind, name = pod.owner.kind, pod.owner.name
        yield pod.namespace, kind, name
        if kind == "ReplicaSet":
            yield pod.namespace, "Deployment", name.rpartition("-")[0]
        elif kind == "Job" and re.search(r"-\d{8,}$", name):
            yield pod.namespace, "CronJob", name.rpartition("-")[0]
