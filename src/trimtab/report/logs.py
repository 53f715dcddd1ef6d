"""Log lines: a fixed message and fields, one line each."""

import logging
import sys

import structlog
from structlog.typing import EventDict, WrappedLogger

from trimtab.model import notices
from trimtab.model.group import Oddity
from trimtab.model.notices import Notice
from trimtab.model.plan import Plan
from trimtab.report.terminal import printable, some

log = structlog.get_logger()

_MOST_REASONS = 5


def configure_logging(level: int = logging.INFO) -> None:
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso", key="time"),
            structlog.processors.format_exc_info,
            structlog.processors.EventRenamer("msg"),
            _escape,
            structlog.processors.LogfmtRenderer(key_order=["time", "level", "msg"]),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )


def _escape(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    return {key: printable(str(value)) for key, value in event.items()}


class Journal:
    """Logs notices, leaving out what it said last time."""

    def __init__(self) -> None:
        self._unplaced: set[tuple[str, ...]] = set()
        self._failures: dict[type, tuple[str, int]] = {}
        self._plans = 0
        self._holding = False

    def record(self, notice: Notice) -> None:
        match notice:
            case notices.Planned(plan):
                self._planned(plan)
            case notices.Resized(group, old, new):
                log.info("resized group", group=group, old=old, new=new)
            case notices.RemovalStarted(removal):
                log.info("removing node", node=removal.node, group=removal.group, pods=len(removal.pods))
            case notices.Evicted(pod, _, node):
                log.info("evicted pod", pod=pod, node=node)
            case notices.Removed(removal):
                log.info("terminated instance", instance=removal.instance, node=removal.node, group=removal.group)
            case notices.RemovalCancelled(removal, cause):
                log.warning("keeping node", node=removal.node or removal.instance, cause=cause)
            case notices.Failed(command, error):
                said, at = self._failures.get(type(command), ("", 0))
                if said != str(error) or self._plans > at + 30:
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
        if self._holding:
            log.info("scaling again")
        self._plans, self._holding = self._plans + 1, False
        log.debug("planned", pending=plan.pending, kept=len(plan.kept), due=len(plan.scale_down))
        for each in plan.scale_up:
            pods = some([pod for node in each.nodes for pod in node])
            log.info(
                "adding nodes",
                group=each.group.name,
                add=len(each.nodes),
                usd_per_hour=round(each.hourly_cost, 4),
                pods=pods,
            )
        unplaced = {
            (u.pods[0].rpartition("-")[0] or u.pods[0], *(reason.why.code for _, reason in u.reasons)): u
            for u in plan.unplaced
        }
        for key, stuck in unplaced.items():
            if key not in self._unplaced:
                reasons = [f"{group}: {reason}" if group else str(reason) for group, reason in stuck.reasons]
                log.warning("cannot place pods", pods=some(stuck.pods), why="; ".join(reasons[:_MOST_REASONS]))
        self._unplaced = set(unplaced)
