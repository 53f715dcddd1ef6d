"""How one kind is found on the API server and read, whatever its objects turn out to hold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from trimtab.kube.codec import wire
from trimtab.kube.codec.nesting import decode_json
from trimtab.kube.codec.paths import collection_path, object_path
from trimtab.model.errors import BadInput, Forbidden, NotFound
from trimtab.model.objects import FEATURES, Kind, Object, Replace


class _Name(wire.Wire):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""


class _Where(wire.Wire):
    node_name: str = ""
    provider_id: str = msgspec.field(default="", name="providerID")


class Stub(wire.Wire):
    """The little that can be read of any object."""

    metadata: _Name = msgspec.field(default_factory=_Name)
    spec: msgspec.Raw = msgspec.Raw(b"{}")

    @property
    def where(self) -> _Where:
        try:
            return decode_json(self.spec, _Where)
        except msgspec.ValidationError:
            return _Where()

    @property
    def key(self) -> str:
        meta = self.metadata
        return f"{meta.namespace}/{meta.name}" if meta.namespace else meta.name


@dataclass(frozen=True)
class Resource:
    kind: Kind
    name: str
    group_version: str
    plural: str
    wire: type[Any]
    decode: Callable[[Any], Object]
    stand_in: Callable[[Stub, str], Object]
    only: tuple[str, str] | None = None
    """The namespace and name of the one object to follow."""
    flags: tuple[str, ...] = ()
    """If there are any, it is followed only while one of these options is on."""

    @property
    def selector(self) -> dict[str, str]:
        return {"fieldSelector": f"metadata.name={self.only[1]}"} if self.only else {}

    @property
    def optional(self) -> bool:
        return self.kind in FEATURES

    def absence(self, error: Exception) -> Replace | None:
        """What to tell the store, if the error means only that this kind's feature must be done without."""
        if self.optional and isinstance(error, NotFound):
            return Replace(self.kind, (), f"the API server does not serve {self.group_version}")
        if self.optional and isinstance(error, Forbidden):
            return Replace(self.kind, (), f"{self.plural} may not be listed and watched; grant that in the role")
        return None

    def path(self, namespace: str = "") -> str:
        return collection_path(self.group_version, self.plural, self.only[0] if self.only else namespace)

    def path_of(self, key: str) -> str:
        return object_path(self.group_version, self.plural, key)

    def read(self, given: bytes | msgspec.Raw | msgspec.Struct) -> tuple[Object, str, str]:
        """The object, its resource version, and what is wrong with it, if anything. It may have been parsed already."""
        try:
            parsed: Any = given if isinstance(given, msgspec.Struct) else decode_json(given, self.wire)
            return self.decode(parsed), parsed.metadata.resource_version, ""
        except (msgspec.ValidationError, BadInput) as error:
            stub = decode_json(msgspec.json.encode(given) if isinstance(given, msgspec.Struct) else given, Stub)
            return self.stand_in(stub, str(error)), stub.metadata.resource_version, str(error)
