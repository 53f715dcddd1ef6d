"""The objects and groups of one `plan`, gathered from documents, on top of whatever a live cluster gave."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, get_args

from msgspec.structs import replace

from trimtab.cloud.aws.catalog import Catalog
from trimtab.cloud.aws.discovery import Discovery
from trimtab.cloud.prices import PriceList
from trimtab.files import workloads
from trimtab.files.budgets import budget_from_file
from trimtab.files.claims import supply_device_claims, supply_volume_claims
from trimtab.files.documents import Document
from trimtab.files.node_groups import NodeGroupFile, decode_group
from trimtab.kube import dra_wire, priorities, wire
from trimtab.kube.dra import decode_claim_template
from trimtab.kube.kinds import BUDGET, NODE, POD, RESOURCES, Resource, with_template
from trimtab.kube.pods import decode_pod
from trimtab.model.controls import Priorities
from trimtab.model.dra import ClaimTemplate
from trimtab.model.errors import BadInput
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Listing
from trimtab.model.headroom import Buffer
from trimtab.model.node import ZONE, Node, Possible
from trimtab.model.objects import KINDS, DaemonSet, Kind, Object
from trimtab.model.pod import Pod
from trimtab.model.taint import Effect

_VERSIONS = {resource.name: resource.group_version for resource in RESOURCES}
_KNOWN = workloads.API_GROUPS | {
    **{name: version.rpartition("/")[0] for name, version in _VERSIONS.items()},
    "ConfigMap": "",
    "NodeGroup": "trimtab",
    "ResourceClaimTemplate": "resource.k8s.io",
    "PriorityClass": "scheduling.k8s.io",
}
_NO_BEARING = {
    "ClusterRole",
    "ClusterRoleBinding",
    "Ingress",
    "NetworkPolicy",
    "Role",
    "RoleBinding",
    "Secret",
    "Service",
    "ServiceAccount",
}


class _PriorityClass(wire.Described, kw_only=True):
    value: int
    global_default: bool = False


@contextmanager
def _naming(document: Document) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{document}: {error}") from error


def _require_version(document: Document, wanted: str) -> None:
    if document.api_group and document.body.get("apiVersion") != wanted:
        raise BadInput(f"trimtab reads only {wanted}; convert it to that version")


class Scene:
    def __init__(self, now: float) -> None:
        self._now = now
        self._objects: dict[Kind, dict[str, Any]] = {kind: {} for kind in KINDS}
        self._documents: dict[str, list[Document]] = defaultdict(list)
        self._priorities = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
        self._claim_templates: dict[str, ClaimTemplate] = {}
        self.assumptions: list[str] = []

    def put(self, objects: Iterable[Object]) -> None:
        for each in objects:
            self._objects[type(each)][each.key] = each

    def objects(self) -> list[Object]:
        return [each for by_key in self._objects.values() for each in by_key.values()]

    def read(self, documents: Iterable[Document]) -> None:
        live = {pod.uid for pod in self._objects[Pod].values()}
        skipped: Counter[str] = Counter()
        for document in documents:
            if not document.kind:
                raise BadInput(f"{document.source}: this has no kind; -f takes Kubernetes objects and NodeGroups")
            if (full_name := f"{document.kind}.{document.api_group}") in _KNOWN:
                self._documents[full_name].append(document)
            elif _KNOWN.get(document.kind) == document.api_group:
                self._documents[document.kind].append(document)
            elif document.kind in _KNOWN and not document.api_group:
                version = _VERSIONS.get(document.kind, f"{_KNOWN[document.kind]}/v1")
                raise BadInput(f"{document}: its apiVersion is missing or wrong; set it to {version}")
            elif document.kind not in _NO_BEARING:
                skipped[full_name.rstrip(".")] += 1
        self.assumptions += [
            f"Skipped {count} {kind}: trimtab does not read that kind." for kind, count in sorted(skipped.items())
        ]
        readers: tuple[tuple[str, Callable[[Document], None]], ...] = (
            ("PriorityClass", self._read_priority),
            ("ConfigMap", self._read_config_map),
            ("Node", self._read_node),
            *((each.name, partial(self._read_plainly, each)) for each in RESOURCES if each not in (POD, NODE, BUDGET)),
            ("ResourceClaimTemplate", self._read_claim_template),
            ("Pod", lambda d: self.put([self._pod(d.parse(wire.Pod))])),
        )
        for kind, reader in readers:
            for document in self._documents[kind]:
                with _naming(document):
                    reader(document)
        self._read_workloads()
        supply_volume_claims(
            [pod for pod in self._objects[Pod].values() if pod.uid not in live], self._objects, self._assume
        )
        supply_device_claims(self._objects, self._claim_templates, self._assume)
        if self._objects[Node] and not self._objects[Pod]:
            self._assume("No pods were given, so every node counts as empty.")
        for meta in (document.parse(wire.Described).metadata for document in self._documents["DaemonSet"]):
            if not meta.uid:
                nodes, pods = self._objects[Node].values(), self._objects[Pod].values()
                self.put(workloads.daemon_pods(self._objects[DaemonSet][meta.key], nodes, pods))
        for document in self._documents["PodDisruptionBudget"]:
            with _naming(document):
                self.put([budget_from_file(document.parse(wire.Budget), self._objects[Pod].values())])

    def groups(self, catalog: Catalog, prices: PriceList, discovery: Discovery) -> Listing | None:
        """None if the documents define no group at all."""
        nodes: dict[str, Node] = self._objects[Node]
        listings: dict[str, Listing] = {}
        owners: dict[str, str] = {}
        for document in self._documents["NodeGroup"]:
            with _naming(document):
                file = document.parse(NodeGroupFile)
                name = file.metadata.name
                if name in listings:
                    raise BadInput("another NodeGroup has that name; rename one")
                for member in file.spec.nodes:
                    if owners.setdefault(member, name) != name:
                        raise BadInput(f"node {member} is also in group {owners[member]}; list it once")
                    if member in nodes:  # Membership is by name here, whatever the Node says of itself.
                        nodes[member] = replace(nodes[member], provider_id=f"node:{member}")
                if absent := [member for member in file.spec.nodes if member not in nodes]:
                    self._assume(f"{absent[0]}, of group {name}, is not in the input, so it counts as on its way.")
                ids = {member: nodes[member].provider_id for member in file.spec.nodes if member in nodes}
                listings[name] = decode_group(file, ids, catalog, prices, discovery)
        if not listings:
            return None
        parts = listings.values()
        return Listing(tuple(g for p in parts for g in p.groups), tuple(o for p in parts for o in p.oddities))

    def with_zones(self, listing: Listing) -> Listing:
        """A real node always has a zone, even if its group was described without one."""
        constraints = {pod.shape.constraints for pod in self._objects[Pod].values() if not pod.node}
        zoneless = {group.name for group in listing.groups if not (group.zones or group.instances)}
        if not (zoneless and any(term.key == ZONE for each in constraints for term in each.terms)):
            return listing
        self._assume("Groups that name no zone are all in one, of their own.")
        somewhere: FrozenMap[Possible] = FrozenMap({ZONE: ("(some zone)",)})
        groups = (replace(g, placement=somewhere) if g.name in zoneless else g for g in listing.groups)
        return replace(listing, groups=tuple(groups))

    def _read_plainly(self, resource: Resource, document: Document) -> None:
        if not resource.flags:  # The older versions of those have the same fields.
            _require_version(document, resource.group_version)
        if self._documents["CapacityBuffer"] or self._objects[Buffer]:
            resource = with_template(resource)
        self.put([resource.decode(document.parse(resource.wire))])

    def _read_claim_template(self, document: Document) -> None:
        _require_version(document, "resource.k8s.io/v1")
        template = decode_claim_template(document.parse(dra_wire.ResourceClaimTemplate))
        self._claim_templates[template.key] = template

    def _read_priority(self, document: Document) -> None:
        each = document.parse(_PriorityClass)
        self._priorities[each.metadata.name] = each.value
        if each.global_default:
            self._priorities[""] = each.value

    def _read_config_map(self, document: Document) -> None:
        if document.parse(wire.Described).metadata.name == priorities.NAME:
            found = priorities.decode_priorities(document.parse(wire.ConfigMap))
            if found.fault:
                raise BadInput(found.fault)
            self._objects[Priorities] = {found.key: found}

    def _read_node(self, document: Document) -> None:
        parsed = document.parse(wire.Node)
        if not parsed.metadata.name:
            raise BadInput("it has no name; set metadata.name")
        if not parsed.status.conditions:
            parsed.status.conditions = [wire.Condition("Ready", "True")]
            self._assume("Nodes with no conditions count as Ready.")
        try:
            self.put([NODE.decode(parsed)])
        except BadInput as error:  # As in a live cluster, one odd node is no reason to stop.
            self.put([Node(parsed.metadata.name, ready=False, fault=f"it cannot be read ({error})")])

    def _pod(self, parsed: wire.Pod) -> Pod:
        meta, spec = parsed.metadata, parsed.spec
        if not meta.name:
            meta.name = f"{meta.generate_name or 'pod-'}{len(self._objects[Pod])}"
        for each in spec.tolerations:
            if each.operator not in ("", "Equal", "Exists", "Gt", "Lt") or each.effect not in ("", *get_args(Effect)):
                raise BadInput(f"its toleration of {each.key!r} is misspelt; use words like Exists and NoSchedule")
        if spec.priority is None:
            spec.priority = self._priorities.get(spec.priority_class_name)
            if spec.priority is None and spec.priority_class_name:
                self._assume(f"PriorityClass {spec.priority_class_name} was not given, so its pods have priority 0.")
        if spec.runtime_class_name and not meta.uid:
            self._assume(f"RuntimeClass {spec.runtime_class_name} adds no overhead and selects no nodes.")
        pod = decode_pod(parsed)
        if spec.scheduling_gates:
            self._assume("Pods with scheduling gates are not pending.")
        return replace(pod, unschedulable=not spec.scheduling_gates, created=pod.created or self._now)

    def _read_workloads(self) -> None:
        pods: dict[str, Pod] = self._objects[Pod]
        owned = defaultdict(list)
        for pod in pods.values():
            for owner in workloads.workload_of(pod):
                owned[owner].append(pod)
        found = {}
        for document in (each for kind in workloads.API_GROUPS for each in self._documents[kind]):
            with _naming(document):
                workload = workloads.read_workload(document)
                found[workload.namespace, workload.kind, workload.name] = (
                    workload,
                    self._pod(workload.template),
                )
        for key, (workload, model) in found.items():
            parents = [(key[0], o.kind, o.name) for o in workload.metadata.owner_references if o.kind == "Deployment"]
            if not any(parent in found for parent in parents):
                workloads.reconcile(workload, model, owned[key], pods)

    def _assume(self, text: str) -> None:
        if text not in self.assumptions:
            self.assumptions.append(text)
