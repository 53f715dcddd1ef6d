"""What an expander outside trimtab is asked. The planner is handed the call, and so does no I/O of its own."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from trimtab.model.errors import Refused
from trimtab.model.group import NodeGroup
from trimtab.model.node import Node
from trimtab.model.pod import Pod

ADVISED = "grpc"
"""Its name in a chain of expanders."""


class Proposal(Struct, frozen=True):
    """To buy this many nodes of one group, for these pods."""

    group: NodeGroup
    template: Node
    nodes: int
    pods: Sequence[Pod]


Adviser = Callable[[Sequence[Proposal], float], frozenset[str]]
"""Given the proposals and the plan's time, the names of the best of their groups; none rejects them all. It raises a
`TrimtabError` if it cannot say."""


def no_adviser(proposals: Sequence[Proposal], now: float) -> frozenset[str]:
    raise Refused("there is no server to ask here; give `trimtab plan` or `explain` the controller's flags")
