"""What the controller remembers between loops. Each field says what becomes of it in a restart."""

import math
from collections.abc import Mapping
from enum import Enum
from typing import Literal

from msgspec import Struct

from trimtab.model.controls import Tiers
from trimtab.model.group import NodeGroup, Offering
from trimtab.model.lesson import Lessons
from trimtab.model.policy import Policy
from trimtab.model.reasons import Reason


class Booking(Struct, frozen=True, omit_defaults=True):
    """Alike nodes that were bought and have not arrived, and whom each is for."""

    group: str
    nodes: int
    seats: dict[str, int]
    """Pods on each node, by shape digest."""
    node: str = ""
    """The one that it has been matched to, if that is held for steering."""


class Promise(Struct, frozen=True):
    """A pod is waiting for this group's new nodes."""

    group: str
    until: float


class Launch(Struct, frozen=True):
    """The room that a gang has been given, and has yet to take up."""

    since: float
    until: float
    """When it is let go, if it is not whole."""
    zone: str
    nodes: dict[str, int]
    """By group, how many it has had to wait for."""
    bookings: tuple[Booking, ...]


class Setback(Struct, frozen=True):
    """A gang's launch that was let go."""

    at: float
    since: float
    groups: tuple[str, ...]
    """Their nodes that are younger than `since` were the launch's."""
    late: tuple[str, ...]
    """The groups that have fallen short, this time or before."""


TIMEOUT, CLOUD_ERROR = "timeout", "cloudProviderError"


class Backoff(Struct, frozen=True):
    failed_at: float
    length: float
    cause: str
    code: str
    """TIMEOUT, CLOUD_ERROR, or the cloud's word for why a launch failed."""

    @property
    def until(self) -> float:
        return self.failed_at + self.length


def back_off(last: Backoff | None, cause: str, code: str, policy: Policy, now: float) -> Backoff:
    if last is None or now - last.failed_at > policy.node_group_backoff_reset_timeout:
        return Backoff(now, policy.initial_node_group_backoff_duration, cause, code)
    if now < last.until:
        return last
    length = max(last.length * 2, policy.initial_node_group_backoff_duration)
    return Backoff(now, min(length, policy.max_node_group_backoff_duration), cause, code)


class Misfit(Struct, frozen=True):
    """Evidence that a group's nodes do not take a shape, whatever its template says."""

    reason: Reason
    group: NodeGroup
    """As it was described then."""
    until: float


class Unmovable(Struct, frozen=True):
    """A finding that a node's pods have nowhere to go, and what it was made on."""

    reason: Reason
    pods: tuple[str, ...]
    nodes: int
    until: float


class Replacement(Struct, frozen=True):
    """Nodes that are being replaced by cheaper ones."""

    nodes: tuple[str, ...]
    added: dict[str, int]
    """By group."""
    saving: float
    until: float
    """When it is given up."""


class Settling(Struct, frozen=True):
    """The least that the fleet has cost under a workload, and how many replacements have been tried since."""

    workload: str
    cost: float
    strikes: int
    half_done: bool = False
    """One of them was given up, and the fleet has not been back at that cost since."""


class Resizing(Struct, frozen=True):
    """A resize that no listing has shown yet."""

    before: int
    size: int
    planned_at: float
    sent: bool = False
    answered_at: float | None = None
    slow_at: float = math.inf
    """From when other groups no longer wait for it."""


class Phase(Enum):
    TAINTING = "tainting"
    SETTLING = "settling"
    CHECKING = "checking"
    EVICTING = "evicting"
    HELD = "held"
    BATCHED = "batched"
    CONFIRMING = "confirming"
    TERMINATING = "terminating"
    TERMINATED = "terminated"
    RELEASING = "releasing"
    RELEASED = "released"


DRAINING = (Phase.TAINTING, Phase.SETTLING, Phase.CHECKING, Phase.EVICTING, Phase.HELD, Phase.BATCHED, Phase.CONFIRMING)
"""The phases in which a removal can still be called off."""

Grounds = Literal[
    "empty", "underutilized", "unready", "unregistered", "interrupted", "at-risk", "broken", "consolidated"
]


class Removal(Struct, frozen=True):
    """An instance on its way out."""

    group: str
    instance: str
    node: str
    """Empty if it never registered."""
    node_uid: str
    pods: tuple[str, ...]
    """The pods that a place was found for."""
    phase: Phase
    since: float
    """When this phase began."""
    due: float | None = None
    """When it next needs attention, if nothing is heard before."""
    accepted: tuple[str, ...] = ()
    """The pods whose eviction the API server has accepted."""
    grounds: Grounds = "empty"
    zone: str = ""
    daemons: tuple[str, ...] = ()
    """The DaemonSet pods to evict as well, if they will go."""
    wave: int = -1
    """Which of its pods are being evicted now."""
    waited: tuple[Phase, ...] = ()
    """Of the phases that come only once, those it has had."""

    @property
    def forced(self) -> bool:
        """The cloud is taking the instance whatever we do."""
        return self.grounds == "interrupted"


class PutOff(Struct, frozen=True):
    """An unbroken run of resizes that failed for passing causes."""

    first: float
    last: float


class Memory(Struct, frozen=True, kw_only=True):
    timers_run_out: bool = False
    """Set where no controller was watching, so that every wait counts as over."""

    # Lost in a restart. Each wait then starts again, which only makes an action later.
    unneeded_since: Mapping[str, float] = {}
    unregistered_since: Mapping[str, float] = {}
    unfilled_since: Mapping[str, float] = {}
    put_off: Mapping[str, PutOff] = {}
    """By group."""
    unmovable: Mapping[str, Unmovable] = {}
    searched_at: float = -math.inf
    passed_over: Mapping[str, float] = {}
    """These two pace the search for cheaper nodes."""
    starting: frozenset[str] = frozenset()
    stillborn: frozenset[str] = frozenset()
    """Nodes that were watched through their whole start-up time, and never came to work."""

    # Lost in a restart. A broken group is tried once more, and the unneeded timers outlast the cooldowns.
    backoffs: Mapping[str, Backoff] = {}
    shortages: Mapping[Offering, float] = {}
    """Until when the cloud is taken to have none."""
    misfits: Mapping[tuple[str, str], Misfit] = {}
    refused_removals: Mapping[str, Backoff] = {}
    """By group."""
    request_retries: Mapping[str, Backoff] = {}
    """By ProvisioningRequest."""
    failed_drains: Mapping[str, float] = {}
    """By node: when a drain was called off after it had evicted pods."""
    last_added: Mapping[str, float] = {}
    last_removed: Mapping[str, float] = {}
    last_failed: Mapping[str, float] = {}
    """These three are by group."""

    # Read back from the status ConfigMap. Without it, group sizes still say which nodes are on their way,
    # and only the seating is worked out afresh.
    bookings: tuple[Booking, ...] = ()
    lessons: Lessons = {}
    priorities: Tiers = ()
    """From the last good priority ConfigMap."""
    replacement: Replacement | None = None
    settling: Settling | None = None
    resets_done: tuple[str, ...] = ()
    broken_drains: tuple[float, ...] = ()
    """When each recent drain of a broken node began."""
    launches: Mapping[str, Launch] = {}
    setbacks: Mapping[str, Setback] = {}
    """These two are by gang."""

    # By pod. Worked out again after a restart, by planning as if the nodes on their way had not been bought.
    promises: Mapping[str, Promise] = {}

    # Lost in a restart, and found again in the first listing.
    resizes: Mapping[str, Resizing] = {}

    # By instance. After a restart, a removal taint with no entry here is taken off, with our own cordon.
    removals: Mapping[str, Removal] = {}
