"""Kubeflow's and Volcano's jobs: named roles, whose pods may have to start together."""

from msgspec import field

from trimtab.files.documents import Document
from trimtab.files.mistakes import Mistake
from trimtab.files.workloads.workload import Count, Manifest, PodSet, Workload
from trimtab.kube.codec import wire
from trimtab.kube.codec.gangs import PodGroupWire, decode_volcano_group
from trimtab.model.pod import Owner

KUBEFLOW_FIELDS = {
    "JAXJob": "jaxReplicaSpecs",
    "MPIJob": "mpiReplicaSpecs",
    "MXJob": "mxReplicaSpecs",
    "PaddleJob": "paddleReplicaSpecs",
    "PyTorchJob": "pytorchReplicaSpecs",
    "TFJob": "tfReplicaSpecs",
    "XGBoostJob": "xgbReplicaSpecs",
}
_KUBEFLOW = "training.kubeflow.org/"


class _Replicas(wire.Wire):
    template: wire.Pod
    replicas: Count | None = None


class _Together(wire.Wire):
    min_available: Count | None = None


class _RunPolicy(wire.Wire):
    suspend: bool = False
    scheduling_policy: _Together | None = None


class _KubeflowSpec(wire.Wire):
    run_policy: _RunPolicy = field(default_factory=_RunPolicy)


class _KubeflowJob(Manifest, kw_only=True):
    spec: _KubeflowSpec


class _Trainer(wire.Wire):
    resources_per_node: wire.Requirements | None = None
    num_nodes: Count = 1


class _TrainSpec(wire.Wire):
    trainer: _Trainer = field(default_factory=_Trainer)
    suspend: bool = False


class _TrainJob(Manifest, kw_only=True):
    spec: _TrainSpec


class _Task(wire.Wire):
    template: wire.Pod
    name: str = ""
    replicas: Count = 0
    min_available: Count | None = None


class _VolcanoSpec(wire.Wire):
    tasks: list[_Task]
    min_available: Count = 0
    scheduler_name: str = "volcano"
    priority_class_name: str = ""


class _VolcanoJob(Manifest, kw_only=True):
    spec: _VolcanoSpec


def read_kubeflow_job(document: Document) -> Workload:
    manifest, key = document.parse(_KubeflowJob), KUBEFLOW_FIELDS[document.kind]
    if key not in document.body["spec"]:
        raise Mistake(("spec",), f"spec.{key} is missing; add it")
    name, policy = manifest.name, manifest.spec.run_policy
    # Only MPIJob's second version leaves the replica type off its pods.
    role_label = _KUBEFLOW + ("job-role" if "/v2" in str(document.body["apiVersion"]) else "replica-type")
    pod_sets = []
    for part, each in document.parse(dict[str, _Replicas], "spec", key).items():
        default = 0 if (document.kind, part) == ("MPIJob", "Worker") else 1
        count = default if each.replicas is None else each.replicas
        labels = {role_label: part.lower()}
        pod_sets.append(PodSet(f"{name}-{part.lower()}", each.template, count, labels, f"{_KUBEFLOW}replica-index"))
    together = policy.scheduling_policy or any(
        pod_set.template.spec.scheduler_name == "volcano" for pod_set in pod_sets
    )
    least = (policy.scheduling_policy or _Together()).min_available or sum(pod_set.count for pod_set in pod_sets)
    owner = Owner(document.kind, name, custom=True)
    return Workload(
        pod_sets,
        owner,
        f"{_KUBEFLOW}job-name",
        runs_to_completion=True,
        suspended=policy.suspend,
        gang_size=least if together else 0,
    )


def read_train_job(document: Document) -> Workload:
    """It becomes a JobSet of the same name."""
    manifest = document.parse(_TrainJob)
    trainer = manifest.spec.trainer
    pod = wire.Pod(spec=wire.PodSpec([wire.Container(resources=trainer.resources_per_node or wire.Requirements())]))
    return Workload(
        [PodSet(f"{manifest.name}-node", pod, trainer.num_nodes)],
        Owner("Job", manifest.name),
        "jobset.sigs.k8s.io/jobset-name",
        runs_to_completion=True,
        suspended=manifest.spec.suspend,
        note=f"{document.title} needs only the numNodes and resourcesPerNode that it states. Its runtime is not read.",
    )


def read_volcano_job(document: Document) -> Workload:
    manifest = document.parse(_VolcanoJob)
    name, spec = manifest.name, manifest.spec
    pod_sets = []
    for index, task in enumerate(spec.tasks):
        own, part = task.template.spec, task.name or f"default{index}"
        own.scheduler_name = own.scheduler_name or spec.scheduler_name
        own.priority_class_name = own.priority_class_name or spec.priority_class_name
        pod_sets.append(PodSet(f"{name}-{part}", task.template, task.replicas, {"volcano.sh/task-spec": part}))
    least = sum(task.replicas if task.min_available is None else task.min_available for task in spec.tasks)
    return Workload(
        pod_sets,
        Owner("Job", name, custom=True),
        "volcano.sh/job-name",
        runs_to_completion=True,
        gang_size=spec.min_available or least,
        one_zone=decode_volcano_group(document.parse(PodGroupWire)).one_zone,
    )
