"""Each kind that trimtab follows: where it is served, how it is decoded, and what stands in for an object
that cannot be. The stand-in is always the cautious reading; dropping a pod would make its node look empty."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from trimtab.kube.codec import custom, dra, dra_wire, gangs, headroom, storage, storage_wire, wire, workloads
from trimtab.kube.codec.nodes import decode_node
from trimtab.kube.codec.outline import PodOutline, decode_outline
from trimtab.kube.codec.pods import decode_daemon_set
from trimtab.kube.codec.resource import Resource, Stub
from trimtab.kube.codec.selectors import label_selector
from trimtab.model.custom import PodTemplate
from trimtab.model.dra import ClaimSpec, DeviceClaim, DeviceClass, DeviceSlice
from trimtab.model.frozen import FrozenMap
from trimtab.model.gang import CoschedulingGroup, ProvisioningRequest, VolcanoGroup
from trimtab.model.headroom import Buffer, CapacityQuota, ResourceQuota
from trimtab.model.node import Node
from trimtab.model.objects import Budget, DaemonSet, Namespace, Object
from trimtab.model.pod import Constraints, Pod, Role, Shape
from trimtab.model.quantity import PODS
from trimtab.model.selector import NOTHING
from trimtab.model.storage import AttachLimits, Attachment, StorageClass, StorageDriver, Volume, VolumeClaim
from trimtab.model.workload import Deployment, Job, ReplicaSet, ReplicationController, StatefulSet


def decode_budget(budget: wire.Budget) -> Budget:
    status = budget.status or wire.BudgetStatus()
    # The Eviction API refuses while the status is behind the spec.
    behind = status.observed_generation is not None and status.observed_generation < budget.metadata.generation
    return Budget(
        budget.metadata.key, label_selector(budget.spec.selector), 0 if behind else status.disruptions_allowed
    )


def _namespace(namespace: wire.Described) -> Namespace:
    name = namespace.metadata.name
    return Namespace(name, FrozenMap(namespace.metadata.labels | {"kubernetes.io/metadata.name": name}))


def _odd_pod(stub: Stub, fault: str, role: Role = Role.WORKLOAD) -> Pod:
    shape = Shape(FrozenMap({PODS: 1}), Constraints(unknown=f"an unreadable pod ({fault})"))
    return Pod(stub.key, shape, stub.metadata.uid, role=role, node=stub.where.node_name)


def _odd_node(stub: Stub, fault: str) -> Node:
    fault = f"it cannot be read ({fault})"
    return Node(stub.key, uid=stub.metadata.uid, provider_id=stub.where.provider_id, ready=False, fault=fault)


def _odd_daemon_set(stub: Stub, fault: str) -> DaemonSet:
    return DaemonSet(stub.key, _odd_pod(stub, fault, Role.DAEMON))


def _odd_budget(stub: Stub, _: str) -> Budget:
    return Budget(stub.key, (), 0)


def _workload(
    kind: type[Deployment | ReplicaSet | ReplicationController | StatefulSet | Job],
    group_version: str,
    decode: Callable[[Any], Object],
) -> Resource:
    name = kind.__name__
    return Resource(
        kind, name, group_version, f"{name.lower()}s", workloads.WorkloadWire, decode, lambda stub, _: kind(stub.key)
    )


def _pod_group(
    kind: type[VolcanoGroup | CoschedulingGroup], group_version: str, decode: Callable[[Any], Object]
) -> Resource:
    """Two projects have a kind of this name, so each goes by its full one."""
    name = f"PodGroup.{group_version.partition('/')[0]}"
    return Resource(kind, name, group_version, "podgroups", gangs.PodGroupWire, decode, lambda stub, _: kind(stub.key))


def with_template(resource: Resource) -> Resource:
    """A workload's pod template is dear to decode, and only buffers read it."""
    if resource.wire is not workloads.WorkloadWire:
        return resource
    decode = partial(workloads.decode_with_template, resource.decode)
    return replace(resource, wire=workloads.TemplatedWire, decode=decode)


POD = Resource(Pod, "Pod", "v1", "pods", PodOutline, decode_outline, _odd_pod)
NODE = Resource(Node, "Node", "v1", "nodes", wire.Node, decode_node, _odd_node)
DAEMON_SET = Resource(
    DaemonSet, "DaemonSet", "apps/v1", "daemonsets", wire.DaemonSet, decode_daemon_set, _odd_daemon_set
)
BUDGET = Resource(
    Budget,
    "PodDisruptionBudget",
    "policy/v1",
    "poddisruptionbudgets",
    wire.Budget,
    decode_budget,
    _odd_budget,
)
_STORAGE, _DRA = "storage.k8s.io/v1", "resource.k8s.io/v1"
_UNREADABLE = "an object that cannot be read"
AUTOSCALING = "autoscaling.x-k8s.io/v1beta1"
_RESOLVING = ("capacity_buffer_controller_enabled",)
_BUFFERS = (*_RESOLVING, "capacity_buffer_pod_injection_enabled")
RESOURCES = (
    POD,
    NODE,
    DAEMON_SET,
    BUDGET,
    Resource(
        Namespace, "Namespace", "v1", "namespaces", wire.Described, _namespace, lambda stub, _: Namespace(stub.key)
    ),
    Resource(
        VolumeClaim,
        "PersistentVolumeClaim",
        "v1",
        "persistentvolumeclaims",
        wire.Claim,
        storage.decode_claim,
        lambda stub, _: VolumeClaim(stub.key, trouble="cannot be read"),
    ),
    Resource(
        Volume,
        "PersistentVolume",
        "v1",
        "persistentvolumes",
        storage_wire.PersistentVolume,
        storage.decode_volume,
        lambda stub, _: Volume(stub.key, (NOTHING,)),
    ),
    Resource(
        StorageClass,
        "StorageClass",
        _STORAGE,
        "storageclasses",
        storage_wire.StorageClass,
        storage.decode_class,
        lambda stub, _: StorageClass(stub.key),
    ),
    Resource(
        StorageDriver,
        "CSIDriver",
        _STORAGE,
        "csidrivers",
        storage_wire.CsiDriver,
        storage.decode_driver,
        lambda stub, _: StorageDriver(stub.key, tracks_capacity=True),
    ),
    Resource(
        AttachLimits,
        "CSINode",
        _STORAGE,
        "csinodes",
        storage_wire.CsiNode,
        storage.decode_limits,
        lambda stub, _: AttachLimits(stub.key),
    ),
    Resource(
        Attachment,
        "VolumeAttachment",
        _STORAGE,
        "volumeattachments",
        storage_wire.VolumeAttachment,
        storage.decode_attachment,
        lambda stub, _: Attachment(stub.key),
    ),
    Resource(
        DeviceClaim,
        "ResourceClaim",
        _DRA,
        "resourceclaims",
        dra_wire.ResourceClaim,
        dra.decode_claim,
        lambda stub, _: DeviceClaim(stub.key, ClaimSpec(unknown=_UNREADABLE)),
    ),
    Resource(
        DeviceClass,
        "DeviceClass",
        _DRA,
        "deviceclasses",
        dra_wire.DeviceClass,
        dra.decode_class,
        lambda stub, _: DeviceClass(stub.key, unknown=_UNREADABLE),
    ),
    Resource(
        DeviceSlice,
        "ResourceSlice",
        _DRA,
        "resourceslices",
        dra_wire.ResourceSlice,
        dra.decode_slice,
        lambda stub, _: DeviceSlice(stub.key),
    ),
    _workload(ReplicaSet, "apps/v1", workloads.decode_replica_set),
    _workload(ReplicationController, "v1", workloads.decode_replication_controller),
    _workload(StatefulSet, "apps/v1", workloads.decode_stateful_set),
    _workload(Job, "batch/v1", workloads.decode_job),
    _pod_group(VolcanoGroup, "scheduling.volcano.sh/v1beta1", gangs.decode_volcano_group),
    _pod_group(CoschedulingGroup, "scheduling.x-k8s.io/v1alpha1", gangs.decode_coscheduling_group),
    Resource(
        ProvisioningRequest,
        "ProvisioningRequest",
        "autoscaling.x-k8s.io/v1",
        "provisioningrequests",
        custom.CustomWire,
        gangs.decode_request,
        lambda stub, fault: ProvisioningRequest(key=stub.key, fault=fault),
        flags=("enable_provisioning_requests",),
    ),
    Resource(
        PodTemplate,
        "PodTemplate",
        "v1",
        "podtemplates",
        custom.PodTemplateWire,
        custom.decode_pod_template,
        lambda stub, fault: PodTemplate(stub.key, _odd_pod(stub, fault)),
        flags=(*_BUFFERS, "enable_provisioning_requests"),
    ),
    replace(_workload(Deployment, "apps/v1", workloads.decode_deployment), flags=_RESOLVING),
    Resource(
        Buffer,
        "CapacityBuffer",
        AUTOSCALING,
        "capacitybuffers",
        custom.CustomWire,
        headroom.decode_buffer,
        lambda stub, fault: Buffer(key=stub.key, fault=fault),
        flags=_BUFFERS,
    ),
    Resource(
        CapacityQuota,
        "CapacityQuota",
        AUTOSCALING,
        "capacityquotas",
        custom.CustomWire,
        headroom.decode_capacity_quota,
        lambda stub, fault: CapacityQuota(key=stub.key, fault=fault),
        flags=("capacity_quotas_enabled",),
    ),
    Resource(
        ResourceQuota,
        "ResourceQuota",
        "v1",
        "resourcequotas",
        headroom.ResourceQuotaWire,
        headroom.decode_resource_quota,
        lambda stub, _: ResourceQuota(stub.key),
        flags=_RESOLVING,
    ),
)
