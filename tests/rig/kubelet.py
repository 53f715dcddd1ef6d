"""One thread that plays every kubelet, device plugin and DRA driver, and the cloud's node controller.

It writes a node twice: to register it, and later to add its devices. So what a test does to a node,
such as marking it NotReady or deleting it, stays done.
"""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from tests.rig import objects
from tests.rig.aws import Aws
from tests.rig.control_plane import ControlPlane
from tests.rig.kube import Json, ignoring_races
from tests.rig.sizes import GPUS, SIZES

SLICES = "/apis/resource.k8s.io/v1/resourceslices"

_GROUP_TAG = "aws:autoscaling:groupName"


def node_name(instance_id: str) -> str:
    return f"{instance_id}.ec2.internal"


@dataclass
class _Machine:
    seen_at: float
    registered_at: float | None = None
    unadvertised: Mapping[str, int] = field(default_factory=dict)
    # If it has one, its devices are published in this and not as extended resources.
    resource_slice: Json | None = None


class Kubelet:
    def __init__(self, control_plane: ControlPlane, aws: Aws) -> None:
        # Seconds from launch to a Ready node, and from there to its devices.
        self.boot_delay = 0.2
        self.plugin_delay = 0.5
        # Seconds between its looks at the cloud and the cluster.
        self.period = 0.2
        # While one is true, that step waits.
        self.hold_boot = False
        self.hold_plugins = False
        self.hold_pods = False
        self.hold_deletions = False
        self.sizes = dict(SIZES)
        # The groups whose nodes run NVIDIA's DRA driver in place of the device plugin.
        self.dra_groups: set[str] = set()

        self._kube = control_plane.kube
        self._serving = control_plane.serving
        self._aws = aws
        self._machines: dict[str, _Machine] = {}
        self._dead: set[str] = set()
        self._failure: Exception | None = None
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="kubelet", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def check(self) -> None:
        """Fail, once, if the thread has."""
        failure, self._failure = self._failure, None
        if failure:
            raise AssertionError(f"The kubelet stand-in failed: {failure}") from failure

    def sync(self) -> None:
        """Do all that is due. Afterwards a test can assert that something held has not happened."""
        with self._lock:
            self._sync_nodes()
            self._sync_pods()

    def _run(self) -> None:
        while not self._stopping.wait(self.period):
            if not self._serving.is_set():
                continue
            try:
                self.sync()
            except Exception as error:
                if self._serving.is_set():
                    self._failure = error
                    return

    def _sync_nodes(self) -> None:
        alive = {node_name(instance["InstanceId"]): instance for instance in self._aws.running_instances()}
        for name in self._machines.keys() - alive.keys():
            if self._machines[name].resource_slice:
                self._kube.delete(f"{SLICES}/{name}")
            self._kube.delete(f"/api/v1/nodes/{name}")
            self._dead.add(name)
            del self._machines[name]
        for name, instance in alive.items():
            now = time.monotonic()
            machine = self._machines.setdefault(name, _Machine(seen_at=now))
            if machine.registered_at is None:
                if not self.hold_boot and now >= machine.seen_at + self.boot_delay:
                    self._register(name, instance, machine)
            elif machine.unadvertised and not self.hold_plugins and now >= machine.registered_at + self.plugin_delay:
                self._advertise(name, machine)

    def _register(self, name: str, instance: Json, machine: _Machine) -> None:
        size = self.sizes.get(instance["InstanceType"])
        if size is None:
            raise LookupError(f"no size for {instance['InstanceType']}: add it to tests/rig/sizes.py")
        group = _tags(instance).get(_GROUP_TAG)
        node = objects.node(name, instance, size, _tags(self._aws.group(group)) if group else {})
        # The answer to an earlier try may have been lost to a restart of the API server.
        with ignoring_races():
            self._kube.create("/api/v1/nodes", node)
        machine.registered_at = time.monotonic()
        machine.unadvertised = size.devices
        if group in self.dra_groups:
            gpu = GPUS[instance["InstanceType"].partition(".")[0]]
            machine.resource_slice = objects.gpu_slice(name, gpu, size.devices["nvidia.com/gpu"])

    def _advertise(self, name: str, machine: _Machine) -> None:
        devices = {resource: str(count) for resource, count in machine.unadvertised.items()}
        with ignoring_races():
            if machine.resource_slice:
                self._kube.create(SLICES, machine.resource_slice)
            else:
                status = {"capacity": devices, "allocatable": devices}
                self._kube.patch(f"/api/v1/nodes/{name}/status", {"status": status})
        machine.unadvertised = {}

    def _sync_pods(self) -> None:
        for pod in self._kube.list("/api/v1/pods", fieldSelector="spec.nodeName!="):
            metadata = pod["metadata"]
            path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}"
            deleting = "deletionTimestamp" in metadata
            with ignoring_races():
                if pod["spec"]["nodeName"] in self._dead or (deleting and not self.hold_deletions):
                    # A StatefulSet may have reused the name since the list was read.
                    self._kube.delete(path, gracePeriodSeconds=0, preconditions={"uid": metadata["uid"]})
                elif not (deleting or self.hold_pods) and pod["status"]["phase"] == "Pending":
                    self._kube.update(f"{path}/status", objects.running(pod))


def _tags(resource: Json) -> dict[str, str]:
    return {tag["Key"]: tag["Value"] for tag in resource.get("Tags", ())}
