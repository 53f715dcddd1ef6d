"""The writes that change a group's size, each after a fresh read and sent once.

They are relative: a repeat would buy twice, or shrink a group by a node that nobody chose.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from msgspec.structs import replace

from trimtab.cloud.grpc.channel import NoAnswer, TimedOut
from trimtab.cloud.grpc.descriptions import ClusterNodes
from trimtab.cloud.grpc.service import Members, NamedNode, Service
from trimtab.cloud.writes import nothing_written
from trimtab.model.errors import NotFound, Refused, TrimtabError, TryLater, Unreachable
from trimtab.model.group import Instance

_WHY_NO_NODE = "k8s.io/cluster-autoscaler/fake-node-reason"
_DYING_TIME = 900
"""How long a deleted instance counts as leaving. A server need not say so itself."""
_LATE_WRITE = 300
"""How long a write that timed out may yet take effect. Some servers make the machines first, deadline or not."""


class _FailedWrite(NamedTuple):
    size: int
    """Before it."""
    ending: Sequence[str]
    """The instances that it was to delete."""
    until: float
    """When it can no longer take effect."""


class Sizing:
    def __init__(
        self, service: Service, nodes: ClusterNodes, before_write: Callable[[], None], clock: Callable[[], float]
    ) -> None:
        self._service, self._nodes, self._before_write, self._clock = service, nodes, before_write, clock
        self._failed_writes: dict[str, _FailedWrite] = {}
        self._listed: dict[str, set[str]] = {}
        """By group: every instance that the server is known to count."""
        self._deleted: dict[str, dict[str, float]] = {}
        """By group and instance: when."""

    def size(self, group: str) -> int:
        """Reading it also settles what became of a write that failed."""
        size = self._service.size(group)
        if write := self._failed_writes.get(group):
            if size == write.size and self._clock() < write.until:
                raise TryLater("a write to it timed out, and may still be under way; raise grpc_timeout if that recurs")
            if size <= write.size - len(write.ending):
                self._note_deleted(group, write.ending)
            self._failed_writes.pop(group, None)
        return size

    def members(self, group: str) -> Members:
        instances, failed = self._service.members(group)
        dying = self._dying(group)
        self._listed[group] = {*(each.id for each in instances), *failed, *dying}
        listed = (*instances, *(Instance(each, each) for each in failed if each in dying))
        return Members(
            tuple(replace(each, leaving=True) if each.id in dying else each for each in listed),
            {each: failure for each, failure in failed.items() if each not in dying},
        )

    def resize(self, group: str, expected: int, size: int) -> None:
        _, most = self._bounds(group)
        if size > max(most, expected):
            raise Refused(f"the maximum size of group {group} is now {most}")
        members = self.members(group)
        if (found := self.size(group)) != expected:
            raise TryLater(f"group {group} was resized to {found} meanwhile")
        if size < min(expected, sum(not each.leaving for each in members.instances)):
            raise TryLater(f"group {group} has launched more instances meanwhile")
        if size < expected - len(members.failed):
            self._require_listed(group)
        # A server holds a place for an instance that failed, until it is told to delete it.
        if failed := sorted(members.failed)[: max(expected - size, 0)]:
            if any(map(self._registered, failed)):
                raise TryLater(f"an instance that group {group} failed to create has become a node after all")
            self._delete(group, [_without_node(each, "create-error") for each in failed], expected)
        left = expected - len(failed)
        if size != left:
            with self._writing(group, left):
                self._service.resize(group, size - left)

    def terminate(self, group: str, instance: str, force: bool) -> None:
        least, _ = self._bounds(group)
        node = self._registered(instance)
        size, members = self.size(group), self.members(group)
        if instance not in {*members.failed, *(each.id for each in members.instances if not each.leaving)}:
            return
        if size <= least and not force:
            raise Refused(f"group {group} is now at its minimum size, {least}")
        if node is None:
            self._require_listed(group)
        self._delete(group, [node or _without_node(instance, "unregistered")], size)

    def _require_listed(self, group: str) -> None:
        """What seems never to have come may be a busy node that the server leaves out, or spells in another way."""
        listed = set[str]().union(*list(self._listed.values()))
        with nothing_written():
            unlisted = [each for each in self._nodes.all() if each.ready and each.provider_id not in listed]
        for node in filter(None, (self._registered(each.provider_id) for each in unlisted)):
            if self._service.group_of(node) == group:
                fix = f"have NodeGroupNodes return its providerID, {node.provider_id!r}"
                raise Refused(f"{self._service.who} puts node {node.name} in group {group}, yet omits it there; {fix}")

    def _delete(self, group: str, nodes: Sequence[NamedNode], size: int) -> None:
        for node in nodes:
            if self._service.group_of(node) != group:
                raise Refused(f"{self._service.who} lists {node.name} in group {group}, yet says that it is not in it")
        with self._writing(group, size, [node.provider_id for node in nodes]):
            self._service.delete(group, nodes)

    @contextmanager
    def _writing(self, group: str, size: int, ending: Sequence[str] = ()) -> Iterator[None]:
        """An error does not say whether anything was done, so the size is asked."""
        self._before_write()
        try:
            yield
        except TrimtabError as error:
            in_doubt_for = _LATE_WRITE if isinstance(error, TimedOut) else 0
            self._failed_writes[group] = _FailedWrite(size, ending, self._clock() + in_doubt_for)
            try:
                after = self.size(group)
            except TrimtabError:
                raise Unreachable(str(error)) from error
            if after != size or isinstance(error, NoAnswer):
                raise Unreachable(str(error)) from error
            raise
        self._note_deleted(group, ending)

    def _note_deleted(self, group: str, instances: Sequence[str]) -> None:
        self._deleted[group] = self._dying(group) | dict.fromkeys(instances, self._clock())

    def _dying(self, group: str) -> dict[str, float]:
        return {each: at for each, at in self._deleted.get(group, {}).items() if self._clock() < at + _DYING_TIME}

    def _bounds(self, group: str) -> tuple[int, int]:
        for name, least, most in self._service.bounds():
            if name == group:
                return least, most
        raise NotFound(f"{self._service.who} no longer lists group {group}")

    def _registered(self, instance: str) -> NamedNode | None:
        with nothing_written():
            found = self._nodes.find(instance)
        return NamedNode(instance, found[0].key, found[0].labels, found[1]) if found else None


def _without_node(instance: str, why: str) -> NamedNode:
    """As Cluster Autoscaler names it."""
    return NamedNode(instance, instance, annotations={_WHY_NO_NODE: why})
