"""The smallest change for each kind of unplaced pod, for its events and the status page.

This plans again on the controller's own thread, so it runs on a budget, and each finding stands for a while.
"""

import dataclasses
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from trimtab.control.controller import Controller
from trimtab.model.advice import no_adviser
from trimtab.model.notices import Planned
from trimtab.model.plan import Unplaced
from trimtab.model.pod import Pod
from trimtab.report.explain.case import Case
from trimtab.report.explain.market import Market
from trimtab.report.explain.placing import Placing
from trimtab.report.explain.search import Search

SHARE = 0.02
"""Of the time that passes, how much may go into hints."""
BURST = 1.0
"""The most seconds that can be saved up, and so about the longest that hints hold up the loop."""
_LASTS = 300
_MOST_KINDS = 50
_MOST_PLANS = 20


class _Finding(NamedTuple):
    text: str
    until: float


class Hints:
    def __init__(self, controller: Controller, market: Market, clock: Callable[[], float]) -> None:
        self._controller, self._market, self._clock = controller, market, clock
        self._found: dict[Hashable, _Finding] = {}
        self._credit, self._counted_at = BURST, clock()
        self.by_pod: Mapping[str, str] = {}
        """For the first pod of each `Unplaced` in the latest plan."""

    def planned(self, planned: Planned, seconds: float = 0) -> None:
        """`seconds` is how long that plan took. No other is begun unless the credit covers as much."""
        now, pods = self._clock(), self._controller.store.all(Pod)
        self._credit = min(self._credit + (now - self._counted_at) * SHARE, BURST)
        self._counted_at = now
        self._found = {key: each for key, each in self._found.items() if now < each.until}
        hints = {}
        # In the order of their events.
        for each in sorted(planned.plan.unplaced, key=lambda each: len(each.pods))[:_MOST_KINDS]:
            if pod := pods.get(each.pods[-1]):
                key = pod.shape, len(each.pods), *(reason.why for _, reason in each.reasons)
                if key not in self._found and self._credit > max(BURST / 2, seconds) and not planned.plan.scale_up:
                    self._look(key, each, planned, seconds)
                hints[each.pods[0]] = self._found[key].text if key in self._found else ""
        self.by_pod = hints

    def _look(self, key: Hashable, unplaced: Unplaced, planned: Planned, seconds: float) -> None:
        """For the last of the pods, so that it holds for them all."""
        began = self._clock()
        self._found[key] = _Finding("", began + _LASTS)  # A search that fails is not tried again at once either.

        def has_time() -> bool:
            return self._clock() + seconds < began + self._credit

        snapshot = dataclasses.replace(self._controller.store.snapshot(), adviser=no_adviser)
        case = Case.decided(snapshot, replace(self._controller.policy, scale_down_enabled=False), planned)
        try:
            for fix in Search(case, Placing(unplaced.pods[-1], self._market), _MOST_PLANS, has_time).fixes(1):
                # A time to wait would be out of date, and the refusal tells it anyway.
                if all(each.code != "Wait" for each in fix.changes):
                    self._found[key] = _Finding(", and ".join(fix.texts), began + _LASTS)
        finally:
            self._credit -= self._clock() - began
