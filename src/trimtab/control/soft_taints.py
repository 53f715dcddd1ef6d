"""The soft taint, which steers new pods away from nodes that are counting down to removal."""

from collections.abc import Iterable, Sequence

from trimtab.control.turn import Turn
from trimtab.model.commands import SoftTaint, SoftTaints
from trimtab.model.node import Node
from trimtab.model.plan import Candidate
from trimtab.model.policy import Policy
from trimtab.model.selector import whole_number

_TIME_TO_CLEAR = 10


def mend(candidates: Sequence[Candidate], turn: Turn) -> SoftTaints | None:
    """Taints that should come off go first."""
    going = {removal.node for removal in turn.memory.removals.values()}
    wrong = [each for each in candidates if (each.since is None) == bool(each.node.candidate_taint)]
    wrong = sorted((each for each in wrong if each.node.key not in going), key=lambda each: each.since is not None)
    changes = [SoftTaint(each.node.key, each.node.uid, each.since) for each in wrong]
    most = turn.policy.max_bulk_soft_taint_count or len(changes)
    return SoftTaints(changes[:most], turn.policy.max_bulk_soft_taint_time) if changes else None


def clear(candidates: Sequence[Candidate], policy: Policy) -> SoftTaints | None:
    """On the way out, unless they are to carry the timers over to the next process."""
    changes = [SoftTaint(each.node.key, each.node.uid, None) for each in candidates]
    return SoftTaints(changes, _TIME_TO_CLEAR) if changes and not policy.node_deletion_candidate_ttl else None


def restore_timers(nodes: Iterable[Node], turn: Turn) -> None:
    stamps = ((node.key, whole_number(taint.value)) for node in nodes if (taint := node.candidate_taint))
    earliest = turn.now - turn.policy.node_deletion_candidate_ttl
    turn.remember(unneeded_since={name: at for name, at in stamps if at and earliest < at <= turn.now})
