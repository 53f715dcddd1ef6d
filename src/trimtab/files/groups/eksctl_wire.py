"""The fields of eksctl's ClusterConfig that shape a node group, with eksctl's defaults."""

from typing import Annotated

from msgspec import Meta, field

from trimtab.files.groups.context import Name, Size
from trimtab.kube.codec import wire
from trimtab.model.taint import Taint


class InstanceSelector(wire.Wire):
    vcpus: int = field(default=0, name="vCPUs")
    memory: str = ""
    gpus: int | None = None
    neuron_devices: int | None = field(default=None, name="neuron_devices")
    cpu_architecture: str = "x86_64"


class _Distribution(wire.Wire):
    instance_types: list[str] = []
    on_demand_base_capacity: Size = 0
    on_demand_percentage_above_base_capacity: Annotated[int, Meta(ge=0, le=100)] = 100


class _Template(wire.Wire):
    id: str
    version: str = "$Default"


class _Policies(wire.Wire):
    auto_scaler: bool = False


class _Iam(wire.Wire):
    with_addon_policies: _Policies = field(default_factory=_Policies)


class GroupConfig(wire.Wire):
    name: Name
    instance_type: str = ""
    instance_types: list[str] = []
    instances_distribution: _Distribution = field(default_factory=_Distribution)
    instance_selector: InstanceSelector = field(default_factory=InstanceSelector)
    launch_template: _Template | None = None
    min_size: Size | None = None
    max_size: Size | None = None
    desired_capacity: Size | None = None
    availability_zones: list[str] = []
    subnets: list[str] = []
    private_networking: bool = False
    spot: bool = False
    efa_enabled: bool = False
    ami_family: str = ""
    volume_size: Size = 80
    max_pods_per_node: Size = 0
    labels: dict[str, str] = {}
    taints: list[Taint] | dict[str, str] = []
    tags: dict[str, str] = {}
    asg_suspend_processes: list[str] = []
    iam: _Iam = field(default_factory=_Iam)


class _Subnet(wire.Wire):
    az: str = ""


class _Vpc(wire.Wire):
    subnets: dict[str, dict[str, _Subnet]] = {}
    """Private or public, and then by name or by zone."""


class _Metadata(wire.Wire):
    name: str = ""
    region: str = ""
    tags: dict[str, str] = {}


class ClusterConfig(wire.Wire):
    metadata: _Metadata = field(default_factory=_Metadata)
    availability_zones: list[str] = []
    vpc: _Vpc = field(default_factory=_Vpc)
