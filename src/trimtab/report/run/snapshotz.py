"""/snapshotz: a snapshot of just what the next loop decides on, with Cluster Autoscaler's keys beside it.

Raw objects are not kept, so its Nodes and Pods are rebuilt from the model, which has no environment, arguments or
annotations to leak. The loop only copies references; the HTTP thread does the rest.
"""

import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future
from itertools import chain

import msgspec

from trimtab.control.controller import Controller
from trimtab.kube.codec.times import format_time
from trimtab.model.frozen import Resources
from trimtab.model.node import Node
from trimtab.model.notices import Planned
from trimtab.model.objects import KINDS
from trimtab.model.plan import Plan
from trimtab.model.pod import Pod
from trimtab.model.quantity import PODS, format_amount
from trimtab.report import Json
from trimtab.report.run.server import Answer, Request
from trimtab.snapshot.format import encode
from trimtab.snapshot.situation import Situation

_Copy = tuple[Plan, Situation]


def situation_of(controller: Controller, planned: Planned) -> Situation:
    """Call it before the next step."""
    store = controller.store
    return Situation(
        at=planned.at,
        policy=controller.policy,
        memory=planned.before,
        cloud=store.cloud,
        accelerators=store.vendors.given,
        objects=list(chain.from_iterable(store.all(kind).values() for kind in KINDS)),
        facts=store.facts,
    )


class Snapshotz:
    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._busy = threading.Lock()
        self._wanted: Future[_Copy | None] = Future()
        """Open while a request waits for the next plan."""
        self._wanted.set_result(None)

    def planned(self, planned: Planned) -> None:
        if not (wanted := self._wanted).done():
            wanted.set_result((planned.plan, situation_of(self._controller, planned)))

    def close(self) -> None:
        if not (wanted := self._wanted).done():
            wanted.set_result(None)

    def page(self, _: Request) -> Answer:
        if not self._busy.acquire(blocking=False):
            return _answer(429, {"Error": "another snapshot is being taken; try again"})
        try:
            began = time.time()
            self._wanted = Future()
            patience = 2 * self._controller.policy.scan_interval + 60
            copy = self._wanted.result(patience) if self._controller.leading else None
            if not copy:
                return _answer(503, {"Error": "this replica is standing by or stopping; ask the leader"})
            times = {"StartTimestamp": format_time(began), "EndTimestamp": format_time(time.time())}
            return _answer(200, _document(*copy) | times)
        except TimeoutError:
            return _answer(500, {"Error": "no loop has succeeded in time; see the log"})
        finally:
            self._busy.release()


def _answer(status: int, document: Json) -> Answer:
    return Answer(status, msgspec.json.encode(document), "application/json")


def _document(plan: Plan, situation: Situation) -> Json:
    nodes = {each.key: each for each in situation.objects if isinstance(each, Node)}
    pods = {each.key: each for each in situation.objects if isinstance(each, Pod)}
    hosted: dict[str, list[Pod]] = {name: [] for name in sorted(nodes)}
    for _, pod in sorted(pods.items()):
        if pod.node in hosted and not pod.finished:
            hosted[pod.node].append(pod)
    seated = (pods.get(key) for seat in plan.seated for key in seat.pods)
    return encode(situation) | {
        "NodeList": [_host(nodes[name], tenants) for name, tenants in hosted.items()],
        "TemplateNodes": {view.group.name: _host(view.template, ()) for view in plan.groups},
        "UnscheduledPodsCanBeScheduled": [_pod(pod) for pod in seated if pod],
    }


def _host(node: Node, pods: Iterable[Pod]) -> Json:
    status = {
        "capacity": _quantities(node.capacity),
        "allocatable": _quantities(node.allocatable),
        "conditions": [{"type": "Ready", "status": str(node.ready)}],
    }
    spec = {"providerID": node.provider_id, "unschedulable": node.cordoned, "taints": node.taints}
    metadata = _metadata(node) | {"name": node.key}
    return {"Node": {"metadata": metadata, "spec": spec, "status": status}, "Pods": [_pod(pod) for pod in pods]}


def _pod(pod: Pod) -> Json:
    owners = [{"kind": pod.owner.kind, "name": pod.owner.name, "controller": True}] if pod.owner else []
    requests = {name: text for name, text in _quantities(pod.shape.demand).items() if name != PODS}
    spec = {
        "nodeName": pod.node,
        "priority": pod.priority,
        "nodeSelector": {each.key: each.values[0] for each in pod.shape.constraints.selector if each.values},
        "tolerations": pod.shape.constraints.tolerations,
        "containers": [{"name": "all", "resources": {"requests": requests}}],
    }
    metadata = _metadata(pod) | {"name": pod.name, "namespace": pod.namespace, "ownerReferences": owners}
    return {"metadata": metadata, "spec": spec}


def _metadata(thing: Node | Pod) -> Json:
    created = format_time(thing.created) if thing.created else None
    return {"uid": thing.uid, "creationTimestamp": created, "labels": dict(thing.labels)}


def _quantities(amounts: Resources) -> dict[str, str]:
    return {name: format_amount(name, amount) for name, amount in amounts.items()}
