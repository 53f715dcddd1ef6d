"""What EC2 says of an instance type, and what an EKS node of that type will offer."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta, Struct

from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Device, Machine
from trimtab.model.node import ARCH, INSTANCE_TYPE, OS
from trimtab.model.quantity import CPU, DISK, GIB, MEMORY, MIB, PODS

EFA = "vpc.amazonaws.com/efa"
MEMORY_MARGIN = 0.075
"""What the hypervisor and the kernel keep is in no API. This is more than most types lose."""
_WINDOWS_ADDRESS = "vpc.amazonaws.com/PrivateIPv4Address"
_WINDOWS_BUILD = "node.kubernetes.io/windows-build"

# Inferentia is in both of the first two lists, and must count once.
DEVICE_LISTS = (
    ("NeuronInfo", "NeuronDevices"),
    ("InferenceAcceleratorInfo", "Accelerators"),
    ("GpuInfo", "Gpus"),
    ("FpgaInfo", "Fpgas"),
    ("MediaAcceleratorInfo", "Accelerators"),
)

_Amount = Annotated[int, Meta(ge=0, le=1 << 30)]
_Few = Annotated[int, Meta(ge=0, le=10_000)]


class InstanceType(Struct, frozen=True, omit_defaults=True, rename="camel"):
    name: str
    arch: str
    vcpus: _Amount
    memory_mib: _Amount
    interfaces: _Few
    """On the default network card, which is the one that pods get addresses from."""
    addresses: _Few
    devices: tuple[Device, ...] = ()
    cpu_maker: str = ""
    hypervisor: str = ""
    nvme_gb: int = 0
    network_mbps: int = 0
    ebs_mbps: int = 0
    efa: _Few = 0
    """The most interfaces that a launch template can give it."""

    @property
    def runs_linux(self) -> bool:
        return self.arch in ("amd64", "arm64")


class Boot(Struct, frozen=True):
    """What a group sets up on an instance, as far as it changes what the node offers."""

    disk_gib: int = 20
    windows: bool = False
    windows_build: str = ""
    efa: int = 0
    max_pods: int = 0
    hugepages: int = 0
    """Bytes, which come out of the memory."""
    eks_managed: bool = False


_PLAIN = Boot()


def decode_instance_type(described: Mapping[str, Any]) -> InstanceType:
    architectures = described["ProcessorInfo"]["SupportedArchitectures"]
    network = described["NetworkInfo"]
    cards = {card["NetworkCardIndex"]: card for card in network.get("NetworkCards", ())}
    storage = described.get("InstanceStorageInfo", {})
    return InstanceType(
        name=described["InstanceType"],
        arch="amd64" if "x86_64" in architectures else architectures[0],
        vcpus=described["VCpuInfo"]["DefaultVCpus"],
        memory_mib=described["MemoryInfo"]["SizeInMiB"],
        interfaces=cards.get(network.get("DefaultNetworkCardIndex", 0), network)["MaximumNetworkInterfaces"],
        addresses=network["Ipv4AddressesPerInterface"],
        devices=_devices(described),
        cpu_maker=described["ProcessorInfo"].get("Manufacturer", ""),
        hypervisor=described.get("Hypervisor", ""),
        nvme_gb=0 if storage.get("NvmeSupport") == "unsupported" else storage.get("TotalSizeInGB", 0),
        network_mbps=round(1000 * sum(card.get("BaselineBandwidthInGbps", 0) for card in cards.values())),
        ebs_mbps=described.get("EbsInfo", {}).get("EbsOptimizedInfo", {}).get("MaximumBandwidthInMbps", 0),
        efa=network.get("EfaInfo", {}).get("MaximumEfaInterfaces", 0),
    )


def _devices(described: Mapping[str, Any]) -> tuple[Device, ...]:
    devices: list[Device] = []
    for section, field in DEVICE_LISTS:
        for entry in described.get(section, {}).get(field, ()):
            maker = entry.get("Manufacturer", "AWS" if section == "NeuronInfo" else "")
            if maker == "AWS" and section != "NeuronInfo" and "NeuronInfo" in described:
                continue
            devices.append(
                Device(
                    manufacturer=maker,
                    model=entry.get("Name", ""),
                    # A fraction of a GPU has a Count of 0, and its node shows one GPU.
                    count=entry.get("LogicalGpuCount") or entry.get("Count") or 1,
                    cores=entry.get("CoreInfo", {}).get("Count", 0),
                    memory_mib=entry.get("MemoryInfo", {}).get("SizeInMiB", 0),
                    share=entry.get("GpuPartitionSize") or 1,
                )
            )
    return tuple(devices)


def machine(kind: InstanceType, boot: Boot = _PLAIN) -> Machine:
    """By the reservations that the EKS images make."""
    # The image reserves memory for its own count of pods, whatever limit is set later.
    pods = 110 if boot.windows else kind.interfaces * (kind.addresses - 1) + 2
    cores = kind.vcpus
    memory = kind.memory_mib - (64 if kind.arch == "arm64" else 0)  # Graviton's kernel sets that aside.
    memory -= math.ceil(memory * MEMORY_MARGIN)
    memory -= (255 + 11 * pods) + 100  # MiB for Kubernetes' own daemons, and for the eviction threshold.
    most_pods = min(pods, 250 if cores > 30 else 110) if boot.eks_managed else pods
    allocatable = {
        CPU: cores * 1000 - _reserved_cpu(cores),
        MEMORY: max(memory * MIB - boot.hugepages, 0),
        # 1% for the file system, 10% for the eviction threshold, and 1 GiB reserved.
        DISK: max(int(boot.disk_gib * 1024 * 0.99 * 0.9) * MIB - GIB, 0),
        PODS: boot.max_pods or most_pods,
    }
    # EKS has every Windows pod ask for one address of the node's only interface.
    extras = {EFA: boot.efa, _WINDOWS_ADDRESS: kind.addresses - 1 if boot.windows else 0}
    labels = {INSTANCE_TYPE: kind.name, ARCH: kind.arch, OS: "windows" if boot.windows else "linux"}
    return Machine(
        name=kind.name,
        capacity=FrozenMap({CPU: cores * 1000, MEMORY: kind.memory_mib * MIB}),
        allocatable=FrozenMap(allocatable | {name: count for name, count in extras.items() if count}),
        labels=FrozenMap(labels | ({_WINDOWS_BUILD: boot.windows_build} if boot.windows_build else {})),
        devices=kind.devices,
    )


def _reserved_cpu(cores: int) -> int:
    """In thousandths: 6% of the first core, 1% of the second, 0.5% of the next two, and 0.25% of the rest."""
    return 60 + (10 if cores > 1 else 0) + 5 * min(max(cores - 2, 0), 2) + int(2.5 * max(cores - 4, 0))
