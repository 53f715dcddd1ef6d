"""Which Node of the workload cluster a Machine became.

Their provider ids may be spelled differently. Taken at its word, such a Machine would seem never to have joined, and
be ended with its pods.
"""

import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

import msgspec

from trimtab.cloud.clusterapi.discovery import USUAL_GROUP, Discovery
from trimtab.cloud.clusterapi.wire import Machine
from trimtab.kube.client.api import Api
from trimtab.kube.codec.nesting import decode_json
from trimtab.kube.codec.wire import Node

_NODES_A_SECOND = 100
"""The pause between listings grows with their size."""


class NodeIndex:
    def __init__(self, discovery: Discovery, nodes: Iterable[Node] = ()) -> None:
        self._by_name = {node.metadata.name: node for node in nodes}
        self._by_id = {node.spec.provider_id: node for node in self._by_name.values() if node.spec.provider_id}
        tails = Counter(map(_tail, self._by_id))
        self._by_tail = {_tail(each): node for each, node in self._by_id.items() if tails[_tail(each)] == 1}
        self._by_machine = {_machine_key(node, discovery): node for node in self._by_name.values()}

    def find(self, provider_id: str, machine: Machine | None) -> Node | None:
        """By provider id, by its last part, by the Node's annotation, and last by the Machine's reference."""
        if provider_id and (node := self._by_id.get(provider_id) or self._by_tail.get(_tail(provider_id))):
            return node
        if not machine:
            return None
        if node := self._by_machine.get(machine.metadata.key):
            return node
        if machine.status.node_ref and not provider_id:
            return self._by_name.get(machine.status.node_ref.name)
        return None


class WorkloadNodes:
    """Listed anew only when asked, and never often: a large cluster's Nodes are slow to read."""

    def __init__(self, api: Api, discovery: Discovery) -> None:
        self._api, self._discovery = api, discovery
        self.index = NodeIndex(discovery)
        self._not_before = 0.0

    def refresh(self) -> None:
        if time.monotonic() < self._not_before:
            return
        nodes = []
        for page in self._api.pages("/api/v1/nodes"):
            for raw in page.items or ():
                with suppress(msgspec.ValidationError):  # The controller reports it.
                    nodes.append(decode_json(raw, Node))
        self.index = NodeIndex(self._discovery, nodes)
        self._not_before = time.monotonic() + len(nodes) // _NODES_A_SECOND


def _tail(provider_id: str) -> str:
    """An instance of an Azure scale set ends in a number that every set has."""
    folded = provider_id.casefold()
    return folded if "/virtualmachinescalesets/" in folded else folded.rpartition("/")[2]


def _machine_key(node: Node, discovery: Discovery) -> str:
    annotations = node.metadata.annotations
    name = annotations.get(discovery.key("machine"), "")
    return name if "/" in name else f"{annotations.get(f'{USUAL_GROUP}/cluster-namespace')}/{name}"
