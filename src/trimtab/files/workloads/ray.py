"""KubeRay's RayCluster, and the RayJob and RayService that hold one."""

from msgspec import field
from msgspec.structs import replace

from trimtab.files.documents import Document
from trimtab.files.workloads.workload import MOST_PODS, Ceiling, Count, Manifest, PodSet, Workload
from trimtab.kube.codec import wire
from trimtab.model.pod import Owner

_AUTOSCALER = wire.Requirements({"cpu": "500m", "memory": "512Mi"})
_SUBMITTER = wire.Requirements({"cpu": "500m", "memory": "200Mi"})
"""What the operator gives them by default."""


class _Head(wire.Wire):
    template: wire.Pod


class _Workers(wire.Wire):
    template: wire.Pod
    group_name: str = "workers"
    replicas: Count = 0
    min_replicas: Count = 0
    max_replicas: Ceiling = MOST_PODS
    num_of_hosts: Count = 1
    suspend: bool = False

    def hosts(self, replicas: int) -> int:
        wanted = min(max(replicas, self.min_replicas), self.max_replicas)
        return 0 if self.suspend else wanted * max(self.num_of_hosts, 1)


class _Autoscaler(wire.Wire):
    resources: wire.Requirements | None = None


class _Cluster(wire.Wire):
    head_group_spec: _Head
    worker_group_specs: list[_Workers] = []
    enable_in_tree_autoscaling: bool = False
    autoscaler_options: _Autoscaler = field(default_factory=_Autoscaler)
    suspend: bool = False


class _RayCluster(Manifest, kw_only=True):
    spec: _Cluster


class _HolderSpec(wire.Wire):
    ray_cluster_spec: _Cluster | None = None
    ray_cluster_config: _Cluster | None = None
    submission_mode: str = "K8sJobMode"
    submitter_pod_template: wire.Pod | None = None
    suspend: bool = False


class _Holder(Manifest, kw_only=True):
    spec: _HolderSpec


def read_ray_cluster(document: Document) -> Workload:
    manifest = document.parse(_RayCluster)
    return _workload(manifest, manifest.spec)


def read_ray_holder(document: Document) -> Workload:
    manifest = document.parse(_Holder)
    spec = manifest.spec
    cluster = spec.ray_cluster_spec or spec.ray_cluster_config
    # One that came from a server has made a RayCluster of its own.
    if manifest.metadata.uid or not cluster:
        return Workload([], Owner(document.kind, manifest.name, custom=True))
    workload = _workload(manifest, cluster)
    pod_sets = list(workload.pod_sets)
    if spec.submission_mode == "SidecarMode":
        pod_sets[0] = replace(pod_sets[0], template=_with_sidecar(pod_sets[0].template, _SUBMITTER))
    elif document.kind == "RayJob" and spec.submission_mode == "K8sJobMode":
        template = spec.submitter_pod_template or _with_sidecar(wire.Pod(), _SUBMITTER)
        pod_sets.append(PodSet(f"{manifest.name}-submitter", template, 1, in_gang=False))
    note = f"{document.title} starts a new RayCluster, beside any that it has now."
    return replace(workload, pod_sets=pod_sets, suspended=spec.suspend, note=note)


def _with_sidecar(pod: wire.Pod, resources: wire.Requirements) -> wire.Pod:
    return replace(pod, spec=replace(pod.spec, containers=[*pod.spec.containers, wire.Container(resources=resources)]))


def _workload(manifest: Manifest, cluster: _Cluster) -> Workload:
    name, groups = manifest.name, cluster.worker_group_specs
    head = cluster.head_group_spec.template
    scaled = cluster.enable_in_tree_autoscaling
    if scaled:
        head = _with_sidecar(head, cluster.autoscaler_options.resources or _AUTOSCALER)
    pod_sets = [PodSet(f"{name}-head", head, 1, {"ray.io/group": "headgroup", "ray.io/node-type": "head"})]
    for each in groups:
        labels = {"ray.io/group": each.group_name, "ray.io/node-type": "worker"}
        pod_sets.append(PodSet(f"{name}-{each.group_name}", each.template, each.hosts(each.replicas), labels))
    labels = manifest.metadata.labels
    together = labels.get("ray.io/scheduler-name") == "volcano" or "ray.io/gang-scheduling-enabled" in labels
    least = 1 + sum(each.hosts(0 if scaled else each.replicas) for each in groups)
    owner = Owner("RayCluster", name, custom=True)
    return Workload(pod_sets, owner, "ray.io/cluster", suspended=cluster.suspend, gang_size=least if together else 0)
