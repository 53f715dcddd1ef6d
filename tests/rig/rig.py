"""What a live test holds: a cluster and a cloud of its own to arrange, and trimtab to run against them."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from tests.rig import objects, rbac, tools, waiting
from tests.rig.aws import DISCOVERY_TAG
from tests.rig.kube import Json
from tests.rig.kubelet import Kubelet
from tests.rig.ports import LOOPBACK, free_port
from tests.rig.processes import Child
from tests.rig.servers import Servers

DISCOVERY_FLAG = f"--node-group-auto-discovery=asg:tag={DISCOVERY_TAG}"

# Controllers remember objects by namespace and name, so no two tests share a namespace.
_numbers = itertools.count(1)


class Trimtab(Child):
    def __init__(self, command: Sequence[str | Path], log_file: Path, env: Mapping[str, str], url: str) -> None:
        super().__init__(command, log_file, env)
        self.url = url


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

    def __enter__(self) -> Self:
        self.kube.create("/api/v1/namespaces", {"metadata": {"name": self.namespace}})
        self.kubelet.start()
        waiting.alarms.append(self.check)
        return self

    def __exit__(self, *_: object) -> None:
        waiting.alarms.remove(self.check)
        for trimtab in self.started:
            trimtab.kill()
        self.kubelet.stop()
        self.check()

    def check(self) -> None:
        """Fail if a server or the kubelet has."""
        self._servers.check()
        self.kubelet.check()

    def token(self, seconds: int = 7 * 24 * 3600) -> str:
        """A new token of Cluster Autoscaler's account. The API server allows no less than 600 seconds."""
        return rbac.request_token(self.kube, seconds)

    def trimtab(
        self,
        *flags: str,
        env: Mapping[str, str | Path | None] | None = None,
        executable: str | Path | None = None,
        command: str | None = "run",
    ) -> Trimtab:
        """Start the controller under Cluster Autoscaler's permissions. A `--name=value` replaces our own."""
        defaults = (f"--kubeconfig={self.kubeconfig}", f"--address={LOOPBACK}:{free_port()}", DISCOVERY_FLAG)
        # Left out rather than overridden, because a repeated discovery flag adds to the first.
        given = {flag.partition("=")[0] for flag in flags}
        arguments = [*(flag for flag in defaults if flag.partition("=")[0] not in given), *flags]
        addresses = [flag for flag in arguments if flag.startswith("--address=")]
        trimtab = Trimtab(
            [executable or tools.TRIMTAB, *([command] if command else []), *arguments],
            self._directory / f"trimtab-{len(self.started) + 1}.log",
            self.aws.environment(**env or {}),
            url=f"http://{LOOPBACK}:{addresses[-1].rpartition(':')[2]}",
        )
        self.started.append(trimtab)
        return trimtab

    def deploy(
        self, name: str, replicas: int = 1, requests: Mapping[str, str | int] | None = None, **pod_spec: Any
    ) -> Json:
        """Create a Deployment of pods labelled app=`name`. `pod_spec` takes the API's field names."""
        return self.kube.create(self._deployments, objects.deployment(name, replicas, requests or {}, **pod_spec))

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

    @property
    def _deployments(self) -> str:
        return f"/apis/apps/v1/namespaces/{self.namespace}/deployments"
