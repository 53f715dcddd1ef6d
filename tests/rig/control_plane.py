"""Real Kubernetes servers on loopback: etcd, the API server, the scheduler and the controllers."""

import secrets
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import httpx2
import yaml

from tests.rig import tools
from tests.rig.certificates import write_certificates
from tests.rig.environment import isolated
from tests.rig.kube import Kube
from tests.rig.kubeconfigs import write_kubeconfig
from tests.rig.ports import LOOPBACK, NO_TLS, free_port
from tests.rig.processes import Child

ETCD = "etcd"
API_SERVER = "kube-apiserver"
SCHEDULER = "kube-scheduler"
CONTROLLERS = "kube-controller-manager"

# Not node-lifecycle: nothing here sends heartbeats, so it would declare every node dead.
_CONTROLLER_NAMES = (
    "daemonset",
    "deployment",
    "disruption",
    "garbagecollector",
    "job",
    "namespace",
    "persistentvolume-binder",
    "podgc",
    "replicaset",
    "resourceclaim-controller",
    "statefulset",
)
_QPS = 500


class ControlPlane:
    """A context manager. etcd and the API server always run; `components` names the others."""

    def __init__(
        self,
        directory: Path,
        *,
        components: Sequence[str] = (SCHEDULER, CONTROLLERS),
        api_server_flags: Sequence[str] = (),
        scheduler_config: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        tools.require(tools.KUBERNETES)
        self._directory = directory
        self._components = (ETCD, API_SERVER, *components)
        self._api_server_flags = api_server_flags
        self._scheduler_config = scheduler_config
        self._env = isolated(**env or {})
        self._port = free_port()
        self.etcd_url = f"http://{LOOPBACK}:{free_port()}"
        self._admin_token = secrets.token_hex(16)
        self._running: dict[str, Child] = {}

        self.url = f"https://{LOOPBACK}:{self._port}"
        self.certificates = write_certificates(directory)
        self.admin_kubeconfig = self.write_kubeconfig(directory / "admin.kubeconfig", self._admin_token)
        self.kube = self.client(self._admin_token)
        # Clear while the API server is down on purpose, when errors from it mean nothing.
        self.serving = threading.Event()

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for name in reversed(list(self._running)):
            self.stop(name)
        self.kube.close()

    def start(self, patience: float = 120) -> None:
        """Start each component that is not running."""
        flags = {
            ETCD: self._for_etcd,
            API_SERVER: self._for_api_server,
            SCHEDULER: self._for_scheduler,
            CONTROLLERS: self._for_controllers,
        }
        for name in self._components:
            if name in self._running:
                continue
            command = [tools.binary(name), *flags[name]()]
            self._running[name] = Child(command, self._directory / f"{name}.log", self._env)
            if name == API_SERVER:
                self._running[name].wait_until(self._is_ready, patience)
                self.serving.set()

    def stop(self, name: str) -> None:
        if name == API_SERVER:
            self.serving.clear()
        # Killed, since on SIGTERM the API server waits up to a minute for its watches.
        self._running.pop(name).kill()

    def restart_api_server(self) -> None:
        """Break every connection and empty the watch cache. The address and the data stay."""
        self.stop(API_SERVER)
        self.start()

    def compact_etcd(self) -> None:
        """Drop all history. With --watch-cache=false, a watch or a page that starts in it is then refused."""
        with httpx2.Client(base_url=self.etcd_url, trust_env=False, timeout=30, verify=NO_TLS) as etcd:
            revision = etcd.post("/v3/maintenance/status", json={}).json()["header"]["revision"]
            etcd.post("/v3/kv/compaction", json={"revision": revision, "physical": True}).raise_for_status()

    def check(self) -> None:
        """Fail if a component has died."""
        for child in list(self._running.values()):
            child.check()

    def client(self, token: str) -> Kube:
        return Kube(self.url, self.certificates.authority, token)

    def write_kubeconfig(self, path: Path, token: str | Path, *, via: str = "") -> Path:
        """A `token` that is a path is a file that holds one. `via` is the URL of a relay."""
        user = {"tokenFile": str(token)} if isinstance(token, Path) else {"token": token}
        return write_kubeconfig(path, self.certificates.trusting(via or self.url), user)

    def _is_ready(self) -> bool:
        self.check()
        try:
            return self.kube.http.get("/readyz").is_success
        except httpx2.TransportError:
            return False

    def _for_etcd(self) -> list[str]:
        peer_url = f"http://{LOOPBACK}:{free_port()}"
        return [
            f"--data-dir={self._directory / 'etcd'}",
            f"--listen-client-urls={self.etcd_url}",
            f"--advertise-client-urls={self.etcd_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            "--unsafe-no-fsync",
            # The default, 2 GiB, is too little for the benchmark's largest cluster.
            f"--quota-backend-bytes={8 << 30}",
            # A lone member still sits out one election timeout before it serves.
            "--heartbeat-interval=20",
            "--election-timeout=200",
        ]

    def _for_api_server(self) -> list[str]:
        tokens = self._directory / "tokens.csv"
        tokens.touch(mode=0o600)
        tokens.write_text(f"{self._admin_token},admin,admin,system:masters\n")
        return [
            f"--etcd-servers={self.etcd_url}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={self._port}",
            f"--tls-cert-file={self.certificates.serving}",
            f"--tls-private-key-file={self.certificates.serving_key}",
            f"--client-ca-file={self.certificates.authority}",
            f"--token-auth-file={tokens}",
            "--authorization-mode=RBAC",
            f"--service-account-issuer={self.url}",
            f"--service-account-key-file={self.certificates.signing_key}",
            f"--service-account-signing-key-file={self.certificates.signing_key}",
            "--service-cluster-ip-range=10.100.0.0/24",
            # A Service's endpoint may not be on loopback.
            "--endpoint-reconciler-type=none",
            # Device plugins' DaemonSets are privileged.
            "--allow-privileged",
            # Each depends on a controller that does not run: to create accounts, to lift the not-ready taint.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            *self._api_server_flags,
        ]

    def _for_scheduler(self) -> list[str]:
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            # The least allowed. By default a pod that has failed a few times waits 10 s for its new node.
            "podInitialBackoffSeconds": 1,
            "podMaxBackoffSeconds": 1,
        }
        if self._scheduler_config:
            config |= yaml.safe_load(self._scheduler_config.read_text())
        config |= {
            "clientConnection": {"kubeconfig": str(self.admin_kubeconfig), "qps": _QPS, "burst": _QPS},
            "leaderElection": {"leaderElect": False},
        }
        path = self._directory / "kube-scheduler.yaml"
        path.write_text(yaml.safe_dump(config))
        return [f"--config={path}", "--secure-port=0"]

    def _for_controllers(self) -> list[str]:
        return [
            f"--kubeconfig={self.admin_kubeconfig}",
            f"--controllers={','.join(_CONTROLLER_NAMES)}",
            f"--kube-api-qps={_QPS}",
            f"--kube-api-burst={_QPS}",
            "--leader-elect=false",
            "--secure-port=0",
        ]
