"""The CloudProvider service, a method for each call that trimtab makes. Protobuf messages end here."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from trimtab.cloud.grpc.channel import Channel, Unimplemented
from trimtab.cloud.grpc.endpoint import Endpoint
from trimtab.cloud.grpc.kubernetes import decode_template
from trimtab.cloud.grpc.schema import wire
from trimtab.model.errors import BadInput
from trimtab.model.frozen import NO_LABELS, FrozenMap
from trimtab.model.group import Instance, LaunchFailure, NodeGroup
from trimtab.model.policy import Policy

_SERVICE = "clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider"
_CREATING, _DELETING = 2, 3
_THRESHOLDS = ("scale_down_utilization_threshold", "scale_down_gpu_utilization_threshold")
_IGNORE_DAEMONS = "ignore_daemonsets_utilization"
_TIMES = ("scale_down_unneeded_time", "scale_down_unready_time", "max_node_provision_time")
_NANO = 10**9
_LONGEST = (1 << 63) // _NANO
"""Of Go's durations, in seconds."""


class NamedNode(NamedTuple):
    """A server may go by any of these."""

    provider_id: str
    name: str
    labels: Mapping[str, str] = NO_LABELS
    annotations: Mapping[str, str] = NO_LABELS


class Members(NamedTuple):
    instances: tuple[Instance, ...]
    failed: dict[str, LaunchFailure]
    """By id, those that could not be created. They still count in the group's size."""


class GroupOptions(NamedTuple):
    own: FrozenMap[float] = FrozenMap()
    all_or_nothing: bool = False


class Service:
    def __init__(self, endpoint: Endpoint) -> None:
        channel = Channel(endpoint, _SERVICE, "the provider")
        self.who, self._call = channel.who, channel.call

    def refresh(self) -> None:
        with suppress(Unimplemented):
            self._call("Refresh", wire.Empty(), wire.Empty)

    def clean_up(self) -> None:
        self._call("Cleanup", wire.Empty(), wire.Empty)

    def accelerator_label(self) -> str:
        return str(self._call("GPULabel", wire.Empty(), wire.Text).text)

    def bounds(self) -> list[tuple[str, int, int]]:
        groups = self._call("NodeGroups", wire.Empty(), wire.Groups).groups
        return [(each.id, each.min_size, each.max_size) for each in groups]

    def group_of(self, node: NamedNode) -> str:
        """Empty for a node that is not to be touched."""
        return str(self._call("NodeGroupForNode", wire.AboutNode(node=node._asdict()), wire.GroupOfNode).group.id)

    def size(self, group: str) -> int:
        return int(self._call("NodeGroupTargetSize", wire.Text(text=group), wire.Size).size)

    def members(self, group: str) -> Members:
        instances, failed = [], {}
        for each in self._call("NodeGroupNodes", wire.Text(text=group), wire.Instances).instances:
            state, error = each.status.state, each.status.error
            if state == _CREATING and error.code:
                failed[each.id] = LaunchFailure(error.code, error.message or error.code)
            else:
                instances.append(Instance(each.id, each.id, leaving=state == _DELETING))
        return Members(tuple(instances), failed)

    def resize(self, group: str, delta: int) -> None:
        method = "NodeGroupIncreaseSize" if delta > 0 else "NodeGroupDecreaseTargetSize"
        self._call(method, wire.Resize(delta=delta, id=group), wire.Empty)

    def delete(self, group: str, nodes: Sequence[NamedNode]) -> None:
        self._call("NodeGroupDeleteNodes", wire.Delete(nodes=[each._asdict() for each in nodes], id=group), wire.Empty)

    def template(self, group: str) -> NodeGroup | None:
        reply = self._call("NodeGroupTemplateNodeInfo", wire.Text(text=group), wire.Template)
        node = reply.node if reply.node.ByteSize() else reply.old_node
        return decode_template(group, node) if node.ByteSize() else None

    def hourly_price(self, node: NamedNode, now: float) -> float | None:
        """A server that only has a stub for this answers 0."""
        start, end = wire.Time(seconds=int(now)), wire.Time(seconds=int(now) + 3600)
        query = wire.PriceQuery(node=node._asdict(), start=start, end=end, old_start=start, old_end=end)
        price = float(self._call("PricingNodePrice", query, wire.Price).price)
        return price if 0 < price < math.inf else None

    def options(self, group: str, policy: Policy) -> GroupOptions:
        """Those that differ from the policy's."""
        query = wire.OptionsQuery(id=group, defaults=_defaults(policy))
        reply = self._call("NodeGroupGetOptions", query, wire.GroupOptions)
        options = reply.options
        if not options.ByteSize():
            return GroupOptions()
        own = {name: getattr(options, name) for name in _THRESHOLDS}
        # False is also what a server sends that has never heard of it.
        if getattr(options, _IGNORE_DAEMONS):
            own[_IGNORE_DAEMONS] = True
        # Cluster Autoscaler reads an absent time as 0, and would remove nodes at once.
        for name in _TIMES:
            if options.HasField(name):
                own[name] = getattr(options, name).seconds + getattr(options, name).nanos / _NANO
            elif options.HasField(f"old_{name}"):
                own[name] = getattr(options, f"old_{name}").nanos / _NANO
        if own.get("max_node_provision_time") == 0:
            del own["max_node_provision_time"]
        if odd := [name for name, value in own.items() if not 0 <= value < math.inf]:
            raise BadInput(f"{odd[0].replace('_', '-')} is {own[odd[0]]:g}")
        differing = {name: value for name, value in own.items() if value != getattr(policy, name)}
        return GroupOptions(FrozenMap(differing), options.all_or_nothing)


@cache
def _defaults(policy: Policy) -> object:
    defaults = wire.Options(**{name: getattr(policy, name) for name in (*_THRESHOLDS, _IGNORE_DAEMONS)})
    for name in _TIMES:
        nanos = round(min(getattr(policy, name), _LONGEST - 1) * _NANO)
        getattr(defaults, name).MergeFrom(wire.Time(seconds=nanos // _NANO, nanos=nanos % _NANO))
        getattr(defaults, f"old_{name}").nanos = nanos
    return defaults
