"""The rules that come down to a node's labels: the pod's own choice, and where its volumes and devices are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from trimtab.fit import labels
from trimtab.model.node import Node
from trimtab.model.pod import Constraints, Shape
from trimtab.model.reasons import Reason, Why
from trimtab.model.storage import Terms
from trimtab.state.table import Mask, NodeTable


@dataclass(frozen=True)
class Selection:
    name: str
    why: Why
    wanted: Callable[[Shape], Sequence[Terms]]

    def allows(self, shape: Shape, nodes: NodeTable) -> Mask:
        return labels.selected(self.wanted(shape), nodes)

    def refusal(self, shape: Shape, node: Node) -> Reason | None:
        unmet = labels.unmet(self.wanted(shape), node)
        return self.why(unmet, labels.instead(unmet.key, node)) if unmet else None


def own_choice(constraints: Constraints) -> Sequence[Terms]:
    return (constraints.selector,), constraints.affinity


NODE_SELECTOR = Selection("node-selector", Why.SELECTOR, lambda shape: [(shape.constraints.selector,)])
NODE_AFFINITY = Selection("node-affinity", Why.AFFINITY, lambda shape: [shape.constraints.affinity])
VOLUME_AFFINITY = Selection("volume-affinity", Why.VOLUME_AFFINITY, lambda s: s.storage.affinity if s.storage else ())
VOLUME_ZONE = Selection("volume-zone", Why.VOLUME_ZONE, lambda s: s.storage.zones if s.storage else ())
ALLOCATED_DEVICES = Selection(
    "allocated-devices", Why.DEVICES_ELSEWHERE, lambda s: s.claims.allocated if s.claims else ()
)
