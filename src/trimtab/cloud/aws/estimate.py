"""An on-demand price for a type that has none, good enough to rank groups of unlike hardware.

A type costs the sum of its parts, times a factor for each trait that its name shows. `python -m bench.fit_prices`
fits both to us-east-1 list prices. They know nothing of other regions, so whatever uses them is marked as an estimate.
"""

import math
import re
from collections.abc import Mapping

from trimtab.model.group import Device, Machine
from trimtab.model.node import OS
from trimtab.model.quantity import CPU, GIB, MEMORY

# Dollars an hour.
RATES = {
    "GiB": 0.00336,
    "accelerated GiB": 0.00433,
    "accelerated vCPU": 0.0267,
    "vCPU": 0.0335,
    "A100": 1.99,
    "A10G": 0.902,
    "B200": 12.5,
    "B300": 14.9,
    "Gaudi HL-205": 0.902,
    "H100": 5.24,
    "H200": 6.16,
    "Inferentia": 0.0835,
    "Inferentia2": 0.521,
    "L4": 0.603,
    "L40S": 1.98,
    "RTX PRO 4500": 2.44,
    "RTX PRO Server 6000": 2.77,
    "Radeon Pro V520": 0.189,
    "T4": 0.429,
    "T4g": 0.27,
    "Trainium": 1.03,
    "U30": 0.225,
    "V100": 2.63,
    "Virtex UltraScale (VU9P)": 0.908,
    "Virtex UltraScale+ (VU47P)": 0.23,
}
FACTORS = {
    "Graviton": 0.855,
    "burstable": 0.552,
    "extra": 1.27,
    "fast EBS": 1.41,
    "fast clock": 1.3,
    "fast network": 1.4,
    "generation 7": 1.13,
    "generation 8": 1.23,
    "high memory": 1.57,
    "local disk": 1.16,
    "storage": 1.47,
}
_WINDOWS_PER_VCPU = 0.046

_SERIES = {"t": "burstable", "d": "storage", "i": "storage", "im": "storage", "is": "storage", "u": "high memory"}
_OPTIONS = {
    "b": "fast EBS",
    "d": "local disk",
    "e": "extra",
    "g": "Graviton",
    "n": "fast network",
    "z": "fast clock",
}


def parts(kind: Machine) -> dict[str, float]:
    """How many vCPUs and GiB it has, each under the name of its rate."""
    host = "accelerated " if kind.devices else ""
    return {f"{host}vCPU": kind.capacity[CPU] / 1000, f"{host}GiB": kind.capacity[MEMORY] / GIB}


def traits(kind: Machine) -> list[str]:
    """By EC2's naming: series, generation, options. An accelerator's own rate stands for all of these."""
    name = re.match(r"([a-z]+)(\d+)([a-z]*)", kind.name)
    if kind.devices or not name:
        return []
    series, generation, options = name.groups()
    found = [_OPTIONS[letter] for letter in options if letter in _OPTIONS]
    if series in _SERIES:
        found.append(_SERIES[series])
    if int(generation) > 6:
        found.append(f"generation {min(int(generation), 8)}")
    return found


def _device_price(device: Device, rates: Mapping[str, float] = RATES) -> float:
    # An unknown model is priced by its memory, and above every known one of its size, so that a guess seldom wins.
    guess = min(max(3, 0.08 * device.memory_mib / device.share / 1024), 20)
    return device.count * device.share * rates.get(device.model, guess)


def estimate_machine(
    kind: Machine, rates: Mapping[str, float] = RATES, factors: Mapping[str, float] = FACTORS
) -> float:
    host = sum(amount * rates[part] for part, amount in parts(kind).items())
    host *= math.prod(factors.get(trait, 1) for trait in traits(kind))
    licence = _WINDOWS_PER_VCPU * kind.capacity[CPU] / 1000 if kind.labels.get(OS) == "windows" else 0
    return round(host + licence + sum(_device_price(device, rates) for device in kind.devices), 4)
