"""The instance types that an explanation may suggest for a pod."""

from trimtab.cloud.aws.catalog import Catalog
from trimtab.cloud.prices import PriceList
from trimtab.files.groups.shortlist import useful_types
from trimtab.files.groups.whole_catalog import catalog_groups
from trimtab.model.group import NodeGroup
from trimtab.model.pod import Shape
from trimtab.model.quantity import CPU, MEMORY, MIB
from trimtab.state.snapshot import Snapshot


def on_offer(catalog: Catalog, prices: PriceList, snapshot: Snapshot, shape: Shape) -> tuple[NodeGroup, ...]:
    """Groups are slow to describe, so the types that are plainly no use are left out first."""
    vendors, in_use = snapshot.vendors, {each.name for group in snapshot.cloud.groups for each in group.machines}
    if in_use and in_use.isdisjoint(catalog):
        return ()  # The groups are another cloud's.
    cpu, memory = shape.demand.get(CPU, 0), shape.demand.get(MEMORY, 0)
    large = {
        name: kind
        for name, kind in useful_types(catalog, vendors, [shape]).items()
        if kind.vcpus * 1000 >= cpu and kind.memory_mib * MIB >= memory
    }
    return catalog_groups(large, prices, vendors, {shape: 1}, lambda _: None)
