"""Cluster API, as far as an autoscaler meets it: definitions of our own writing, and a stand-in for its controllers
and for the kubelets of its machines.

As the real one does, it counts a Machine until that has gone, and ends first those that are being deleted, then those
that are marked. After them it picks the oldest, which is the worst choice for a test.
"""

import itertools
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tests.rig import objects, waiting
from tests.rig.kube import Json, Kube, ignoring_races
from tests.rig.kubelet import SLICES
from tests.rig.sizes import GPUS, SIZES

GROUP, INFRASTRUCTURE = "cluster.x-k8s.io", "infrastructure.cluster.x-k8s.io"
CAPACITY = "capacity.cluster-autoscaler.kubernetes.io/"
BOUND = GROUP + "/cluster-api-autoscaler-node-group-{}-size"
MARK = f"{GROUP}/delete-machine"
REVISION = "machinedeployment.clusters.x-k8s.io/revision"
DEPLOYMENT, SET, POOL, MACHINE, TEMPLATE = "MachineDeployment", "MachineSet", "MachinePool", "Machine", "RigTemplate"

CHART_RULES = [
    {
        "apiGroups": [GROUP],
        "resources": ["machinedeployments", "machinepools", "machines", "machinesets"],
        "verbs": ["get", "list", "update", "watch"],
    },
    {
        "apiGroups": [GROUP],
        "resources": ["machinedeployments/scale", "machinepools/scale"],
        "verbs": ["get", "patch", "update"],
    },
]
"""What Cluster Autoscaler's chart adds for this provider. Its README has users add the next."""
TEMPLATE_RULES = [{"apiGroups": [INFRASTRUCTURE], "resources": ["*"], "verbs": ["get", "list"]}]

_DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
_SCALE = {"scale": {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}}
_serials = itertools.count(1)


def _api(kind: str, version: str) -> str:
    # An infrastructure provider's versions are its own.
    return f"{INFRASTRUCTURE}/v1alpha7" if kind == TEMPLATE else f"{GROUP}/{version}"


@contextmanager
def installed(kube: Kube, version: str) -> Iterator[None]:
    """The rig's sweeper takes the definitions away afterwards."""
    kinds = (DEPLOYMENT, SET, POOL, MACHINE, TEMPLATE)
    for kind in kinds:
        (group, name), plural = _api(kind, version).split("/"), f"{kind.lower()}s"
        schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": _ANYTHING, "status": _ANYTHING}}}
        served = {"name": name, "served": True, "storage": True, "schema": schema}
        served["subresources"] = {} if kind in (MACHINE, TEMPLATE) else _SCALE
        spec = {"group": group, "names": {"kind": kind, "plural": plural}, "scope": "Namespaced", "versions": [served]}
        kube.create(_DEFINITIONS, {"metadata": {"name": f"{plural}.{group}"}, "spec": spec})

    def is_served(kind: str) -> bool:
        resources = (kube.find(f"/apis/{_api(kind, version)}") or {}).get("resources", ())
        return any(each["kind"] == kind for each in resources)

    waiting.wait_for(lambda: all(map(is_served, kinds)), "Cluster API's kinds to be served")
    for kind in kinds:
        # The API server delays each create by 2 s while a definition is under 5 s old.
        path = f"{_DEFINITIONS}/{kind.lower()}s.{_api(kind, version).partition('/')[0]}/status"
        conditions = [
            each | {"lastTransitionTime": "2020-01-01T00:00:00Z"} for each in kube.get(path)["status"]["conditions"]
        ]
        kube.patch(path, {"status": {"conditions": conditions}})
    try:
        yield
    finally:
        for machine in (each["metadata"] for each in kube.list(f"/apis/{GROUP}/{version}/machines")):
            path = Machines(kube, version, machine["namespace"]).path(MACHINE, machine["name"])
            kube.patch(path, {"metadata": {"finalizers": None}})


class Machines:
    """The groups of one namespace. Nothing moves but in `sync`."""

    def __init__(self, kube: Kube, version: str, namespace: str) -> None:
        self.kube, self.version, self.namespace = kube, version, namespace
        # By group: launches fail; launches never end; nodes run NVIDIA's DRA driver; a pool has no Machines.
        self.failing: set[str] = set()
        self.stalled: set[str] = set()
        self.dra: set[str] = set()
        self.bare: set[str] = set()
        self.hold_deletions = False
        self._types: dict[str, str] = {}
        self._without_devices: dict[str, str] = {}

    def path(self, kind: str, name: str = "") -> str:
        return f"/apis/{_api(kind, self.version)}/namespaces/{self.namespace}/{kind.lower()}s/{name}".rstrip("/")

    def create(self, kind: str, name: str, metadata: Json, **fields: Json) -> Json:
        body = {"apiVersion": _api(kind, self.version), "kind": kind, "metadata": {"name": name} | metadata}
        return self.kube.create(self.path(kind), body | fields)

    def add(self, name, instance_type="m5.xlarge", *, kind=DEPLOYMENT, replicas=0, least=0, most=5, **more) -> str:
        """A group and its template, whose `status` defaults to the type's capacity. Returns the group's id."""
        size, self._types[name] = SIZES[instance_type], instance_type
        capacity = {"cpu": size.cores, "memory": f"{size.memory_mib}Mi", **size.devices}
        self.create(TEMPLATE, name, {}, status=more.get("status", {"capacity": capacity}))
        where = {"apiGroup": INFRASTRUCTURE} if self.version == "v1beta2" else {"apiVersion": _api(TEMPLATE, "")}
        machine = {"infrastructureRef": {"kind": TEMPLATE, "name": name} | where, "taints": more.get("taints", [])}
        template = {"metadata": {"labels": {"group": name} | more.get("node_labels", {})}, "spec": machine}
        spec = {"clusterName": more.get("cluster", "work"), "replicas": replicas, "template": template}
        spec |= {} if kind == POOL else {"selector": {"matchLabels": {"group": name}}}
        annotations = {BOUND.format("min"): str(least), BOUND.format("max"): str(most)} | more.get("annotations", {})
        self.create(kind, name, {"annotations": annotations, "labels": more.get("labels", {})}, spec=spec)
        return f"{kind}/{self.namespace}/{name}"

    def annotate(self, object_id: str, annotations: Json) -> None:
        kind, _, name = object_id.split("/")
        self.kube.patch(self.path(kind, name), {"metadata": {"annotations": annotations}})

    def sizes(self) -> dict[str, int]:
        """Of the groups that are not empty."""
        groups = (each for kind in (DEPLOYMENT, SET, POOL) for each in self.kube.list(self.path(kind)))
        sizes = {each["metadata"]["name"]: each["spec"]["replicas"] for each in groups}
        return {name: size for name, size in sizes.items() if size and name in self._types}

    def marked(self) -> list[str]:
        machines = (each["metadata"] for each in self.kube.list(self.path(MACHINE)))
        return [f"{MACHINE}/{self.namespace}/{m['name']}" for m in machines if MARK in m.get("annotations", {})]

    @contextmanager
    def running(self) -> Iterator[None]:
        stop, failures = threading.Event(), []

        def run() -> None:
            try:
                while not stop.wait(0.3):
                    self.sync()
            except Exception as error:
                failures.append(error)

        def check() -> None:
            if failures:
                raise AssertionError("The stand-in for Cluster API failed") from failures[0]

        thread = threading.Thread(target=run, name="machines", daemon=True)
        thread.start()
        waiting.alarms.append(check)
        try:
            yield
        finally:
            waiting.alarms.remove(check)
            stop.set()
            thread.join()

    def sync(self) -> None:
        """A node's devices come one turn after the node."""
        while self._without_devices:
            self._advertise(*self._without_devices.popitem())
        for deployment in self.kube.list(self.path(DEPLOYMENT)):
            name, spec = f"{deployment['metadata']['name']}-r1", deployment["spec"]
            if not (own := self.kube.find(self.path(SET, name))):
                # The real one copies the annotations too.
                annotations = deployment["metadata"]["annotations"] | {REVISION: "1"}
                self.create(SET, name, {"annotations": annotations} | _owned_by(deployment), spec=spec)
            elif own["spec"]["replicas"] != spec["replicas"]:
                self.kube.patch(self.path(SET, name), {"spec": {"replicas": spec["replicas"]}})
        owners = [*self.kube.list(self.path(SET)), *self.kube.list(self.path(POOL))]
        machines = self.kube.list(self.path(MACHINE))
        for owner in owners:
            uid = owner["metadata"]["uid"]
            self._reconcile(owner, [each for each in machines if each["metadata"]["ownerReferences"][0]["uid"] == uid])

    def _reconcile(self, owner: Json, own: list[Json]) -> None:
        spec, group = owner["spec"], owner["spec"]["template"]["metadata"]["labels"]["group"]
        ids = spec.get("providerIDList", [])
        if group in self.bare:
            fresh = [self._boot(group, f"{group}-{next(_serials)}") for _ in range(spec["replicas"] - len(ids))]
        else:
            own.sort(key=_order_of_deletion)
            surplus = max(len(own) - spec["replicas"], 0)
            for machine in own[:surplus] + [each for each in own[surplus:] if "deletionTimestamp" in each["metadata"]]:
                self._end(machine)
            ids = [each["spec"].get("providerID") for each in own[surplus:]]
            fresh = [self._launch(owner, group) for _ in range(spec["replicas"] - len(own))]
        if owner["kind"] == POOL and (listed := [*filter(None, ids + fresh)]) != spec.get("providerIDList", []):
            self.kube.patch(self.path(POOL, owner["metadata"]["name"]), {"spec": {"providerIDList": listed}})

    def _launch(self, owner: Json, group: str) -> str | None:
        name, spec = f"{group}-{next(_serials):04}", {"clusterName": owner["spec"]["clusterName"]}
        if group in self.failing:
            failure = {"failureReason": "InsufficientResources", "failureMessage": "there is no host left"}
            old = self.version == "v1beta1"
            status = failure | {"phase": "Failed"} if old else {"deprecated": {"v1beta1": failure}}
        elif group in self.stalled:
            status = {"phase": "Provisioning"}
        else:
            spec["providerID"], status = f"rig://rack/{name}", {"phase": "Running", "nodeRef": {"name": name}}
        metadata = {"labels": {"group": group}, "finalizers": [f"machine.{GROUP}/rig"]} | _owned_by(owner)
        if "providerID" in spec:
            self._boot(group, name)
        self.create(MACHINE, name, metadata, spec=spec, status=status)
        return spec.get("providerID")

    def _boot(self, group: str, name: str) -> str:
        instance = {"InstanceId": name, "InstanceType": self._types[group], "Placement": {"AvailabilityZone": "a"}}
        node = objects.node(name, instance, SIZES[self._types[group]], {})
        node["spec"]["providerID"] = f"rig://rack/{name}"
        self.kube.create("/api/v1/nodes", node)
        self._without_devices[name] = group
        return node["spec"]["providerID"]

    def _advertise(self, name: str, group: str) -> None:
        devices = {resource: str(count) for resource, count in SIZES[self._types[group]].devices.items()}
        with ignoring_races():
            if group in self.dra:
                self.kube.create(SLICES, objects.gpu_slice(name, GPUS[self._types[group].partition(".")[0]], 1))
            elif devices:
                self.kube.patch(
                    f"/api/v1/nodes/{name}/status", {"status": {"capacity": devices, "allocatable": devices}}
                )

    def _end(self, machine: Json) -> None:
        name = machine["metadata"]["name"]
        self.kube.delete(self.path(MACHINE, name))
        if not self.hold_deletions:
            self.kube.delete(f"{SLICES}/{name}")
            self.kube.delete(f"/api/v1/nodes/{name}")
            self.kube.patch(self.path(MACHINE, name), {"metadata": {"finalizers": None}})


def _order_of_deletion(machine: Json) -> tuple[bool, bool, str]:
    metadata = machine["metadata"]
    return "deletionTimestamp" not in metadata, MARK not in metadata.get("annotations", {}), metadata["name"]


def _owned_by(owner: Json) -> Json:
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True}
    return {"ownerReferences": [reference | {key: owner["metadata"][key] for key in ("name", "uid")}]}
