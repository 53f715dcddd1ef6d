"""The objects of one `plan`, gathered from documents, on top of whatever a live cluster gave."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, get_args

from msgspec.structs import replace

from trimtab.cloud.aws.catalog import Catalog
from trimtab.cloud.aws.discovery import Discovery
from trimtab.cloud.prices import PriceList
from trimtab.files.documents import Document
from trimtab.files.groups.answers import instance_types
from trimtab.files.groups.context import Context
from trimtab.files.groups.gather import gather_groups
from trimtab.files.mistakes import Mistake
from trimtab.files.sorting import SortedDocuments, full_kind, sort_documents
from trimtab.files.workloads.budgets import budget_from_file
from trimtab.files.workloads.claims import supply_device_claims, supply_volume_claims
from trimtab.files.workloads.daemons import daemon_pods
from trimtab.files.workloads.readers import READERS
from trimtab.files.workloads.replicas import AUTOSCALER, Replicas
from trimtab.kube.codec import dra_wire, priorities, wire
from trimtab.kube.codec.dra import decode_claim_template
from trimtab.kube.codec.kinds import BUDGET, NODE, POD, RESOURCES, with_template
from trimtab.kube.codec.pods import decode_pod
from trimtab.kube.codec.resource import Resource
from trimtab.model.controls import Priorities
from trimtab.model.dra import ClaimTemplate
from trimtab.model.errors import BadInput
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Listing, Oddity
from trimtab.model.headroom import Buffer
from trimtab.model.node import ZONE, Node, Possible
from trimtab.model.objects import KINDS, DaemonSet, Kind, Object
from trimtab.model.pod import Pod
from trimtab.model.taint import Effect


class _PriorityClass(wire.Described, kw_only=True):
    value: int
    global_default: bool = False


def _require_version(document: Document, wanted: str) -> None:
    if document.api_group and document.body.get("apiVersion") != wanted:
        raise Mistake(("apiVersion",), f"trimtab reads only {wanted}; convert it to that version")


class Scene:
    def __init__(self, now: float) -> None:
        self._now = now
        self._objects: dict[Kind, dict[str, Any]] = {kind: {} for kind in KINDS}
        self._sorted = SortedDocuments()
        self._priorities = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
        self._claim_templates: dict[str, ClaimTemplate] = {}
        self._assumptions: dict[str, None] = {}

    @property
    def assumptions(self) -> list[str]:
        return list(self._assumptions)

    @property
    def warnings(self) -> list[Oddity]:
        return self._sorted.warnings

    def assume(self, text: str) -> None:
        self._assumptions[text] = None

    def put(self, objects: Iterable[Object]) -> None:
        for each in objects:
            self._objects[type(each)][each.key] = each

    def objects(self) -> list[Object]:
        return [each for by_key in self._objects.values() for each in by_key.values()]

    def read(self, documents: Iterable[Document], namespace: str = "") -> None:
        """Each kind is read after those that it depends on. `namespace` is for the objects that name none."""
        pods: dict[str, Pod] = self._objects[Pod]
        live = {pod.uid for pod in pods.values()}
        replicas = Replicas(pods, self._admit, self.assume)
        self._sorted = sort_documents(documents, namespace)
        self._assumptions |= dict.fromkeys(self._sorted.assumptions)
        self._each("PriorityClass.scheduling.k8s.io", self._read_priority)
        self._each("ConfigMap", self._read_config_map)
        self._each("Node", self._read_node)
        for resource in (each for each in RESOURCES if each not in (POD, NODE, BUDGET)):
            self._each(full_kind(resource), partial(self._read_resource, resource))
        self._each("ResourceClaimTemplate.resource.k8s.io", self._read_claim_template)
        self._each("Pod", lambda document: self.put([self._admit(document.parse(wire.Pod))]))
        self._each(AUTOSCALER, replicas.add_autoscaler)
        replicas.apply(document for kind in READERS for document in self._sorted.by_kind.get(kind, ()))
        supply_volume_claims([pod for pod in pods.values() if pod.uid not in live], self._objects, self.assume)
        supply_device_claims(self._objects, self._claim_templates, self.assume)
        if self._objects[Node] and not pods:
            self.assume("No pods were given, so every node counts as empty.")
        self._each("DaemonSet.apps", self._place_daemons)
        self._each(full_kind(BUDGET), lambda each: self.put([budget_from_file(each.parse(wire.Budget), pods.values())]))

    def groups(self, catalog: Catalog, prices: PriceList, discovery: Discovery) -> Listing | None:
        """None if the documents define no group at all."""
        context = Context(catalog, prices, discovery, self._objects[Node], self.assume)
        return gather_groups(self._sorted.by_kind, context)

    def catalog(self, catalog: Catalog) -> Catalog:
        """With the instance types that the documents describe."""
        return {**catalog, **instance_types(self._sorted.by_kind)}

    def with_zones(self, listing: Listing) -> Listing:
        """A real node always has a zone, even if its group was described without one."""
        constraints = {pod.shape.constraints for pod in self._objects[Pod].values() if not pod.node}
        zoneless = {group.name for group in listing.groups if not (group.zones or group.instances)}
        if not (zoneless and any(term.key == ZONE for each in constraints for term in each.terms)):
            return listing
        self.assume("Groups that name no zone are all in one, of their own.")
        somewhere: FrozenMap[Possible] = FrozenMap({ZONE: ("(some zone)",)})
        groups = (replace(g, placement=somewhere) if g.name in zoneless else g for g in listing.groups)
        return replace(listing, groups=tuple(groups))

    def _each(self, kind: str, read: Callable[[Document], None]) -> None:
        for document in self._sorted.by_kind.get(kind, ()):
            with document.blamed():
                read(document)

    def _place_daemons(self, document: Document) -> None:
        meta = document.parse(wire.Described).metadata
        if not meta.uid:
            nodes, pods = self._objects[Node].values(), self._objects[Pod].values()
            self.put(daemon_pods(self._objects[DaemonSet][meta.key], nodes, pods))

    def _read_resource(self, resource: Resource, document: Document) -> None:
        if not resource.flags:  # The older versions of those have the same fields.
            _require_version(document, resource.group_version)
        if "CapacityBuffer.autoscaling.x-k8s.io" in self._sorted.by_kind or self._objects[Buffer]:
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
            self.assume("Nodes with no conditions count as Ready.")
        try:
            self.put([NODE.decode(parsed)])
        except BadInput as error:  # As in a live cluster, one odd node is no reason to stop.
            self.put([Node(parsed.metadata.name, ready=False, fault=f"it cannot be read ({error})")])

    def _admit(self, parsed: wire.Pod) -> Pod:
        """The pod as it would be once the API server had taken it in, and the scheduler had found no node."""
        meta, spec = parsed.metadata, parsed.spec
        if not meta.name:
            meta.name = f"{meta.generate_name or 'pod-'}{len(self._objects[Pod])}"
        for each in spec.tolerations:
            if each.operator not in ("", "Equal", "Exists", "Gt", "Lt") or each.effect not in ("", *get_args(Effect)):
                raise BadInput(f"its toleration of {each.key!r} is misspelt; use words like Exists and NoSchedule")
        if spec.priority is None:
            spec.priority = self._priorities.get(spec.priority_class_name)
            if spec.priority is None and spec.priority_class_name:
                self.assume(f"PriorityClass {spec.priority_class_name} was not given, so its pods have priority 0.")
        if spec.runtime_class_name and not meta.uid:
            self.assume(f"RuntimeClass {spec.runtime_class_name} adds no overhead and selects no nodes.")
        pod = decode_pod(parsed)
        if spec.scheduling_gates:
            self.assume("Pods with scheduling gates are not pending.")
        return replace(pod, unschedulable=not spec.scheduling_gates, created=pod.created or self._now)
