"""What the log says of each notice. A state is logged when it begins and ends, and not in every loop between."""

from collections import Counter
from collections.abc import Sequence

import structlog

from trimtab.kube.codec.times import format_time
from trimtab.model import notices
from trimtab.model.controls import Pause
from trimtab.model.duration import format_duration
from trimtab.model.group import Oddity
from trimtab.model.memory import Replacement
from trimtab.model.notices import Notice
from trimtab.model.plan import Plan, ScaleUp
from trimtab.model.reasons import Reason, Why
from trimtab.report.words import some

log = structlog.get_logger()

_REPEAT_AFTER = 30
"""Plans, before a call that keeps failing in the same way is logged again."""
_MOST_REASONS = 5
_MOST_UNPLACED = 100
"""Lines about unplaced pods for one plan, since each holds the loop up. The rest follow with later plans."""


def log_purchase(message: str, purchase: ScaleUp) -> None:
    cost = round(purchase.hourly_cost, 4)
    log.info(message, group=purchase.group.name, add=len(purchase.nodes), usd_per_hour=cost, pods=some(purchase.pods))


class Journal:
    def __init__(self, *, dry_run: bool) -> None:
        self._dry_run = dry_run
        self._unplaced: set[tuple[str, tuple[Why, ...]]] = set()
        """The workloads that have been logged, each with what the groups had against it."""
        self._failures: dict[type, tuple[str, int]] = {}
        """By kind of call: the error that was last logged, and after how many plans."""
        self._pauses: list[Pause] = []
        self._replacement: Replacement | None = None
        self._plans = 0
        self._holding = self._halted = False

    def record(self, notice: Notice) -> None:
        match notice:
            case notices.Planned(plan):
                self._planned(plan)
            case notices.Resized(group, old, new):
                log.info("resized group", group=group, old=old, new=new)
            case notices.BackedOff(group, backoff):
                length = format_duration(backoff.length)
                log.warning("backing off", group=group, length=length, code=backoff.code, cause=backoff.cause)
            case notices.Forgot(reset):
                log.info(f"forgot the {reset.what}", group=reset.group or "(all)")
            case notices.RemovalStarted(removal):
                pods = len(removal.pods)
                log.info("removing node", node=removal.node, group=removal.group, grounds=removal.grounds, pods=pods)
            case notices.Evicted(pod, _, node):
                log.info("evicted pod", pod=pod, node=node)
            case notices.Removed(removal):
                log.info("terminated instance", instance=removal.instance, node=removal.node, group=removal.group)
            case notices.RemovalCancelled(removal, cause):
                log.warning("keeping node", node=removal.node or removal.instance, cause=cause)
            case notices.CleanedUp(node):
                log.info("taking off a leftover removal taint", node=node)
            case notices.Failed(command, error):
                said, at = self._failures.get(type(command), ("", 0))
                if said != str(error) or self._plans > at + _REPEAT_AFTER:
                    self._failures[type(command)] = str(error), self._plans
                    log.error("a call failed", call=type(command).__name__, cause=error)
            case notices.Holding(cause):
                self._holding = True
                log.warning("not scaling for now", cause=cause)
            case Oddity(subject, message):
                log.warning("found something odd", what=subject, detail=message)

    def _planned(self, plan: Plan) -> None:
        if not self._plans:
            log.info("made the first plan", groups=len(plan.groups), nodes=sum(plan.nodes.values()))
        if plan.halt and (self._holding or not self._halted):
            log.warning("scaling is halted", cause=plan.halt)
        elif not plan.halt and (self._holding or self._halted):
            log.info("scaling again")
        self._plans += 1
        self._holding, self._halted = False, bool(plan.halt)
        log.debug("planned", pending=plan.pending, kept=len(plan.kept), due=len(plan.scale_down))
        self._note_pauses(list(plan.pauses))
        if not self._dry_run:  # `Shadow` tells of a dry run's, which come back in every plan.
            for purchase in plan.scale_up:
                log_purchase("adding nodes", purchase)
        new = plan.replacement
        if new and new != self._replacement:
            said = "would replace nodes" if self._dry_run else "replacing nodes"
            log.info(said, nodes=some(new.nodes), saving_usd_per_hour=round(new.saving, 4))
        self._replacement = new
        self._note_unplaced(plan)

    def _note_pauses(self, pauses: list[Pause]) -> None:
        scopes = {(pause.direction, pause.group) for pause in pauses}
        for pause in self._pauses:
            if (pause.direction, pause.group) not in scopes:
                log.info("pause ended", direction=pause.direction, group=pause.group or "(all)")
        for pause in pauses:
            if pause not in self._pauses:
                group = pause.group or "(all)"
                until = format_time(pause.until) if pause.until else "resumed"
                log.info("pause began", direction=pause.direction, group=group, until=until, reason=pause.reason)
        self._pauses = pauses

    def _note_unplaced(self, plan: Plan) -> None:
        unplaced = {(_workload(each.pods[0]), tuple([r.why for _, r in each.reasons])): each for each in plan.unplaced}
        self._unplaced.intersection_update(unplaced)
        for key in [key for key in unplaced if key not in self._unplaced][:_MOST_UNPLACED]:
            self._unplaced.add(key)
            stuck = unplaced[key]
            reasons = [f"{group}: {why}" if group else str(why) for group, why in _most_telling(stuck.reasons)]
            log.warning("cannot place pods", pods=some(stuck.pods), why="; ".join(reasons))


def _most_telling(reasons: Sequence[tuple[str, Reason]]) -> list[tuple[str, Reason]]:
    """The rarest kinds, or the many groups that a pod does not select would hide why the one that it does is no use."""
    often = Counter(reason.why for _, reason in reasons)
    return sorted(reasons, key=lambda each: often[each[1].why])[:_MOST_REASONS]


def _workload(pod: str) -> str:
    """A guess from the name, so that a pod's replacement is not logged again."""
    return pod.rpartition("-")[0] or pod
