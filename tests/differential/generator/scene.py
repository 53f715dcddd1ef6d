"""What the generator builds: objects as they will be submitted, and what controllers would do to them."""

from dataclasses import dataclass, field

from tests.differential.generator.dice import Dice
from tests.differential.release import Release
from tests.rig.kube import Json

API_VERSIONS = {
    "CSINode": "storage.k8s.io/v1",
    "DeviceClass": "resource.k8s.io/v1",
    "Namespace": "v1",
    "Node": "v1",
    "PersistentVolume": "v1",
    "PersistentVolumeClaim": "v1",
    "Pod": "v1",
    "PriorityClass": "scheduling.k8s.io/v1",
    "ResourceClaim": "resource.k8s.io/v1",
    "ResourceClaimTemplate": "resource.k8s.io/v1",
    "ResourceSlice": "resource.k8s.io/v1",
    "RuntimeClass": "node.k8s.io/v1",
    "StorageClass": "storage.k8s.io/v1",
    "VolumeAttachment": "storage.k8s.io/v1",
}


def manifest(kind: str, name: str, namespace: str | None = None, **fields: object) -> Json:
    metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
    return {"apiVersion": API_VERSIONS[kind], "kind": kind, "metadata": metadata, **fields}


def requirement(key: str, operator: str, *values: str) -> Json:
    return {"key": key, "operator": operator} | ({"values": list(values)} if values else {})


def nodes_where(key: str, *values: str) -> Json:
    return {"nodeSelectorTerms": [{"matchExpressions": [requirement(key, "In", *values)]}]}


@dataclass(frozen=True)
class UidOf:
    """Stands for a pod's uid until the API server has chosen it."""

    pod: str


@dataclass
class Draft:
    """An object to create, then to give a status, then perhaps to start deleting."""

    manifest: Json
    status: Json = field(default_factory=dict)
    deleting: bool = False
    # What the report counts this object as an example of.
    features: set[str] = field(default_factory=set)
    # False once admission or a controller adds something that decides where the pod fits.
    manifest_suffices: bool = True

    @property
    def metadata(self) -> Json:
        return self.manifest["metadata"]

    @property
    def spec(self) -> Json:
        return self.manifest["spec"]

    @property
    def name(self) -> str:
        return self.metadata["name"]

    @property
    def namespace(self) -> str:
        return self.metadata["namespace"]

    @property
    def labels(self) -> dict[str, str]:
        return self.metadata.setdefault("labels", {})

    def note(self, feature: str) -> None:
        self.features.add(feature)

    def own(self, other: "Draft") -> None:
        owner = {"apiVersion": "v1", "kind": "Pod", "name": self.name, "uid": UidOf(self.name), "controller": True}
        other.metadata["ownerReferences"] = [owner]


@dataclass
class Scene:
    seed: int
    release: Release
    dice: Dice
    objects: list[Draft] = field(default_factory=list)
    probes: list[Draft] = field(default_factory=list)
    _names: int = 0

    def fresh_name(self, stem: str) -> str:
        self._names += 1
        return f"{stem}-{self.seed}-{self._names}"

    def add(self, kind: str, name: str, namespace: str | None = None, **fields: object) -> Draft:
        self.objects.append(draft := Draft(manifest(kind, name, namespace, **fields)))
        return draft

    def all(self, kind: str) -> list[Draft]:
        return [draft for draft in self.objects if draft.manifest["kind"] == kind]

    def any_node(self) -> Draft:
        return self.dice.choice(self.all("Node"))
