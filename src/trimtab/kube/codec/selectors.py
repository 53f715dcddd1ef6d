"""Kubernetes' ways of writing a selector, as the model's one."""

from collections.abc import Iterable

from trimtab.kube.codec import wire
from trimtab.model.selector import NOTHING, Requirement, Selector, equal_to


def _requirements(expressions: Iterable[wire.Expression], prefix: str = "") -> Selector:
    return tuple(Requirement(prefix + e.key, e.operator, tuple(sorted(e.values))) for e in expressions)


def label_selector(selector: wire.LabelSelector | None) -> Selector:
    if selector is None:
        return NOTHING
    return equal_to(selector.match_labels) + _requirements(selector.match_expressions)


def node_terms(selector: wire.NodeSelector | None) -> tuple[Selector, ...]:
    """Unlike an empty label selector, an empty term matches no node."""
    if selector is None:
        return ()
    return tuple(
        _requirements(term.match_expressions) + _requirements(term.match_fields, "field:") or NOTHING
        for term in selector.node_selector_terms or [wire.NodeSelectorTerm()]
    )
