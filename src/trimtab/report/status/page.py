"""Who may see the page, and what it is made from."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from trimtab.control.controller import Controller
from trimtab.kube.codec.times import format_time
from trimtab.model.duration import format_duration
from trimtab.model.group import LEFT_ALONE
from trimtab.model.notices import Holding, Notice, Planned
from trimtab.model.plan import Health, hourly_bill
from trimtab.report.html import render
from trimtab.report.run.hints import Hints
from trimtab.report.run.server import Answer, Request
from trimtab.report.status.devices import tally_devices
from trimtab.report.status.history import History
from trimtab.report.status.sections import group_rows, kept_rows, pod_rows
from trimtab.report.words import some

_FRESH = 2
"""For how many seconds a page is served again, so that no number of readers costs more than one."""
_MOST_ROWS = 50
_CLOSED = b"this page is for localhost only; use `kubectl port-forward`, or start trimtab with --status-page=open"


class _Rendered(NamedTuple):
    query: str
    at: float
    body: bytes


class StatusPage:
    def __init__(
        self, controller: Controller, hints: Hints, clock: Callable[[], float], *, cluster: str, is_open: bool
    ) -> None:
        self._controller, self._hints, self._clock = controller, hints, clock
        self._cluster, self._is_open = cluster, is_open
        self._history = History(dry_run=controller.policy.dry_run)
        self._planned: Planned | None = None
        self._holding = ""
        self._rendering = threading.Lock()
        self._last = _Rendered("", 0, b"")

    def record(self, notices: Sequence[Notice], now: float) -> None:
        for notice in notices:
            self._history.record(notice, now)
            if isinstance(notice, Planned):
                self._planned, self._holding = notice, ""
            elif isinstance(notice, Holding):
                self._holding = notice.cause.partition("\n")[0]

    def page(self, request: Request) -> Answer:
        if not (self._is_open or request.is_local):
            return Answer(403, _CLOSED)
        query, now = request.query.get("q", "").strip(), self._clock()
        with self._rendering:
            if self._last.query != query or not 0 <= now - self._last.at < _FRESH:
                self._last = _Rendered(query, now, self._render(query, now).encode(errors="replace"))
            return Answer(200, self._last.body, "text/html; charset=utf-8")

    def _render(self, query: str, now: float) -> str:
        planned = self._planned if self._controller.leading else None
        return render(
            "status.html",
            cluster=self._cluster,
            query=query,
            leading=self._controller.leading,
            dry_run=self._controller.policy.dry_run,
            holding=self._holding,
            time=format_time,
            ago=lambda at: _to_the_minute(max(now - at, 0)),
            some=some,
            most=_MOST_ROWS,
            planned=planned,
            **self._sections(planned, query.casefold()) if planned else {},
        )

    def _sections(self, planned: Planned, query: str) -> Mapping[str, Any]:
        def wanted(text: str) -> bool:
            return query in text.casefold()

        plan, groups = planned.plan, [view.group for view in planned.plan.groups]
        pods, more_pods = pod_rows(plan, self._hints.by_pod, wanted, _MOST_ROWS)
        return {
            "cost": hourly_bill(groups),
            "estimated": any(group.price.estimated for group in groups if group.size),
            "nodes": {each.value: plan.nodes[each] for each in Health if plan.nodes.get(each)},
            "unplaced": plan.unplaced_count,
            "devices": tally_devices(self._controller.store, plan),
            "groups": group_rows(planned, wanted),
            "pods": pods,
            "more_pods": more_pods,
            "kept": kept_rows(plan, wanted),
            "history": [each for each in self._history.entries.copy() if wanted(each.text)],
            "warnings": [str(each) for each in plan.oddities if each.message != LEFT_ALONE and wanted(str(each))],
        }


def _to_the_minute(seconds: float) -> str:
    return format_duration(int(seconds) if seconds < 60 else seconds // 60 * 60)
