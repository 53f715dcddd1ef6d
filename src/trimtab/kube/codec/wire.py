"""The fields of Kubernetes objects that trimtab reads. The decoder skips the rest without building it."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from trimtab.model.quantity import Quantity
from trimtab.model.selector import Operator
from trimtab.model.taint import Taint, Toleration

SCHEDULED, RESIZE_PENDING = POD_CONDITIONS = "PodScheduled", "PodResizePending"
"""The only ones that are read."""

Json = dict[str, Any]
"""An object with all its fields, as it must be to be written back."""

Positive = Annotated[int, Meta(ge=1, lt=1 << 31)]


class Wire(Struct, rename="camel", omit_defaults=True, gc=False):
    pass


class OwnerReference(Wire):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False


class Metadata(Wire):
    name: str = ""
    generate_name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: list[OwnerReference] = []

    @property
    def key(self) -> str:
        return f"{self.namespace or 'default'}/{self.name}"


class Described(Wire):
    metadata: Metadata = field(default_factory=Metadata)


class ConfigMap(Described):
    data: dict[str, str] | None = None


class UndatedCondition(Wire):
    type: str = ""
    status: str = ""
    reason: str = ""


class Condition(UndatedCondition):
    last_transition_time: str | None = None


class Expression(Wire):
    key: str
    operator: Operator
    values: list[str] = []


class LabelSelector(Wire):
    match_labels: dict[str, str] = {}
    match_expressions: list[Expression] = []


class NodeSelectorTerm(Wire):
    match_expressions: list[Expression] = []
    match_fields: list[Expression] = []


class NodeSelector(Wire):
    node_selector_terms: list[NodeSelectorTerm] | None = None


class NodeAffinity(Wire):
    required: NodeSelector | None = field(default=None, name="requiredDuringSchedulingIgnoredDuringExecution")


class PodAffinityTerm(Wire):
    topology_key: str
    label_selector: LabelSelector | None = None
    namespaces: list[str] = []
    namespace_selector: LabelSelector | None = None
    match_label_keys: list[str] = []
    mismatch_label_keys: list[str] = []


class PodAffinity(Wire):
    required: list[PodAffinityTerm] = field(default=[], name="requiredDuringSchedulingIgnoredDuringExecution")


class Affinity(Wire):
    node_affinity: NodeAffinity | None = None
    pod_affinity: PodAffinity | None = None
    pod_anti_affinity: PodAffinity | None = None


class SpreadConstraint(Wire):
    topology_key: str
    max_skew: Positive
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"] = "DoNotSchedule"
    label_selector: LabelSelector | None = None
    match_label_keys: list[str] = []
    min_domains: Positive = 1
    node_affinity_policy: Literal["Honor", "Ignore"] = "Honor"
    node_taints_policy: Literal["Honor", "Ignore"] = "Ignore"


class Requirements(Wire):
    requests: dict[str, Quantity] = {}
    limits: dict[str, Quantity] = {}


class Port(Wire):
    container_port: int = 0
    host_port: int = 0
    host_ip: str = field(default="", name="hostIP")
    protocol: str = ""


class Container(Wire):
    name: str = ""
    resources: Requirements = field(default_factory=Requirements)
    restart_policy: str = ""
    ports: list[Port] = []


class Present(Wire):
    """A part whose presence is all that matters."""


class EmptyDir(Wire):
    medium: str = ""


class ElasticBlockStore(Wire):
    volume_id: str = field(default="", name="volumeID")


class ClaimSpec(Wire):
    volume_name: str = ""
    storage_class_name: str | None = None
    volume_attributes_class_name: str = ""
    volume_mode: str = ""
    access_modes: list[str] = []
    resources: Requirements = field(default_factory=Requirements)
    selector: LabelSelector | None = None


class Phased(Wire):
    phase: str = ""


class Claim(Described):
    """A PersistentVolumeClaim, or a template of one."""

    spec: ClaimSpec = field(default_factory=ClaimSpec)
    status: Phased | None = None


class ClaimSource(Wire):
    claim_name: str


class Ephemeral(Wire):
    volume_claim_template: Claim = field(default_factory=Claim)


class ResourceClaim(Wire):
    """An entry in a pod's spec, or in its status."""

    name: str = ""
    resource_claim_name: str = ""
    resource_claim_template_name: str = ""


class Volume(Wire):
    name: str = ""
    host_path: Present | None = None
    empty_dir: EmptyDir | None = None
    persistent_volume_claim: ClaimSource | None = None
    ephemeral: Ephemeral | None = None
    aws_elastic_block_store: ElasticBlockStore | None = None
    gce_persistent_disk: Present | None = None
    iscsi: Present | None = None
    rbd: Present | None = None

    @property
    def is_unsupported_disk(self) -> bool:
        return bool(self.gce_persistent_disk or self.iscsi or self.rbd)


class PodSpec(Wire):
    containers: list[Container] = []
    init_containers: list[Container] = []
    overhead: dict[str, Quantity] = {}
    resources: Requirements | None = None
    resource_claims: list[ResourceClaim] = []
    node_name: str = ""
    node_selector: dict[str, str] = {}
    affinity: Affinity | None = None
    tolerations: list[Toleration] = []
    topology_spread_constraints: list[SpreadConstraint] = []
    scheduling_gates: list[Present] = []
    priority: Annotated[int, Meta(ge=-(1 << 31), lt=1 << 31)] | None = None
    scheduler_name: str = ""
    preemption_policy: str = ""
    runtime_class_name: str = ""
    priority_class_name: str = ""
    host_network: bool = False
    termination_grace_period_seconds: int = 30
    volumes: list[Volume] = []

    @property
    def pod_terms(self) -> list[PodAffinityTerm]:
        """Of affinity and anti-affinity."""
        both = (self.affinity.pod_affinity, self.affinity.pod_anti_affinity) if self.affinity else ()
        return [term for each in both if each for term in each.required]


class ContainerStatus(Wire):
    name: str = ""
    resources: Requirements | None = None
    allocated_resources: dict[str, Quantity] = {}


class PodStatus(Phased):
    resize: str = ""
    container_statuses: list[ContainerStatus] = []
    init_container_statuses: list[ContainerStatus] = []
    resource_claim_statuses: list[ResourceClaim] = []
    nominated_node_name: str = ""
    conditions: list[UndatedCondition] = []


class Pod(Described):
    spec: PodSpec = field(default_factory=PodSpec)
    status: PodStatus = field(default_factory=PodStatus)


class NodeSpec(Wire):
    provider_id: str = field(default="", name="providerID")
    unschedulable: bool = False
    taints: list[Taint] = []


class NodeStatus(Wire):
    allocatable: dict[str, Quantity] | None = None
    capacity: dict[str, Quantity] = {}
    conditions: list[Condition] = []


class Node(Described):
    spec: NodeSpec = field(default_factory=NodeSpec)
    status: NodeStatus = field(default_factory=NodeStatus)


class DaemonSetSpec(Wire):
    template: Pod


class DaemonSet(Described, kw_only=True):
    spec: DaemonSetSpec


class BudgetSpec(Wire):
    selector: LabelSelector | None = None
    min_available: int | str | None = None
    max_unavailable: int | str | None = None


class BudgetStatus(Wire):
    observed_generation: int | None = None
    disruptions_allowed: int = 0


class Budget(Described):
    spec: BudgetSpec = field(default_factory=BudgetSpec)
    status: BudgetStatus | None = None
