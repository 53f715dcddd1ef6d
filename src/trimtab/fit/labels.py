"""Tests on a node's labels. Where a new node's label is uncertain, a test must hold for every value that it
may take."""

from collections.abc import Iterable

import numpy as np
from msgspec import Struct

from trimtab.model.node import Node, Possible
from trimtab.model.selector import NAME_FIELD, Requirement, Selector
from trimtab.model.storage import Terms
from trimtab.state.table import Mask, NodeTable


class Label(Struct, frozen=True):
    """The column of one label."""

    key: str

    def __call__(self, node: Node) -> Possible:
        return (node.key,) if self.key == NAME_FIELD else node.possible(self.key)


def _meeting(requirement: Requirement, nodes: NodeTable) -> Mask:
    column = nodes.coded(Label(requirement.key))
    return column.where(lambda values: all(map(requirement.allows, values)))


def selected(wanted: Iterable[Terms], nodes: NodeTable) -> Mask:
    """The nodes that meet one term of each."""
    mask = np.ones(len(nodes.hosts), np.bool_)
    for terms in wanted:
        if terms and all(terms):
            mask &= np.any([np.all([_meeting(each, nodes) for each in term], axis=0) for term in terms], axis=0)
    return mask


def _first_unmet(selector: Selector, node: Node) -> Requirement | None:
    return next((each for each in selector if not all(map(each.allows, Label(each.key)(node)))), None)


def unmet(wanted: Iterable[Terms], node: Node) -> Requirement | None:
    """`selected` for one node: a requirement that rules it out."""
    for terms in wanted:
        misses = [_first_unmet(term, node) for term in terms]
        if misses and all(misses):
            return misses[0]
    return None


def may_meet(wanted: Iterable[Terms], node: Node) -> bool:
    """Could the node turn out to match, however its uncertain labels fall?"""
    return all(
        any(all(any(map(each.allows, Label(each.key)(node))) for each in term) for term in terms or ((),))
        for terms in wanted
    )


def instead(key: str, node: Node) -> str:
    values = Label(key)(node)
    if key == NAME_FIELD:
        return "this is another node"
    if values == (None,):
        return "the node has no such label"
    verb = "may get" if len(values) > 1 else "has"
    return f"the node {verb} " + " or ".join("no such label" if v is None else v for v in values)
