"""A group's next node, with where each of its values came from."""

from collections.abc import Container

from trimtab.model.group import NodeGroup
from trimtab.model.node import HOSTNAME, NEW_NODE, OLDER_LABELS
from trimtab.model.quantity import format_amount
from trimtab.model.reasons import Amount, Reason
from trimtab.model.selector import Requirement
from trimtab.model.taint import Taint
from trimtab.plan.nodes.fleet import Pool
from trimtab.plan.nodes.offers import newest
from trimtab.report import Json
from trimtab.report.explain.folding import Cause
from trimtab.report.words import per_hour

_SPELT = {None: "none", NEW_NODE: "its own", "": '""'}
"""The values of a label that do not read well as they are."""


def template_of(pool: Pool, only: Container[str] | None = None) -> Json:
    """`only` names the resources and labels of interest."""
    node, taken = pool.template.node, pool.template.requested
    sources = _sources(pool)
    values = [
        {"kind": "resource", "name": name, "value": format_amount(name, amount), "source": sources[name]}
        | ({"daemons": format_amount(name, taken[name])} if taken[name] else {})
        for name, amount in node.allocatable.items()
    ]
    for key in sorted({*node.labels, *node.uncertain} - {HOSTNAME, *OLDER_LABELS.values()}):
        value = " or ".join(_SPELT.get(each) or str(each) for each in node.possible(key))
        values.append({"kind": "label", "name": key, "value": value, "source": sources[key]})
    values = [each for each in values if only is None or each["name"] in only]
    for taint in node.taints:
        value = str(taint).removeprefix(taint.key)[1:]
        values.append({"kind": "taint", "name": taint.key, "value": value, "source": _of_taint(pool, taint)})
    teacher = newest(pool.lessons)
    return {"group": pool.group.name, "values": values} | ({"learnedFrom": teacher.node} if teacher else {})


def sourced(pool: Pool, reason: Reason) -> Cause:
    match reason.facts:
        case (Amount(name), *_) | (Requirement(name), *_):
            return Cause(reason, _sources(pool).get(name, ""))
        case (Taint() as taint,):
            return Cause(reason, _of_taint(pool, taint))
    return Cause(reason)


def _sources(pool: Pool) -> dict[str, str]:
    placed = (key for key in pool.group.placement if key not in pool.group.labels)
    guessed = dict.fromkeys(pool.template.node.uncertain, "provider" if pool.group.described else "catalog")
    return guessed | dict(pool.sources) | dict.fromkeys(placed, "cloud")


def _of_taint(pool: Pool, taint: Taint) -> str:
    teacher = newest(pool.lessons)
    if taint in pool.group.taints or not teacher:
        return "provider" if pool.group.described else "tag"
    return "live node" if teacher.orphaned is None else "learned"


def price_of(group: NodeGroup) -> str:
    return per_hour(group.price.hourly, estimated=group.price.estimated)
