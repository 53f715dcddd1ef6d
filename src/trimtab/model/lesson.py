"""What a group's healthy nodes really offered, kept for when the group has none."""

from collections.abc import Mapping

from msgspec import Struct

from trimtab.model.dra import DeviceSlice
from trimtab.model.frozen import NO_LABELS, Labels, Resources
from trimtab.model.pod import Pod
from trimtab.model.storage import AttachLimits
from trimtab.model.taint import Taint


class Lesson(Struct, frozen=True, kw_only=True):
    node: str
    """The newest of the nodes that taught it."""
    created: float = 0
    """When that node registered."""
    revision: str = ""
    allocatable: Resources
    labels: Labels = NO_LABELS
    taints: tuple[Taint, ...] = ()
    slices: tuple[DeviceSlice, ...] = ()
    limits: AttachLimits | None = None
    residents: tuple[Pod, ...] = ()
    """The node's daemons and static pods."""
    families: tuple[str, ...] = ()
    """The label families that the cluster was then known to get. If the node lacked one, so will the next."""
    overrules: str = ""
    """A digest of the group's declarations, once a purchase made on their word has not helped."""
    orphaned: float | None = None
    """Since when no node has been there to teach it."""


Lessons = Mapping[tuple[str, str], Lesson]
"""By group and instance type."""
Shelf = Mapping[str, Mapping[str, Lesson]]
"""The same, by group and then by instance type."""
