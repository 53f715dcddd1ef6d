"""The real etcd and kube-apiserver.

Objects and their changes go straight into etcd, which is many times faster than through the API and needs no kubelet.
The API server reads them from there as it would the writes of another API server.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from bench.blackbox.objects.item import Change, Item
from bench.blackbox.servers.etcd import Write, connected, transactions
from tests.rig import rbac
from tests.rig.control_plane import API_SERVER, ETCD, ControlPlane
from tests.rig.waiting import wait_for

_FOLDERS = {"nodes": "minions"}


class Real:
    flags: Sequence[str] = ()

    def __init__(self, directory: Path, control_plane: ControlPlane, commit: Callable[[bytes], object]) -> None:
        self._control_plane, self._commit = control_plane, commit
        self.kube = control_plane.kube
        rbac.create_account(self.kube)
        token = rbac.request_token(self.kube, 24 * 3600)
        self.kubeconfig = control_plane.write_kubeconfig(directory / "autoscaler.kubeconfig", token)

    def apply(self, changes: Sequence[Change]) -> float:
        return self._send(map(_write, changes))

    def apply_unseen(self, change: Change) -> None:
        """A value that it cannot decode stalls the API server's watch on etcd, and the compaction overtakes that watch.
        It then drops its cache of pods, as after an outage, while Leases are served as ever."""
        key = "/registry/pods/default/unreadable"
        self._send([(key, b"?"), (key, None), _write(change)])
        self._control_plane.compact_etcd()

    def _send(self, writes: Iterable[Write]) -> float:
        encoded, began = list(transactions(writes)), time.monotonic()
        for each in encoded:
            self._commit(each)
        return began


@contextmanager
def real(directory: Path, items: Iterable[Item]) -> Iterator[Real]:
    # Go's collector would let the API server grow to twice what it holds, which in a relist is two copies of each pod.
    limit = {"GOMEMLIMIT": str(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 55 // 100)}
    with closing(ControlPlane(directory, components=(), env=limit)) as control_plane:
        control_plane.start(ETCD)
        with connected(control_plane.etcd_url) as commit:
            for each in transactions(_write(Change(item)) for item in items):
                commit(each)
            control_plane.start(API_SERVER)
            _await_cache(control_plane)
            yield Real(directory, control_plane, commit)


def _await_cache(control_plane: ControlPlane) -> None:
    """The API server is ready before it has read the pods, but until then it refuses to watch them."""

    def is_filled() -> bool:
        control_plane.check()
        query = {"watch": "true", "resourceVersion": "0", "timeoutSeconds": "1"}
        with control_plane.kube.http.stream("GET", "/api/v1/namespaces/default/pods", params=query) as response:
            return response.is_success

    wait_for(lambda: control_plane.kube.find(f"/api/v1/namespaces/{rbac.NAMESPACE}"), "the system namespaces")
    wait_for(is_filled, "the API server to read the pods", timeout=1200)


def _write(change: Change) -> Write:
    item, plural = change.item, change.item.resource.plural
    value = None if change.deleted else item.resource.typed(item.json(0))
    return f"/registry/{_FOLDERS.get(plural, plural)}/{item.key}", value
