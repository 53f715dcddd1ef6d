"""Pods and DaemonSets, from the wire to the model."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from trimtab.kube import wire
from trimtab.kube.constraints import decode_constraints
from trimtab.kube.demand import pod_demand
from trimtab.kube.membership import asks_for_one_zone, consumed_request, membership
from trimtab.kube.outsize import excess
from trimtab.kube.storage import decode_claim
from trimtab.kube.times import parse_time
from trimtab.model.duration import parse_duration
from trimtab.model.errors import BadInput
from trimtab.model.frozen import FrozenMap, intern
from trimtab.model.objects import DaemonSet
from trimtab.model.pod import ClaimRef, Constraints, Owner, Pod, Role, Shape
from trimtab.model.storage import VolumeRef

ANNOTATION = "cluster-autoscaler.kubernetes.io/"


def decode_pod(pod: wire.Pod) -> Pod:
    meta, spec, status = pod.metadata, pod.spec, pod.status
    owner = next((_owner(each) for each in meta.owner_references if each.controller), None)
    verdict = next(((c.status, c.reason) for c in status.conditions if c.type == "PodScheduled"), ("False", ""))
    safety, daemon_eviction = (
        meta.annotations.get(ANNOTATION + key) for key in ("safe-to-evict", "enable-ds-eviction")
    )
    return Pod(
        key=meta.key,
        shape=_shape(pod),
        uid=meta.uid,
        labels=intern(FrozenMap(meta.labels)),
        owner=owner,
        role=_role(meta, owner),
        volumes=tuple(_volumes(spec)),
        claims=tuple(_claims(pod)),
        created=parse_time(meta.creation_timestamp) if meta.creation_timestamp else 0,
        node=intern(spec.node_name),
        nominated="" if spec.node_name else status.nominated_node_name,
        unschedulable=verdict == ("False", "Unschedulable"),
        untried=verdict == ("False", "") and not spec.scheduling_gates,
        scheduler=intern(spec.scheduler_name or "default-scheduler"),
        states_spread=bool(spec.topology_spread_constraints),
        scale_up_delay=_delay(meta),
        finished=status.phase in ("Succeeded", "Failed"),
        grace=spec.termination_grace_period_seconds,
        deleted=parse_time(meta.deletion_timestamp) if meta.deletion_timestamp else None,
        safe_to_evict={"true": True, "false": False, "on-completion": False}.get(safety or ""),
        runs_to_completion=safety == "on-completion",
        do_not_disrupt=do_not_disrupt(meta),
        evict_daemon=None if daemon_eviction is None else daemon_eviction == "true",
        local_volume=_local_volume(pod),
        gang=membership(meta, owner),
        consumes=consumed_request(meta),
        one_zone=asks_for_one_zone(meta),
    )


def decode_daemon_set(daemon_set: wire.DaemonSet) -> DaemonSet:
    meta = daemon_set.metadata
    daemon_set.spec.template.metadata.namespace = meta.namespace
    pod = decode_pod(daemon_set.spec.template)
    return DaemonSet(meta.key, replace(pod, key=meta.key, owner=Owner("DaemonSet", meta.name), role=Role.DAEMON))


_shapes: dict[bytes, Shape] = {}
_large_shapes: dict[bytes, Shape] = {}
"""Few are kept, since they outlive their pods."""
_MOST_SHAPES, _MOST_LARGE_SHAPES, _LONGEST_KEY = 4096, 16, 1 << 14
_ANY_CLAIM = wire.ResourceClaim()


def forget_shapes() -> None:
    _shapes.clear()
    _large_shapes.clear()


def _shape(pod: wire.Pod) -> Shape:
    """Replicas state the same things, and encoding those is much quicker than working them out again."""
    meta, spec, status = pod.metadata, pod.spec, pod.status
    pod_terms = spec.topology_spread_constraints or (
        spec.affinity and (spec.affinity.pod_affinity or spec.affinity.pod_anti_affinity)
    )
    disks = [v for v in spec.volumes if v.aws_elastic_block_store or v.is_unsupported_disk]
    spec = replace(spec, node_name="", volumes=disks, resource_claims=[_ANY_CLAIM] * len(spec.resource_claims))
    key = msgspec.json.encode(
        (
            spec,
            (status.resize, status.container_statuses, status.init_container_statuses),
            [each.reason for each in status.conditions if each.type == "PodResizePending"],
            (meta.namespace, meta.labels, bool(meta.uid)) if pod_terms else None,
        )
    )
    small = len(key) <= _LONGEST_KEY
    known, most = (_shapes, _MOST_SHAPES) if small else (_large_shapes, _MOST_LARGE_SHAPES)
    if (shape := known.get(key)) is None:
        if len(known) >= most:
            known.clear()
        constraints = Constraints(unknown=too_much) if (too_much := excess(spec)) else decode_constraints(meta, spec)
        shape = Shape(pod_demand(spec, status), intern(constraints) if small else constraints, spec.priority or 0)
        shape = known[key] = intern(shape) if small else shape
    return shape


def _owner(reference: wire.OwnerReference) -> Owner:
    custom = reference.api_version.rpartition("/")[0] not in ("", "apps", "batch", "extensions")
    return intern(Owner(reference.kind, reference.name, custom))


def do_not_disrupt(meta: wire.Metadata) -> bool:
    return meta.annotations.get("karpenter.sh/do-not-disrupt", "false") != "false"


def _delay(meta: wire.Metadata) -> float:
    text = meta.annotations.get(ANNOTATION + "pod-scale-up-delay")
    try:
        return parse_duration(text) if text else 0
    except BadInput:
        return 0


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


def _volumes(spec: wire.PodSpec) -> Iterator[VolumeRef]:
    for volume in spec.volumes:
        if volume.persistent_volume_claim:
            yield VolumeRef(volume.persistent_volume_claim.claim_name)
        elif volume.ephemeral:
            yield intern(VolumeRef(volume.name, True, decode_claim(volume.ephemeral.volume_claim_template)))


def _claims(pod: wire.Pod) -> Iterator[ClaimRef]:
    made = {each.name: each.resource_claim_name for each in pod.status.resource_claim_statuses}
    for each in pod.spec.resource_claims:
        if each.resource_claim_name:
            yield ClaimRef(each.name, each.resource_claim_name)
        elif made.get(each.name) != "":  # An entry with no name says that no claim was needed.
            yield ClaimRef(each.name, made.get(each.name, ""), each.resource_claim_template_name)
