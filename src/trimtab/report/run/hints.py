"""The smallest change for each kind of unplaced pod, for its events and the status page.

This plans again on the controller's own thread, so it runs on a budget, and each finding stands for a while.
"""

import dataclasses
from collections.abc import Callable, Hashable, Mapping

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

SHARE, BURST = 0.02, 1.0
"""Of the time that passes, and the most seconds that can be saved up. No plan begins once they are spent."""
_LASTS = 300
_MOST_KINDS = 50
_MOST_PLANS = 20


class Hints:
    def __init__(self, controller: Controller, market: Market, clock: Callable[[], float]) -> None:
        self._controller, self._market, self._clock = controller, market, clock
        self._found: dict[Hashable, tuple[float, str]] = {}
        self._credit, self._counted_at = BURST, clock()
        self.by_pod: Mapping[str, str] = {}
        """For the first pod of each `Unplaced` in the latest plan."""

    def planned(self, planned: Planned) -> None:
        now, pods, hints = self._clock(), self._controller.store.all(Pod), {}
        self._credit, self._counted_at = min(self._credit + (now - self._counted_at) * SHARE, BURST), now
        self._found = {key: each for key, each in self._found.items() if now < each[0]}
        # In the order of their events.
        for each in sorted(planned.plan.unplaced, key=lambda each: len(each.pods))[:_MOST_KINDS]:
            if pod := pods.get(each.pods[-1]):
                key = pod.shape, len(each.pods), *(reason.why for _, reason in each.reasons)
                if key not in self._found and self._credit > BURST / 2 and not planned.plan.scale_up:
                    self._look(key, each, planned)
                hints[each.pods[0]] = self._found.get(key, (0, ""))[1]
        self.by_pod = hints

    def _look(self, key: Hashable, unplaced: Unplaced, planned: Planned) -> None:
        """For the last of the pods, so that it holds for them all."""
        began, plans, store = self._clock(), iter(range(_MOST_PLANS, 0, -1)), self._controller.store
        self._found[key] = began + _LASTS, ""  # One that fails is not tried again at once either.

        def may_plan() -> bool:
            return self._clock() < began + self._credit and bool(next(plans, 0))

        policy = replace(self._controller.policy, scale_down_enabled=False)
        case = Case.decided(dataclasses.replace(store.snapshot(), adviser=no_adviser), policy, planned)
        try:
            for fix in Search(case, Placing(unplaced.pods[-1], self._market), may_plan).fixes(1):
                # A time to wait would be out of date, and the refusal tells it anyway.
                if all(each.code != "Wait" for each in fix.changes):
                    self._found[key] = began + _LASTS, ", and ".join(each.text for each in fix.changes)
        finally:
            self._credit -= self._clock() - began
