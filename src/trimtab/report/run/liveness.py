"""/health-check, which fails when the loop has stopped turning, or a leader has gone too long without a plan.

A standby's loop is checked too: one that hung would still win the Lease, and then hold it doing nothing.
It takes no lock, so that the answer never waits for a step.
"""

from trimtab.report.run.server import Answer


class Liveness:
    def __init__(self, now: float, *, max_inactivity: float, max_failing: float, max_startup: float) -> None:
        self._once_planned = max_inactivity, max_failing
        startup = max(max_startup, max_inactivity, max_failing)
        self._limits = startup, startup
        self._stepped = self._planned = now

    def stepped(self, now: float, *, leading: bool, planned: bool) -> None:
        self._stepped = now
        if planned or not leading:
            self._planned = now
        if planned:
            self._limits = self._once_planned

    def check(self, now: float) -> Answer:
        inactivity, failing = self._limits
        if now > self._stepped + inactivity:
            return Answer(500, b"the loop has not run in time")
        if now > self._planned + failing:
            return Answer(500, b"no loop has succeeded in time; see the log")
        return Answer(200, b"OK")
