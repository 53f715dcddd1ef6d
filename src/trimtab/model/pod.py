"""A pod, cut down to what decisions read. Alike pods share one `Shape`, and planning counts shapes."""

import hashlib
from enum import Enum

from msgspec import Struct

from trimtab.model.frozen import NO_LABELS, Labels, Resources
from trimtab.model.selector import Selector
from trimtab.model.taint import Toleration


class Constraints(Struct, frozen=True, cache_hash=True):
    selector: Selector = ()
    affinity: tuple[Selector, ...] = ()
    """Required node affinity: one of these must hold, if there are any."""
    tolerations: tuple[Toleration, ...] = ()
    unknown: str = ""
    """A constraint that trimtab cannot evaluate. Such a pod is never placed or moved."""


class Shape(Struct, frozen=True, cache_hash=True):
    """What the scheduler can tell apart."""

    demand: Resources
    """Positive amounts only, the pod's own slot included."""
    constraints: Constraints = Constraints()

    def digest(self) -> str:
        """A short name that is the same in every process."""
        return hashlib.blake2b(repr(self).encode(), digest_size=6).hexdigest()


class Role(Enum):
    WORKLOAD = "workload"
    DAEMON = "daemon"
    MIRROR = "mirror"


class Owner(Struct, frozen=True, cache_hash=True):
    kind: str
    name: str


class Pod(Struct, frozen=True, gc=False):
    key: str
    """namespace/name"""
    shape: Shape
    uid: str = ""
    labels: Labels = NO_LABELS
    owner: Owner | None = None
    role: Role = Role.WORKLOAD
    priority: int = 0
    created: float = 0
    node: str = ""
    nominated: str = ""
    unschedulable: bool = False
    """The scheduler has tried it and found no node."""
    finished: bool = False
    grace: int = 30
    deleted: float | None = None
    safe_to_evict: bool | None = None
    local_volume: str = ""
    """A volume whose data an eviction would lose."""

    @property
    def namespace(self) -> str:
        return self.key.partition("/")[0]

    @property
    def name(self) -> str:
        return self.key.partition("/")[2]

    def overstays(self, now: float) -> bool:
        """Deleted so long ago that only a finalizer or a dead kubelet keeps it."""
        return self.deleted is not None and now > self.deleted + self.grace + 30
