"""What a group's nodes are like, what they cost, and how they are scaled down: the three calls that a server may skip.

Older servers say that they lack one with a plain error. So no error here costs a group more than that one answer.
"""

import zlib
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from trimtab.cloud.described import describe_template
from trimtab.cloud.grpc.channel import TimedOut, Unimplemented
from trimtab.cloud.grpc.service import GroupOptions, NamedNode, Service
from trimtab.model.errors import BadInput, Refused, TrimtabError
from trimtab.model.frozen import FrozenMap, Labels
from trimtab.model.group import Instance, NodeGroup, Price
from trimtab.model.node import ARCH, OS, Node
from trimtab.model.policy import Policy
from trimtab.model.quantity import PODS

_LIFETIME = 60
_PRICE_REST = 600
"""How long no price is asked for, once one has timed out. Each group would otherwise sit out its own wait."""


class ClusterNodes(Protocol):
    """The cluster's, as they are now."""

    def all(self) -> Sequence[Node]: ...

    def find(self, provider_id: str) -> tuple[Node, Labels] | None:
        """With its annotations."""


class Description(NamedTuple):
    group: NodeGroup
    options: GroupOptions = GroupOptions()
    templated: bool = False
    """The server has given a template for it, now or earlier."""
    problems: tuple[str, ...] = ()
    until: float = 0
    """When to ask again."""


class Descriptions:
    def __init__(self, service: Service, nodes: ClusterNodes, policy: Policy, clock: Callable[[], float]) -> None:
        self._service, self._nodes, self._policy, self._clock = service, nodes, policy, clock
        self._known: dict[str, Description] = {}
        self._price_at = 0.0

    def forget_all_but(self, groups: Collection[str]) -> None:
        self._known = {name: each for name, each in list(self._known.items()) if name in groups}

    def of(self, name: str, instances: Sequence[Instance]) -> Description:
        now = self._clock()
        old = self._known.get(name) or Description(_untemplated(name, None))
        if now < old.until:
            return old
        # Each group has its own second of the minute, or every sixth loop would make all of these calls.
        until = now + _LIFETIME - (now + zlib.crc32(name.encode())) % _LIFETIME
        # Whatever cannot be read now stays as it was.
        group, options, templated = old.group, old.options, old.templated
        problems = []
        try:
            if template := self._service.template(name):
                group, templated = template, True
        except Unimplemented:
            pass
        except (Refused, BadInput) as error:
            problems.append(f"its template cannot be used: {error}")
        node = NamedNode("", f"template-node-for-{name}", group.machines[0].labels | group.labels)
        if not templated and (sample := self._sample(instances)):
            group = _untemplated(name, sample)
            node = NamedNode(sample.provider_id, sample.key, sample.labels)
        elif not templated:
            problems.append(
                "the provider has no template for it, so it can grow only if one of its nodes has been seen"
            )
        try:
            options = self._service.options(name, self._policy)
        except Refused:
            pass
        except BadInput as error:
            problems.append(f"its options are ignored, because {error}")
        group = replace(group, options=options.own, price=self._price(node, now) or old.group.price)
        new = Description(group, options, templated, tuple(problems), until)
        self._known[name] = new
        return new

    def _sample(self, instances: Sequence[Instance]) -> Node | None:
        with suppress(TrimtabError):
            for instance in [each for each in instances if not each.leaving][:3]:
                if found := self._nodes.find(instance.provider_id):
                    return found[0]
        return None

    def _price(self, node: NamedNode, now: float) -> Price | None:
        try:
            if now >= self._price_at and (hourly := self._service.hourly_price(node, now)):
                return Price(hourly)
        except TimedOut:
            self._price_at = now + _PRICE_REST
        except TrimtabError:
            pass
        return None


def _untemplated(name: str, sample: Node | None) -> NodeGroup:
    """Enough to price a node and to count it against limits. It takes no pod until the planner has learned the rest."""
    node = sample or Node("")
    labels = {key: node.labels[key] for key in (ARCH, OS) if key in node.labels}
    return replace(describe_template(name, node.capacity, FrozenMap({PODS: 0}), labels), revision="")
