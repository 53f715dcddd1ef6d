"""Every call to a server passes here, to be failed, crashed on, refereed and written down."""

from collections import defaultdict

from tests.simulation.autoscaling import refusal
from trimtab.kube.client.api import failure

CODES = 409, 429, 500
_ERRORS = {
    "kube": lambda code: failure(code, "injected"),
    "aws": lambda code: refusal({409: "ResourceContention", 429: "Throttling"}.get(code, "InternalFailure"), "", code),
}
_LOST_REPLY = 504
"""The write takes effect."""


class Ended(BaseException):
    """The process is no more. No handler of trimtab's may catch that."""


class Wire:
    def __init__(self, run):
        self._run, self._clock, self._dice = run, run.clock, run.dice
        self.outages = {}
        """By server: until when calls may fail, and how likely that is."""
        self.traps = defaultdict(list)
        """By the name of a write: what happens just before one lands. A trap that returns True is spent."""
        self.answers = defaultdict(list)
        """By the name of a write: the codes that its next calls fail with. A 0 lets one through."""
        self.deaf_until = defaultdict(float)
        self.slow_until = 0
        self.crash_points = 0
        self.last_write = self._clock.now

    def latency(self):
        return self._dice.choice((0.01, 3, 15)) if self._clock.now < self.slow_until else 0.01

    def read(self, server, act, *arguments, **named):
        if code := self._trouble(server):
            raise _ERRORS[server](code)
        self._run.referee.reading(act.__name__)
        return act(*arguments, **named)

    def write(self, server, name, act, *arguments, **named):
        run = self._run
        code = _LOST_REPLY if self._clock.now < self.deaf_until[server] else self._trouble(server)
        if not code and self.answers[name]:
            code = self.answers[name].pop(0)
            run.upset()
        run.referee.starting(name)
        if code and code != _LOST_REPLY:
            run.note(name, "fails with", code)
            raise _ERRORS[server](code)
        if name == "save_status" and not run.cluster.would_change(arguments[1]):
            return  # A heartbeat, which the next process cannot tell from no write.
        told = (*arguments, *named.values())
        if sprung := [each for each in self.traps[name] if each(*told)]:
            self.traps[name] = [each for each in self.traps[name] if each not in sprung]
            run.note("* a trap is sprung:", *sprung)
            run.upset()
        self._crash_point(f"before {name}")
        run.note(name, *(() if name == "save_status" else told), *(["and its reply is lost"] if code else []))
        run.referee.landing(name, *told)
        self.last_write = self._clock.now
        run.cloud.remember()
        act(*arguments, **named)
        self._crash_point(f"after {name}")
        if code:
            raise _ERRORS[server](code)

    def _trouble(self, server):
        until, likelihood = self.outages.get(server, (0, 0))
        codes = *CODES, _LOST_REPLY
        return self._dice.choice(codes) if self._clock.now < until and self._dice.random() < likelihood else 0

    def _crash_point(self, where):
        self.crash_points += 1
        if self.crash_points in self._run.story.crashes:
            self._run.note(f"crash {where}")
            self._run.upset()
            raise Ended
