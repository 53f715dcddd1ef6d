"""The slices that a machine's DRA drivers will publish, for a group that has no node to learn them from."""

from functools import lru_cache

from trimtab.accelerators.drivers import Driver, Stated, Version
from trimtab.accelerators.vendors import Vendors
from trimtab.model.dra import Attribute, DeviceClass, DeviceSlice, SliceDevice, qualified
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Device, Machine

_USABLE_MEMORY = 0.93
"""Clouds state the memory on the box. Drivers leave out what error correction takes, which is up to a sixteenth."""


@lru_cache(maxsize=4096)
def derived_slices(machine: Machine, vendors: Vendors) -> tuple[DeviceSlice, ...]:
    """One complete pool for each driver, with neither a name nor a node."""
    pools: dict[str, list[SliceDevice]] = {}
    for device in machine.devices:
        if (vendor := vendors.maker(device)) and vendor.dra and vendor.dra.devices:
            attributes, capacity = _published(vendor.dra, device, machine)
            pool = pools.setdefault(vendor.dra.driver, [])
            pool += [SliceDevice(f"device-{len(pool) + n}", attributes, capacity) for n in range(device.count)]
    return tuple(DeviceSlice(driver, driver, devices=tuple(pool)) for driver, pool in sorted(pools.items()) if pool)


def default_classes(vendors: Vendors) -> tuple[DeviceClass, ...]:
    """The classes that the drivers install."""
    return tuple(DeviceClass(name, (selector,)) for dra in vendors.drivers for name, selector in dra.classes.items())


def _published(dra: Driver, device: Device, machine: Machine) -> tuple[FrozenMap[Attribute], FrozenMap[str]]:
    words = {
        "model": device.model,
        "instanceType": machine.name,
        "memoryMib": int(device.memory_mib * _USABLE_MEMORY),
    }
    attributes: dict[str, Attribute | None] = {}
    capacity: dict[str, str] = {}
    for row in dra.devices:
        if row.describes(device):
            attributes |= {qualified(dra.driver, name): _attribute(v, words) for name, v in row.attributes.items()}
            capacity |= {qualified(dra.driver, name): text.format_map(words) for name, text in row.capacity.items()}
    return FrozenMap({name: value for name, value in attributes.items() if value}), FrozenMap(capacity)


def _attribute(stated: Stated, words: dict[str, object]) -> Attribute | None:
    match stated:
        case bool():
            return Attribute("bool", str(stated).lower())
        case int():
            return Attribute("int", str(stated))
        case str():
            return Attribute("string", stated.format_map(words))
        case Version():
            return Attribute("version", stated.version)
    return None
