"""Workloads: what their pods ask for, and the controllers and budgets that stand behind them."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from bench.blackbox.objects.item import Plain, Resource, digest, metadata, owned_by
from bench.blackbox.objects.managed_fields import managed
from bench.blackbox.objects.nodes import REGISTRY, RESERVED
from tests.rig.kube import Json

BUDGETS = Resource("PodDisruptionBudget", "policy/v1", "poddisruptionbudgets")

_SETTINGS = ("LOG_LEVEL", "REGION", "DATABASE_HOST", "CACHE_URL", "QUEUE_NAME", "OTEL_SERVICE_NAME", "FEATURE_FLAGS")
_FROM_THE_POD = {"POD_NAME": "metadata.name", "POD_IP": "status.podIP"}


class Style(Enum):
    PLAIN = auto()
    APART = auto()
    """No two on a node."""
    SPREAD = auto()
    """Evenly over the zones."""
    STATEFUL = auto()
    """Each pod has a disk."""
    DAEMON = auto()
    MARKER = auto()
    """Runs only in the reserved group."""


@dataclass(frozen=True, eq=False)
class Workload:
    name: str
    namespace: str
    style: Style
    replicas: int
    millicores: int
    memory_mib: int
    sidecar: bool = False
    budget: bool = False

    @property
    def revision(self) -> str:
        return digest(self.name)[:10]

    @property
    def kind(self) -> str:
        return {Style.DAEMON: "DaemonSet", Style.STATEFUL: "StatefulSet"}.get(self.style, "ReplicaSet")

    @property
    def owner(self) -> str:
        return f"{self.name}-{self.revision}" if self.kind == "ReplicaSet" else self.name

    @property
    def selector(self) -> Json:
        return {"matchLabels": {"app.kubernetes.io/name": self.name}}

    def objects(self) -> Iterator[Plain]:
        yield self._controller()
        if self.budget:
            spec = {"selector": self.selector, "maxUnavailable": 1}
            counts = dict.fromkeys(("currentHealthy", "expectedPods"), self.replicas)
            status = {"observedGeneration": 1, "disruptionsAllowed": 1, "desiredHealthy": self.replicas - 1} | counts
            body = {"metadata": metadata(self.name, self.namespace, generation=1), "spec": spec, "status": status}
            yield Plain(BUDGETS, managed(body, "helm", "kube-controller-manager"))

    def _controller(self) -> Plain:
        template = self.pod_template()
        about = metadata(self.owner, self.namespace, generation=1, labels=template["metadata"]["labels"])
        spec: Json = {"selector": self.selector, "template": template}
        if self.style is Style.DAEMON:
            status = dict.fromkeys(("currentNumberScheduled", "desiredNumberScheduled", "numberReady"), self.replicas)
        else:
            spec["replicas"] = self.replicas
            status = dict.fromkeys(("replicas", "readyReplicas", "availableReplicas"), self.replicas)
        if self.kind == "ReplicaSet":
            about["ownerReferences"] = owned_by("Deployment", self.name)
        body = managed({"metadata": about, "spec": spec, "status": status}, "kube-controller-manager")
        return Plain(Resource(self.kind, "apps/v1", f"{self.kind.lower()}s"), body)

    def pod_template(self) -> Json:
        labels = self.selector["matchLabels"] | {
            "app.kubernetes.io/part-of": self.namespace,
            "app.kubernetes.io/version": "1.4.2",
            "pod-template-hash": self.revision,
        }
        annotations = {
            "checksum/config": digest(self.owner),
            "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes": "scratch",
            "prometheus.io/port": "8080",
            "prometheus.io/scrape": "true",
        }
        # The sidecar's share comes out of the workload's, so that `millicores` is the whole pod's.
        containers = [self._main(self.millicores - 10 * self.sidecar), *[_container("proxy", 10, 64)] * self.sidecar]
        spec = {
            "volumes": [
                {"name": "config", "configMap": {"name": self.name, "defaultMode": 420}},
                {"name": "scratch", "emptyDir": {}},
            ],
            "containers": containers,
            "restartPolicy": "Always",
            "terminationGracePeriodSeconds": 30,
            "dnsPolicy": "ClusterFirst",
            "serviceAccountName": self.name,
            "serviceAccount": self.name,
            "securityContext": {"runAsNonRoot": True},
            "schedulerName": "default-scheduler",
        }
        return {"metadata": {"labels": labels, "annotations": annotations}, "spec": spec | self._placement()}

    def _main(self, millicores: int) -> Json:
        settings: list[Json] = [{"name": name, "value": f"{self.name}.{name.lower()}"} for name in _SETTINGS]
        settings += [
            {"name": name, "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": path}}}
            for name, path in _FROM_THE_POD.items()
        ]
        probe = {"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3}
        return _container(self.name, millicores, self.memory_mib) | {
            "ports": [{"name": "http", "containerPort": 8080, "protocol": "TCP"}],
            "env": settings,
            "volumeMounts": [
                {"name": "config", "readOnly": True, "mountPath": "/etc/config"},
                {"name": "scratch", "mountPath": "/tmp"},
            ],
            "livenessProbe": {"httpGet": {"path": "/healthz", "port": "http", "scheme": "HTTP"}} | probe,
            "readinessProbe": {"httpGet": {"path": "/ready", "port": "http", "scheme": "HTTP"}} | probe,
        }

    def _placement(self) -> Json:
        match self.style:
            case Style.APART:
                term = {"labelSelector": self.selector, "topologyKey": "kubernetes.io/hostname"}
                return {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}
            case Style.SPREAD:
                rule = {"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone", "labelSelector": self.selector}
                return {"topologySpreadConstraints": [rule | {"whenUnsatisfiable": "DoNotSchedule"}]}
            case Style.DAEMON:
                return {"tolerations": [{"operator": "Exists"}]}
            case Style.MARKER:
                return {"nodeSelector": {RESERVED: "true"}, "tolerations": [{"key": RESERVED, "operator": "Exists"}]}
        return {}


def _container(name: str, millicores: int, memory_mib: int) -> Json:
    memory = {"memory": f"{memory_mib}Mi"}
    cpu = f"{millicores}m" if millicores % 1000 else str(millicores // 1000)
    return {
        "name": name,
        "image": f"{REGISTRY}/{name}:1.4.2",
        "resources": {"limits": memory, "requests": {"cpu": cpu} | memory},
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
        "imagePullPolicy": "IfNotPresent",
    }
