"""Pods at each phase of their lives, as the API server, the scheduler and the kubelet leave them."""

from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from bench.blackbox.objects.item import CREATED, Resource, digest, metadata, owned_by, template
from bench.blackbox.objects.managed_fields import managed
from bench.blackbox.objects.nodes import Node, address
from bench.blackbox.objects.workloads import Style, Workload
from tests.rig.kube import Json

PODS = Resource("Pod", "v1", "pods")

_TOKEN = "kube-api-access-<nth>"
_TOKEN_MOUNT = {"name": _TOKEN, "readOnly": True, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}
_NAMESPACE_FILE = {"path": "namespace", "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}}
_TOKEN_SOURCES = [
    {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
    {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    {"downwardAPI": {"items": [_NAMESPACE_FILE]}},
]
_TOLERATIONS = [
    {"key": f"node.kubernetes.io/{trouble}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
    for trouble in ("not-ready", "unreachable")
]


class Phase(Enum):
    CREATED = auto()
    UNSCHEDULABLE = auto()
    BOUND = auto()
    RUNNING = auto()
    TERMINATING = auto()


class Pod(NamedTuple):
    workload: Workload
    serial: int
    """No other pod of the cluster has it."""
    phase: Phase
    node: Node | None = None
    created: str = CREATED
    restarts: int = 0

    @property
    def resource(self) -> Resource:
        return PODS

    @property
    def name(self) -> str:
        return f"{self.workload.owner}-{self.serial:06d}"

    @property
    def key(self) -> str:
        return f"{self.workload.namespace}/{self.name}"

    def strings(self) -> dict[bytes, bytes]:
        """What sets it apart from the other pods of its workload."""
        return {
            b"nth": b"%06d" % self.serial,
            b"id": b"%012x" % self.serial,
            b"ip": address(100, self.serial).encode(),
            b"node": self.node.key.encode() if self.node else b"",
            b"host": self.node.address.encode() if self.node else b"",
        }

    def json(self, version: int, strings: dict[bytes, bytes] | None = None) -> bytes:
        blanks = {b"created": self.created.encode(), b"restarts": self.restarts, b"version": b"%d" % version}
        return _template(self.workload, self.phase) % ((strings or self.strings()) | blanks)


@cache
def _template(workload: Workload, phase: Phase) -> bytes:
    bare = workload.pod_template()
    spec = _spec(workload, bare["spec"], bound=phase not in (Phase.CREATED, Phase.UNSCHEDULABLE))
    body = {"metadata": _metadata(workload, phase, bare["metadata"]), "spec": spec, "status": _status(phase, spec)}
    return template(managed(body, "kube-controller-manager", "kubelet"))


def _metadata(workload: Workload, phase: Phase, bare: Json) -> Json:
    about = metadata(f"{workload.owner}-<nth>", workload.namespace, generateName=f"{workload.owner}-")
    about |= {"uid": "90d00000-0000-4000-8000-<id>", "resourceVersion": "<version>", "creationTimestamp": "<created>"}
    if phase is Phase.TERMINATING:
        about |= {"deletionTimestamp": "2100-01-01T00:00:00Z", "deletionGracePeriodSeconds": 30}
    if workload.style is Style.STATEFUL:
        own = {"apps.kubernetes.io/pod-index": "<nth>", "statefulset.kubernetes.io/pod-name": about["name"]}
        bare = bare | {"labels": bare["labels"] | own}
    if workload.sidecar and phase in (Phase.RUNNING, Phase.TERMINATING):
        bare = bare | {"annotations": bare["annotations"] | {"cni.projectcalico.org/podIP": "<ip>/32"}}
    return about | bare | {"ownerReferences": owned_by(workload.kind, workload.owner)}


def _spec(workload: Workload, bare: Json, *, bound: bool) -> Json:
    """With what admission and the controllers add. Some of it differs for every pod."""
    volumes = [*bare["volumes"], {"name": _TOKEN, "projected": {"sources": _TOKEN_SOURCES, "defaultMode": 420}}]
    spec = bare | {
        "volumes": volumes,
        "containers": [
            each | {"volumeMounts": [*each.get("volumeMounts", ()), _TOKEN_MOUNT]} for each in bare["containers"]
        ],
        "tolerations": [*bare.get("tolerations", ()), *_TOLERATIONS],
        "priority": 0,
        "enableServiceLinks": True,
        "preemptionPolicy": "PreemptLowerPriority",
    }
    if workload.style is Style.DAEMON:
        term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["<node>"]}]}
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
        spec["affinity"] = {"nodeAffinity": required}
    if workload.style is Style.STATEFUL:
        volumes.append({"name": "data", "persistentVolumeClaim": {"claimName": f"data-{workload.owner}-<nth>"}})
        spec |= {"hostname": f"{workload.owner}-<nth>", "subdomain": workload.name}
    return spec | {"nodeName": "<node>"} if bound else spec


def _status(phase: Phase, spec: Json) -> Json:
    pending: Json = {"phase": "Pending", "qosClass": "Burstable"}
    match phase:
        case Phase.CREATED:
            return pending
        case Phase.UNSCHEDULABLE:
            why = {"status": "False", "reason": "Unschedulable", "message": "No node is available: Insufficient cpu."}
            return pending | {"conditions": [_condition("PodScheduled") | why]}
        case Phase.BOUND:
            return pending | {"conditions": [_condition("PodScheduled")]}
    reached = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    return {
        "phase": "Running",
        "conditions": [_condition(kind) for kind in reached],
        "hostIP": "<host>",
        "hostIPs": [{"ip": "<host>"}],
        "podIP": "<ip>",
        "podIPs": [{"ip": "<ip>"}],
        "startTime": "<created>",
        "containerStatuses": [_running(each) for each in spec["containers"]],
        "qosClass": "Burstable",
    }


def _condition(kind: str) -> Json:
    return {"type": kind, "status": "True", "lastProbeTime": None, "lastTransitionTime": "<created>"}


def _running(container: Json) -> Json:
    image = container["image"]
    return {
        "name": container["name"],
        "state": {"running": {"startedAt": "<created>"}},
        "lastState": {},
        "ready": True,
        "restartCount": "<#restarts>",
        "image": image,
        "imageID": f"{image.partition(':')[0]}@sha256:{digest(image)}",
        "containerID": f"containerd://{digest(container['name'])[:52]}<id>",
        "started": True,
        "allocatedResources": container["resources"]["requests"],
        "resources": container["resources"],
        "volumeMounts": container["volumeMounts"],
    }
