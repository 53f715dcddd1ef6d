"""The controllers behind pods: do they still exist, and are they short of replicas?"""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass

from msgspec.structs import replace

from trimtab.model.objects import DaemonSet
from trimtab.model.pod import Owner, Pod
from trimtab.model.workload import Deployment, Workload
from trimtab.state.gangs import Gangs


@dataclass(frozen=True, slots=True)
class Owners:
    by_kind: Mapping[str, Mapping[str, Workload | DaemonSet]]
    listed: Set[str]
    """The kinds of which every object is known. An owner of any other is taken to exist."""
    pods: Mapping[tuple[str, Owner], Mapping[str, Pod]]
    """By namespace and owner. Empty unless replicas are to be foreseen, or buffers resolved."""
    gangs: Gangs

    def of(self, pod: Pod) -> Workload | DaemonSet | None:
        if pod.owner is None or pod.owner.custom:
            return None
        return self.by_kind.get(pod.owner.kind, {}).get(f"{pod.namespace}/{pod.owner.name}")

    def has_lost(self, pod: Pod) -> bool:
        return bool(pod.owner and not pod.owner.custom and pod.owner.kind in self.listed and not self.of(pod))

    def newest_pod(self, workload: Workload) -> Pod | None:
        """A Deployment's pods are known by their ReplicaSet's name, and by its labels."""
        namespace, _, name = workload.key.partition("/")
        deployed = isinstance(workload, Deployment)
        keys = [(namespace, Owner(type(workload).__name__, name))]
        if deployed:
            own = namespace, "ReplicaSet", name
            keys = [(n, o) for n, o in self.pods if (n, o.kind, o.name.rpartition("-")[0]) == own]
        labels = workload.template.labels.items() if workload.template and deployed else {}.items()
        pods = (pod for key in keys for pod in self.pods.get(key, {}).values() if labels <= pod.labels.items())
        return max(pods, key=lambda pod: (pod.created, pod.key), default=None)

    def missing_replicas(self) -> Iterator[tuple[Pod, int]]:
        """For each controller that is short, a pod like those to come, and how many.

        It is modelled on a pod that exists, since admission may add much to a template."""
        for namespace, owner in sorted(self.pods, key=repr):
            pods = self.pods[namespace, owner].values()
            workload = None if any(map(self.gangs.of, pods)) else self.of(next(iter(pods)))
            if isinstance(workload, Workload) and workload.eager and workload.replicas > len(pods):
                newest = max(pods, key=lambda pod: (pod.created, pod.key))
                # A StatefulSet's next pod gets volumes of its own, wherever it lands.
                yield (
                    replace(newest, volumes=()) if owner.kind == "StatefulSet" else newest,
                    workload.replicas - len(pods),
                )
