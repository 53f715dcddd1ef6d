"""Taints that keep pods off a node, and cordons, which the scheduler treats as one more taint."""

from trimtab.model.node import Node
from trimtab.model.pod import Constraints
from trimtab.model.reasons import Reason, Why
from trimtab.model.taint import CORDON_TAINT, Taint
from trimtab.state.host import Host
from trimtab.state.table import Mask, NodeTable

_CORDON = Taint(CORDON_TAINT, "NoSchedule")


def _barriers(node: Node) -> tuple[Taint, ...]:
    hard = tuple(taint for taint in node.taints if taint.effect != "PreferNoSchedule")
    return (_CORDON, *hard) if node.cordoned else hard


def _column(host: Host) -> tuple[Taint, ...]:
    return _barriers(host.node)


def _untolerated(constraints: Constraints, taints: tuple[Taint, ...]) -> Taint | None:
    return next((t for t in taints if not any(each.tolerates(t) for each in constraints.tolerations)), None)


def allows(constraints: Constraints, nodes: NodeTable) -> Mask:
    return nodes.coded(_column).where(lambda taints: _untolerated(constraints, taints) is None)


def refusal(constraints: Constraints, node: Node) -> Reason | None:
    taint = _untolerated(constraints, _barriers(node))
    if taint is None:
        return None
    return Why.CORDONED() if taint == _CORDON else Why.TAINT(taint)
