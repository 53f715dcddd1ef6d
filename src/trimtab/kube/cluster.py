"""Writes to the cluster, and the fresh reads that come before them.

Cluster Autoscaler's role allows no `patch`, so an edit reads the raw object and sends it back whole, with its
resourceVersion as the precondition.
"""

import copy
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

import structlog

from trimtab.kube import node_edits, steering
from trimtab.kube.client.api import Api, Conflict
from trimtab.kube.codec import custom
from trimtab.kube.codec.kinds import BUDGET, NODE, POD, RESOURCES
from trimtab.kube.codec.paths import collection_path
from trimtab.kube.codec.resource import Resource
from trimtab.kube.codec.wire import Json
from trimtab.kube.status_map import status, stored
from trimtab.kube.status_map.account import Account
from trimtab.model.commands import Reading, SoftTaint
from trimtab.model.custom import StatusUpdate
from trimtab.model.errors import NotFound, Refused, Unreachable
from trimtab.model.memory import Memory
from trimtab.model.node import Node
from trimtab.model.objects import Budget, Object
from trimtab.model.plan import Plan, Steer
from trimtab.model.pod import Pod

log = structlog.get_logger()

_EDIT_ATTEMPTS = 5
K = TypeVar("K", bound=Object)


def list_objects(
    api: Api, resource: Resource, namespace: str = "", params: dict[str, str] | None = None
) -> list[Object]:
    pages = api.pages(resource.path(namespace), params, resource.wire)
    return [resource.read(item)[0] for page in pages for item in page.items or ()]


class KubeCluster:
    def __init__(self, api: Api, namespace: str, status_name: str, account: Account | None = None) -> None:
        self._api, self._status_name, self._account = api, status_name, account
        self._config_maps = collection_path("v1", "configmaps", namespace)
        self._status_path = f"{self._config_maps}/{status_name}"
        self._summary: status.Summary | None = None

    def mark_node(self, node: str, uid: str, cordon: bool, at: float) -> None:
        self._edit_node(node, uid, lambda raw: node_edits.mark(raw, cordon, at))

    def release_node(self, node: str, uid: str) -> None:
        self._edit_node(node, uid, node_edits.release)

    def soft_taint(self, changes: Sequence[SoftTaint], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for each in changes:
            with suppress(NotFound, Conflict):
                self._edit_node(each.node, each.uid, partial(node_edits.soft_taint, since=each.since))
            if time.monotonic() >= deadline:
                return

    def steer(self, held: Sequence[Steer]) -> None:
        steering.steer(self._api, self._edit, self._edit_node, held)

    def read_node(self, node: str) -> Reading:
        found, _, _ = NODE.read(self._api.get(NODE.path_of(node)))
        assert isinstance(found, Node)
        pods = self._list(POD, Pod, "", {"fieldSelector": f"spec.nodeName={node}"})
        namespaces = sorted({pod.namespace for pod in pods})
        return Reading(found, pods, [b for namespace in namespaces for b in self._list(BUDGET, Budget, namespace, {})])

    def read_provider_ids(self) -> frozenset[str]:
        return frozenset(node.provider_id for node in self._list(NODE, Node, "", {}))

    def evict(self, pod: str, uid: str, grace: int) -> None:
        namespace, _, name = pod.partition("/")
        path = POD.path_of(pod)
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
            except Unreachable as error:
                if "more than one PodDisruptionBudget" in str(error):  # A lasting refusal, though its code is 500.
                    raise Refused(f"{pod} has more than one disruption budget") from error
                raise

    def load_state(self) -> Memory:
        memory, faults = stored.read_state(self.status_data())
        for fault in faults:
            log.warning("starting without some stored state", cause=fault)
        return memory

    def save_status(self, plan: Plan | None, memory: Memory, at: float) -> None:
        def write(raw: Json) -> None:
            stored.write_state(raw, memory)
            if plan and self._account:
                self._account.write(raw["data"], plan.cloud, memory, at)
            self._summary = status.write_status(raw, plan, memory, at, self._summary)  # In the room that is left.

        self.edit_status(write)

    def update_statuses(self, updates: Sequence[StatusUpdate], at: float) -> None:
        refusals: list[Refused] = []
        for update in updates:
            resource = next(each for each in RESOURCES if isinstance(update.of, each.kind))
            write = partial(custom.write_status, update=update, at=at)
            try:
                with suppress(NotFound, Conflict):
                    self._edit(resource.path_of(update.of.key), write, "/status")
            except Refused as error:
                refusals.append(error)
        if refusals:
            raise refusals[0]

    def read_note(self, name: str) -> str:
        return self.status_data().get(name, "")

    def write_note(self, name: str, text: str) -> None:
        self.edit_status(lambda raw: stored.write_note(raw, name, text))

    def edit_status(self, change: Callable[[Json], None]) -> None:
        def with_data(raw: Json) -> None:
            raw.setdefault("data", {})
            change(raw)

        try:
            self._edit(self._status_path, with_data)
        except NotFound:
            fresh = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": self._status_name}}
            with_data(fresh)
            try:
                self._api.write("POST", self._config_maps, fresh)
            except Conflict:
                self._edit(self._status_path, with_data)

    def status_data(self) -> dict[str, str]:
        try:
            return self._api.get_object(self._status_path).get("data") or {}
        except NotFound:
            return {}

    def _list(self, resource: Resource, kind: type[K], namespace: str, params: dict[str, str]) -> list[K]:
        return [each for each in list_objects(self._api, resource, namespace, params) if isinstance(each, kind)]

    def _edit_node(self, node: str, uid: str, change: Callable[[Json], None]) -> None:
        def if_same_node(raw: Json) -> None:
            if raw["metadata"]["uid"] != uid:
                raise NotFound(f"node {node} has been replaced by another of the same name")
            change(raw)

        self._edit(NODE.path_of(node), if_same_node)

    def _edit(self, path: str, change: Callable[[Json], None], subresource: str = "") -> None:
        for attempts_left in reversed(range(_EDIT_ATTEMPTS)):
            raw = self._api.get_object(path)
            before = copy.deepcopy(raw)
            change(raw)
            try:
                if raw != before:
                    self._api.write("PUT", path + subresource, raw)
                return
            except Conflict:
                if not attempts_left:
                    raise
