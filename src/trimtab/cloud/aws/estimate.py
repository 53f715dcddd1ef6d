"""A rough on-demand price for a type that has none, good enough to rank groups of unlike hardware.

The rates are dollars an hour, rounded from a fit to us-east-1 list prices. They know nothing of regions,
generations or local disks, so whatever uses them is marked as an estimate.
"""

from trimtab.cloud.aws.instance_types import InstanceType
from trimtab.model.group import Device

_PER_VCPU = {"amd64": 0.037, "arm64": 0.031}
_PER_GIB = 0.0042
_PER_DEVICE = {
    "A100": 2.0,
    "A10G": 0.7,
    "B200": 12.0,
    "B300": 14.5,
    "Gaudi HL-205": 0.8,
    "H100": 5.0,
    "H200": 6.0,
    "Inferentia": 0.05,
    "Inferentia2": 0.3,
    "L4": 0.55,
    "L40S": 1.7,
    "Radeon Pro V520": 0.15,
    "RTX PRO 4500": 2.0,
    "RTX PRO Server 6000": 2.6,
    "T4": 0.32,
    "T4g": 0.24,
    "Trainium": 0.9,
    "U30": 0.11,
    "V100": 2.5,
}


def _device(device: Device) -> float:
    # An unknown model is priced by its memory, and dearly, so that a guess seldom wins.
    guess = min(max(2, 0.06 * device.memory_mib / 1024), 18)
    return device.count * device.share * _PER_DEVICE.get(device.model, guess)


def estimate(kind: InstanceType) -> float:
    host = kind.vcpus * _PER_VCPU.get(kind.arch, _PER_VCPU["amd64"]) + kind.memory_mib / 1024 * _PER_GIB
    return round(host + sum(map(_device, kind.devices)), 4)
