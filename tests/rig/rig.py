"""What a live test holds: a cluster and a cloud of its own to arrange, and trimtab to run against them."""

import itertools
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import httpx2

from tests.rig import objects, rbac, tools, waiting
from tests.rig.aws import DISCOVERY_TAG
from tests.rig.kube import Json
from tests.rig.kubelet import Kubelet, node_name
from tests.rig.ports import LOOPBACK, free_port
from tests.rig.processes import Child
from tests.rig.relay import Relay
from tests.rig.servers import Servers

DISCOVERY_FLAG = f"--node-group-auto-discovery=asg:tag={DISCOVERY_TAG}"
EAGER_SCALE_DOWN = (
    "--scale-down-unneeded-time=0s",
    "--scale-down-unready-time=0s",
    "--scale-down-delay-after-add=0s",
    "--node-delete-delay-after-taint=200ms",
    "--unremovable-node-recheck-timeout=0s",
)
HURRIED = ("--scan-interval=150ms", "--kube-client-qps=500", "--kube-client-burst=500")
LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/cluster-autoscaler"
STATUS = "/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status"
REMOVAL_TAINT = "ToBeDeletedByClusterAutoscaler"
NO_DRA = "turned off, because the API server does not serve resource.k8s.io/v1"

# Controllers remember objects by namespace and name, so no two tests share a namespace.
_numbers = itertools.count(1)
# Shared, because making a client costs more than the request that a wait repeats.
_http = httpx2.Client(trust_env=False, timeout=30)


class Trimtab(Child):
    def __init__(self, command: Sequence[str | Path], log_file: Path, env: Mapping[str, str], url: str) -> None:
        super().__init__(command, log_file, env)
        self.url = url

    def get(self, path: str) -> httpx2.Response | None:
        """None until it listens."""
        self.check()
        try:
            return _http.get(self.url + path)
        except httpx2.ConnectError:
            return None

    def metric(self, series: str) -> float:
        """`series` is spelled as on the page, labels included. One that is absent counts as 0."""
        page = self.get("/metrics")
        samples = (line.rpartition(" ") for line in (page.text.splitlines() if page else ()))
        return next((float(value) for name, _, value in samples if name == series), 0)

    def health(self) -> int | None:
        return page.status_code if (page := self.get("/health-check")) else None

    def wait_loops(self, count: int = 4) -> None:
        """Let it decide a few more times. What it has not done by then, it has chosen not to do."""
        goal = self.metric("trimtab_loop_seconds_count") + count
        waiting.wait_for(lambda: self.metric("trimtab_loop_seconds_count") >= goal, f"{count} more loops")

    def logged(self, **fields: str) -> list[dict[str, str]]:
        """The log lines that have these fields."""
        whole_lines = self.log().split("\n")[:-1]
        entries = (dict(word.partition("=")[::2] for word in shlex.split(line)) for line in whole_lines)
        return [entry for entry in entries if fields.items() <= entry.items()]

    def complaints(self) -> list[dict[str, str]]:
        """Warnings and errors, but for the one that every run on an old server earns."""
        expected = [] if tools.SERVES_DRA else self.logged(what="resource claims", detail=NO_DRA)
        return [each for each in self.logged() if each.get("level") not in ("info", "debug") and each not in expected]


class Rig:
    """A context manager. Leaving it ends the kubelet and each trimtab; `Servers.reset` does the rest."""

    def __init__(self, servers: Servers, directory: Path) -> None:
        self._servers = servers
        self._directory = directory
        self.control_plane = servers.control_plane
        self.kube = self.control_plane.kube
        self.aws = servers.aws
        self.kubelet = Kubelet(self.control_plane, self.aws)
        self.namespace = f"test-{next(_numbers)}"
        self.admin_kubeconfig = self.control_plane.admin_kubeconfig
        self.kubeconfig = self.control_plane.write_kubeconfig(directory / "autoscaler.kubeconfig", self.token())
        self.started: list[Trimtab] = []
        self._relays = ExitStack()

    def __enter__(self) -> Self:
        self.kube.create("/api/v1/namespaces", {"metadata": {"name": self.namespace}})
        self.kubelet.start()
        waiting.alarms.append(self.check)
        return self

    def __exit__(self, *_: object) -> None:
        waiting.alarms.remove(self.check)
        for trimtab in self.started:
            trimtab.kill()
        self._relays.close()
        self.kubelet.stop()
        self.check()

    def check(self) -> None:
        """Fail if a server or the kubelet has."""
        self._servers.check()
        self.kubelet.check()

    def token(self, seconds: int = 7 * 24 * 3600) -> str:
        """A new token of Cluster Autoscaler's account. The API server allows no less than 600 seconds."""
        return rbac.request_token(self.kube, seconds)

    def relay(self, url: str) -> Relay:
        return self._relays.enter_context(Relay(url))

    def relay_cluster(self, token: Path | None = None) -> Relay:
        """From now on, trimtab's kubeconfig leads through this."""
        relay = self.relay(self.control_plane.url)
        self.control_plane.write_kubeconfig(self.kubeconfig, token or self.token(), via=relay.url)
        return relay

    def trimtab(
        self,
        *flags: str,
        env: Mapping[str, str | Path | None] | None = None,
        executable: str | Path | None = None,
        command: str | None = "run",
    ) -> Trimtab:
        """Start the controller under Cluster Autoscaler's permissions. A `--name=value` replaces our own."""
        arguments = self._arguments(flags)
        addresses = [flag for flag in arguments if flag.startswith("--address=")]
        trimtab = Trimtab(
            [executable or tools.TRIMTAB, *([command] if command else []), *arguments],
            self._directory / f"trimtab-{len(self.started) + 1}.log",
            self.aws.environment(**env or {}),
            url=f"http://{LOOPBACK}:{addresses[-1].rpartition(':')[2]}",
        )
        self.started.append(trimtab)
        return trimtab

    def command(
        self,
        name: str,
        *flags: str,
        env: Mapping[str, str | Path | None] | None = None,
    ) -> subprocess.CompletedProcess[str]:
        """Run a command to its end, with the flags and permissions that `trimtab` gives."""
        command = [tools.TRIMTAB, name, *self._arguments(flags)]
        return subprocess.run(
            command, env=self.aws.environment(**env or {}), capture_output=True, text=True, timeout=60, check=False
        )

    def _arguments(self, flags: Sequence[str]) -> list[str]:
        defaults = [f"--kubeconfig={self.kubeconfig}", f"--address={LOOPBACK}:{free_port()}", *HURRIED]
        given = {flag.partition("=")[0] for flag in flags}
        if "--nodes" not in given:
            defaults.append(DISCOVERY_FLAG)
        # Left out rather than overridden, because a repeated discovery flag adds to the first.
        return [*(flag for flag in defaults if flag.partition("=")[0] not in given), *flags]

    def deploy(
        self, name: str, replicas: int = 1, requests: Mapping[str, str | int] | None = None, **pod_spec: Any
    ) -> Json:
        """Create a Deployment of pods labelled app=`name`. `pod_spec` takes the API's field names."""
        return self.kube.create(self._deployments, objects.deployment(name, replicas, requests or {}, **pod_spec))

    def deploy_on(self, name: str, instances: Sequence[str], requests: Mapping[str, str | int]) -> None:
        """A Deployment with one pod on each instance. Hold the boot, or the scheduler binds them first."""
        assert not self.nodes()
        self.deploy(name, len(instances), requests)
        waiting.wait_for(lambda: len(self.pods(name)) == len(instances), f"the pods of {name}")
        for pod, instance in zip(self.pods(name), instances, strict=True):
            binding = {"metadata": {"name": pod["metadata"]["name"]}, "target": {"name": node_name(instance)}}
            self.kube.create(f"/api/v1/namespaces/{self.namespace}/bindings", binding)

    def scale(self, name: str, replicas: int) -> None:
        self.kube.patch(f"{self._deployments}/{name}", {"spec": {"replicas": replicas}})

    def pods(self, app: str | None = None) -> list[Json]:
        path = f"/api/v1/namespaces/{self.namespace}/pods"
        return self.kube.list(path, labelSelector=f"app={app}" if app else "")

    def running(self, app: str | None = None) -> list[Json]:
        """The pods that run and are not being deleted."""
        return [
            pod
            for pod in self.pods(app)
            if pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]
        ]

    def nodes(self) -> list[Json]:
        return self.kube.list("/api/v1/nodes")

    def marks(self) -> dict[str, str]:
        """By node, what keeps pods off it, if anything does."""
        found = {}
        for node in self.nodes():
            tainted = any(taint["key"] == REMOVAL_TAINT for taint in node["spec"].get("taints", ()))
            if words := ["tainted"] * tainted + ["cordoned"] * node["spec"].get("unschedulable", False):
                found[node["metadata"]["name"]] = " and ".join(words)
        return found

    def wait_running(self, count: int, app: str | None = None) -> list[Json]:
        return waiting.wait_for(lambda: len(pods := self.running(app)) == count and pods, f"{count} pods to run")

    def wait_nodes(self, count: int) -> list[str]:
        waiting.wait_for(lambda: len(self.nodes()) == count, f"{count} nodes")
        return [node["metadata"]["name"] for node in self.nodes()]

    @property
    def _deployments(self) -> str:
        return f"/apis/apps/v1/namespaces/{self.namespace}/deployments"
