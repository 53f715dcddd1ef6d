"""The writes that change a group's size, each after a fresh read and sent once.

They are relative: a repeat would buy twice, or shrink a group by a node that nobody chose.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from trimtab.cloud.grpc.channel import NoAnswer
from trimtab.cloud.grpc.descriptions import FindNode
from trimtab.cloud.grpc.service import Members, NamedNode, Service
from trimtab.model.errors import NotFound, Refused, TrimtabError, TryLater, Unreachable
from trimtab.model.group import Instance

_WHY_NO_NODE = "k8s.io/cluster-autoscaler/fake-node-reason"
_DYING_TIME = 900
"""How long a deleted instance counts as leaving. A server need not say so itself."""


class Sizing:
    def __init__(
        self, service: Service, find_node: FindNode, before_write: Callable[[], None], clock: Callable[[], float]
    ) -> None:
        self._service, self._find_node, self._before_write, self._clock = service, find_node, before_write, clock
        self._deleted: dict[str, dict[str, float]] = {}
        """By group and instance: when."""

    def members(self, group: str) -> Members:
        instances, failed = self._service.members(group)
        dying = self._dying(group)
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
        if (found := self._service.size(group)) != expected:
            raise TryLater(f"group {group} was resized to {found} meanwhile")
        if size < min(expected, sum(not each.leaving for each in members.instances)):
            raise TryLater(f"group {group} has launched more instances meanwhile")
        # A server holds a place for an instance that failed, until it is told to delete it.
        if failed := sorted(members.failed)[: max(expected - size, 0)]:
            if any(map(self._registered, failed)):
                raise TryLater(f"an instance that group {group} failed to create has become a node after all")
            self._delete(group, [_without_node(each, "create-error") for each in failed], expected)
        if size != (left := expected - len(failed)):
            with self._writing(group, left):
                self._service.resize(group, size - left)

    def terminate(self, group: str, instance: str, force: bool) -> None:
        least, _ = self._bounds(group)
        node, members = self._registered(instance) or _without_node(instance, "unregistered"), self.members(group)
        if instance not in {*members.failed, *(each.id for each in members.instances if not each.leaving)}:
            return
        if (size := self._service.size(group)) <= least and not force:
            raise Refused(f"group {group} is now at its minimum size, {least}")
        self._delete(group, [node], size)

    def _delete(self, group: str, nodes: Sequence[NamedNode], size: int) -> None:
        for node in nodes:
            if self._service.group_of(node) != group:
                raise Refused(f"{self._service.who} lists {node.name} in group {group}, yet says that it is not in it")
        with self._writing(group, size, [node.provider_id for node in nodes]):
            self._service.delete(group, nodes)

    @contextmanager
    def _writing(self, group: str, size: int, ending: Sequence[str] = ()) -> Iterator[None]:
        """An error does not say whether anything was done, so the size is asked."""

        def note() -> None:
            self._deleted[group] = self._dying(group) | dict.fromkeys(ending, self._clock())

        self._before_write()
        try:
            yield
        except TrimtabError as error:
            try:
                after = self._service.size(group)
            except TrimtabError:
                raise Unreachable(str(error)) from error
            if after <= size - len(ending):
                note()
            if after != size or isinstance(error, NoAnswer):
                raise Unreachable(str(error)) from error
            raise
        note()

    def _dying(self, group: str) -> dict[str, float]:
        return {each: at for each, at in self._deleted.get(group, {}).items() if self._clock() < at + _DYING_TIME}

    def _bounds(self, group: str) -> tuple[int, int]:
        for name, least, most in self._service.bounds():
            if name == group:
                return least, most
        raise NotFound(f"{self._service.who} no longer lists group {group}")

    def _registered(self, instance: str) -> NamedNode | None:
        try:
            found = self._find_node(instance)
        except Unreachable as error:
            raise TryLater(str(error)) from error  # No write has been sent.
        return NamedNode(instance, found[0].key, found[0].labels, found[1]) if found else None


def _without_node(instance: str, why: str) -> NamedNode:
    """As Cluster Autoscaler names it."""
    return NamedNode(instance, instance, annotations={_WHY_NO_NODE: why})
