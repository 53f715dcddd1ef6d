"""A whole cluster, the same for each size on every run, and the ways in which it changes."""

import itertools
import math
import random
from collections import Counter
from collections.abc import Iterator

from bench.blackbox.objects.disks import disk_of
from bench.blackbox.objects.item import Change, Item, Plain, Resource, metadata
from bench.blackbox.objects.nodes import SIZE, ZONES, Group, Node
from bench.blackbox.objects.pods import Phase, Pod
from bench.blackbox.objects.workloads import Style, Workload
from tests.rig.objects import timestamp

NAMESPACES = Resource("Namespace", "v1", "namespaces")
PODS_PER_NODE = 30

_NODES_PER_GROUP = 25
_DAEMONS = ("network", "proxy-rules", "logs")
_UNDER_USED = 9
"""Pods, beside the daemons, on one node in twenty."""
_REPLICAS = (3, 3, 6, 6, 12, 12, 24, 48, 96, 240)
_MILLICORES = (50, 100, 100, 150, 200, 250, 300, 500)
_STYLES = {Style.PLAIN: 77, Style.APART: 10, Style.SPREAD: 10, Style.STATEFUL: 3}
_TEAMS = 100


class Population:
    def __init__(self, nodes: int) -> None:
        self._random = random.Random(nodes)
        self._serials = itertools.count()
        count = len(ZONES) * math.ceil(nodes / len(ZONES) / _NODES_PER_GROUP)
        self.groups = [Group(number, max_size=5 * len(range(number, nodes, count))) for number in range(count)]
        self.nodes = [Node(self.groups[index % count], index // count) for index in range(nodes)]
        self.reserved = Group(count, max_size=1000, reserved=True)
        self._marker = Workload("marker", "team-0", Style.MARKER, 1000, 6000, 1000)
        self._workloads = [self._marker]
        self.pods: list[Pod] = []
        for name in _DAEMONS:
            self._deploy(Workload(name, "kube-system", Style.DAEMON, nodes, 50, 100), self.nodes)
        self._fill()
        self._heartbeats = itertools.cycle(self.nodes)

    def items(self) -> Iterator[Item]:
        for name in (f"team-{number}" for number in range(_TEAMS)):
            about = metadata(name, labels={"kubernetes.io/metadata.name": name})
            yield Plain(NAMESPACES, {"metadata": about, "spec": {}, "status": {"phase": "Active"}})
        for node in self.nodes:
            yield from (node, node.csi_node())
        for workload in self._workloads:
            yield from workload.objects()
        for pod in self.pods:
            yield pod
            if pod.workload.style is Style.STATEFUL and pod.node:
                yield from disk_of(pod, pod.node)

    def change(self, count: int) -> list[Change]:
        """Change so many pods. Half restart a container. The others are replaced, and most then change nodes."""
        picked = self._random.sample(range(len(self.pods)), count)
        replaced = {index for index in picked[::2] if self.pods[index].workload.style is not Style.STATEFUL}
        movable = [index for index in picked if index in replaced and self.pods[index].workload.style is Style.PLAIN]
        vacated = [self.pods[index].node for index in movable]
        moves = dict(zip(movable, vacated[1:] + vacated[:1], strict=True))
        changes: list[Change] = []
        for index in picked:
            old = self.pods[index]
            if index in replaced:
                new = self._new_pod(old.workload, Phase.RUNNING, moves.get(index, old.node))
                leaving = old._replace(phase=Phase.TERMINATING)
                changes += [Change(leaving), Change(leaving, deleted=True)]
                changes += [Change(new._replace(phase=phase)) for phase in (Phase.CREATED, Phase.BOUND)]
            else:
                new = old._replace(restarts=old.restarts + 1)
            self.pods[index] = new
            changes.append(Change(new))
        return changes

    def heartbeats(self, count: int) -> list[Change]:
        return [Change(node._replace(heartbeat=timestamp())) for node in itertools.islice(self._heartbeats, count)]

    def marker(self) -> Pod:
        """A pod that needs a new node of the reserved group to itself."""
        return self._new_pod(self._marker, Phase.UNSCHEDULABLE)

    def pending(self, workload: Workload) -> list[Change]:
        pods = (self._new_pod(workload, Phase.UNSCHEDULABLE) for _ in range(workload.replicas))
        return [*map(Change, workload.objects()), *map(Change, pods)]

    def nodes_needed(self, pods: int, millicores: int) -> int:
        """The fewest new nodes that leave room for so many pods, where only CPU is short."""
        used: Counter[Node | None] = Counter()
        for pod in self.pods:
            used[pod.node] += pod.workload.millicores
        room = sum(max(SIZE.allocatable_millicores - used[node], 0) // millicores for node in self.nodes)
        daemons = sum(each.millicores for each in self._workloads if each.style is Style.DAEMON)
        return math.ceil((pods - room) / ((SIZE.allocatable_millicores - daemons) // millicores))

    def _fill(self) -> None:
        """A layer at a time, each with one pod on a node and the zones in turn, so that every pod's rules hold."""
        trios = [self.nodes[start : start + len(ZONES)] for start in range(0, len(self.nodes), len(ZONES))]
        busy = [trio for number, trio in enumerate(trios) if number % 20 != 1]
        missing = PODS_PER_NODE * len(self.nodes) - len(self.pods)
        for layer in itertools.count():
            chosen = trios if layer < _UNDER_USED else busy
            free = [node for trio in self._random.sample(chosen, len(chosen)) for node in trio][:missing]
            if not free:
                return
            missing -= len(free)
            while free:
                replicas = min(self._random.choice(_REPLICAS), len(free))
                self._deploy(self._new_workload(replicas), free[-replicas:])
                del free[-replicas:]

    def _new_workload(self, replicas: int) -> Workload:
        number, draw = len(self._workloads), self._random
        [style] = draw.choices(list(_STYLES), list(_STYLES.values()))
        size = draw.choice(_MILLICORES), draw.randrange(130, 1000, 10)
        extras = {"sidecar": draw.random() < 0.3, "budget": draw.random() < 0.2}
        return Workload(f"service-{number}", f"team-{number % _TEAMS}", style, replicas, *size, **extras)

    def _deploy(self, workload: Workload, nodes: list[Node]) -> None:
        self._workloads.append(workload)
        self.pods += [Pod(workload, next(self._serials), Phase.RUNNING, node) for node in nodes]

    def _new_pod(self, workload: Workload, phase: Phase, node: Node | None = None) -> Pod:
        return Pod(workload, next(self._serials), phase, node, created=timestamp())
