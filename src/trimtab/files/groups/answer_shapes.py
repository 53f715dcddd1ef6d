"""The fields of AWS's answers that the codecs read, with the types that boto3 would give them.

The codecs trust AWS, and a file may have been edited, so each field is checked against these first.
"""

from typing import Annotated, Any, Literal, Required, TypedDict

from msgspec import Meta

from trimtab.cloud.aws.instance_types import DEVICE_LISTS
from trimtab.files.groups.context import Name

_Amount = Annotated[int, Meta(ge=0, le=1 << 30)]
_Some = Annotated[int, Meta(ge=1, le=1 << 30)]
_Few = Annotated[int, Meta(ge=1, le=10_000)]


def _fields(name: str, /, **fields: Any) -> Any:
    """A mapping whose fields may be absent, unless they are `_needed`."""
    make: Any = TypedDict
    return make(name, fields, total=False)


def _needed(kind: Any) -> Any:
    return Required[kind]


def _many(kind: Any) -> Any:
    return list[kind]


_TEMPLATE = _fields("Template", LaunchTemplateId=str, LaunchTemplateName=str, Version=str)
_OVERRIDE = _fields(
    "Override",
    InstanceType=str,
    ImageId=str,
    WeightedCapacity=_Some,
    LaunchTemplateSpecification=_TEMPLATE,
    InstanceRequirements=dict[str, Any],
)
_MIXED = _fields(
    "Mixed",
    LaunchTemplate=_fields("Choices", LaunchTemplateSpecification=_TEMPLATE, Overrides=_many(_OVERRIDE)),
    InstancesDistribution=_fields("Shares", OnDemandBaseCapacity=_Amount, OnDemandPercentageAboveBaseCapacity=_Amount),
)
_INSTANCE = _fields(
    "Instance",
    **dict.fromkeys(("InstanceId", "AvailabilityZone", "LifecycleState"), _needed(str)),
    InstanceType=str,
    WeightedCapacity=_Some,
    LaunchTemplate=_TEMPLATE,
    LaunchConfigurationName=str,
)
_DISKS = _many(_fields("Disk", DeviceName=str, Ebs=_fields("Ebs", VolumeSize=_Amount)))
_LAUNCH = {
    **dict.fromkeys(("InstanceType", "ImageId", "SpotPrice", "UserData"), str),
    "InstanceRequirements": dict[str, Any],
    "BlockDeviceMappings": _DISKS,
    "InstanceMarketOptions": _fields("Market", MarketType=str),
    "NetworkInterfaces": _many(_fields("Interface", InterfaceType=str)),
}
_DEVICES = _many(
    _fields(
        "Device",
        Manufacturer=str,
        Name=str,
        Count=_Amount,
        LogicalGpuCount=_Amount,
        GpuPartitionSize=Annotated[float, Meta(ge=0.001, le=1)],
        CoreInfo=_fields("Cores", Count=_Amount),
        MemoryInfo=_fields("DeviceMemory", SizeInMiB=_Amount),
    )
)
_CARD = _fields(
    "Card",
    NetworkCardIndex=_needed(int),
    MaximumNetworkInterfaces=_needed(_Few),
    BaselineBandwidthInGbps=Annotated[float, Meta(ge=0, le=1e6)],
)
_NETWORK = _fields(
    "Network",
    NetworkCards=_many(_CARD),
    DefaultNetworkCardIndex=int,
    MaximumNetworkInterfaces=_needed(_Few),
    Ipv4AddressesPerInterface=_needed(_Few),
    EfaInfo=_fields("Efa", MaximumEfaInterfaces=_Amount),
)
_PROCESSOR = _fields(
    "Processor", SupportedArchitectures=_needed(Annotated[list[str], Meta(min_length=1)]), Manufacturer=str
)
_EFFECT = Literal["NO_SCHEDULE", "NO_EXECUTE", "PREFER_NO_SCHEDULE"]
SHAPES = {
    "AutoScalingGroups": _fields(
        "Group",
        AutoScalingGroupName=_needed(Name),
        **dict.fromkeys(("MinSize", "MaxSize", "DesiredCapacity"), _needed(_Amount)),
        **dict.fromkeys(("DesiredCapacityType", "LaunchConfigurationName", "Status"), str),
        AvailabilityZones=_needed(list[str]),
        LaunchTemplate=_TEMPLATE,
        MixedInstancesPolicy=_MIXED,
        Instances=_many(_INSTANCE),
        SuspendedProcesses=_many(_fields("Process", ProcessName=_needed(str))),
        Tags=_many(_fields("Tag", Key=_needed(str), Value=str)),
    ),
    "LaunchTemplateVersions": _fields(
        "Version",
        LaunchTemplateId=_needed(str),
        LaunchTemplateName=str,
        VersionNumber=_needed(int),
        DefaultVersion=bool,
        LaunchTemplateData=_needed(_fields("Data", **_LAUNCH)),
    ),
    "LaunchConfigurations": _fields("Configuration", LaunchConfigurationName=_needed(str), **_LAUNCH),
    "Images": _fields(
        "Image",
        ImageId=_needed(str),
        **dict.fromkeys(("Name", "Architecture", "Platform", "RootDeviceName"), str),
        BlockDeviceMappings=_DISKS,
    ),
    "nodegroup": _fields(
        "Managed",
        **dict.fromkeys(("clusterName", "nodegroupName"), _needed(str)),
        **dict.fromkeys(("capacityType", "amiType", "status"), str),
        **dict.fromkeys(("labels", "tags"), dict[str, str]),
        taints=_many(_fields("Taint", key=_needed(str), value=str, effect=_needed(_EFFECT))),
        diskSize=_Amount,
    ),
    "InstanceTypes": _fields(
        "Type",
        InstanceType=_needed(str),
        Hypervisor=str,
        ProcessorInfo=_needed(_PROCESSOR),
        VCpuInfo=_needed(_fields("Cpus", DefaultVCpus=_needed(_Some))),
        MemoryInfo=_needed(_fields("Memory", SizeInMiB=_needed(_Some))),
        NetworkInfo=_needed(_NETWORK),
        InstanceStorageInfo=_fields("Storage", NvmeSupport=str, TotalSizeInGB=_Amount),
        EbsInfo=_fields("EbsInfo", EbsOptimizedInfo=_fields("Optimized", MaximumBandwidthInMbps=_Amount)),
        **{section: _fields(section, **{field: _DEVICES}) for section, field in DEVICE_LISTS},
    ),
}
