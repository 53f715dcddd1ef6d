"""Taints that keep pods off a node, and cordons, which the scheduler treats as one more taint."""

from collections.abc import Callable
from dataclasses import dataclass

from trimtab.model.node import Node
from trimtab.model.pod import Shape
from trimtab.model.reasons import Reason, Why
from trimtab.model.taint import CORDON_TAINT, Taint
from trimtab.state.table import Mask, NodeTable


@dataclass(frozen=True)
class Barrier:
    name: str
    why: Why
    taints: Callable[[Node], tuple[Taint, ...]]

    def allows(self, shape: Shape, nodes: NodeTable) -> Mask:
        return nodes.coded(self.taints).where(lambda taints: _untolerated(shape, taints) is None)

    def refusal(self, shape: Shape, node: Node) -> Reason | None:
        taint = _untolerated(shape, self.taints(node))
        return self.why(taint) if taint else None


def _untolerated(shape: Shape, taints: tuple[Taint, ...]) -> Taint | None:
    tolerations = shape.constraints.tolerations
    return next((taint for taint in taints if not any(each.tolerates(taint) for each in tolerations)), None)


TAINTS = Barrier("taints", Why.TAINT, lambda node: tuple(t for t in node.taints if t.effect != "PreferNoSchedule"))
CORDON = Barrier("cordon", Why.CORDONED, lambda node: (Taint(CORDON_TAINT, "NoSchedule"),) * node.cordoned)
