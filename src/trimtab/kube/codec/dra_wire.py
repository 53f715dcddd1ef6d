"""The fields of resource.k8s.io/v1 that bear on allocation. Those typed `object` are only noticed, to be refused."""

from msgspec import field

from trimtab.kube.codec.wire import Described, NodeSelector, Wire
from trimtab.model.quantity import Quantity
from trimtab.model.taint import Toleration


class Attribute(Wire):
    whole: int | None = field(default=None, name="int")
    flag: bool | None = field(default=None, name="bool")
    string: str | None = None
    version: str | None = None


class Amount(Wire):
    value: Quantity


class CounterSet(Wire):
    name: str
    counters: dict[str, Amount] = {}


class Consumption(Wire):
    counter_set: str
    counters: dict[str, Amount] = {}
    compatibility_groups: object = None


class DeviceTaint(Wire):
    key: str = ""
    value: str = ""
    effect: str = ""


class Placed(Wire):
    node_name: str = ""
    node_selector: NodeSelector | None = None
    all_nodes: bool = False


class Device(Placed):
    name: str = ""
    attributes: dict[str, Attribute] = {}
    capacity: dict[str, Amount] = {}
    consumes_counters: list[Consumption] = []
    taints: list[DeviceTaint] = []
    allow_multiple_allocations: bool = False
    binds_to_node: bool = False
    binding_conditions: object = None
    node_allocatable_resources: object = None
    node_allocatable_resource_mappings: object = None
    basic: object = None


class Pool(Wire):
    name: str = ""
    generation: int = 0
    resource_slice_count: int = 1


class SliceSpec(Placed):
    driver: str = ""
    pool: Pool = field(default_factory=Pool)
    per_device_node_selection: bool = False
    devices: list[Device] | None = None
    shared_counters: list[CounterSet] = []


class ResourceSlice(Described):
    spec: SliceSpec = field(default_factory=SliceSpec)


class Cel(Wire):
    expression: str


class DeviceSelector(Wire):
    cel: Cel | None = None


class ClassSpec(Wire):
    selectors: list[DeviceSelector] = []


class DeviceClass(Described):
    spec: ClassSpec = field(default_factory=ClassSpec)


class Ask(Wire):
    """An exact request or a subrequest."""

    name: str = ""
    device_class_name: str = ""
    selectors: list[DeviceSelector] = []
    allocation_mode: str = ""
    count: int = 0
    admin_access: bool = False
    tolerations: list[Toleration] = []
    capacity: object = None
    derived_attributes: object = None


class Request(Wire):
    name: str = ""
    exactly: Ask | None = None
    first_available: list[Ask] = []


class Constraint(Wire):
    requests: list[str] = []
    match_attribute: str = ""
    distinct_attribute: str = ""


class Wanted(Wire):
    requests: list[Request] | None = None
    constraints: list[Constraint] = []


class ClaimSpec(Wire):
    devices: Wanted = field(default_factory=Wanted)


class Result(Wire):
    driver: str
    pool: str
    device: str
    admin_access: bool = False


class Results(Wire):
    results: list[Result] = []


class Allocation(Wire):
    devices: Results = field(default_factory=Results)
    node_selector: NodeSelector | None = None


class Consumer(Wire):
    uid: str = ""


class ClaimStatus(Wire):
    allocation: Allocation | None = None
    reserved_for: list[Consumer] = []


class ResourceClaim(Described):
    spec: ClaimSpec = field(default_factory=ClaimSpec)
    status: ClaimStatus = field(default_factory=ClaimStatus)


class TemplateSpec(Wire):
    spec: ClaimSpec = field(default_factory=ClaimSpec)


class ResourceClaimTemplate(Described):
    spec: TemplateSpec = field(default_factory=TemplateSpec)
