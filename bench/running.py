"""Scenes of a cluster whose pods all run, for the quiet loop and for scale-down."""

import random
from collections.abc import Callable

from msgspec.structs import replace

from bench.scene import Scene
from tests.builders import GPU, apart, daemon_set, group, node, pod, spread, store_of
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Listing
from trimtab.model.memory import Memory
from trimtab.model.node import HOSTNAME, ZONE, Node
from trimtab.model.objects import Budget, Drop, Replace
from trimtab.model.pod import Owner, Pod
from trimtab.model.selector import equal_to
from trimtab.model.storage import AttachLimits, Attachment, Disk, Volume, VolumeClaim, VolumeRef
from trimtab.model.workload import ReplicaSet

_GROUP_SIZE, _REPLICAS = 25, 40
_EBS = "ebs.csi.aws.com"
_KINDS = ("spread", "apart", "volume", *["plain"] * 7)


class Cluster:
    """Groups in three zones, one in ten with GPUs. Each node runs four daemons, and pods of random workloads.

    Of ten workloads one is spread over zones, one keeps its pods on separate nodes, one has a volume for each pod,
    and three have a disruption budget."""

    def __init__(self, nodes: int, pods_on: Callable[[int], int], millicores: range) -> None:
        self.dice, self.store = random.Random(1), store_of([])
        self.pods: list[Pod] = []
        counts = [pods_on(number) for number in range(nodes)]
        workloads = [self._workload(number, millicores) for number in range(sum(counts) // _REPLICAS)]
        self.store.apply(Replace(ReplicaSet, [ReplicaSet(each.key, _REPLICAS) for each, _ in workloads]))
        daemons = [daemon_set(f"daemon-{number}", {"cpu": "50m", "memory": "64Mi"}) for number in range(4)]
        self.store.put(daemons)
        for host, count in zip(self._nodes(nodes), counts, strict=True):
            self.store.put([host, AttachLimits(host.key, FrozenMap({_EBS: 25}))])
            self.store.put(replace(each.pod, key=f"{each.key}-{host.key}", node=host.key) for each in daemons)
            self.pods += [self._replica(*each, host) for each in self.dice.sample(workloads, count)]
            if GPU in host.allocatable:
                self.store.put([pod(f"model-{host.key}", {GPU: 1}, on=host.key)])
        self.store.put(self.pods)

    def churn(self, share: float) -> None:
        """Replace some pods by new ones."""
        for index in self.dice.sample(range(len(self.pods)), int(share * len(self.pods))):
            old = self.pods[index]
            self.pods[index] = replace(old, key=f"{old.namespace}/{self.dice.getrandbits(64):x}")
            self.store.apply(Drop(Pod, old.key))
            self.store.put([self.pods[index]])

    def _nodes(self, count: int) -> list[Node]:
        groups, nodes = [], []
        for number in range(count // _GROUP_SIZE):
            kind, zone = "g5.4xlarge" if number % 10 == 9 else "m5.4xlarge", "abc"[number % 3]
            names = [f"node-{self.dice.getrandbits(48):x}" for _ in range(_GROUP_SIZE)]
            groups.append(group(f"group-{number}", kind, members=names, zones=zone, max_size=50))
            like = node("like", kind, zone=zone)
            for name in names:
                labels = FrozenMap(like.labels | {HOSTNAME: name})
                nodes.append(replace(like, key=name, provider_id=f"id:{name}", labels=labels))
        self.store.cloud = Listing(tuple(groups))
        return nodes

    def _workload(self, number: int, millicores: range) -> tuple[Pod, str]:
        name, kind = f"team-{number // 30}/w{number}", _KINDS[number % len(_KINDS)]
        labels = {"app": f"w{number}"}
        asks = {"cpu": f"{self.dice.choice(millicores)}m", "memory": f"{self.dice.randint(1, 12) * 128}Mi"}
        rules = {"spread": {"topologySpreadConstraints": spread(**labels)}, "apart": {"affinity": apart(**labels)}}
        if self.dice.random() < 0.3:
            self.store.put([Budget(name, equal_to(labels), _REPLICAS)])
        like = pod(name, asks, labels=labels, on="any", **rules.get(kind, {}))
        return replace(like, owner=Owner("ReplicaSet", like.name)), kind

    def _replica(self, like: Pod, kind: str, host: Node) -> Pod:
        replica = replace(like, key=f"{like.key}-{host.key}", node=host.key)
        if kind != "volume":
            return replica
        key, there = replica.key, (equal_to({ZONE: host.labels[ZONE]}),)
        self.store.put(
            [
                VolumeClaim(key, volume=key, bound=True),
                Volume(key, there, disk=Disk(_EBS, key), claim=key),
                Attachment(key, host.key, _EBS, key),
            ]
        )
        return replace(replica, volumes=(VolumeRef(replica.name),))


def quiet(size: int) -> Scene:
    """One node in twenty is under-used, and unless its GPU is busy its pods have a place elsewhere."""
    cluster = Cluster(5000 * size, lambda number: 27 if number % 20 else 8, range(300, 650, 50))
    return Scene(
        cluster.store,
        lambda decided: len(decided.candidates) >= 200 * size and not decided.scale_down,
        memory=Memory(),
        change=lambda: cluster.churn(0.01),
    )


def shrinking(size: int) -> Scene:
    """Every node without a GPU is under-used, and some two in three of all can go."""
    cluster = Cluster(2000 * size, lambda _: 12, range(300, 650, 50))
    return Scene(cluster.store, lambda decided: len(decided.scale_down) >= 1200 * size)
