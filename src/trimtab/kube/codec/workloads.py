"""The built-in workloads, cut down to how many pods they want."""

from collections.abc import Callable

from msgspec import field
from msgspec.structs import replace

from trimtab.kube.codec import wire
from trimtab.kube.codec.pods import template_pod
from trimtab.model.objects import Object
from trimtab.model.workload import Deployment, Job, ReplicaSet, ReplicationController, StatefulSet


class _Spec(wire.Wire):
    replicas: int | None = None
    pod_management_policy: str = ""
    parallelism: int = 1
    completions: int | None = None
    suspend: bool = False


class _Status(wire.Wire):
    succeeded: int = 0
    conditions: list[wire.Condition] = []


class WorkloadWire(wire.Described):
    spec: _Spec = field(default_factory=_Spec)
    status: _Status | None = None

    @property
    def replicas(self) -> int:
        return 1 if self.spec.replicas is None else self.spec.replicas

    @property
    def at_work(self) -> bool:
        """A controller that a quota holds back says so, and one that has ended too."""
        stops = ("ReplicaFailure", "Complete", "Failed", "FailureTarget", "SuccessCriteriaMet")
        conditions = self.status.conditions if self.status else []
        stopped = any(each.type in stops and each.status == "True" for each in conditions)
        return not (stopped or self.spec.suspend or self.metadata.deletion_timestamp)


class _TemplatedSpec(_Spec):
    template: wire.Pod | None = None


class TemplatedWire(WorkloadWire):
    spec: _TemplatedSpec = field(default_factory=_TemplatedSpec)


def decode_with_template(decode: Callable[[WorkloadWire], Object], each: TemplatedWire) -> Object:
    return replace(decode(each), template=each.spec.template and template_pod(each.spec.template, each.metadata))


def decode_deployment(each: WorkloadWire) -> Deployment:
    return Deployment(each.metadata.key, each.replicas)


def decode_replica_set(each: WorkloadWire) -> ReplicaSet:
    return ReplicaSet(each.metadata.key, each.replicas, each.at_work)


def decode_replication_controller(each: WorkloadWire) -> ReplicationController:
    return ReplicationController(each.metadata.key, each.replicas, each.at_work)


def decode_stateful_set(each: WorkloadWire) -> StatefulSet:
    """An ordered one waits for each pod, for as long as that takes."""
    return StatefulSet(each.metadata.key, each.replicas, each.at_work and each.spec.pod_management_policy == "Parallel")


def decode_job(each: WorkloadWire) -> Job:
    spec, done = each.spec, each.status.succeeded if each.status else 0
    # A Job with no number of completions starts no more pods once one has succeeded.
    left = (0 if done else spec.parallelism) if spec.completions is None else spec.completions - done
    return Job(each.metadata.key, min(spec.parallelism, left), each.at_work)
