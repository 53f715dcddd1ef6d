"""What a machine's accelerators come to on a node: the resources advertised, and the labels that describe them.

That depends on how they are partitioned and shared, which a group tells by its labels or by its resource amounts.
"""

from collections import Counter
from functools import lru_cache

from msgspec import Struct

from trimtab.accelerators.rows import Vendor
from trimtab.accelerators.vendors import Vendors
from trimtab.accelerators.words import fill_labels, words_for
from trimtab.model.frozen import NO_LABELS, NO_RESOURCES, FrozenMap, Labels, Resources
from trimtab.model.group import Device, Machine
from trimtab.model.selector import whole_number


class Equipment(Struct, frozen=True):
    resources: Resources = NO_RESOURCES
    labels: Labels = NO_LABELS
    """All that any labeller would add."""
    whole: bool = True
    """Neither partitioned nor shared."""


class _Shares(Struct, frozen=True):
    multiplier: int = 1
    """Of the advertised amounts, where a label asks for sharing. A declared amount has it built in."""
    replicas: int = 1
    """How many pods share a device, by that label or by a declared amount."""
    mark: str = ""
    """The word {shared}."""


@lru_cache(maxsize=4096)
def equipment(machine: Machine, vendors: Vendors, settings: Labels, declared: Resources) -> Equipment:
    """`settings` and `declared` are the labels and the resources that the group states."""
    resources: Counter[str] = Counter()
    labels: dict[str, str | None] = {}
    for device in machine.devices:
        if not (vendor := vendors.maker(device)):
            continue
        single, mixed = _partition(vendor, device, settings, declared)
        parts = vendor.partitions
        amounts = dict(vendors.advertised((device,)))
        if parts and (single or mixed):
            amounts = {name: count for name in vendor.advertises for count in single.values()}
            amounts |= {parts.resource_of(profile): count for profile, count in mixed.items()}
        shares = _shares(vendor, amounts, settings, declared)
        resources.update({name: count * shares.multiplier for name, count in amounts.items()})
        words = words_for(vendor, device, machine.name) | {"replicas": shares.replicas, "shared": shares.mark}
        labels |= fill_labels(vendor.labels, words)
        if parts:
            for texts, counts in ((parts.mixed, mixed), (parts.single, single)):
                for profile, count in counts.items():
                    labels |= fill_labels(texts, words | {"profile": profile, "count": count})
    stated = FrozenMap({key: value for key, value in labels.items() if value})
    return Equipment(FrozenMap(resources), stated, resources == vendors.advertised(machine.devices))


def _partition(
    vendor: Vendor, device: Device, settings: Labels, declared: Resources
) -> tuple[dict[str, int], dict[str, int]]:
    """Counts by profile: under the device's own name, and under each profile's. Where nothing tells the strategy,
    it may be either."""
    parts = vendor.partitions
    if not parts or not (declared or parts.label in settings):
        return {}, {}
    layouts: dict[str, dict[str, int]] = {}
    for row in vendor.describing(device):
        layouts |= {profile: {profile: count} for profile, count in row.profiles.items()} | row.mixes
    if tagged := {each: count for each in layouts if (count := declared.get(parts.resource_of(each)))}:
        return {}, tagged
    layout = layouts.get(settings.get(parts.label, "").removeprefix(parts.prefix), {})
    counts = {profile: count * device.count for profile, count in layout.items()}
    implied = "single" if any(declared.get(name) for name in vendor.advertises) else None
    strategy = settings.get(parts.strategy_label, implied)
    single = counts if strategy in ("single", None) and len(counts) == 1 else {}
    mixed = counts if strategy in ("mixed", None) else {}
    return single, mixed


def _shares(vendor: Vendor, amounts: dict[str, int], settings: Labels, declared: Resources) -> _Shares:
    if not (sharing := vendor.sharing):
        return _Shares()
    stated = max(whole_number(settings.get(sharing.label)) or 1, 1)
    renamed = max((declared.get(name + sharing.renamed, 0) // count for name, count in amounts.items()), default=0)
    if sharing.renamed and renamed:
        return _Shares(replicas=renamed)
    replicas = max([stated, *(declared.get(name, 0) // count for name, count in amounts.items())])
    return _Shares(stated, replicas, sharing.mark if replicas > 1 else "")
