"""What each CapacityBuffer comes to: a pod, a count, and a status that says so."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from trimtab.fit.claim_state import trouble
from trimtab.model.custom import Condition, PodTemplate, Status, StatusUpdate
from trimtab.model.errors import BadInput
from trimtab.model.group import Oddity
from trimtab.model.headroom import ACTIVE, Buffer, ResourceQuota, Source
from trimtab.model.objects import FEATURES
from trimtab.model.plan import spare_name
from trimtab.model.pod import Pod
from trimtab.model.policy import Policy
from trimtab.model.workload import Deployment, Job, ReplicaSet, ReplicationController, StatefulSet
from trimtab.plan.up.backlog import Batch
from trimtab.state.profiled import profiled
from trimtab.state.snapshot import Snapshot

_MOST_PODS = 10_000
_READY, _PROVISIONING = "ReadyForProvisioning", "Provisioning"
_UNRESOLVED: dict[str, Any] = dict.fromkeys(("replicas", "podTemplateRef", "podTemplateGeneration"))
_WORKLOADS: dict[str, type[Any]] = {
    kind.__name__: kind for kind in (Deployment, Job, ReplicaSet, ReplicationController, StatefulSet)
}
_NO_DRY_RUN = Oddity(
    "--capacity-buffer-pod-dry-run-enabled",
    "trimtab creates no pod, even as a dry run, so a template lacks what admission would add to it, such as sidecars "
    "and default requests; state those in the template, and set the flag to false",
)


class Buffers:
    def __init__(self, snapshot: Snapshot, policy: Policy, now: float) -> None:
        self._snapshot, self._policy, self._now = snapshot, policy, now
        self._allotted: dict[str, Counter[str]] = defaultdict(Counter)
        """By namespace, what the buffers so far take out of its ResourceQuotas."""
        self.batches: dict[str, Batch] = {}
        """The pods to keep room for, by buffer."""
        self.statuses: list[StatusUpdate] = []
        self.oddities: list[Oddity] = []
        for _, buffer in sorted(snapshot.all(Buffer).items()):
            if buffer.strategy != ACTIVE:
                self._warn(buffer, f"trimtab serves only the strategy {ACTIVE}")
            elif policy.keeps_buffers:
                self.statuses.append(StatusUpdate(buffer, self._serve(buffer)))
            else:
                self._warn(buffer, "--capacity-buffer-controller-enabled and -pod-injection-enabled are false")

    def _serve(self, buffer: Buffer) -> Status:
        """As in Cluster Autoscaler, one flag resolves the spec into the status, and the other acts on the status."""
        resolves = self._policy.capacity_buffer_controller_enabled
        injects = self._policy.capacity_buffer_pod_injection_enabled
        try:
            pod, count, status = self._resolve(buffer) if resolves else (*self._as_resolved(buffer), Status())
        except BadInput as error:
            self._warn(buffer, str(error))
            status = Status([Condition(_READY, False, "error", str(error))], _UNRESOLVED) if resolves else Status()
            verdicts = [Condition(_PROVISIONING, False, "NotReadyForProvisioning", str(error))] if injects else []
        else:
            verdicts = [self._inject(buffer, pod, count)] if injects else []
        return Status([*status.conditions, *verdicts], status.fields)

    def _resolve(self, buffer: Buffer) -> tuple[Pod, int, Status]:
        if buffer.fault:
            raise BadInput(buffer.fault)
        pod, scale = self._model(buffer, buffer.source)
        wanted = _size(buffer, pod.shape.demand, scale)
        count, quota = self._within_quotas(pod, wanted)
        conditions = [Condition(_READY, True, "AttributesSetSuccessfully", "ready")]
        if not self._snapshot.off.get(FEATURES[ResourceQuota]):
            message = f"{quota} leaves room for {count} of its {wanted} pods" if quota else ""
            conditions.append(Condition("LimitedByQuotas", bool(quota), "ResourceQuotasAllocated", message))
        fields = _UNRESOLVED | {"replicas": count, "provisioningStrategy": ACTIVE}
        if scale is None:
            generation = self._snapshot.all(PodTemplate)[pod.key].generation
            fields |= {"podTemplateRef": {"name": pod.name}, "podTemplateGeneration": generation}
        return pod, count, Status(conditions, fields)

    def _as_resolved(self, buffer: Buffer) -> tuple[Pod, int]:
        """By some other controller."""
        ready = buffer.status.condition(_READY)
        match buffer.status.fields:
            case {"podTemplateRef": {"name": str(name)}, "replicas": count} if (
                ready and ready.holds and str(count).isdecimal()
            ):
                return self._model(buffer, Source("PodTemplate", name))[0], _bounded(int(count))
        raise BadInput("no controller has made it ready; set --capacity-buffer-controller-enabled")

    def _model(self, buffer: Buffer, source: Source) -> tuple[Pod, int | None]:
        """A pod like those to keep room for, and the workload's replicas if there is a workload.

        A pod that exists is preferred, since admission may add much to a template."""
        snapshot, key = self._snapshot, f"{buffer.key.partition('/')[0]}/{source.name}"
        workload = snapshot.all(_WORKLOADS[source.kind]).get(key) if source.kind in _WORKLOADS else None
        template = None if source.kind in _WORKLOADS else snapshot.all(PodTemplate).get(key)
        if not (stated := workload.template if workload else template.pod if template else None):
            raise BadInput(f"{source.kind} {key} does not exist, or cannot be read")
        pod = snapshot.owners.newest_pod(workload) if workload else None
        if pod is None and self._policy.capacity_buffer_pod_dry_run_enabled and _NO_DRY_RUN not in self.oddities:
            self.oddities.append(_NO_DRY_RUN)
        pod = pod or profiled(stated, snapshot.profile)
        # The next pod gets volumes of its own, wherever it lands.
        shared = tuple(ref for ref in pod.volumes if not ref.ephemeral and source.kind != "StatefulSet")
        return replace(pod, volumes=shared), max(workload.replicas, 0) if workload else None

    def _within_quotas(self, pod: Pod, count: int) -> tuple[int, str]:
        """How many such pods could be created, and the quota that is in the way."""
        demand, allotted, tightest = pod.shape.demand, self._allotted[pod.namespace], ""
        quotas = self._snapshot.all(ResourceQuota)
        for key in sorted(key for key in quotas if key.startswith(f"{pod.namespace}/")):
            for resource, left in quotas[key].left:
                if resource in demand and (fit := max(left - allotted[resource], 0) // demand[resource]) < count:
                    count, tightest = fit, f"ResourceQuota {key}"
        allotted.update({resource: amount * count for resource, amount in demand.items()})
        return count, tightest

    def _inject(self, buffer: Buffer, pod: Pod, count: int) -> Condition:
        policy = self._policy
        # The lowest priority that counts, so that the room of nominated pods is not taken for spare.
        shape = replace(self._snapshot.shape_of(pod), priority=policy.expendable_pods_priority_cutoff)
        unknown = shape.constraints.unknown
        if cause := f"trimtab cannot evaluate {unknown}" if unknown else trouble(shape):
            self._warn(buffer, cause)
            return Condition(_PROVISIONING, False, "FailedToMakeFakePods", cause)
        if not count:
            return Condition(_PROVISIONING, False, "BufferIsEmpty", "it comes to no pods")
        # Any node that has only just come to work may have been bought for them, and is judged as such.
        since = self._now - policy.max_node_provision_time - policy.max_node_startup_time
        names = [spare_name(buffer.key, number + 1) for number in range(count)]
        self.batches[buffer.key] = Batch.of(shape, names, since, self._snapshot)
        return Condition(_PROVISIONING, True, "FakePodsInjected", "room is kept for its pods")

    def _warn(self, buffer: Buffer, cause: str) -> None:
        self.oddities.append(Oddity(f"CapacityBuffer {buffer.key}", f"it keeps no room, because {cause}"))


def _size(buffer: Buffer, demand: Mapping[str, int], scale: int | None) -> int:
    asked = [] if buffer.replicas is None else [buffer.replicas]
    if buffer.percentage is not None and scale is not None:
        asked.append(-(-buffer.percentage * scale // 100))
    fitting = [most // demand[resource] for resource, most in buffer.limits.items() if resource in demand]
    if buffer.limits and not fitting:
        raise BadInput(f"its pods request none of {', '.join(buffer.limits)}; put a resource that they do in limits")
    return _bounded(min([max(asked), *fitting] if asked else fitting))


def _bounded(count: int) -> int:
    if count > _MOST_PODS:
        raise BadInput(f"it comes to {count:,} pods; make them larger, so that {_MOST_PODS:,} will do")
    return count
