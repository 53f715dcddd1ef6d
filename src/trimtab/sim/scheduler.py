"""A stand-in for kube-scheduler: one pod at a time, each to the emptiest node that takes it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from trimtab.fit.trial import node_refusal
from trimtab.model.node import Node
from trimtab.model.pod import Pod, Shape
from trimtab.model.quantity import CPU, MEMORY


class Scheduler:
    """For one pass over the pending pods."""

    def __init__(self, nodes: Mapping[str, Node], pods: Iterable[Pod]) -> None:
        self._nodes = nodes
        self._used: dict[str, Counter[str]] = {name: Counter() for name in nodes}
        for pod in pods:
            if pod.node in nodes and not pod.finished:
                self._used[pod.node].update(pod.shape.demand)
        self._shape: Shape | None = None
        self._able: dict[str, tuple[bool, float]] = {}
        """The nodes that take the last shape, and how full they are. Alike pods mostly come in a row."""

    def choose(self, queue: Sequence[Pod]) -> dict[str, str]:
        """The node of each pod that gets one. A gang is bound whole, or leaves the room to others."""
        turns: dict[object, list[Pod]] = defaultdict(list)
        for pod in queue:
            turns[pod.gang or pod.key].append(pod)
        chosen: dict[str, str] = {}
        for together in turns.values():
            placed = [(pod, node) for pod in together if (node := self._place(pod))]
            if len(placed) == len(together):
                chosen.update((pod.key, node) for pod, node in placed)
                continue
            for pod, node in placed:
                self._used[node].subtract(pod.shape.demand)
                self._shape = None
        return chosen

    def _place(self, pod: Pod) -> str:
        """Empty if no node takes it."""
        shape = pod.shape
        if shape != self._shape:
            self._shape = shape
            self._able = {name: self._fullness(node) for name, node in self._nodes.items() if self._takes(node, shape)}
        if not self._able:
            return ""
        name = pod.nominated if pod.nominated in self._able else min(self._able, key=self._able.__getitem__)
        self._used[name].update(shape.demand)
        if self._takes(self._nodes[name], shape):
            self._able[name] = self._fullness(self._nodes[name])
        else:
            del self._able[name]
        return name

    def _takes(self, node: Node, shape: Shape) -> bool:
        used = self._used[node.key]
        room = all(used[name] + amount <= node.allocatable.get(name, 0) for name, amount in shape.demand.items())
        return node.ready and not node.held and room and not node_refusal(shape, node)

    def _fullness(self, node: Node) -> tuple[bool, float]:
        """A node with the soft taint counts as fuller than any without."""
        used = self._used[node.key]
        return bool(node.candidate_taint), sum(used[name] / node.allocatable[name] for name in (CPU, MEMORY))
