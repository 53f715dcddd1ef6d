"""Writes drafts to the API server, standing in for the controllers and the kubelet."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from tests.differential.generator.scene import Draft, UidOf
from tests.rig.kube import ApiError, Json, Kube

_WRITERS = 4


def write(kube: Kube, drafts: Sequence[Draft]) -> list[Json]:
    """Returns each object as the server has stored it, in the same order."""
    uids: dict[str, str] = {}
    stored: dict[int, Json] = {}

    def uid(reference: UidOf) -> str:
        return uids[reference.pod]

    def send(method: str, path: str, body: Json) -> Json:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        content = json.dumps(body, default=uid)
        # Strict, so that a field which the generator misspells is not dropped in silence.
        strict = "" if method == "DELETE" else "?fieldValidation=Strict"
        response = kube.http.request(method, path + strict, content=content, headers={"Content-Type": kind})
        if response.is_error:
            error = ApiError(response)
            error.add_note(content)
            raise error
        return response.json()

    def write_one(index: int) -> None:
        draft = drafts[index]
        collection = _collection(draft.manifest)
        found = send("POST", collection, draft.manifest)
        if draft.status:
            found = send("PATCH", f"{collection}/{draft.name}/status", {"status": draft.status})
        if draft.deleting:
            # A finalizer keeps it, or for a pod the lack of a kubelet.
            found = send("DELETE", f"{collection}/{draft.name}", {})
        if found["kind"] == "Pod":
            uids[draft.name] = found["metadata"]["uid"]
        stored[index] = trimmed(found)

    pods = [index for index, draft in enumerate(drafts) if draft.manifest["kind"] == "Pod"]
    with ThreadPoolExecutor(_WRITERS) as pool:
        # Pods first, because other objects name their uids.
        list(pool.map(write_one, pods))
        list(pool.map(write_one, [index for index in range(len(drafts)) if index not in stored]))
    return [stored[index] for index in range(len(drafts))]


def trimmed(found: Json) -> Json:
    found["metadata"].pop("managedFields", None)
    return found


def _collection(manifest: Json) -> str:
    version, kind = manifest["apiVersion"], manifest["kind"].lower()
    api = f"/apis/{version}" if "/" in version else f"/api/{version}"
    plural = f"{kind}es" if kind.endswith("s") else f"{kind}s"
    namespace = manifest["metadata"].get("namespace")
    return f"{api}/namespaces/{namespace}/{plural}" if namespace else f"{api}/{plural}"
