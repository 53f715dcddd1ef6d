"""The real etcd and kube-apiserver.

Objects and their changes go straight into etcd, which is many times faster than through the API and needs no kubelet.
The API server reads them from there as it would the writes of another API server.
"""

import itertools
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from bench.blackbox.objects.item import Change, Item
from bench.blackbox.objects.pods import Pod
from bench.blackbox.servers import etcd, protobuf
from tests.rig import rbac
from tests.rig.control_plane import API_SERVER, ControlPlane
from tests.rig.waiting import wait_for

_SEEDS_PER_TRANSACTION = 64
_PATIENCE = 900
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
        self._send([etcd.write(key, b"?"), etcd.write(key, None), _write(change)])
        self._control_plane.compact_etcd()

    def _send(self, writes: Iterable[bytes]) -> float:
        """Each on its own, since events that shared a version would be lost to a watch that resumed among them."""
        encoded, began = list(writes), time.monotonic()
        for each in encoded:
            self._commit(each)
        return began


@contextmanager
def real(directory: Path, items: Iterable[Item]) -> Iterator[Real]:
    # Go's collector would let the API server grow to twice what it holds, which in a relist is two copies of each pod.
    limit = {"GOMEMLIMIT": str(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 55 // 100)}
    with closing(ControlPlane(directory, components=(), env=limit)) as control_plane:
        control_plane.start()
        with etcd.connected(control_plane.etcd_url) as commit:
            _seed(items, control_plane, commit)
            control_plane.start(patience=_PATIENCE)
            _await_cache(control_plane)
            yield Real(directory, control_plane, commit)


def _seed(items: Iterable[Item], control_plane: ControlPlane, commit: Callable[[bytes], object]) -> None:
    """It leaves the API server stopped, since that reads a full etcd faster than it follows the filling of one."""
    items = list(items)
    examples = {pod.workload: pod for pod in items if isinstance(pod, Pod)}
    templates = {workload: protobuf.convert(pod, control_plane.kube, commit) for workload, pod in examples.items()}
    control_plane.stop(API_SERVER)
    writes = (
        etcd.write(_key(item), templates[item.workload] % item.strings())
        if isinstance(item, Pod)
        else _write(Change(item))
        for item in items
    )
    while transaction := b"".join(itertools.islice(writes, _SEEDS_PER_TRANSACTION)):
        commit(transaction)


def _await_cache(control_plane: ControlPlane) -> None:
    """The API server is ready before it has read the pods, but until then it refuses to watch them."""

    def is_filled() -> bool:
        control_plane.check()
        query = {"watch": "true", "resourceVersion": "0", "timeoutSeconds": "1"}
        with control_plane.kube.http.stream("GET", "/api/v1/namespaces/default/pods", params=query) as response:
            return response.is_success

    wait_for(lambda: control_plane.kube.find(f"/api/v1/namespaces/{rbac.NAMESPACE}"), "the system namespaces")
    wait_for(is_filled, "the API server to read the pods", timeout=_PATIENCE)


def _write(change: Change) -> bytes:
    item = change.item
    return etcd.write(_key(item), None if change.deleted else item.resource.typed(item.json(0)))


def _key(item: Item) -> str:
    plural = item.resource.plural
    return f"/registry/{_FOLDERS.get(plural, plural)}/{item.key}"
