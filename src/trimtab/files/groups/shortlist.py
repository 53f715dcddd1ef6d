"""The instance types that could be the answer for some pods. A group is slow to describe and to plan with, and most
of a catalog's could never be chosen."""

from collections.abc import Collection

from trimtab.accelerators.vendors import Vendors
from trimtab.cloud.aws.catalog import Catalog
from trimtab.cloud.aws.estimate import estimate_machine
from trimtab.cloud.aws.groups import NAME_LABELS
from trimtab.cloud.aws.instance_types import InstanceType, machine
from trimtab.cloud.prices import PriceList
from trimtab.files.groups.whole_catalog import needs_setup
from trimtab.model.pod import Shape


def useful_types(catalog: Catalog, vendors: Vendors, shapes: Collection[Shape]) -> Catalog:
    """Where every pod needs an accelerator, the types that have one."""
    if shapes and all(shape.claims or vendors.devices_in(shape.demand) for shape in shapes):
        return {name: kind for name, kind in catalog.items() if kind.devices} or catalog
    return catalog


def cheapest_of_each_size(catalog: Catalog, prices: PriceList, shapes: Collection[Shape]) -> Catalog:
    """Of types that these pods cannot tell apart, one. Those with accelerators all stay."""
    if any(map(_minds_the_type, shapes)):
        return catalog

    def price(kind: InstanceType) -> tuple[float, str]:
        return prices.price([kind.name], (), "on-demand", lambda _: estimate_machine(machine(kind))).hourly, kind.name

    sizes: dict[object, InstanceType] = {}
    for kind in sorted((each for each in catalog.values() if each.runs_linux), key=price):
        size = kind.arch, kind.vcpus, kind.memory_mib, kind.interfaces, kind.addresses, kind.efa
        sizes.setdefault(kind.name if kind.devices else size, kind)
    return {kind.name: kind for kind in sizes.values()}


def _minds_the_type(shape: Shape) -> bool:
    own = shape.constraints
    keys = {test.key for term in (own.selector, *own.affinity) for test in term} | {term.key for term in own.terms}
    by_label = any("/instance-" in key or key in NAME_LABELS for key in keys)
    return by_label or needs_setup(shape) or bool(shape.storage and shape.storage.affinity)
