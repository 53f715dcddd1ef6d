"""Everything that a decision rests on. It shares the store's data, so it is valid for one step only."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from trimtab.accelerators.vendors import Vendors
from trimtab.model.group import Listing
from trimtab.model.objects import Budget, DaemonSet
from trimtab.model.pod import Pod, Shape
from trimtab.state.table import NodeTable


@dataclass(frozen=True, slots=True)
class Snapshot:
    nodes: NodeTable
    pending: Mapping[Shape, Mapping[str, Pod]]
    """In no fixed order."""
    daemon_sets: Sequence[DaemonSet]
    budgets: Sequence[Budget]
    cloud: Listing
    vendors: Vendors
