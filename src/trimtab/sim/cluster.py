"""A cluster in memory: its objects, and the controllers that replace pods, bind them and count budgets."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from trimtab.fit.trial import node_refusal
from trimtab.kube.status_map import stored
from trimtab.model.commands import Reading, SoftTaint
from trimtab.model.custom import StatusUpdate
from trimtab.model.errors import NotFound, Refused, TryLater
from trimtab.model.memory import Memory
from trimtab.model.node import Node
from trimtab.model.objects import Budget, Change, DaemonSet, Drop, Kind, Object, Put, Replace
from trimtab.model.plan import Plan, Steer
from trimtab.model.pod import Pod
from trimtab.model.taint import CANDIDATE_TAINT, REMOVAL_TAINT, Taint
from trimtab.sim.clock import Clock
from trimtab.sim.scheduler import Scheduler

STOP_TIME = 5
"""From a pod's deletion until it is gone."""


class SimCluster:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.pods: dict[str, Pod] = {}
        self.nodes: dict[str, Node] = {}
        self.budgets: dict[str, Budget] = {}
        self.daemon_sets: list[DaemonSet] = []
        self.changes: list[Change] = []
        """What a watch has yet to deliver."""
        self.evicted: list[str] = []
        self.status: dict[str, Any] = {"data": {}}
        """The status ConfigMap, as far as the next process reads it."""
        self.others: dict[type, dict[str, Any]] = defaultdict(dict)
        """The kinds that no simulated controller acts on, by key."""
        self._workloads: dict[str, tuple[Pod, int]] = {}
        self._most_unavailable: dict[str, int] = {}
        self._our_cordons: set[str] = set()
        self._serial = itertools.count(1)

    def put(self, new: Object) -> None:
        match new:
            case Pod():
                self.pods[new.key] = new
            case Node():
                self.nodes[new.key] = new
            case Budget():
                self.budgets[new.key] = new
            case _:
                self.others[type(new)][new.key] = new
        self.changes.append(Put(new))

    def drop(self, kind: Kind, key: str) -> None:
        del self.others[kind][key]
        self.changes.append(Drop(kind, key))

    def deploy(self, template: Pod, replicas: int) -> None:
        """Keep that many copies alive, as a Deployment would."""
        self._workloads[template.key] = template, replicas

    def protect(self, budget: Budget) -> None:
        """`budget.allowed` is how many of its pods may be unavailable."""
        self._most_unavailable[budget.key] = budget.allowed
        self.put(budget)

    def add_daemon_set(self, daemon_set: DaemonSet) -> None:
        self.daemon_sets.append(daemon_set)
        self.changes.append(Put(daemon_set))

    def drop_node(self, name: str) -> None:
        if self.nodes.pop(name, None):
            self.changes.append(Drop(Node, name))
        for pod in self.pods_on(name):
            self.drop_pod(pod.key)

    def pods_on(self, node: str) -> list[Pod]:
        return [pod for pod in self.pods.values() if pod.node == node]

    def listing(self) -> Sequence[Replace]:
        return [
            Replace(Pod, list(self.pods.values())),
            Replace(Node, list(self.nodes.values())),
            Replace(DaemonSet, list(self.daemon_sets)),
            Replace(Budget, list(self.budgets.values())),
            *(Replace(kind, list(each.values())) for kind, each in self.others.items()),
        ]

    def reconcile(self) -> None:
        for template, replicas in self._workloads.values():
            alive = [p for p in self.pods.values() if p.key.rpartition("-")[0] == template.key and p.deleted is None]
            for pod in alive[replicas:]:
                self._delete(pod)
            for _ in range(replicas - len(alive)):
                self._create(template)
        for daemon_set in self.daemon_sets:
            served = {pod.node for pod in self.pods.values() if pod.owner == daemon_set.pod.owner}
            for node in self.nodes.values():
                if node.key not in served and not node_refusal(daemon_set.pod.shape, node):
                    self._create(replace(daemon_set.pod, node=node.key))
        self._schedule()
        for key, most in self._most_unavailable.items():
            budget = self.budgets[key]
            down = sum(not pod.node for pod in self.pods.values() if budget.covers(pod))
            if budget.allowed != max(most - down, 0):
                self.put(replace(budget, allowed=max(most - down, 0)))

    def _schedule(self) -> None:
        queue = [pod for pod in self.pods.values() if not pod.node]
        if not queue:
            return
        queue.sort(key=lambda pod: (-pod.priority, not pod.nominated))
        chosen = Scheduler(self.nodes, self.pods.values()).choose(queue)
        for pod in queue:
            if pod.key in chosen:
                self.put(replace(pod, node=chosen[pod.key], nominated="", unschedulable=False))
            elif pod.nominated or not pod.unschedulable:
                self.put(replace(pod, nominated="", unschedulable=True))

    def _create(self, template: Pod) -> None:
        key = f"{template.key}-{next(self._serial)}"
        self.put(replace(template, key=key, uid=key, created=self._clock.now))

    def _delete(self, pod: Pod) -> None:
        if not pod.node:
            self.drop_pod(pod.key)
            return
        self.put(replace(pod, deleted=self._clock.now + pod.grace))
        self._clock.after(STOP_TIME, lambda: self.drop_pod(pod.key))

    def drop_pod(self, key: str) -> None:
        if self.pods.pop(key, None):
            self.changes.append(Drop(Pod, key))

    def _node(self, name: str, uid: str | None = None) -> Node:
        if name not in self.nodes or uid not in (None, self.nodes[name].uid):
            raise NotFound(f"there is no node {name}")
        return self.nodes[name]

    # The Cluster protocol.

    def mark_node(self, node: str, uid: str, cordon: bool, at: float) -> None:
        old = self._node(node, uid)
        if cordon and not old.cordoned:
            self._our_cordons.add(node)
        taint = Taint(REMOVAL_TAINT, "NoSchedule", str(int(at)))
        others = (each for each in old.taints if each.key != REMOVAL_TAINT)
        self.put(replace(old, taints=(*others, taint), cordoned=old.cordoned or cordon))

    def release_node(self, node: str, uid: str) -> None:
        old = self._node(node, uid)
        taints = tuple(taint for taint in old.taints if taint.key not in (REMOVAL_TAINT, CANDIDATE_TAINT))
        self.put(replace(old, taints=taints, cordoned=old.cordoned and node not in self._our_cordons))
        self._our_cordons.discard(node)

    def soft_taint(self, changes: Sequence[SoftTaint], seconds: float) -> None:
        for each in changes:
            if (old := self.nodes.get(each.node)) and old.uid == each.uid:
                new = () if each.since is None else (Taint(CANDIDATE_TAINT, "PreferNoSchedule", str(int(each.since))),)
                self.put(replace(old, taints=(*(taint for taint in old.taints if taint != old.candidate_taint), *new)))

    def steer(self, held: Sequence[Steer]) -> None:
        for each in held:
            for pod in (self.pods[key] for key in each.pods if key in self.pods and not self.pods[key].node):
                self.put(replace(pod, nominated=each.node))
            if (old := self.nodes.get(each.node)) and old.uid == each.uid:
                self.put(replace(old, held=False))

    def read_node(self, node: str) -> Reading:
        pods = self.pods_on(node)
        namespaces = {pod.namespace for pod in pods}
        budgets = [each for each in self.budgets.values() if each.key.partition("/")[0] in namespaces]
        return Reading(self._node(node), pods, budgets)

    def read_provider_ids(self) -> frozenset[str]:
        return frozenset(node.provider_id for node in self.nodes.values())

    def evict(self, pod: str, uid: str, grace: int) -> None:
        victim = self.pods.get(pod)
        if victim is None or victim.uid != uid or victim.deleted is not None:
            return
        budgets = [budget for budget in self.budgets.values() if budget.covers(victim)]
        if len(budgets) > 1:
            raise Refused(f"{pod} has more than one disruption budget")
        for budget in budgets:
            if budget.allowed < 1:
                raise TryLater(f"{budget.key} allows no disruption")
            self.put(replace(budget, allowed=budget.allowed - 1))
        self.evicted.append(pod)
        self._delete(victim)

    def load_state(self) -> Memory:
        return stored.read_state(self.status["data"])[0]

    def save_status(self, plan: Plan | None, memory: Memory, at: float) -> None:
        stored.write_state(self.status, memory)

    def read_note(self, name: str) -> str:
        return str(self.status["data"].get(name, ""))

    def write_note(self, name: str, text: str) -> None:
        stored.write_note(self.status, name, text)

    def update_statuses(self, updates: Sequence[StatusUpdate], at: float) -> None:
        for update in updates:
            old = self.others[type(update.of)].get(update.of.key)
            if old and (old.uid, old.generation) == (update.of.uid, update.of.generation):
                self.put(replace(old, status=old.status.updated(update.status, old.generation, at)))
