"""Nodes as EKS registers them, with their images and heartbeats, and the groups that they belong to."""

from functools import cache
from typing import NamedTuple

from bench.blackbox.objects.item import CREATED, Plain, Resource, digest, metadata, template
from bench.blackbox.objects.managed_fields import managed
from tests.rig import objects
from tests.rig.aws import TEMPLATE_TAG
from tests.rig.environment import REGION
from tests.rig.kube import Json
from tests.rig.kubelet import node_name
from tests.rig.sizes import SIZES

NODES = Resource("Node", "v1", "nodes")
CSI_NODES = Resource("CSINode", "storage.k8s.io/v1", "csinodes")
INSTANCE_TYPE = "m5.2xlarge"
SIZE = SIZES[INSTANCE_TYPE]
ZONES = tuple(REGION + letter for letter in "abc")
REGISTRY = f"123456789012.dkr.ecr.{REGION}.amazonaws.com"
DISK_DRIVER = "ebs.csi.aws.com"
RESERVED = "example.com/reserved"
"""The label and the taint of the group that only marker pods use."""

_IMAGES = 30
_CONDITIONS = {
    "MemoryPressure": ("KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
    "DiskPressure": ("KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
    "PIDPressure": ("KubeletHasSufficientPID", "kubelet has sufficient PID available"),
    "Ready": ("KubeletReady", "kubelet is posting ready status"),
}


class Group(NamedTuple):
    number: int
    max_size: int
    reserved: bool = False

    @property
    def name(self) -> str:
        return f"{'reserved' if self.reserved else 'general'}-{self.number}"

    @property
    def zone(self) -> str:
        return ZONES[self.number % len(ZONES)]

    @property
    def tags(self) -> dict[str, str]:
        if not self.reserved:
            return {f"{TEMPLATE_TAG}/label/example.com/pool": "general"}
        return {f"{TEMPLATE_TAG}/label/{RESERVED}": "true", f"{TEMPLATE_TAG}/taint/{RESERVED}": "true:NoSchedule"}

    def instance(self, number: int) -> str:
        return f"i-{self.number:08x}{number:09x}"


class Node(NamedTuple):
    group: Group
    number: int
    """Within its group."""
    heartbeat: str = CREATED

    @property
    def resource(self) -> Resource:
        return NODES

    @property
    def key(self) -> str:
        return node_name(self.group.instance(self.number))

    @property
    def address(self) -> str:
        return address(10, self.group.number * 10_000 + self.number)

    def json(self, version: int) -> bytes:
        return _template(self.group) % {
            b"instance": self.group.instance(self.number).encode(),
            b"id": b"%04x%08x" % (self.group.number, self.number),
            b"address": self.address.encode(),
            b"heartbeat": self.heartbeat.encode(),
            b"version": b"%d" % version,
        }

    def csi_node(self) -> Plain:
        driver = {"name": DISK_DRIVER, "nodeID": self.group.instance(self.number), "allocatable": {"count": 25}}
        driver["topologyKeys"] = [f"topology.{DISK_DRIVER}/zone"]
        return Plain(CSI_NODES, managed({"metadata": metadata(self.key), "spec": {"drivers": [driver]}}, "kubelet"))


def address(network: int, number: int) -> str:
    """All of one network are equally long."""
    return f"{network}.{100 + number // 150**2 % 150}.{100 + number // 150 % 150}.{100 + number % 150}"


@cache
def _template(group: Group) -> bytes:
    name = node_name("<instance>")
    instance = {"InstanceId": "<instance>", "InstanceType": INSTANCE_TYPE}
    node = objects.node(name, instance | {"Placement": {"AvailabilityZone": group.zone}}, SIZE, group.tags)
    annotations = {
        "alpha.kubernetes.io/provided-node-ip": "<address>",
        "csi.volume.kubernetes.io/nodeid": f'{{"{DISK_DRIVER}":"<instance>"}}',
        "node.alpha.kubernetes.io/ttl": "0",
        "volumes.kubernetes.io/controller-managed-attach-detach": "true",
    }
    own = {"uid": "6e0de000-0000-4000-8000-<id>", "resourceVersion": "<version>"}
    body = {
        "metadata": metadata(name, labels=node["metadata"]["labels"], annotations=annotations) | own,
        "spec": {field: value for field, value in node["spec"].items() if value},
        "status": _status(name, node["status"]),
    }
    return template(managed(body, "kubelet"))


def _status(name: str, bare: Json) -> Json:
    times = {"lastHeartbeatTime": "<heartbeat>", "lastTransitionTime": CREATED}
    conditions = [
        each | times | dict(zip(("reason", "message"), _CONDITIONS[each["type"]], strict=True))
        for each in bare["conditions"]
    ]
    addresses = {"InternalIP": "<address>", "InternalDNS": name, "Hostname": name}
    system = {
        "machineID": "ec2a7c1f09d34b6e8f52<id>",
        "systemUUID": "ec2a7c1f-09d3-4b6e-8f52-<id>",
        "bootID": "b0071d00-52c4-4e0b-9a17-<id>",
        "kernelVersion": "6.12.40-64.114.amzn2023.x86_64",
        "osImage": "Amazon Linux 2023.8.20250915",
        "containerRuntimeVersion": "containerd://2.1.4",
        "kubeProxyVersion": "",
    }
    images = [f"{REGISTRY}/service-{number}" for number in range(_IMAGES)]
    return bare | {
        "conditions": conditions,
        "addresses": [{"type": kind, "address": address} for kind, address in addresses.items()],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
        "nodeInfo": system | bare["nodeInfo"],
        "images": [
            {"names": [f"{each}@sha256:{digest(each)}", f"{each}:1.4.2"], "sizeBytes": 187_654_321} for each in images
        ],
    }
