"""A pod, cut down to what decisions read. Alike pods share one `Shape`, and planning counts shapes."""

import hashlib
from enum import Enum
from typing import Literal

from msgspec import Struct

from trimtab.model.dra import ClaimSpec
from trimtab.model.frozen import NO_LABELS, Labels, Resources
from trimtab.model.selector import Selector
from trimtab.model.storage import Disk, Storage, Terms, VolumeRef
from trimtab.model.taint import Toleration
from trimtab.model.topology import HostPort, Mark, PodSelector, Spread, Term, Uses


class Constraints(Struct, frozen=True, cache_hash=True):
    selector: Selector = ()
    affinity: tuple[Selector, ...] = ()
    """Required node affinity: one of these must hold, if there are any."""
    tolerations: tuple[Toleration, ...] = ()
    ports: tuple[HostPort, ...] = ()
    disks: tuple[Disk, ...] = ()
    """Named in the pod itself, not through a claim."""
    attracted: tuple[Term, ...] = ()
    """Pod affinity. The terms share one selector, since a pod counts only if it matches them all."""
    repels: tuple[Term, ...] = ()
    """Anti-affinity, as it binds this pod."""
    wards: tuple[Term, ...] = ()
    """The same, as it binds the pods that come after."""
    spread: tuple[Spread, ...] = ()
    preempts: bool = True
    unknown: str = ""
    """A constraint that trimtab cannot evaluate. Such a pod is never placed or moved."""

    @property
    def terms(self) -> tuple[Term, ...]:
        return *self.attracted, *self.repels, *self.wards, *(each.term for each in self.spread)

    @property
    def marks(self) -> tuple[Mark, ...]:
        """Those that need no selector to be matched."""
        if not (self.ports or self.disks):
            return self.wards
        taken = (HostPort(port.protocol, port.port, "") for port in self.ports)
        return *self.wards, *self.ports, *taken, *(disk.mark for disk in self.disks)


class Claims(Struct, frozen=True, cache_hash=True):
    """What a pod's resource claims come to."""

    trouble: str = ""
    allocated: tuple[Terms, ...] = ()
    own: tuple[ClaimSpec, ...] = ()
    shared: tuple[tuple[str, ClaimSpec], ...] = ()
    """Yet to be allocated, and named by other pods too."""


class ClaimRef(Struct, frozen=True):
    name: str
    claim: str = ""
    """Empty until the claim has been made from its template."""
    template: str = ""


class Shape(Struct, frozen=True, cache_hash=True):
    """What the scheduler can tell apart."""

    demand: Resources
    """Positive amounts only, the pod's own slot included."""
    constraints: Constraints = Constraints()
    priority: int = 0

    # These depend on the rest of the cluster, and are filled in by `Snapshot.shape_of`.
    matched: tuple[PodSelector, ...] = ()
    """Of all the selectors that any pod has, those that this one matches. Its other labels do not matter."""
    repelled_by: tuple[Term, ...] = ()
    storage: Storage | None = None
    claims: Claims | None = None

    @property
    def marks(self) -> tuple[Mark, ...]:
        held = (Uses(name) for name in self.storage.exclusive) if self.storage else ()
        return *self.matched, *self.constraints.marks, *held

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
    custom: bool = False
    """Of an API group that Kubernetes does not ship, whatever its kind is called."""


class Membership(Struct, frozen=True, cache_hash=True):
    """The PodGroup that a pod names."""

    scheduler: Literal["volcano", "coscheduling"]
    key: str
    least: int | None = None
    """How many members it needs, where the pod shows that."""


class Pod(Struct, frozen=True, gc=False):
    key: str
    """namespace/name"""
    shape: Shape
    uid: str = ""
    labels: Labels = NO_LABELS
    owner: Owner | None = None
    role: Role = Role.WORKLOAD
    volumes: tuple[VolumeRef, ...] = ()
    claims: tuple[ClaimRef, ...] = ()
    created: float = 0
    node: str = ""
    nominated: str = ""
    unschedulable: bool = False
    """The scheduler has tried it and found no node."""
    untried: bool = False
    """Nothing holds it back, and no scheduler has said anything of it yet."""
    scheduler: str = ""
    states_spread: bool = False
    """It has spread constraints of its own, binding or not."""
    scale_up_delay: float = 0
    finished: bool = False
    grace: int = 30
    deleted: float | None = None
    safe_to_evict: bool | None = None
    runs_to_completion: bool = False
    """Its node may count as unneeded, but stays until it has ended."""
    do_not_disrupt: bool = False
    evict_daemon: bool | None = None
    local_volume: str = ""
    """A volume whose data an eviction would lose."""
    gang: Membership | None = None
    consumes: str = ""
    """The key of the ProvisioningRequest that was made for it."""
    one_zone: bool = False
    """It asks for all of its gang to be in one."""

    @property
    def namespace(self) -> str:
        return self.key.partition("/")[0]

    @property
    def name(self) -> str:
        return self.key.partition("/")[2]

    @property
    def priority(self) -> int:
        return self.shape.priority

    def volume_claim(self, ref: VolumeRef) -> str:
        return f"{self.key}-{ref.name}" if ref.ephemeral else f"{self.namespace}/{ref.name}"

    def overstays(self, now: float) -> bool:
        """Deleted so long ago that only a finalizer or a dead kubelet keeps it."""
        return self.deleted is not None and now > self.deleted + self.grace + 30
