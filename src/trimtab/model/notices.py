"""What a step has to tell people. Logs, metrics and the demo's timeline are all made from these."""

from msgspec import Struct

from trimtab.model.commands import Command
from trimtab.model.errors import TrimtabError
from trimtab.model.group import Oddity
from trimtab.model.memory import Memory, Removal
from trimtab.model.plan import Plan


class Planned(Struct, frozen=True):
    plan: Plan
    memory: Memory


class Resized(Struct, frozen=True):
    group: str
    old: int
    new: int


class RemovalStarted(Struct, frozen=True):
    removal: Removal


class RemovalCancelled(Struct, frozen=True):
    removal: Removal
    cause: str


class Removed(Struct, frozen=True):
    removal: Removal


class Evicted(Struct, frozen=True):
    pod: str
    node: str


class Failed(Struct, frozen=True):
    command: Command
    error: TrimtabError


class Holding(Struct, frozen=True):
    """No decision is made while what it would rest on is known to be stale."""

    cause: str


Notice = Planned | Resized | RemovalStarted | RemovalCancelled | Removed | Evicted | Failed | Holding | Oddity
