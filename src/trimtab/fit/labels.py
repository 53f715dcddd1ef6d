"""Node selectors and required node affinity.

Where a new node's label is uncertain, a test must hold for every value that it may take.
"""

import numpy as np
from msgspec import Struct

from trimtab.model.node import Node, Possible
from trimtab.model.pod import Constraints
from trimtab.model.reasons import Reason, Why
from trimtab.model.selector import NAME_FIELD, Requirement, Selector
from trimtab.state.host import Host
from trimtab.state.table import Mask, NodeTable


class Label(Struct, frozen=True):
    """The column of one label."""

    key: str

    def __call__(self, host: Host) -> Possible:
        return self.of(host.node)

    def of(self, node: Node) -> Possible:
        return (node.key,) if self.key == NAME_FIELD else node.possible(self.key)


def _meeting(requirement: Requirement, nodes: NodeTable) -> Mask:
    return nodes.coded(Label(requirement.key)).where(lambda values: all(map(requirement.allows, values)))


def selected(selector: Selector, nodes: NodeTable) -> Mask:
    mask = np.ones(len(nodes.hosts), np.bool_)
    for requirement in selector:
        mask &= _meeting(requirement, nodes)
    return mask


def allows(constraints: Constraints, nodes: NodeTable) -> Mask:
    mask = selected(constraints.selector, nodes)
    if constraints.affinity:
        mask &= np.logical_or.reduce([selected(term, nodes) for term in constraints.affinity])
    return mask


def _unmet(selector: Selector, node: Node) -> Requirement | None:
    return next((r for r in selector if not all(map(r.allows, Label(r.key).of(node)))), None)


def _instead(requirement: Requirement, node: Node) -> str:
    values = Label(requirement.key).of(node)
    if requirement.key == NAME_FIELD:
        return "this is another node"
    if values == (None,):
        return "the node has no such label"
    verb = "may get" if len(values) > 1 else "has"
    return f"the node {verb} " + " or ".join("no such label" if v is None else v for v in values)


def refusal(constraints: Constraints, node: Node) -> Reason | None:
    if unmet := _unmet(constraints.selector, node):
        return Why.SELECTOR(unmet, _instead(unmet, node))
    misses = [_unmet(term, node) for term in constraints.affinity]
    if misses and all(misses) and (first := misses[0]):
        return Why.AFFINITY(first, _instead(first, node))
    return None


def may_allow(constraints: Constraints, node: Node) -> bool:
    """Could the node turn out to match, however its uncertain labels fall?"""

    def may_meet(selector: Selector) -> bool:
        return all(any(map(r.allows, Label(r.key).of(node))) for r in selector)

    return may_meet(constraints.selector) and any(map(may_meet, constraints.affinity or ((),)))
