"""What a scheduling rule looks like."""

from typing import Protocol

from trimtab.model.node import Node
from trimtab.model.pod import Constraints
from trimtab.model.reasons import Reason
from trimtab.state.table import Mask, NodeTable


class NodeRule(Protocol):
    """A rule that looks at the node alone, so that its answer holds for a whole trial."""

    def allows(self, constraints: Constraints, nodes: NodeTable) -> Mask: ...

    def refusal(self, constraints: Constraints, node: Node) -> Reason | None: ...
