"""What a step asks the outside world to do, and what comes back."""

from collections.abc import Sequence

from msgspec import Struct

from trimtab.model.custom import StatusUpdate
from trimtab.model.errors import TrimtabError
from trimtab.model.group import Listing
from trimtab.model.memory import Memory
from trimtab.model.node import Node
from trimtab.model.objects import Budget, Change, Kind
from trimtab.model.plan import Plan, Steer
from trimtab.model.pod import Pod


class ListGroups(Struct, frozen=True):
    pass


class Resize(Struct, frozen=True):
    group: str
    expected: int
    size: int


class Terminate(Struct, frozen=True):
    group: str
    instance: str
    force: bool = False


class MarkNode(Struct, frozen=True):
    node: str
    uid: str
    cordon: bool
    at: float


class ReleaseNode(Struct, frozen=True):
    node: str
    uid: str


class SoftTaint(Struct, frozen=True):
    node: str
    uid: str
    since: float | None
    """None takes it off."""


class SoftTaints(Struct, frozen=True):
    changes: Sequence[SoftTaint]
    seconds: float
    """None is begun after this long. The next loop asks for the rest."""


class SteerNodes(Struct, frozen=True):
    nodes: Sequence[Steer]


class ReadNode(Struct, frozen=True):
    node: str


class ReadProviderIds(Struct, frozen=True):
    """Have these instances become nodes, though the cache shows none?"""

    instances: Sequence[str]


class Evict(Struct, frozen=True):
    pod: str
    uid: str
    grace: int
    node: str


class LoadState(Struct, frozen=True):
    pass


class SaveStatus(Struct, frozen=True):
    plan: Plan | None
    """None before the first."""
    memory: Memory
    at: float


class UpdateStatuses(Struct, frozen=True):
    """Of custom resources."""

    updates: Sequence[StatusUpdate]
    at: float


Command = (
    ListGroups
    | Resize
    | Terminate
    | MarkNode
    | ReleaseNode
    | SoftTaints
    | SteerNodes
    | ReadNode
    | ReadProviderIds
    | Evict
    | LoadState
    | SaveStatus
    | UpdateStatuses
)


class Reading(Struct, frozen=True):
    """A node as the API server has it now, not as the cache has it."""

    node: Node
    pods: Sequence[Pod]
    budgets: Sequence[Budget]


Result = Listing | Reading | Memory | frozenset[str] | None


class Outcome(Struct, frozen=True):
    command: Command
    result: Result = None
    error: TrimtabError | None = None
    seconds: float = 0


class WatchState(Struct, frozen=True):
    """Whether the cache of one kind is being kept up to date."""

    kind: Kind
    live: bool
    problem: str = ""


class CloudChanged(Struct, frozen=True):
    """The provider has news that should not wait for the next scan."""


class Elected(Struct, frozen=True):
    """This process may now write."""


class Lapsed(Struct, frozen=True):
    """The Lease was not renewed in time, so nothing can be written until the next `Elected`."""


class Stopping(Struct, frozen=True):
    """This process is about to exit."""


Input = Change | Outcome | WatchState | CloudChanged | Elected | Lapsed | Stopping
