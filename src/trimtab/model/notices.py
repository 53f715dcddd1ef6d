"""What a step has to tell people. Logs, metrics and the demo's timeline are all made from these."""

from msgspec import Struct

from trimtab.model.commands import Command
from trimtab.model.controls import Reset
from trimtab.model.errors import TrimtabError
from trimtab.model.group import Oddity
from trimtab.model.memory import Backoff, Memory, Removal
from trimtab.model.plan import Plan


class Planned(Struct, frozen=True):
    plan: Plan
    memory: Memory
    before: Memory = Memory()
    at: float = 0
    """These two are what the planner was given."""


class Resized(Struct, frozen=True):
    group: str
    old: int
    new: int


class BackedOff(Struct, frozen=True):
    """A scale-up has failed."""

    group: str
    backoff: Backoff


class Forgot(Struct, frozen=True):
    reset: Reset


class RemovalStarted(Struct, frozen=True):
    removal: Removal


class RemovalCancelled(Struct, frozen=True):
    removal: Removal
    cause: str
    failed: bool
    """Something went wrong, and it was not merely that things had changed."""


class CleanedUp(Struct, frozen=True):
    """A removal taint that an earlier process left behind is coming off."""

    node: str


class Removed(Struct, frozen=True):
    removal: Removal


class Evicted(Struct, frozen=True):
    pod: str
    uid: str
    node: str


class Failed(Struct, frozen=True):
    command: Command
    error: TrimtabError


class Took(Struct, frozen=True):
    """A command has been answered, one way or the other."""

    command: Command
    seconds: float


class Holding(Struct, frozen=True):
    """No decision is made while what it would rest on is known to be stale."""

    cause: str
    bug: bool = False
    """The planner itself failed, rather than something that it reads."""


Notice = (
    Planned
    | Resized
    | BackedOff
    | Forgot
    | RemovalStarted
    | RemovalCancelled
    | CleanedUp
    | Removed
    | Evicted
    | Failed
    | Took
    | Holding
    | Oddity
)
