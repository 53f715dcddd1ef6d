"""The management cluster: where each kind is served, and the reads of it."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote

from trimtab.cloud.clusterapi.discovery import Discovery
from trimtab.cloud.clusterapi.wire import MACHINE, Infrastructure, Reference, T, decode
from trimtab.kube.client.api import Api
from trimtab.kube.codec.paths import collection_path
from trimtab.model.errors import NotFound


@dataclass(frozen=True)
class Served:
    api_version: str
    plural: str

    def path(self, namespace: str, name: str = "") -> str:
        return collection_path(self.api_version, self.plural, quote(namespace, safe="")) + (name and f"/{name}")


class Server:
    def __init__(self, api: Api, discovery: Discovery) -> None:
        self.api, self._discovery = api, discovery
        self._kinds: Mapping[str, Served] = {}

    @property
    def kinds(self) -> Mapping[str, Served]:
        return self._kinds or self.discover()

    def discover(self) -> Mapping[str, Served]:
        """Asked before each listing, since an upgrade of Cluster API changes the answer."""
        group, version = self._discovery.group, self._discovery.version
        with suppress(NotFound):
            served = self._served(f"{group}/{version}" if version else self._versions(group)[0])
            if MACHINE in served:
                self._kinds = served
                return served
        wanted = f"{group}/{version}" if version else group
        raise NotFound(
            f"{self.api.server} serves no Machines of {wanted}; "
            "pass the management cluster's kubeconfig as --cloud-config, and check CAPI_GROUP and CAPI_VERSION"
        )

    def list(self, kind: str, shape: type[T], namespaces: Iterable[str], selector: str = "") -> list[T]:
        served = self.kinds.get(kind)
        return [each for where in namespaces for each in self._list(served, shape, where, selector)] if served else []

    def find(self, reference: Reference) -> Served:
        """The kind of an infrastructure template, in the version that is named if that is still served."""
        versions = self._versions(reference.api_group or reference.api_version.partition("/")[0])
        for version in sorted(versions, key=lambda each: each != reference.api_version):
            if served := self._served(version).get(reference.kind):
                return served
        raise NotFound(f"{self.api.server} serves no {reference.kind}")

    def templates(self, served: Served, namespace: str) -> dict[str, Infrastructure]:
        return {each.metadata.name: each for each in self._list(served, Infrastructure, namespace)}

    def _list(self, served: Served, shape: type[T], namespace: str, selector: str = "") -> Iterable[T]:
        pages = self.api.pages(served.path(namespace), {"labelSelector": selector})
        return (decode(raw, shape) for page in pages for raw in page.items or ())

    def _versions(self, group: str) -> tuple[str, ...]:
        """The preferred one first."""
        found = self.api.get_object(f"/apis/{quote(group, safe='')}") if group else {}
        if "preferredVersion" not in found:
            raise NotFound(f"{self.api.server} serves no API group {group!r}")
        return tuple(dict.fromkeys(each["groupVersion"] for each in (found["preferredVersion"], *found["versions"])))

    def _served(self, api_version: str) -> dict[str, Served]:
        resources = self.api.get_object(f"/apis/{api_version}")["resources"]
        return {each["kind"]: Served(api_version, each["name"]) for each in resources if "/" not in each["name"]}
