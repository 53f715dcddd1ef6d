"""The simulated cluster with its bad habits, and watches that tell of it late."""

from collections import defaultdict

from msgspec.structs import replace

from trimtab.kube.status_map import stored
from trimtab.model.commands import WatchState
from trimtab.model.errors import TryLater
from trimtab.model.objects import KINDS, Put, Replace
from trimtab.sim.cluster import SimCluster


class Cluster(SimCluster):
    def __init__(self, clock):
        super().__init__(clock)
        self.evictions_stuck_until = self.finalizers_until = 0
        self.dead = set()
        """Nodes whose kubelet is gone, so that their pods never finish stopping."""
        self.deviceless = set()
        self.unsettled = True

    def would_change(self, memory):
        status = {"data": dict(self.status["data"])}
        stored.write_state(status, memory)
        return status != self.status

    def change(self, kind, key, **fields):
        if old := kind.get(key):
            self.put(replace(old, **fields))

    def complete(self, name):
        """A job ends."""
        self._workloads.pop(name, None)
        for pod in [pod for pod in self.pods.values() if pod.key.rpartition("-")[0] == name]:
            self.put(replace(pod, finished=True)) if pod.node else self.drop_pod(pod.key)

    def lose_kubelet(self, node):
        """Kubernetes deletes the pods of a node that stays unreachable."""

        def delete_pods():
            for pod in self.pods_on(node):
                if pod.deleted is None and not pod.finished:
                    self._delete(pod)

        self.dead.add(node)
        self.change(self.nodes, node, ready=False, ready_since=self._clock.now)
        self._clock.after(120, delete_pods)

    def evict(self, pod, uid, grace):
        if self._clock.now < self.evictions_stuck_until:
            raise TryLater("an admission webhook puts the eviction off")
        super().evict(pod, uid, grace)

    def drop_pod(self, key):
        pod = self.pods.get(key)
        if pod and pod.node in self.nodes and pod.node in self.dead:
            return
        if pod and pod.node in self.nodes and self._clock.now < self.finalizers_until:
            self._clock.after(self.finalizers_until - self._clock.now, lambda: self.drop_pod(key))
        else:
            super().drop_pod(key)


class Watches:
    """Each kind comes in order, and at a pace of its own."""

    def __init__(self, clock, cluster, submit):
        self._clock, self._cluster, self._submit = clock, cluster, submit
        self._held = defaultdict(list)
        self._silent, self._expired = {}, set()
        submit([*cluster.listing(), *(WatchState(kind, True) for kind in KINDS)])

    @property
    def told_until(self):
        """Up to when every watch that seems to work has told all."""
        return min(self._silent.values(), default=self._clock.now)

    def carry(self, changes):
        for change in changes:
            kind = type(change.object) if isinstance(change, Put) else change.kind
            if kind in self._silent:
                self._held[kind].append(change)
            elif kind not in self._expired:
                self._submit([change])

    def stall(self, kind, seconds):
        """With no sign of trouble."""

        def catch_up():
            del self._silent[kind]
            self.carry(self._held.pop(kind, ()))

        if kind not in self._silent:
            self._silent[kind] = self._clock.now
            self._clock.after(seconds, catch_up)

    def expire(self, kind, seconds):
        """The events are lost, and a listing takes their place."""

        def relist():
            self._expired.discard(kind)
            self._held.pop(kind, None)
            listed = next((each for each in self._cluster.listing() if each.kind is kind), Replace(kind, []))
            self._submit([listed, WatchState(kind, True)])

        if kind not in self._expired:
            self._expired.add(kind)
            self._submit([WatchState(kind, False, "its version has expired")])
            self._clock.after(seconds, relist)
