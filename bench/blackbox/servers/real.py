"""The real etcd and kube-apiserver.

Objects and their changes go straight into etcd, which is many times faster than through the API and needs no kubelet.
The API server reads them from there as it would the writes of another API server.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import httpx2
import msgspec

from bench.blackbox.objects.item import Change, Item, Json
from tests.rig import rbac
from tests.rig.control_plane import API_SERVER, ETCD, ControlPlane
from tests.rig.ports import NO_TLS
from tests.rig.waiting import wait_for

_WRITES_PER_REQUEST = 64
_FOLDERS = {"nodes": "minions"}


class Real:
    flags: Sequence[str] = ()

    def __init__(self, directory: Path, control_plane: ControlPlane, etcd: httpx2.Client) -> None:
        self._etcd = etcd
        self.kube = control_plane.kube
        self.kubeconfig = directory / "autoscaler.kubeconfig"

    def apply(self, changes: Sequence[Change]) -> float:
        requests = list(_requests(changes))
        began = time.monotonic()
        for request in requests:
            self.send(request)
        return began

    def apply_unseen(self, change: Change) -> None:
        """A value that it cannot decode has the API server drop its cache of pods, and all who watch it."""
        key = b"/registry/pods/default/unreadable"
        self.send(_transaction([{"request_put": {"key": key, "value": b"?"}}]))
        self.send(_transaction([{"request_delete_range": {"key": key}}, _operation(change)]))

    def send(self, request: bytes) -> None:
        self._etcd.post("/v3/kv/txn", content=request).raise_for_status()


@contextmanager
def real(directory: Path, items: Iterable[Item]) -> Iterator[Real]:
    control_plane = ControlPlane(directory, components=())
    try:
        with httpx2.Client(base_url=control_plane.etcd_url, trust_env=False, timeout=120, verify=NO_TLS) as etcd:
            cluster = Real(directory, control_plane, etcd)
            control_plane.start(ETCD)
            for request in _requests(map(Change, items)):
                cluster.send(request)
            control_plane.start(API_SERVER)
            _await_cache(control_plane)
            rbac.create_account(control_plane.kube)
            control_plane.write_kubeconfig(cluster.kubeconfig, rbac.request_token(control_plane.kube, 24 * 3600))
            yield cluster
    finally:
        control_plane.close()


def _await_cache(control_plane: ControlPlane) -> None:
    """The API server is ready before it has read the pods, but until then it refuses to watch them."""

    def is_filled() -> bool:
        control_plane.check()
        query = {"watch": "true", "resourceVersion": "0", "timeoutSeconds": "1"}
        with control_plane.kube.http.stream("GET", "/api/v1/namespaces/default/pods", params=query) as response:
            return response.is_success

    wait_for(lambda: control_plane.kube.find(f"/api/v1/namespaces/{rbac.NAMESPACE}"), "the system namespaces")
    wait_for(is_filled, "the API server to read the pods", timeout=1200)


def _requests(changes: Iterable[Change]) -> Iterator[bytes]:
    """A transaction may write a key only once."""
    batch: dict[tuple[str, str], Json] = {}
    for change in changes:
        key = change.item.resource.plural, change.item.key
        if key in batch or len(batch) == _WRITES_PER_REQUEST:
            yield _transaction(list(batch.values()))
            batch = {}
        batch[key] = _operation(change)
    yield _transaction(list(batch.values()))


def _operation(change: Change) -> Json:
    item, plural = change.item, change.item.resource.plural
    key = f"/registry/{_FOLDERS.get(plural, plural)}/{item.key}".encode()
    if change.deleted:
        return {"request_delete_range": {"key": key}}
    return {"request_put": {"key": key, "value": item.resource.typed(item.json(0))}}


def _transaction(operations: list[Json]) -> bytes:
    return msgspec.json.encode({"success": operations})
