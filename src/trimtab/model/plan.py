"""One decision: what to buy, what to remove, and why not the rest."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum

from msgspec import Struct

from trimtab.model.controls import Pause, Priorities
from trimtab.model.custom import StatusUpdate
from trimtab.model.frozen import NO_RESOURCES, Resources
from trimtab.model.group import Listing, NodeGroup, Oddity
from trimtab.model.memory import Booking, Grounds, Memory, Replacement
from trimtab.model.node import Node
from trimtab.model.reasons import Reason


class Health(Enum):
    READY = "ready"
    STARTING = "starting"
    UNREADY = "unready"
    NO_DEVICES = "no-devices"
    """Ready, and past its start-up time without the accelerators that it should have."""
    SUSPENDED = "suspended"
    LEAVING = "leaving"

    __hash__ = object.__hash__  # Enum's own is written in Python.


class GroupView(Struct, frozen=True):
    """A group as the plan saw it."""

    group: NodeGroup
    template: Node
    nodes: Mapping[Health, int]
    upcoming: int
    unregistered: int
    long_unregistered: int
    healthy: bool = True
    members: Sequence[str] = ()
    drivers: tuple[str, ...] = ()
    """The DRA drivers that a new node will have."""


def hourly_cost(group: NodeGroup, change: int) -> float:
    """What a change of size adds to the bill. Reserved nodes are paid for whether they run or not."""
    return (max(group.size + change - group.reserved, 0) - max(group.size - group.reserved, 0)) * group.price.hourly


def hourly_bill(groups: Iterable[NodeGroup]) -> float:
    """What they cost at their present sizes."""
    return sum(-hourly_cost(group, -group.size) for group in groups)


class ScaleUp(Struct, frozen=True):
    group: NodeGroup
    nodes: Sequence[Sequence[str]]
    """The pods of each new node."""
    bookings: Sequence[Booking]

    @property
    def pods(self) -> list[str]:
        return [pod for node in self.nodes for pod in node]

    @property
    def hourly_cost(self) -> float:
        return hourly_cost(self.group, len(self.nodes))


def spare_name(buffer: str, number: int) -> str:
    """What a plan calls one of a CapacityBuffer's pods, which never exist."""
    return f"{buffer} (spare {number})"


def buffer_of(pod: str) -> str:
    """Empty for any other pod."""
    return pod.rpartition(" (spare ")[0]


class Seated(Struct, frozen=True):
    """Pending pods that need no purchase."""

    pods: Sequence[str]
    group: str
    node: str
    """Empty while the node has yet to register."""
    upcoming: bool
    beside: str = ""
    """While a plan is being made: the first pod of their node, if it is that plan which buys it."""


class Unplaced(Struct, frozen=True):
    """Alike pods, and what each group has against them. The group is empty if the reason holds for all."""

    pods: Sequence[str]
    reasons: Sequence[tuple[str, Reason]]


class Move(Struct, frozen=True):
    pod: str
    to: str
    """Empty if the node cannot wait for a place to be ready."""


class ScaleDown(Struct, frozen=True):
    node: Node
    group: NodeGroup
    instance: str
    moves: Sequence[Move]
    grounds: Grounds = "empty"


class Candidate(Struct, frozen=True):
    """A node that has the soft taint, or should have it."""

    node: Node
    since: float | None
    """When it became unneeded. None if the taint should come off."""


class Steer(Struct, frozen=True):
    """A node to let go, and the pods that it is open to first."""

    node: str
    uid: str
    pods: Sequence[str]


class Kept(Struct, frozen=True, gc=False):
    node: str
    reason: Reason


class GiveUp(Struct, frozen=True):
    """What a group promised and did not deliver in time."""

    group: NodeGroup
    instances: Sequence[str]
    """Launched, but never became nodes."""
    unfilled: int
    """Never launched."""


class Ranking(Struct, frozen=True):
    """What the priority expander goes by."""

    ranks: Mapping[str, int]
    """Of the groups that match a pattern."""
    source: Priorities | None
    """As it is now, which may be broken. None if there is none."""


class Plan(Struct, frozen=True, kw_only=True):
    pending: int
    scale_up: Sequence[ScaleUp]
    seated: Sequence[Seated]
    unplaced: Sequence[Unplaced]
    lower_bound: float
    scale_down: Sequence[ScaleDown]
    kept: Sequence[Kept]
    stranded: Mapping[str, Reason]
    """Nodes being removed whose pods no longer have anywhere to go."""
    release: Sequence[ScaleDown]
    """Nodes that carry the removal taint, though nobody is removing them."""
    give_up: Sequence[GiveUp]
    groups: Sequence[GroupView]
    nodes: Mapping[Health, int]
    oddities: Sequence[Oddity]
    cloud: Listing = Listing()
    """The one that it was made on."""
    candidates: Sequence[Candidate] = ()
    replacement: Replacement | None = None
    steer: Sequence[Steer] = ()
    halt: Reason | None = None
    """Why nothing is scaled in either direction: the cluster is unhealthy."""
    pauses: Sequence[Pause] = ()
    cooling_down: bool = False
    capacity: Resources = NO_RESOURCES
    """The whole cluster's CPU and memory, nodes on their way included."""
    untried: int = 0
    """Of the pending pods, those that their scheduler has yet to try."""
    foreseen: int = 0
    unforeseen: int = 0
    """Replicas that do not exist yet: those planned for, and those over the limit."""
    assumed_labels: Sequence[str] = ()
    """Those that a pending pod selects on, and that new nodes are merely taken to get."""
    ranking: Ranking | None = None
    unplaced_spare: Sequence[Unplaced] = ()
    """One for each buffer that is short of room."""
    statuses: Sequence[StatusUpdate] = ()
    """What custom resources should say, whether or not they do already."""

    @property
    def in_launch_order(self) -> list[ScaleUp]:
        """Small nodes first. If they arrive first too, small pods leave the large ones to the large pods."""
        return sorted(
            self.scale_up, key=lambda each: (any(m.devices for m in each.group.machines), each.group.price.hourly)
        )

    @property
    def unplaced_count(self) -> int:
        return sum(len(each.pods) for each in self.unplaced)

    @property
    def hourly_saving(self) -> float:
        going = Counter(each.group.name for each in self.scale_down)
        return -sum(
            hourly_cost(view.group, -going[view.group.name]) for view in self.groups if view.group.name in going
        )

    @property
    def estimated(self) -> bool:
        """Does a guessed price go into what the plan adds or saves?"""
        groups = [each.group for each in self.scale_up] + [each.group for each in self.scale_down]
        return any(group.price.estimated for group in groups)


class Decision(Struct, frozen=True):
    plan: Plan
    memory: Memory
    wake_at: float
    """When a timer next runs out; infinity if none is running."""
