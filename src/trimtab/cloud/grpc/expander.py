"""The `Adviser` for a server of Cluster Autoscaler's gRPC expander protocol.

The planner waits for it, and may ask several times in one plan. So all of a plan's calls share one deadline, and a
server that has failed is left alone for a while.
"""

import time
from collections.abc import Callable, Sequence

from trimtab.cloud.grpc.channel import Channel
from trimtab.cloud.grpc.endpoint import Endpoint
from trimtab.cloud.grpc.kubernetes import encode_node, encode_pod
from trimtab.cloud.grpc.schema import wire
from trimtab.model.advice import Proposal
from trimtab.model.errors import Refused, TrimtabError, TryLater

_REST = 30
_MOST_BYTES = 32 << 20
"""Of pods in one request, which grows as groups times pods. Go's servers take 4 MiB unless told otherwise."""


class GrpcExpander:
    def __init__(self, endpoint: Endpoint, timer: Callable[[], float] = time.monotonic) -> None:
        self._channel, self._timer = Channel(endpoint, "grpcplugin.Expander", "the expander"), timer
        self._plan = 0.0
        """The `now` of the plan that last asked, by which the calls of one plan are known."""
        self._seconds_left = endpoint.timeout
        self._failure: tuple[float, str] = 0, ""

    def __call__(self, proposals: Sequence[Proposal], now: float) -> frozenset[str]:
        until, why = self._failure
        if now < until:
            raise TryLater(why)
        if now != self._plan:
            self._plan, self._seconds_left = now, self._channel.timeout
        deadline = self._timer() + self._seconds_left
        try:
            return self._ask(proposals, deadline)
        except TrimtabError as error:
            self._failure = now + _REST, str(error)
            raise
        finally:
            self._seconds_left = deadline - self._timer()

    def _ask(self, proposals: Sequence[Proposal], deadline: float) -> frozenset[str]:
        request, size = wire.Choices(), 0
        pods: dict[str, bytes] = {}
        for each in proposals:
            self._require_time(deadline)
            name = each.group.name
            pods |= {pod.key: encode_pod(pod) for pod in each.pods if pod.key not in pods}
            own = [pods[pod.key] for pod in each.pods]
            size += 2 * sum(map(len, own))  # Each is sent under its old number too.
            if size > _MOST_BYTES:
                raise Refused(f"there are too many pods and groups to send to {self._channel.who}")
            request.choices.add(group=name, count=each.nodes, debug=name, pods=own, old_pods=own)
            node = encode_node(f"template-node-for-{name}", each.template, each.group.machines[0].capacity)
            request.nodes[name] = request.old_nodes[name] = node
        reply = self._channel.call("BestOptions", request, wire.Choices, self._require_time(deadline))
        named = {each.group for each in reply.choices}
        chosen = frozenset(named & {each.group.name for each in proposals})
        if named and not chosen:
            raise Refused(f"{self._channel.who} chose only groups that it was not offered; check that server")
        return chosen

    def _require_time(self, deadline: float) -> float:
        if (seconds := deadline - self._timer()) <= 0:
            raise TryLater(f"{self._channel.who} has used up one plan's time; check that server")
        return seconds
