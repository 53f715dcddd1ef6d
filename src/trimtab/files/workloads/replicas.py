"""Bringing the pods there are into line with the workloads in the files."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from trimtab.files.documents import Document
from trimtab.files.mistakes import Mistake
from trimtab.files.workloads import built_in
from trimtab.files.workloads.readers import READERS
from trimtab.files.workloads.workload import MOST_PODS, Ceiling, Count, Manifest, PodSet, Workload, labelled
from trimtab.kube.codec import wire
from trimtab.model.frozen import FrozenMap
from trimtab.model.pod import Membership, Pod
from trimtab.model.storage import VolumeRef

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
        """`pods` is changed in place. `admit` makes a pod of a template."""
        self._pods, self._admit, self._assume = pods, admit, assume
        self._bounds: dict[_Key, _Bounds] = {}

    def add_autoscaler(self, document: Document) -> None:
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
            if any(parent in found for parent in parents):
                continue  # The parent makes the same pods.
            if meta.uid and workload.runs_to_completion and owned[key]:
                continue  # A dump of a job knows best how much work it has left.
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
                total += sum(max(pod_set.count, 1) for pod_set in self._sized(key, workload, ()).pod_sets)
                if total > MOST_PODS:
                    raise Mistake(("spec",), f"with it the files pass the limit of {MOST_PODS:,} pods; plan fewer")
            if self._idle(document.title, manifest, workload):
                workload = replace(workload, pod_sets=[])
            elif workload.note:
                self._assume(workload.note)
            found[key] = document, manifest, workload
        return found

    def _idle(self, title: str, manifest: Manifest, workload: Workload) -> bool:
        if not workload.suspended or manifest.metadata.uid:
            return workload.suspended or (workload.runs_to_completion and manifest.finished)
        queued = "kueue.x-k8s.io/queue-name" in manifest.metadata.labels
        self._assume(f"{title} is admitted by Kueue." if queued else f"{title} is suspended, so it has no pods.")
        return not queued

    def _sized(self, key: _Key, workload: Workload, existing: Sequence[Pod]) -> Workload:
        """Applying a manifest with no `replicas` leaves their number as it is."""
        if not workload.autoscaled:
            return workload
        count = sum(map(_alive, existing)) or 1
        if bounds := self._bounds.get(key):
            count = min(max(count, bounds.min_replicas), bounds.max_replicas)
        return replace(workload, pod_sets=[replace(pod_set, count=count) for pod_set in workload.pod_sets])

    def _reconcile(self, key: _Key, manifest: Manifest, workload: Workload, existing: Sequence[Pod]) -> None:
        """A dump from a server keeps its pods. A manifest keeps only those that it would not change."""
        dumped = bool(existing and manifest.metadata.uid)
        wanted = []
        for pod_set, own in zip(workload.pod_sets, _by_pod_set(workload.pod_sets, existing), strict=True):
            prototype = self._prototype(key[0], manifest.name, workload, pod_set)
            kept = [pod for pod in own if _alive(pod)]
            if not dumped:
                unchanged = (pod for pod in kept if _unchanged(pod, prototype))
                kept = sorted(unchanged, key=lambda pod: not pod.node)[: pod_set.count]
            wanted.append((pod_set, prototype, kept))
        all_kept = [pod for *_, kept in wanted for pod in kept]
        if not dumped:
            for gone in {pod.key for pod in existing} - {pod.key for pod in all_kept}:
                self._pods.pop(gone, None)
        running_gang = next((pod.gang for pod in all_kept if pod.gang), None)
        for pod_set, prototype, kept in wanted:
            if kept:  # New replicas are of the same revision as those that run.
                prototype = replace(prototype, labels=kept[0].labels, shape=kept[0].shape)
            if running_gang and pod_set.in_gang:
                prototype = replace(prototype, gang=running_gang)
            self._make(pod_set, prototype, pod_set.count - len(kept))

    def _prototype(self, namespace: str, name: str, workload: Workload, pod_set: PodSet) -> Pod:
        """What the new pods of one set have in common."""
        family = {workload.name_label: name} if workload.name_label else {}
        template = labelled(pod_set.template, {**family, **pod_set.labels})
        template.metadata.namespace, template.metadata.name = namespace, pod_set.stem
        pod = self._admit(template)
        pod = replace(pod, owner=workload.owner, one_zone=pod.one_zone or workload.one_zone)
        if workload.gang_size and pod_set.in_gang and not pod.gang:
            return replace(pod, gang=Membership("volcano", f"{namespace}/{name}", workload.gang_size))
        return pod

    def _make(self, pod_set: PodSet, prototype: Pod, missing: int) -> None:
        number = pod_set.first
        while missing > 0:
            name, labels = f"{pod_set.stem}-{number}", prototype.labels
            if (key := f"{prototype.namespace}/{name}") not in self._pods:
                if pod_set.index_label:
                    own = (
                        {"statefulset.kubernetes.io/pod-name": name}
                        if pod_set.index_label == built_in.POD_INDEX
                        else {}
                    )
                    labels = FrozenMap(labels | own | {pod_set.index_label: str(number)})
                volumes = (
                    *prototype.volumes,
                    *(VolumeRef(f"{each.key}-{name}", False, each) for each in pod_set.claims),
                )
                self._pods[key] = replace(prototype, key=key, volumes=volumes, labels=labels)
                missing -= 1
            number += 1


def _alive(pod: Pod) -> bool:
    return not pod.finished and pod.deleted is None


def _unchanged(pod: Pod, prototype: Pod) -> bool:
    """Admission adds tolerations, so the pod may have more."""
    old, new = pod.shape.constraints, prototype.shape.constraints
    return (
        pod.shape.demand == prototype.shape.demand
        and replace(old, tolerations=()) == replace(new, tolerations=())
        and set(new.tolerations) <= set(old.tolerations)
        and [ref.name for ref in pod.claims] == [ref.name for ref in prototype.claims]
    )


def _by_pod_set(pod_sets: Sequence[PodSet], pods: Iterable[Pod]) -> list[list[Pod]]:
    """Each pod goes to the set with the most labels that it has."""
    index = {tuple(pod_set.labels.items()): number for number, pod_set in enumerate(pod_sets)}
    key_sets = sorted({tuple(pod_set.labels) for pod_set in pod_sets}, key=len, reverse=True)
    own: list[list[Pod]] = [[] for _ in pod_sets]
    for pod in pods:
        shown = (tuple((key, pod.labels.get(key, "")) for key in keys) for keys in key_sets)
        if (labels := next((each for each in shown if each in index), None)) is not None:
            own[index[labels]].append(pod)
    return own


def _workloads_of(pod: Pod, name_labels: Iterable[str]) -> Iterator[_Key]:
    yield from ((pod.namespace, label, pod.labels[label]) for label in name_labels if label in pod.labels)
    if pod.owner and not pod.owner.custom:
        kind, name = pod.owner.kind, pod.owner.name
        yield pod.namespace, kind, name
        if kind == "ReplicaSet":
            yield pod.namespace, "Deployment", name.rpartition("-")[0]
        elif kind == "Job" and (name.endswith(built_in.NEW) or re.search(r"-\d{8,}$", name)):
            yield pod.namespace, "CronJob", name.rpartition("-")[0]
