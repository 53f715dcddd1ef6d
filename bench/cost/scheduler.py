"""A real scheduler with pending pods, to which nodes are given one at a time."""

import base64
import json
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import httpx2
import yaml

from bench.cost.baselines import fits, less
from bench.cost.bursts import NAMESPACE, Burst, Offer, Size
from tests.rig.control_plane import SCHEDULER, ControlPlane
from tests.rig.kube import Json
from tests.rig.waiting import wait_for

PODS, NODES = f"/api/v1/namespaces/{NAMESPACE}/pods", "/api/v1/nodes"
_RBAC = "/apis/rbac.authorization.k8s.io/v1"
_PATIENCE = 60
_FULL = Offer("full", 0, Size(1, 1, 0, 1))
"""A cluster has some node. With none, the scheduler retries pods by the clock and not when a node comes."""


class Scheduler(ControlPlane):
    def __init__(self, directory: Path) -> None:
        # The watch cache drops a watcher that falls behind, which then misses the rest of a mass deletion.
        flags = ["--watch-cache=false", "--enable-priority-and-fairness=false"]
        super().__init__(directory, components=(SCHEDULER,), api_server_flags=flags)
        self.pending: Burst = {}
        self.bound: dict[str, str] = {}
        self._rooms: dict[str, Size] = {}
        self._news = threading.Condition()
        self._etcd = httpx2.Client(base_url=self.etcd_url, trust_env=False, timeout=30)

    def close(self) -> None:
        super().close()
        self._etcd.close()

    def __enter__(self) -> Self:
        super().__enter__()
        name = {"metadata": {"name": "bench"}}
        self.kube.create(f"{_RBAC}/clusterroles", name | {"rules": _rules()})
        binding = {"roleRef": {"kind": "ClusterRole", "name": "bench"}, "subjects": [{"kind": "User", "name": "bench"}]}
        self.kube.create(f"{_RBAC}/clusterrolebindings", name | binding)
        threading.Thread(target=self._follow_bindings, daemon=True).start()
        return self

    def begin(self, pods: Burst, *, explained: bool = False) -> None:
        """Start afresh with these pods pending. The scheduler may not write down why a pod does not fit, which it
        would do for every pod after every node; with `explained`, it may once. It tries them just the same."""
        if explained:
            self.kube.patch(f"{_RBAC}/clusterroles/bench", {"rules": _rules("pods/status")})
        for kind in ("minions", "pods"):
            key, end = (base64.b64encode(f"/registry/{kind}{last}".encode()).decode() for last in "/0")
            self._etcd.post("/v3/kv/deleterange", json={"key": key, "range_end": end}).raise_for_status()
        self._wait(lambda: not self.bound, "the last pods to go")
        self.pending, self._rooms = dict(pods), {}
        self.add_node(_FULL)
        for name, ask in pods.items():
            resources = {"requests": ask.quantities(), "limits": ask.quantities()}
            spec = {"containers": [{"name": "main", "image": "pause", "resources": resources}]}
            self.kube.create(PODS, {"metadata": {"name": name}, "spec": spec})
        if explained:
            wait_for(lambda: all(each["status"].get("conditions") for each in self.kube.get(PODS)["items"]), "verdicts")
            self.kube.patch(f"{_RBAC}/clusterroles/bench", {"rules": _rules()})

    def add_node(self, offer: Offer, name: str = "", labels: Json | None = None, taints: Sequence[Json] = ()) -> str:
        name = name or f"n{len(self._rooms)}"
        offered = offer.size.quantities() | {"pods": str(offer.size.pods)}
        status = {"capacity": offered, "allocatable": offered, "conditions": [{"type": "Ready", "status": "True"}]}
        self._rooms[name] = offer.size
        metadata = {"name": name, "labels": {**(labels or {}), "kubernetes.io/hostname": name}}
        self.kube.create(
            NODES, {"metadata": metadata, "spec": {"providerID": name, "taints": taints}, "status": status}
        )
        return name

    def await_filling(self, node: str) -> None:
        self._wait(lambda: not any(fits(ask, self._rooms[node]) for ask in self.pending.values()), f"{node} to fill")

    def _wait(self, done: Callable[[], bool], what: str) -> None:
        with self._news:
            if not self._news.wait_for(done, _PATIENCE):
                raise TimeoutError(f"waited {_PATIENCE} s for {what}")

    def _follow_bindings(self) -> None:
        query = {"watch": "true", "fieldSelector": "spec.nodeName!="}
        while self.serving.is_set():
            with suppress(httpx2.TransportError), self.kube.http.stream("GET", PODS, params=query) as response:
                for event in map(json.loads, response.iter_lines()):
                    query["resourceVersion"] = event["object"]["metadata"]["resourceVersion"]
                    self._note(event["type"], event["object"]["metadata"]["name"], event["object"]["spec"]["nodeName"])

    def _note(self, change: str, pod: str, node: str) -> None:
        with self._news:
            if change == "ADDED":
                self.bound[pod], self._rooms[node] = node, less(self._rooms[node], self.pending.pop(pod))
            elif change == "DELETED":
                del self.bound[pod]
            self._news.notify_all()

    def _for_scheduler(self) -> list[str]:
        flags, path = super()._for_scheduler(), self._directory / "kube-scheduler.yaml"
        config, kubeconfig = yaml.safe_load(path.read_text()), yaml.safe_load(self.admin_kubeconfig.read_text())
        kubeconfig["users"][0]["user"]["as"] = "bench"
        (limited := self._directory / "scheduler.kubeconfig").write_text(yaml.safe_dump(kubeconfig))
        config["clientConnection"] = {"kubeconfig": str(limited), "qps": 5000, "burst": 5000}
        path.write_text(yaml.safe_dump(config))
        return flags


def _rules(*more: str) -> list[Json]:
    """Events are left out: they would double the API server's work."""
    return [
        {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]},
        {"apiGroups": [""], "resources": ["pods/binding", *more], "verbs": ["create", "patch"]},
    ]
