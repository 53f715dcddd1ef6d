"""What a node of each instance type reports, in round figures typical of the EKS images.

Never derive these from trimtab's catalog or formulas: a wrong template would then agree with itself.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Size:
    cores: int
    allocatable_millicores: int
    memory_mib: int
    allocatable_memory_mib: int
    pods: int
    devices: Mapping[str, int] = field(default_factory=dict)
    arch: str = "amd64"


@dataclass(frozen=True)
class Gpu:
    """As NVIDIA's DRA driver describes it."""

    product: str
    architecture: str
    compute_capability: str
    memory: str


def _neuron(chips: int, cores: int) -> dict[str, int]:
    return {"aws.amazon.com/neuron": chips, "aws.amazon.com/neuroncore": cores}


SIZES = {
    "m5.large": Size(2, 1930, 7730, 7056, 29),
    "m5.xlarge": Size(4, 3920, 15630, 14637, 58),
    "m5.2xlarge": Size(8, 7910, 31380, 30387, 58),
    "r5.xlarge": Size(4, 3920, 31690, 30697, 58),
    "c6g.large": Size(2, 1930, 3810, 3136, 29, arch="arm64"),
    "c6g.xlarge": Size(4, 3920, 7770, 6777, 58, arch="arm64"),
    "g4dn.xlarge": Size(4, 3920, 15720, 15046, 29, {"nvidia.com/gpu": 1}),
    "g4dn.12xlarge": Size(48, 47810, 191100, 188171, 234, {"nvidia.com/gpu": 4}),
    "g5.xlarge": Size(4, 3920, 15800, 14807, 58, {"nvidia.com/gpu": 1}),
    "g5.2xlarge": Size(8, 7910, 31700, 30707, 58, {"nvidia.com/gpu": 1}),
    "g6e.xlarge": Size(4, 3920, 30950, 29957, 58, {"nvidia.com/gpu": 1}),
    "p4d.24xlarge": Size(96, 95690, 1148700, 1140238, 737, {"nvidia.com/gpu": 8}),
    "inf2.xlarge": Size(4, 3920, 15600, 14607, 58, _neuron(1, 2)),
    "inf2.24xlarge": Size(96, 95690, 378400, 369938, 737, _neuron(6, 12)),
    "trn1.2xlarge": Size(8, 7910, 31500, 30507, 58, _neuron(1, 2)),
    "g4ad.xlarge": Size(4, 3920, 15800, 15357, 8, {"amd.com/gpu": 1}),
    "dl1.24xlarge": Size(96, 95690, 765600, 757138, 737, {"habana.ai/gaudi": 8}),
}

# By instance family.
GPUS = {
    "g4dn": Gpu("Tesla T4", "Turing", "7.5.0", "15Gi"),
    "g6e": Gpu("NVIDIA L40S", "Ada Lovelace", "8.9.0", "46068Mi"),
}
