"""The Kubernetes objects that the rig writes, as JSON."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from tests.rig.environment import REGION
from tests.rig.kube import Json
from tests.rig.sizes import Gpu, Size
from tests.rig.tools import KUBERNETES_VERSION

_LABEL_TAG = "k8s.io/cluster-autoscaler/node-template/label/"
_TAINT_TAG = "k8s.io/cluster-autoscaler/node-template/taint/"
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")


def deployment(name: str, replicas: int, requests: Mapping[str, str | int], **pod_spec: Any) -> Json:
    quantities = {resource: str(amount) for resource, amount in requests.items()}
    # The API server insists on a limit for whatever cannot be overcommitted.
    limits = {key: value for key, value in quantities.items() if "/" in key or key.startswith("hugepages-")}
    container = {"name": "main", "image": "pause", "resources": {"requests": quantities, "limits": limits}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "labels": {"app": name}},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": {"app": name}},
            "template": {
                "metadata": {"labels": {"app": name}},
                "spec": {"containers": [container]} | pod_spec,
            },
        },
    }


def node(name: str, instance: Json, size: Size, group_tags: Mapping[str, str]) -> Json:
    """A node as it first registers: Ready, and without its devices."""
    zone = instance["Placement"]["AvailabilityZone"]
    labels = {
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": size.arch,
        "node.kubernetes.io/instance-type": instance["InstanceType"],
        "topology.kubernetes.io/region": REGION,
        "topology.kubernetes.io/zone": zone,
        "topology.ebs.csi.aws.com/zone": zone,
        "beta.kubernetes.io/os": "linux",
        "beta.kubernetes.io/arch": size.arch,
        "beta.kubernetes.io/instance-type": instance["InstanceType"],
        "failure-domain.beta.kubernetes.io/region": REGION,
        "failure-domain.beta.kubernetes.io/zone": zone,
    }
    common = {"pods": str(size.pods), "hugepages-1Gi": "0", "hugepages-2Mi": "0"}
    conditions = {"MemoryPressure": "False", "DiskPressure": "False", "PIDPressure": "False", "Ready": "True"}
    now = timestamp()
    return {
        "metadata": {"name": name, "labels": labels | _under(_LABEL_TAG, group_tags)},
        "spec": {"providerID": f"aws:///{zone}/{instance['InstanceId']}", "taints": _taints(group_tags)},
        "status": {
            "capacity": {
                "cpu": str(size.cores),
                "memory": f"{size.memory_mib}Mi",
                "ephemeral-storage": "20893676Ki",
                **common,
            },
            "allocatable": {
                "cpu": f"{size.allocatable_millicores}m",
                "memory": f"{size.allocatable_memory_mib}Mi",
                "ephemeral-storage": "18181869946",
                **common,
            },
            "conditions": [
                {"type": kind, "status": status, "lastHeartbeatTime": now, "lastTransitionTime": now}
                for kind, status in conditions.items()
            ],
            "nodeInfo": {
                "architecture": size.arch,
                "operatingSystem": "linux",
                "kubeletVersion": f"v{KUBERNETES_VERSION}",
            },
        },
    }


def gpu_slice(node_name: str, gpu: Gpu, count: int) -> Json:
    """The ResourceSlice that NVIDIA's DRA driver publishes for a node. It is named after the node."""
    attributes = {
        "type": {"string": "gpu"},
        "brand": {"string": "Nvidia"},
        "productName": {"string": gpu.product},
        "architecture": {"string": gpu.architecture},
        "cudaComputeCapability": {"version": gpu.compute_capability},
        "driverVersion": {"version": "580.65.6"},
    }
    devices = [
        {
            "name": f"gpu-{index}",
            "attributes": attributes | {"uuid": {"string": f"GPU-{node_name}-{index}"}},
            "capacity": {"memory": {"value": gpu.memory}},
        }
        for index in range(count)
    ]
    pool = {"name": node_name, "generation": 1, "resourceSliceCount": 1}
    return {
        "metadata": {"name": node_name},
        "spec": {"driver": "gpu.nvidia.com", "nodeName": node_name, "pool": pool, "devices": devices},
    }


def running(pod: Json) -> Json:
    """The pod with all of its containers started and ready."""
    now = timestamp()
    reached = ("PodScheduled", "Initialized", "ContainersReady", "Ready")
    conditions = {kind: {"type": kind, "status": "True", "lastTransitionTime": now} for kind in reached}
    conditions |= {each["type"]: each for each in pod["status"].get("conditions", ()) if each["type"] not in reached}
    started = {"ready": True, "started": True, "restartCount": 0, "state": {"running": {"startedAt": now}}}
    status = {
        "phase": "Running",
        "startTime": now,
        "conditions": list(conditions.values()),
        "containerStatuses": [
            {"name": container["name"], "image": container["image"], **started}
            for container in pod["spec"]["containers"]
        ],
    }
    return pod | {"status": pod["status"] | status}


def _taints(tags: Mapping[str, str]) -> list[Json]:
    taints = []
    for key, text in _under(_TAINT_TAG, tags).items():
        value, colon, effect = text.partition(":")
        # A test may give a group a malformed tag on purpose.
        if colon and effect in _EFFECTS:
            taints.append({"key": key, "value": value, "effect": effect})
    return taints


def _under(prefix: str, tags: Mapping[str, str]) -> dict[str, str]:
    return {key.removeprefix(prefix): value for key, value in tags.items() if key.startswith(prefix)}


def timestamp() -> str:
    """Now, as the API writes a time."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
