"""Writes to the cluster, and the fresh reads that come before them.

Cluster Autoscaler's role allows no `patch`, so an edit reads the raw object and sends it back whole, with its
resourceVersion as the precondition.
"""

import copy
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from trimtab.kube import nodes, status, stored
from trimtab.kube.api import Api, Conflict
from trimtab.kube.kinds import BUDGET, NODE, POD, Resource
from trimtab.model.commands import Reading
from trimtab.model.errors import NotFound
from trimtab.model.memory import Booking, Memory
from trimtab.model.node import Node
from trimtab.model.objects import Budget, Object
from trimtab.model.plan import Plan
from trimtab.model.pod import Pod

STATUS_NAME = "cluster-autoscaler-status"
_EDIT_ATTEMPTS = 5
K = TypeVar("K", bound=Object)


def list_objects(
    api: Api, resource: Resource, namespace: str = "", params: dict[str, str] | None = None
) -> list[Object]:
    pages = api.pages(resource.path(namespace), params)
    return [resource.read(raw)[0] for page in pages for raw in page.items or ()]


class KubeCluster:
    def __init__(self, api: Api, namespace: str) -> None:
        self._api = api
        self._config_maps = f"/api/v1/namespaces/{namespace}/configmaps"

    def mark_node(self, node: str, uid: str, cordon: bool, at: float) -> None:
        self._edit_node(node, uid, lambda raw: nodes.mark(raw, cordon, at))

    def release_node(self, node: str, uid: str) -> None:
        self._edit_node(node, uid, nodes.release)

    def read_node(self, node: str) -> Reading:
        found, _, _ = NODE.read(self._api.get(f"{NODE.path()}/{node}"))
        assert isinstance(found, Node)
        pods = self._list(POD, Pod, "", {"fieldSelector": f"spec.nodeName={node}"})
        namespaces = sorted({pod.namespace for pod in pods})
        return Reading(found, pods, [b for namespace in namespaces for b in self._list(BUDGET, Budget, namespace, {})])

    def evict(self, pod: str, uid: str, grace: int) -> None:
        namespace, _, name = pod.partition("/")
        path = f"{POD.path(namespace)}/{name}"
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": name, "namespace": namespace},
            "deleteOptions": {"gracePeriodSeconds": grace, "preconditions": {"uid": uid}},
        }
        with suppress(NotFound):
            try:
                self._api.write("POST", f"{path}/eviction", eviction)
            except Conflict:
                # Either another pod has the name now, or the budget was being written to.
                if self._api.get_object(path)["metadata"]["uid"] == uid:
                    raise

    def load_bookings(self) -> tuple[Booking, ...]:
        try:
            return stored.read_bookings(self._api.get_object(f"{self._config_maps}/{STATUS_NAME}"))
        except NotFound:
            return ()

    def save_status(self, plan: Plan, memory: Memory, at: float) -> None:
        def write(raw: dict[str, Any]) -> None:
            status.write_status(raw, plan, memory, at)
            stored.write_state(raw, memory)

        try:
            self._edit(f"{self._config_maps}/{STATUS_NAME}", write)
        except NotFound:
            fresh = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": STATUS_NAME}}
            write(fresh)
            self._api.write("POST", self._config_maps, fresh)

    def _list(self, resource: Resource, kind: type[K], namespace: str, params: dict[str, str]) -> list[K]:
        return [each for each in list_objects(self._api, resource, namespace, params) if isinstance(each, kind)]

    def _edit_node(self, node: str, uid: str, change: Callable[[dict[str, Any]], None]) -> None:
        def if_same_node(raw: dict[str, Any]) -> None:
            if raw["metadata"]["uid"] != uid:
                raise NotFound(f"node {node} has been replaced by another of the same name")
            change(raw)

        self._edit(f"{NODE.path()}/{node}", if_same_node)

    def _edit(self, path: str, change: Callable[[dict[str, Any]], None]) -> None:
        for attempts_left in reversed(range(_EDIT_ATTEMPTS)):
            raw = self._api.get_object(path)
            before = copy.deepcopy(raw)
            change(raw)
            try:
                if raw != before:
                    self._api.write("PUT", path, raw)
                return
            except Conflict:
                if not attempts_left:
                    raise
