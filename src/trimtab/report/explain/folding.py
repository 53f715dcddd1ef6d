"""Options that are turned down for the same causes, as one line."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from trimtab.model.reasons import Amount, Reason, Why
from trimtab.model.selector import Requirement
from trimtab.report import Json


class Cause(NamedTuple):
    reason: Reason
    source: str = ""
    """Of the template's value that it rests on."""


def fold(kind: str, options: Iterable[tuple[str, Sequence[Cause]]]) -> list[Json]:
    """Those that come nearest first."""
    alike: dict[tuple[Hashable, ...], list[tuple[str, Sequence[Cause]]]] = defaultdict(list)
    for name, causes in options:
        alike[tuple(_likeness(each.reason) for each in causes)].append((name, causes))
    folds = sorted(alike.values(), key=lambda own: sum(_distance(each.reason) for each in own[0][1]))
    return [
        {
            "kind": kind,
            "names": [name for name, _ in own],
            "causes": [_merged(column) for column in zip(*(causes for _, causes in own), strict=True)],
        }
        for own in folds
    ]


def cause_of(reason: Reason) -> Json:
    return _merged([Cause(reason)])


def passed_over(names: list[str], message: str) -> Json:
    """For groups that nothing rules out."""
    return {"kind": "group", "names": names, "causes": [{"reason": "PassedOver", "message": message}]}


def _likeness(reason: Reason) -> Hashable:
    """What two reasons must share to be told as one."""
    match reason.why, reason.facts:
        case Why.SHORTFALL, (wanted, _, Amount(_, offered)):
            return wanted, offered > 0
        case Why.BUSY, (_, resource, threshold):
            return resource, threshold
        case why, (Requirement() as unmet, instead):
            return why, unmet, "no such label" in str(instead), "may get" in str(instead)
    return reason


def _distance(reason: Reason) -> int:
    """A group that lacks a resource altogether, or that is not selected, was never meant for the pod."""
    match reason.facts:
        case _, _, Amount(_, 0) if reason.why is Why.SHORTFALL:
            return 10
        case Requirement(), _:
            return 3
    return 1


def _merged(causes: Sequence[Cause]) -> Json:
    """Alike causes as one, in words that are true of them all."""
    first = causes[0].reason
    facts: list[Any] = [each.reason.facts for each in causes]
    if all(each.reason == first for each in causes):
        message = str(first)
    elif first.why is Why.SHORTFALL:
        message = str(first.why(*first.facts[:2], f"at most {max((f[2] for f in facts), key=lambda a: a.value)}"))
    elif first.why is Why.BUSY:
        message = f"at least {first.why(min(each[0] for each in facts), *first.facts[1:])}"
    else:
        message = str(first.why(first.facts[0], "the nodes have other values"))
    sources = sorted({each.source for each in causes if each.source})
    return {"reason": first.why.code, "message": message} | ({"sources": sources} if sources else {})
