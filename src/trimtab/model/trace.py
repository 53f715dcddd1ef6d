"""A workload over time, and what replaying it came to. Times are seconds from the start of the trace."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from trimtab.model.group import NodeGroup
from trimtab.model.objects import DaemonSet
from trimtab.model.pod import Pod
from trimtab.model.reasons import Reason

_A_MONDAY = 1_799_625_600.0


class Task(Struct, frozen=True, gc=False):
    """A pod, and its successors if it is evicted."""

    pod: Pod
    arrives: float
    """Negative if it was running before the trace began."""
    runs: float = math.inf
    """The running time that it needs, so that a wait makes it end later."""
    ends: float = math.inf
    """When it is deleted, whether it has run or not."""


class Trace(Struct, frozen=True, kw_only=True):
    tasks: Sequence[Task]
    began: float = _A_MONDAY
    """By the wall clock, which settings that name a time of day go by."""
    stops: float = math.inf
    """When a recording ends. Any other trace is played out."""
    groups: tuple[NodeGroup, ...] = ()
    daemon_sets: tuple[DaemonSet, ...] = ()
    assumptions: Sequence[str] = ()


class Levels(NamedTuple):
    """How things stand from one moment until the next change."""

    at: float
    hourly_cost: float
    nodes: int
    accelerators: float
    idle_accelerators: float
    pending_pods: int


class Replayed(Struct, frozen=True, kw_only=True):
    end: float
    """Nothing changes after this."""
    levels: Sequence[Levels]
    sizes: Mapping[str, Sequence[tuple[float, int]]]
    """By group: each moment at which its number of nodes changed, and the new number."""
    launched: Mapping[str, int]
    waits: Sequence[tuple[float, float]]
    """When each pod arrived, and when it first ran or was deleted, if it ever was."""
    never_ran: int
    unplaced: Mapping[str, Sequence[tuple[str, Reason]]]
    """Of those, the pods that nothing could be bought for, with what each group last had against them."""
    evictions: int
