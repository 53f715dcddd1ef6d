"""The message of NotTriggerScaleUp: Cluster Autoscaler's counts and phrases, which alerts match on, and our detail."""

from collections import defaultdict

from msgspec import Struct

from trimtab.model.plan import Unplaced
from trimtab.model.reasons import Reason, Why
from trimtab.report.words import first_of, some

_PHRASES = {
    Why.GROUP_AT_MAX.code: "max node group size reached",
    Why.CLUSTER_AT_MAX.code: "max total nodes in cluster reached",
    Why.OVER_TOTAL.code: 'exceeded quota: "cluster-wide"',
    Why.BACKED_OFF.code: "in backoff after failed scale-up",
    Why.GROUP_UNHEALTHY.code: "not ready for scale-up",
    Why.SELECTOR.code: "node(s) didn't match Pod's node affinity/selector",
    Why.AFFINITY.code: "node(s) didn't match Pod's node affinity/selector",
    Why.TAINT.code: "node(s) had untolerated taint",
}
_MOST_DETAILS = 2
_BEFORE_HINT = 750
"""An event is cut at 1,024 characters."""


class Refusals(Struct, frozen=True):
    """Made into text only when its event is written, and so not on the loop's thread."""

    unplaced: Unplaced
    who: str = "pod"
    hint: str = ""

    def __str__(self) -> str:
        groups: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for group, reason in self.unplaced.reasons:
            groups[_phrase(reason)][str(reason)].append(group)
        text = f"{self.who} didn't trigger scale-up: " + ", ".join(_part(*each) for each in groups.items())
        if not self.hint:
            return text
        if len(text) > _BEFORE_HINT:
            text = f"{text[:_BEFORE_HINT]}..."
        return f"{text}; help: {self.hint}"


def _phrase(reason: Reason) -> str:
    if reason.why is Why.SHORTFALL:
        return f"Insufficient {reason.facts[1]}"
    if reason.why is Why.OVER_QUOTA:
        return f'exceeded quota: "{reason.facts[0]}", resources: {reason.facts[1]}'
    return _PHRASES.get(reason.why.code, reason.why.code)


def _part(phrase: str, details: dict[str, list[str]]) -> str:
    count = sum(bool(group) for groups in details.values() for group in groups)
    if not count:  # It holds whatever the group.
        return "; ".join(details)
    shown = [f"{some(groups, 2)}: {text}" for text, groups in details.items()]
    return f"{count} {phrase} ({first_of(shown, _MOST_DETAILS)})"
