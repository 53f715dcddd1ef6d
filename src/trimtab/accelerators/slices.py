"""The slices that a machine's DRA drivers will publish, for a group that has no node to learn them from."""

from functools import lru_cache

from trimtab.accelerators.rows import Stated, Version
from trimtab.accelerators.vendors import Vendors
from trimtab.accelerators.words import Words, fill, words_for
from trimtab.model.dra import Attribute, DeviceClass, DeviceSlice, SliceDevice, qualified
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Machine


@lru_cache(maxsize=4096)
def derived_slices(machine: Machine, vendors: Vendors) -> tuple[DeviceSlice, ...]:
    """One complete pool for each driver, with neither a name nor a node."""
    pools: dict[str, list[SliceDevice]] = {}
    for device in machine.devices:
        if (vendor := vendors.maker(device)) and (dra := vendor.dra) and (dra.attributes or dra.capacity):
            words = words_for(vendor, device, machine.name)
            attributes = FrozenMap(
                {qualified(dra.driver, n): a for n, text in dra.attributes.items() if (a := _attribute(text, words))}
            )
            capacity = FrozenMap(
                {qualified(dra.driver, n): amount for n, text in dra.capacity.items() if (amount := fill(text, words))}
            )
            pool = pools.setdefault(dra.driver, [])
            pool += [SliceDevice(f"device-{len(pool) + n}", attributes, capacity) for n in range(device.count)]
    return tuple(DeviceSlice(driver, driver, devices=tuple(pool)) for driver, pool in sorted(pools.items()) if pool)


def default_classes(vendors: Vendors) -> tuple[DeviceClass, ...]:
    """The classes that the drivers install."""
    return tuple(DeviceClass(name, (selector,)) for dra in vendors.drivers for name, selector in dra.classes.items())


def _attribute(stated: Stated, words: Words) -> Attribute | None:
    if isinstance(stated, int):
        return Attribute("bool" if isinstance(stated, bool) else "int", str(stated).lower())
    text = fill(stated.version if isinstance(stated, Version) else stated, words)
    return None if text is None else Attribute("version" if isinstance(stated, Version) else "string", text)
