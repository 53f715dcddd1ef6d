"""A DaemonSet that has not been through a server has yet to put its pods on the nodes there are."""

from collections.abc import Iterable

from msgspec.structs import replace

from trimtab.fit.trial import node_refusal
from trimtab.model.node import Node
from trimtab.model.objects import DaemonSet
from trimtab.model.pod import Pod


def daemon_pods(daemon_set: DaemonSet, nodes: Iterable[Node], pods: Iterable[Pod]) -> list[Pod]:
    """Where it has a pod already, the new one takes its name, and so its place."""
    prototype = daemon_set.pod
    served = {pod.node: pod.key for pod in pods if (pod.namespace, pod.owner) == (prototype.namespace, prototype.owner)}
    # Its controller lets it onto cordoned nodes.
    wanting = (node for node in nodes if not node_refusal(prototype.shape, replace(node, cordoned=False)))
    return [
        replace(prototype, key=served.get(node.key, f"{prototype.key}-{node.key}"), node=node.key) for node in wanting
    ]
