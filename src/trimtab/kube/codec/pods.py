"""Pods and DaemonSets, from the wire to the model."""

import sys
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from trimtab.kube.codec import annotations, wire
from trimtab.kube.codec.constraints import decode_constraints, read_by_constraints
from trimtab.kube.codec.demand import cannot_be_resized, pod_demand
from trimtab.kube.codec.membership import asks_for_one_zone, consumed_request, membership
from trimtab.kube.codec.outsize import excess
from trimtab.kube.codec.recent import Recent
from trimtab.kube.codec.storage import decode_claim
from trimtab.kube.codec.times import parse_time
from trimtab.model.duration import parse_duration
from trimtab.model.errors import BadInput
from trimtab.model.frozen import FrozenMap, Resources, intern
from trimtab.model.objects import DaemonSet
from trimtab.model.pod import ClaimRef, Constraints, Owner, Pod, Role, Shape
from trimtab.model.storage import VolumeRef

_LONGEST_SHARED = 1 << 14
"""A shape whose JSON is longer is not interned, since it would outlive its pods."""
_ANY_CLAIM = wire.ResourceClaim()
_demands, _constraints = Recent[Resources](), Recent[Constraints]()


def decode_pod(pod: wire.Pod) -> Pod:
    meta, spec, status = pod.metadata, pod.spec, pod.status
    owner = next((_owner(each) for each in meta.owner_references if each.controller), None)
    verdict = next(((c.status, c.reason) for c in status.conditions if c.type == wire.SCHEDULED), ("False", ""))
    safety = meta.annotations.get(annotations.SAFE_TO_EVICT)
    daemon_eviction = meta.annotations.get(annotations.EVICT_DAEMON)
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
        node=sys.intern(spec.node_name),
        nominated="" if spec.node_name else status.nominated_node_name,
        unschedulable=verdict == ("False", "Unschedulable"),
        untried=verdict == ("False", "") and not spec.scheduling_gates,
        scheduler=sys.intern(spec.scheduler_name or "default-scheduler"),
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


def template_pod(template: wire.Pod, of: wire.Metadata) -> Pod:
    template.metadata.namespace = of.namespace
    return replace(decode_pod(template), key=of.key)


def decode_daemon_set(daemon_set: wire.DaemonSet) -> DaemonSet:
    meta = daemon_set.metadata
    pod = template_pod(daemon_set.spec.template, meta)
    return DaemonSet(meta.key, replace(pod, owner=Owner("DaemonSet", meta.name), role=Role.DAEMON))


def _shape(pod: wire.Pod) -> Shape:
    """Pods that differ in other ways often state the same here, and encoding is much quicker than working out."""
    spec, status = pod.spec, pod.status
    asked = spec.containers, spec.init_containers, spec.overhead, spec.resources
    resized = status.container_statuses, status.init_container_statuses, cannot_be_resized(status)
    demand = _demands.recall(msgspec.json.encode((asked, resized)), lambda _: pod_demand(spec, status))

    disks = [each for each in spec.volumes if each.aws_elastic_block_store or each.is_unsupported_disk]
    spec = replace(spec, node_name="", volumes=disks, resource_claims=[_ANY_CLAIM] * len(spec.resource_claims))
    meta = read_by_constraints(pod.metadata, spec)
    stated = msgspec.json.encode((meta, spec))
    shape = Shape(demand, _constraints.recall(stated, lambda _: _within_limits(meta, spec)), spec.priority or 0)
    if len(stated) > _LONGEST_SHARED:
        return shape
    return intern(replace(shape, constraints=intern(shape.constraints)))


def _within_limits(meta: wire.Metadata, spec: wire.PodSpec) -> Constraints:
    return Constraints(unknown=too_much) if (too_much := excess(spec)) else decode_constraints(meta, spec)


def _owner(reference: wire.OwnerReference) -> Owner:
    custom = reference.api_version.rpartition("/")[0] not in ("", "apps", "batch", "extensions")
    return intern(Owner(reference.kind, reference.name, custom))


def do_not_disrupt(meta: wire.Metadata) -> bool:
    return meta.annotations.get(annotations.DO_NOT_DISRUPT, "false") != "false"


def _delay(meta: wire.Metadata) -> float:
    text = meta.annotations.get(annotations.SCALE_UP_DELAY)
    try:
        return parse_duration(text) if text else 0
    except BadInput:
        return 0


def _role(meta: wire.Metadata, owner: Owner | None) -> Role:
    if annotations.MIRROR in meta.annotations:
        return Role.MIRROR
    if (owner and owner.kind == "DaemonSet") or meta.annotations.get(annotations.DAEMON) == "true":
        return Role.DAEMON
    return Role.WORKLOAD


def _local_volume(pod: wire.Pod) -> str:
    expendable = pod.metadata.annotations.get(annotations.EXPENDABLE_VOLUMES, "").split(",")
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
