"""A Node by its provider ID, for a provider that must be told more of it than the store keeps."""

import threading

from trimtab.kube.client.api import Api
from trimtab.kube.cluster import list_objects
from trimtab.kube.codec import wire
from trimtab.kube.codec.kinds import NODE
from trimtab.kube.codec.nesting import decode_json
from trimtab.model.errors import NotFound
from trimtab.model.frozen import FrozenMap, Labels
from trimtab.model.node import Node


class NodeFinder:
    """The API server cannot select by provider ID, so one listing's names are kept for the next search."""

    def __init__(self, api: Api) -> None:
        self._api, self._lock = api, threading.Lock()
        self._names: dict[str, str] = {}

    def all(self) -> list[Node]:
        nodes = [each for each in list_objects(self._api, NODE) if isinstance(each, Node)]
        self._names = {node.provider_id: node.key for node in nodes}
        return nodes

    def find(self, provider_id: str) -> tuple[Node, Labels] | None:
        """With its annotations."""
        with self._lock:
            if found := self._read(provider_id):
                return found
            self.all()
            return self._read(provider_id)

    def _read(self, provider_id: str) -> tuple[Node, Labels] | None:
        if not (name := self._names.get(provider_id)):
            return None
        try:
            raw = self._api.get(NODE.path_of(name))
        except NotFound:
            return None
        node = NODE.read(raw)[0]
        if not (isinstance(node, Node) and node.provider_id == provider_id):
            return None
        return node, FrozenMap(decode_json(raw, wire.Described).metadata.annotations)
