"""Pods and DaemonSets, from the wire to the model."""

from msgspec.structs import replace

from trimtab.kube import wire
from trimtab.kube.demand import pod_demand
from trimtab.kube.selectors import node_terms
from trimtab.kube.times import parse_time
from trimtab.model.frozen import FrozenMap, intern
from trimtab.model.objects import DaemonSet
from trimtab.model.pod import Constraints, Owner, Pod, Role, Shape
from trimtab.model.selector import equal_to

ANNOTATION = "cluster-autoscaler.kubernetes.io/"


def decode_pod(pod: wire.Pod) -> Pod:
    meta, spec, status = pod.metadata, pod.spec, pod.status
    owner = next((intern(Owner(o.kind, o.name)) for o in meta.owner_references if o.controller), None)
    return Pod(
        key=meta.key,
        shape=intern(Shape(pod_demand(spec), intern(_constraints(spec)))),
        uid=meta.uid,
        labels=intern(FrozenMap(meta.labels)),
        owner=owner,
        role=_role(meta, owner),
        priority=spec.priority or 0,
        created=parse_time(meta.creation_timestamp) if meta.creation_timestamp else 0,
        node=intern(spec.node_name),
        nominated="" if spec.node_name else status.nominated_node_name,
        unschedulable=any(
            (c.type, c.status, c.reason) == ("PodScheduled", "False", "Unschedulable") for c in status.conditions
        ),
        finished=status.phase in ("Succeeded", "Failed"),
        grace=spec.termination_grace_period_seconds,
        deleted=parse_time(meta.deletion_timestamp) if meta.deletion_timestamp else None,
        safe_to_evict={"true": True, "false": False, "on-completion": False}.get(
            meta.annotations.get(ANNOTATION + "safe-to-evict", "")
        ),
        local_volume=_local_volume(pod),
    )


def decode_daemon_set(daemon_set: wire.DaemonSet) -> DaemonSet:
    meta = daemon_set.metadata
    pod = decode_pod(daemon_set.spec.template)
    return DaemonSet(meta.key, replace(pod, key=meta.key, owner=Owner("DaemonSet", meta.name), role=Role.DAEMON))


def _role(meta: wire.Metadata, owner: Owner | None) -> Role:
    if "kubernetes.io/config.mirror" in meta.annotations:
        return Role.MIRROR
    if (owner and owner.kind == "DaemonSet") or meta.annotations.get(ANNOTATION + "daemonset-pod") == "true":
        return Role.DAEMON
    return Role.WORKLOAD


def _local_volume(pod: wire.Pod) -> str:
    expendable = pod.metadata.annotations.get(ANNOTATION + "safe-to-evict-local-volumes", "").split(",")
    for volume in pod.spec.volumes:
        local = volume.host_path or (volume.empty_dir and volume.empty_dir.medium != "Memory")
        if local and not (volume.name and volume.name in expendable):
            return volume.name or "(unnamed)"
    return ""


def _constraints(spec: wire.PodSpec) -> Constraints:
    affinity = spec.affinity or wire.Affinity()
    return Constraints(
        selector=equal_to(spec.node_selector),
        affinity=node_terms(affinity.node_affinity.required if affinity.node_affinity else None),
        tolerations=tuple(sorted(set(spec.tolerations))),
        unknown=_unknown(spec, affinity),
    )


def _unknown(spec: wire.PodSpec, affinity: wire.Affinity) -> str:
    if any(each and each.required for each in (affinity.pod_affinity, affinity.pod_anti_affinity)):
        return "required pod affinity or anti-affinity"
    if any(each.when_unsatisfiable == "DoNotSchedule" for each in spec.topology_spread_constraints):
        return "topology spread"
    if any(volume.persistent_volume_claim or volume.ephemeral for volume in spec.volumes):
        return "persistent volume claims"
    if spec.resource_claims:
        return "resource claims"
    if any(port.host_port or spec.host_network for container in spec.containers for port in container.ports):
        return "host ports"
    return ""
