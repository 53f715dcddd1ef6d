"""What every object has in common. Each is a few numbers until it is sent, so that a million fit in memory."""

import hashlib
from typing import Any, NamedTuple, Protocol

import msgspec

from tests.rig.kube import Json

CREATED = "2025-01-06T09:00:00Z"


class Resource(NamedTuple):
    kind: str
    api_version: str
    plural: str

    def typed(self, body: bytes) -> bytes:
        """The object with its kind, which only the items of a list go without."""
        return b'{"kind":"%s","apiVersion":"%s",%s' % (self.kind.encode(), self.api_version.encode(), body[1:])


class Item(Protocol):
    @property
    def resource(self) -> Resource: ...

    @property
    def key(self) -> str:
        """`namespace/name`, or the name alone."""

    def json(self, version: int) -> bytes: ...


class Change(NamedTuple):
    item: Item
    deleted: bool = False


class Plain(NamedTuple):
    """An object that is held whole."""

    resource: Resource
    body: Json

    @property
    def key(self) -> str:
        metadata = self.body["metadata"]
        return f"{metadata.get('namespace', '')}/{metadata['name']}".removeprefix("/")

    def json(self, version: int) -> bytes:
        return msgspec.json.encode(self.body | {"metadata": self.body["metadata"] | {"resourceVersion": str(version)}})


def template(body: Json) -> bytes:
    """For the `%` operator, with a blank for each `<name>` in a string and for the number `<#restarts>`."""
    text = msgspec.json.encode(body).replace(b"%", b"%%").replace(b'"<#restarts>"', b"%(restarts)d")
    return text.replace(b"<", b"%(").replace(b">", b")s")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def uid(text: str) -> str:
    digits = digest(text)
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:32]}"


def metadata(name: str, namespace: str = "", **more: Any) -> Json:
    where = {"namespace": namespace} if namespace else {}
    return {"name": name, **where, "uid": uid(name), "resourceVersion": "", "creationTimestamp": CREATED, **more}


def owned_by(kind: str, name: str) -> list[Json]:
    flags = {"controller": True, "blockOwnerDeletion": True}
    return [{"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": uid(name), **flags}]
