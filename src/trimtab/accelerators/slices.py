"""The slices that a machine's DRA drivers will publish, for a group that has no node to learn them from."""

from collections.abc import Mapping
from functools import lru_cache

from trimtab.accelerators.rows import Stated, Version
from trimtab.accelerators.vendors import Vendors
from trimtab.accelerators.words import Words, fill, words_for
from trimtab.model.dra import Attribute, DeviceClass, DeviceSlice, SliceDevice, qualified
from trimtab.model.frozen import FrozenMap, V
from trimtab.model.group import Machine


@lru_cache(maxsize=4096)
def derived_slices(machine: Machine, vendors: Vendors) -> tuple[DeviceSlice, ...]:
    """One complete pool for each driver, with neither a name nor a node."""
    pools: dict[str, list[SliceDevice]] = {}
    for device in machine.devices:
        vendor = vendors.maker(device)
        if not (vendor and vendor.dra and (vendor.dra.attributes or vendor.dra.capacity)):
            continue
        dra, words = vendor.dra, words_for(vendor, device, machine.name)
        attributes = _known(dra.driver, {name: _attribute(text, words) for name, text in dra.attributes.items()})
        capacity = _known(dra.driver, {name: fill(text, words) for name, text in dra.capacity.items()})
        pool = pools.setdefault(dra.driver, [])
        pool += [SliceDevice(f"device-{len(pool) + n}", attributes, capacity) for n in range(device.count)]
    return tuple(DeviceSlice(driver, driver, devices=tuple(pool)) for driver, pool in sorted(pools.items()) if pool)


def default_classes(vendors: Vendors) -> tuple[DeviceClass, ...]:
    """The classes that the drivers install."""
    return tuple(DeviceClass(name, (selector,)) for dra in vendors.drivers for name, selector in dra.classes.items())


def _known(driver: str, values: Mapping[str, V | None]) -> FrozenMap[V]:
    """Under their full names, and without those that lacked a word."""
    return FrozenMap({qualified(driver, name): value for name, value in values.items() if value})


def _attribute(stated: Stated, words: Words) -> Attribute | None:
    if isinstance(stated, int):
        return Attribute("bool" if isinstance(stated, bool) else "int", str(stated).lower())
    if isinstance(stated, Version):
        version = fill(stated.version, words)
        return None if version is None else Attribute("version", version)
    text = fill(stated, words)
    return None if text is None else Attribute("string", text)
