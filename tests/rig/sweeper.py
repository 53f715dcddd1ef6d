"""Returns a cluster to how it started, in a fraction of the time that a new one takes.

The kinds come from discovery, so a test can create anything without registering it for cleanup.
Edits to objects that were there from the start are not undone.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from tests.rig.kube import Json, Kube, ignoring_races
from tests.rig.waiting import wait_for

# The API server's own bookkeeping, and a second view of core events.
_IGNORED_GROUPS = {"apiregistration.k8s.io", "events.k8s.io", "flowcontrol.apiserver.k8s.io"}


@dataclass(frozen=True)
class _Kind:
    api: str
    plural: str

    def collection(self, namespace: str | None = None) -> str:
        return f"{self.api}/namespaces/{namespace}/{self.plural}" if namespace else f"{self.api}/{self.plural}"

    def path(self, metadata: Json) -> str:
        return f"{self.collection(metadata.get('namespace'))}/{metadata['name']}"


_NAMESPACES = _Kind("/api/v1", "namespaces")
_PODS = _Kind("/api/v1", "pods")


class Sweeper:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._kinds = [kind for kind in self._discover() if kind != _NAMESPACES]
        self._original = {
            kind.path(item["metadata"]) for kind in (_NAMESPACES, *self._kinds) for item in kube.list(kind.collection())
        }

    def sweep(self) -> None:
        # First, because controllers cannot replace pods in a namespace that is being deleted.
        namespaces = self._added(_NAMESPACES)
        for metadata in namespaces:
            self._kube.delete(_NAMESPACES.path(metadata))

        suspects = self._kinds

        def is_clean() -> bool:
            nonlocal suspects
            found = [kind for kind in suspects if self._delete_added(kind)]
            # A controller may have been about to create a pod when its owner went.
            suspects = list(dict.fromkeys([*found, _PODS]))
            return not found

        wait_for(is_clean, "the test's objects to be deleted")
        # The namespace controller would do this too, but only after five seconds.
        for metadata in namespaces:
            released = {"metadata": {"name": metadata["name"]}, "spec": {"finalizers": []}}
            with ignoring_races():
                self._kube.update(f"{_NAMESPACES.path(metadata)}/finalize", released)

    def _delete_added(self, kind: _Kind) -> bool:
        added = self._added(kind)
        for path in {self._widest_target(kind, metadata) for metadata in added}:
            self._kube.delete(path, gracePeriodSeconds=0, propagationPolicy="Background")
        for metadata in added:
            # A definition's finalizer is what removes its custom objects.
            if metadata.get("finalizers") and kind.plural != "customresourcedefinitions":
                with ignoring_races():
                    self._kube.patch(kind.path(metadata), {"metadata": {"finalizers": None}})
        return bool(added)

    def _widest_target(self, kind: _Kind, metadata: Json) -> str:
        """In a test's own namespace the whole collection can go, in one request."""
        namespace = metadata.get("namespace")
        if namespace and _NAMESPACES.path({"name": namespace}) not in self._original:
            return kind.collection(namespace)
        return kind.path(metadata)

    def _added(self, kind: _Kind) -> list[Json]:
        found = (item["metadata"] for item in self._kube.list(kind.collection()))
        return [each for each in found if kind.path(each) not in self._original and not _is_built_in(each)]

    def _discover(self) -> Iterator[_Kind]:
        groups = [group for group in self._kube.get("/apis")["groups"] if group["name"] not in _IGNORED_GROUPS]
        for api in ("/api/v1", *(f"/apis/{group['preferredVersion']['groupVersion']}" for group in groups)):
            for resource in self._kube.get(api)["resources"]:
                if {"list", "delete"} <= set(resource["verbs"]):
                    yield _Kind(api, resource["name"])


def _is_built_in(metadata: Json) -> bool:
    # The API server creates a few objects after it reports ready, and would put them back.
    return {entry["manager"] for entry in metadata.get("managedFields", ())} == {"kube-apiserver"}
