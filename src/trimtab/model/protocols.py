"""The two outsides that the controller acts on. Methods block, and fail with a `TrimtabError`."""

from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec import Struct

from trimtab.model.commands import Reading, SoftTaint
from trimtab.model.custom import StatusUpdate
from trimtab.model.errors import Refused
from trimtab.model.group import Listing
from trimtab.model.memory import Memory
from trimtab.model.plan import Plan, Steer


def read_only() -> None:
    raise Refused("this command changes nothing in the cloud")


class Settings(Struct, frozen=True, kw_only=True):
    """What a provider is made from: the three flags whose meaning is its own, and the right to write."""

    cloud_config: str = ""
    node_group_auto_discovery: tuple[str, ...] = ()
    nodes: tuple[str, ...] = ()
    before_write: Callable[[], None] = read_only
    """Call it just before each write, on the thread that was asked. It raises if the write must no longer be sent."""


class Provider(Protocol):
    """Calls come from several threads, but never two listings at once, nor two writes to one group."""

    def list_groups(self) -> Listing: ...

    def resize(self, group: str, expected: int, size: int) -> None:
        """Raise `TryLater` unless a fresh read shows `expected`, and no more than `size` instances."""

    def terminate(self, group: str, instance: str, force: bool = False) -> None:
        """End that instance and lower the group's size by one. Do nothing if it is already going.

        At the group's minimum only `force` ends it, and the cloud then launches another in its place."""

    def close(self) -> None:
        """Undo whatever the provider holds in the cloud. It never raises."""


class Cluster(Protocol):
    def mark_node(self, node: str, uid: str, cordon: bool, at: float) -> None:
        """Add the removal taint, and a cordon that is recognisably ours."""

    def release_node(self, node: str, uid: str) -> None:
        """Undo `mark_node`, and take the soft taint off too. A cordon that a person set stays."""

    def soft_taint(self, changes: Sequence[SoftTaint], seconds: float) -> None: ...

    def steer(self, held: Sequence[Steer]) -> None:
        """Each node's taint comes off even if its pods cannot be steered to it."""

    def read_node(self, node: str) -> Reading: ...

    def read_provider_ids(self) -> frozenset[str]:
        """Of every node there is now. The empty one stands for any node that has none."""

    def evict(self, pod: str, uid: str, grace: int) -> None:
        """Succeeds if that pod is already gone."""

    def load_state(self) -> Memory:
        """The parts of the last leader's memory that were stored."""

    def save_status(self, plan: Plan | None, memory: Memory, at: float) -> None: ...

    def update_statuses(self, updates: Sequence[StatusUpdate], at: float) -> None:
        """Each is tried, even if an earlier one is refused."""
